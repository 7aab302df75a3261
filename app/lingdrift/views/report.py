"""What the live page shows of a stream, for a file."""

import random
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from pydantic import BaseModel, Field

from lingdrift.examples.example import ALL
from lingdrift.examples.result import ItemBelief, Window
from lingdrift.examples.targets import Target, classes_in, items_in
from lingdrift.monitor import alarms
from lingdrift.monitor.details import Details, details_of
from lingdrift.monitor.explanation import explain_window
from lingdrift.monitor.policy import Policy
from lingdrift.monitor.reports import History, WindowExplanation
from lingdrift.monitor.topics.files import TEXTS_EXAMINED, FileTopics
from lingdrift.profile.profile import Profile
from lingdrift.profile.summary import Summary, inspect
from lingdrift.scoring.scorer import Scored, Total
from lingdrift.views.timeline import Timeline

_ROLLING_WINDOW = 200
_ERRORS_A_CLASS, _MOST_ERRORS = 10, 1000
_SHOWN_CHARS, _MOST_CHARS, _CONTEXT_CHARS = 500, 5000, 60  # a text is shown past its last span


class LikelyError(BaseModel):
    id: str
    prediction: Target | None
    likely_class: str | None
    label: Target | None
    items: list[ItemBelief] | None
    classes: list[str] = Field(default_factory=list, description="Those among whose likeliest errors it is.")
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


class _Doubtful:
    """The likeliest errors of each class. A text that has several labels or spans may be among those of several."""

    def __init__(self, keep_text: bool) -> None:
        self._keep_text = keep_text
        self._by_class: dict[str | None, dict[int, tuple[float, Scored]]] = defaultdict(dict)

    def add(self, scored: Scored) -> None:
        digest = scored.example.digest
        for name, rank in _ranks(scored).items():
            own = self._by_class[name]
            own.setdefault(digest, (rank, scored))
            if len(own) > _ERRORS_A_CLASS:
                del own[max(reversed(own), key=lambda each: own[each][0])]

    def listed(self) -> list[LikelyError]:
        found: dict[int, tuple[float, LikelyError]] = {}
        for name, own in self._by_class.items():
            for digest, (_, scored) in own.items():
                if digest not in found:
                    found[digest] = scored.rank or 0.0, self._error(scored)
                if name is not None:
                    found[digest][1].classes.append(name)
        return [error for _, error in sorted(found.values(), key=lambda pair: pair[0])[:_MOST_ERRORS]]

    def _error(self, scored: Scored) -> LikelyError:
        example, result = scored.example, scored.result
        items = (*items_in(example.prediction), *items_in(example.label), *(result.items or ()))
        last = max((item.end or 0 for item in items if not isinstance(item, str)), default=0)
        shown = min(_MOST_CHARS, max(_SHOWN_CHARS, last + _CONTEXT_CHARS))
        return LikelyError(
            id=result.id,
            prediction=example.prediction,
            likely_class=result.likely_class,
            label=example.label,
            items=result.items,
            p_correct=result.p_correct,
            text=example.text[:shown] if self._keep_text else None,
            text_pair=example.text_pair[:_SHOWN_CHARS] if self._keep_text and example.text_pair else None,
        )


def _ranks(scored: Scored) -> dict[str | None, float]:
    """For each class that it bears on. The lower, the likelier an error; for a set, that of its most doubtful item."""
    if scored.rank is None:
        return {}
    ranks: dict[str | None, float] = {}
    for item in scored.result.items or ():
        ranks[item.label] = min(ranks.get(item.label, 1.0), item.chance_right)
    return ranks or dict.fromkeys(classes_in(scored.example.prediction), scored.rank) or {None: scored.rank}


class _Gathering:
    """In bounded memory: the findings come from a sample of the distinct texts."""

    def __init__(self, profile: Profile, rows: int, keep_text: bool) -> None:
        self._profile, self._keep_text = profile, keep_text
        self._total, self.timeline = Total(), Timeline(rows)
        self._topics = FileTopics(profile, rows, keep_text=keep_text)
        self._kept: dict[int, Details] = {}
        self._doubtful = _Doubtful(keep_text)

    def add(self, number: int, scored: Scored, details: Details | None) -> None:
        self._total.add([scored])
        self._topics.add(scored)
        self.timeline.add(number, scored.example.timestamp, scored.terms | scored.observed)
        if details:
            self._kept[scored.example.digest] = details
        self._doubtful.add(scored)

    def section(self) -> Section:
        profile, sums = self._profile, self._total.sums
        window, topics = profile.gauge.window(sums), self._topics.topics()
        for topic in topics:
            topic.ids = []  # the page does not list them
        size = max(_ROLLING_WINDOW, window.examples // 10)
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
            likely_errors=self._doubtful.listed(),
        )


def report_on(profile: Profile, source: str, rows: int, batch: Iterable[Scored], *, keep_text: bool) -> Report:
    policy, draw, unplaced = Policy(), random.Random(0), 0
    parts = {ALL: _Gathering(profile, rows, keep_text)}
    for number, scored in enumerate(batch, 1):
        details = details_of(scored, words=True, text=keep_text) if draw.random() * rows < TEXTS_EXAMINED else None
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
