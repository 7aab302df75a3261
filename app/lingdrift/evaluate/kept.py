"""The examples that a store still holds of one monitor, as comparisons and exports read them."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from lingdrift.analysis.comparison import UNNAMED, Comparison, CutText, belief_in, compare
from lingdrift.examples.example import ALL
from lingdrift.labels.truth import Truth
from lingdrift.monitor.monitor import Monitor
from lingdrift.monitor.policy import LARGEST_COUNT_WINDOW
from lingdrift.monitor.state.details import read_details
from lingdrift.monitor.state.focus import is_focus
from lingdrift.monitor.state.shadows import Models
from lingdrift.monitor.state.versions import Versions
from lingdrift.monitor.state.windows import moment, start_of
from lingdrift.store.interface import Store
from lingdrift.store.records import SHADOW, STEP, Record, Records, evenly, order_at, order_of
from lingdrift.store.rows import Index
from lingdrift.tasks.pairs import Answer


class Kept:
    """Those of a segment and a window; without a window, all."""

    def __init__(self, monitor: Monitor, store: Store, window: str | None, segment: str, now: float) -> None:
        monitor.status(segment)  # it refuses an unknown segment, and upgrades an older state
        self._monitor, self._records = monitor, Records(store.monitor(monitor.profile.name))
        self._versions = Versions(self._records.state, monitor.profile)
        self._segments, self._since = self._records.live_segments() if segment == ALL else [segment], 0
        self._whole = segment == ALL
        self._only: list[Record] | None = None  # a slice's or a period's examples
        if window is None:
            return
        if is_focus(window):
            self._only = monitor.examples(window, segment)
            return
        if (span := monitor.policy.span(window)).seconds:
            self._since = order_at(start_of(span.seconds, now))
        elif newest := self._records.newest_entries(self._segments, span.examples or 0, Index.EXAMPLES, 0):
            self._since = order_of(newest[-1][0])

    def compare(self, baseline: str | None, candidate: str | None, count: int) -> Comparison:
        """The window's examples, with every version's prediction for their ids."""
        if self._only is not None:
            by_order = {record.order: record for record in self._with_twins(self._only)}
            return self._compared(map(self._answer, evenly([*by_order.values()])), by_order, baseline, candidate, count)
        newest = self._with_twins(self._records.newest(self._segments, LARGEST_COUNT_WINDOW, since=self._since))
        seen = {record.model_version or UNNAMED for record in newest}
        if self._whole:  # a shadow may have had traffic of its own
            shadows = [name for name in self._records.all_segments() if name.startswith(SHADOW)]
            since = self._since if len(seen) < 2 or not newest else min(record.order for record in newest)
            newest += self._records.newest(shadows, LARGEST_COUNT_WINDOW, since=since) if shadows else []
        newest += self._before(newest, {name for name in (baseline, candidate) if name})
        by_order = {record.order: record for record in newest if self._versions.same_task(record.version)}
        answers = [self._answer(record) for record in evenly([*by_order.values()])]
        if len({record.model_version for record in by_order.values()}) > 1:
            ids = {record.id for record in by_order.values()}
            answers += [self._answer(record, past=True) for record in self._labelled_twins() if record.id not in ids]
        return self._compared(answers, by_order, baseline, candidate, count)

    def _compared(
        self, answers: Iterable[Answer | None], by_order: Mapping[int, Record], baseline: str | None,
        candidate: str | None, count: int,
    ) -> Comparison:  # fmt: skip
        return compare(
            filter(None, answers),
            self._monitor.profile.task,
            baseline=baseline,
            candidate=candidate,
            count=count,
            texts=lambda orders: self._texts([by_order[order] for order in orders]),
        )

    def labelled(self) -> Iterator[dict[str, Any]]:
        """Newest first, and each id once."""
        every = (record for ids in self._records.state.labelled_ids() for record in self._records.find(ids))
        found = every if self._only is None else self._only
        wanted = (record for record in found if record.order >= self._since and record.segment in self._segments)
        wanted = (record for record in wanted if self._versions.same_task(record.version))
        newest = {record.id: record for record in sorted(wanted, key=lambda record: record.order)}
        records = sorted(newest.values(), key=lambda record: -record.order)
        texts = self._texts(records)
        for record in records:
            truth, facts = Truth.of(record), record.facts
            if truth.label is not None or truth.correct is not None:
                text, pair = texts.get(record.order, (None, None))
                yield facts._asdict() | {
                    "id": record.id,
                    "text": text and str(text),
                    "cut": isinstance(text, CutText),
                    "text_pair": pair,
                    "label": truth.label,
                    "correct": truth.correct,
                    "segment": record.segment or None,
                    "model_version": record.model_version or None,
                    "timestamp": moment(record.time),
                    "labeller": truth.answers[0].labeller,
                    "disputed": truth.disputed(facts.prediction),
                    "random": True if truth.vouched else False if truth.complaint else None,
                }

    def _with_twins(self, records: Sequence[Record]) -> list[Record]:
        return self._records.find([*{record.id for record in records}])

    def _before(self, held: Sequence[Record], named: set[str]) -> list[Record]:
        """Where one version took over from another, that other's last examples."""
        models = Models(self._records)
        versions = {record.model_version or UNNAMED for record in held}
        if not held or not models.several or (len(versions) > 1 and named <= versions):
            return []
        times = [*map(models.successor_seen, named - versions), models.first_seen(held[0].model_version)]
        took_over = next((time for time in times if time is not None), held[0].time)
        end = min(order_at(took_over), *(record.order for record in held))
        each = (self._records.entries(name, before=end, newest_first=True) for name in self._segments)
        entries = heapq.merge(*each, key=lambda entry: order_of(entry[0]), reverse=True)
        older = self._records.at(list(islice(entries, LARGEST_COUNT_WINDOW)))
        return [record for record in older if (record.model_version or UNNAMED) not in versions][: len(held)]

    def _labelled_twins(self) -> Iterator[Record]:
        """Of the labelled ids that several versions predicted."""
        for ids in self._records.state.labelled_ids():
            records = [record for record in self._records.find(ids) if self._versions.same_task(record.version)]
            copies = Counter(record.id for record in records)
            own = {record.id for record in records if record.segment in self._segments and copies[record.id] > 1}
            yield from (record for record in records if record.id in own)

    def _answer(self, record: Record, *, past: bool = False) -> Answer | None:
        facts, truth = record.facts, Truth.of(record)
        if facts.prediction is None:
            return None
        correct = truth.correct if truth.answers and truth.answers[0].attributed else None
        belief = belief_in(record.vector({}).sums(self._records.names))
        return Answer(
            record.model_version or UNNAMED, record.order, record.id, record.digest, facts.prediction, belief,
            facts.p_correct, facts.novelty, facts.likely_class, truth.label, correct, truth.complaint, past,
        )  # fmt: skip

    def _texts(self, records: Sequence[Record]) -> dict[int, tuple[str, str | None]]:
        found = {}
        for start in range(0, len(records) if self._monitor.policy.keep_text else 0, STEP):
            step = records[start : start + STEP]
            for record, details in zip(step, read_details(self._records, step), strict=True):
                if details and "text" in details:
                    found[record.order] = (
                        (CutText if details.get("cut") else str)(details["text"]),
                        details.get("text_pair"),
                    )
        return found
