"""What the live page shows of a stream, for a file."""

import random
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from pydantic import BaseModel

from lingdrift.examples.example import ALL
from lingdrift.examples.result import Window
from lingdrift.monitor import alarms
from lingdrift.monitor.details import Details, details_of
from lingdrift.monitor.explanation import explain_window
from lingdrift.monitor.policy import Policy
from lingdrift.monitor.reports import History, WindowExplanation
from lingdrift.monitor.topics.files import FileTopics
from lingdrift.profile.profile import Profile
from lingdrift.profile.summary import Summary, inspect
from lingdrift.scoring.scorer import Scored, Total
from lingdrift.views.timeline import Timeline

_TEXTS_EXAMINED = 5000
_ROLLING_WINDOW = 200
_ERRORS_A_CLASS, _MOST_ERRORS, _SHOWN_CHARS = 10, 1000, 500


class LikelyError(BaseModel):
    id: str
    prediction: str | None
    likely_class: str | None
    label: str | None
    p_correct: float | None
    text: str | None
    text_pair: str | None


class Section(BaseModel):
    """The whole file, or one of its segments."""

    window: Window
    oldest: datetime | None
    newest: datetime | None
    rolling_window: int
    history: History
    explanation: WindowExplanation
    likely_errors: list[LikelyError]


class Report(BaseModel):
    source: str
    profile: Summary
    threshold: float | None
    texts_kept: bool
    notes: list[str]
    segments: dict[str, Section]


class _Gathering:
    """In bounded memory: the findings come from a sample of the distinct texts."""

    def __init__(self, profile: Profile, rows: int, keep_text: bool) -> None:
        self._profile, self._keep_text = profile, keep_text
        self._total, self.timeline = Total(), Timeline(rows)
        self._topics = FileTopics(profile, rows, keep_text=keep_text)
        self._kept: dict[int, Details] = {}
        self._doubtful: dict[str | None, dict[int, tuple[float, LikelyError]]] = defaultdict(dict)

    def add(self, number: int, scored: Scored, details: Details | None) -> None:
        self._total.add([scored])
        self._topics.add(scored)
        self.timeline.add(number, scored.example.timestamp, scored.terms | scored.observed)
        if details:
            self._kept[scored.example.digest] = details
        if scored.rank is not None:
            self._keep_if_doubtful(scored, scored.rank)

    def section(self) -> Section:
        profile, sums = self._profile, self._total.sums
        window, topics = profile.gauge.window(sums), self._topics.topics()
        for topic in topics:
            topic.ids = []  # the page does not list them
        size = max(_ROLLING_WINDOW, window.examples // 10)
        ranked = sorted((pair for own in self._doubtful.values() for pair in own.values()), key=lambda pair: pair[0])
        kept = list(self._kept.values())
        return Section(
            window=window,
            oldest=self.timeline.oldest,
            newest=self.timeline.newest,
            rolling_window=size,
            history=self.timeline.history(profile.gauge, size),
            explanation=explain_window(
                profile, sums, kept, texts=self._keep_text, topics=topics, topics_note=self._topics.note
            ),
            likely_errors=[error for _, error in ranked[:_MOST_ERRORS]],
        )

    def _keep_if_doubtful(self, scored: Scored, rank: float) -> None:
        example, result = scored.example, scored.result
        own = self._doubtful[example.prediction]
        if len(own) == _ERRORS_A_CLASS and example.digest not in own:
            surest = max(own, key=lambda digest: own[digest][0])
            if own[surest][0] <= rank:
                return
            del own[surest]
        error = LikelyError(
            id=result.id,
            prediction=example.prediction,
            likely_class=result.likely_class,
            label=example.label,
            p_correct=result.p_correct,
            text=example.text[:_SHOWN_CHARS] if self._keep_text else None,
            text_pair=example.text_pair[:_SHOWN_CHARS] if self._keep_text and example.text_pair else None,
        )
        own.setdefault(example.digest, (rank, error))


def report_on(profile: Profile, source: str, rows: int, batch: Iterable[Scored], *, keep_text: bool) -> Report:
    policy, draw, unplaced = Policy(), random.Random(0), 0
    parts = {ALL: _Gathering(profile, rows, keep_text)}
    for number, scored in enumerate(batch, 1):
        details = details_of(scored, words=True, text=keep_text) if draw.random() * rows < _TEXTS_EXAMINED else None
        segment = scored.example.segment or ALL
        if segment not in parts and len(parts) <= policy.max_segments:
            parts[segment] = _Gathering(profile, rows, keep_text)
        unplaced += segment not in parts
        for name in {ALL, segment} & parts.keys():
            parts[name].add(number, scored, details)
    notes = []
    if unplaced:
        notes.append(
            f"Only the first {policy.max_segments} segments are shown apart. {unplaced:,} rows of others count in "
            "the total alone."
        )
    if 0 < (undated := parts[ALL].timeline.undated) < rows:
        notes.append(f"{undated:,} of {rows:,} rows have no time, so the charts that hold them go by row.")
    return Report(
        source=source,
        profile=inspect(profile),
        threshold=alarms.threshold(policy, profile.validation_accuracy),
        texts_kept=keep_text,
        notes=notes,
        segments={name: part.section() for name, part in parts.items()},
    )
