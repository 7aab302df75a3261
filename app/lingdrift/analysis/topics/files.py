"""The topics of a file, in bounded memory."""

import random
from functools import cached_property

from lingdrift.analysis.details import details_of
from lingdrift.analysis.findings import Topic
from lingdrift.analysis.topics.clusters import training_of
from lingdrift.analysis.topics.describing import FoundTopics, TopicText
from lingdrift.profile.profile import Profile
from lingdrift.scoring.scorer import Scored

TEXTS_EXAMINED = 5000


class FileTopics:
    """Add every row, scored with `marks`, before asking. A longer file is sampled evenly."""

    def __init__(self, profile: Profile, rows: int, *, keep_text: bool = False) -> None:
        self._profile, self._rows, self._keep_text = profile, rows, keep_text
        self._texts: dict[int, TopicText] = {}
        self._draw = random.Random(0)

    def add(self, scored: Scored) -> None:
        result = scored.result
        if self._draw.random() * self._rows >= TEXTS_EXAMINED or result.novelty is None:
            return
        if details := details_of(scored, words=True, text=self._keep_text):
            text = TopicText(result.id, scored.example.prediction, result.novelty, details)
            self._texts.setdefault(scored.example.digest, text)

    def topics(self) -> list[Topic]:
        return self._found.topics(texts=self._keep_text)

    @property
    def note(self) -> str | None:
        return self._found.note

    @cached_property
    def _found(self) -> FoundTopics:
        return FoundTopics(training_of(self._profile), list(self._texts.values()))
