"""One profile's live state: examples and labels in; windows, alarms and explanations out."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lingdrift.errors import InputError, UnknownSegmentError
from lingdrift.estimate.statistics import repeats
from lingdrift.estimate.window import FEWEST_EXAMPLES
from lingdrift.examples.example import ALL, Label, stable_hash
from lingdrift.monitor import alarms, layout, retention
from lingdrift.monitor.alarms import Sample, Verdict
from lingdrift.monitor.explanation import explain_window
from lingdrift.monitor.history import rolling
from lingdrift.monitor.layout import Head, Kept, Record
from lingdrift.monitor.ledger import LabelCounts, Ledger, Receipt
from lingdrift.monitor.policy import Policy, Span, seconds
from lingdrift.monitor.reports import Alarm, Candidate, History, LiveWindow, Review, Status, WindowExplanation
from lingdrift.monitor.windows import Windows, moment
from lingdrift.profile.profile import Profile
from lingdrift.scoring.scorer import Scored
from lingdrift.store.interface import Space, Store, T, key

Firing = dict[str, float]  # by kind: since when


class _Reading(NamedTuple):
    stamp: object  # while this stays the same, so does the rest
    windows: dict[str, LiveWindow]
    verdicts: dict[str, Verdict]


class Monitor:
    def __init__(self, profile: Profile, store: Store, policy: Policy, clock: Callable[[], float] = time.time) -> None:
        self.profile, self.policy, self._store, self._clock = profile, policy, store, clock
        # Keyed by content, so a rebuilt profile starts fresh windows.
        self.space = f"{stable_hash(f'{profile.name} {profile.hash}'):016x}"
        self.threshold = alarms.threshold(policy, profile.validation_accuracy)
        self._readings: dict[str, _Reading] = {}

    def record(self, batch: Sequence[Scored]) -> list[Receipt]:
        return self._write(lambda ledger, _: ledger.count(batch))

    def label(self, labels: Sequence[Label]) -> LabelCounts:
        names = self.profile.manifest.recipe.class_map
        renamed = [
            each.model_copy(update={"label": names[each.label]}) if each.label in names else each for each in labels
        ]
        return self._write(lambda ledger, _: ledger.label(renamed))

    def statuses(self) -> list[Status]:
        """Of the total, then of each segment."""
        head = layout.read_head(self._store.read(self.space))
        segments = _segments(head)
        self._readings = {name: kept for name, kept in self._readings.copy().items() if name in segments}
        return [self._status(head, segment) for segment in segments]

    def status(self, segment: str = ALL) -> Status:
        """Reading it also judges the alarms, and stores any change in them."""
        return self._status(self._head_with(segment), segment)

    def history(self, span: str, segment: str = ALL) -> History:
        self._head_with(segment)
        now, reach = self._clock(), seconds(span)
        width = layout.bucket_width(reach)
        buckets = [(min(now, start + width), sums) for start, sums in self._windows(segment).buckets(width)]
        size = Span.named(self.policy.alarm_window).examples or alarms.LANGUAGE_WINDOW
        return rolling(self.profile.gauge, buckets, size, now - reach)

    def explanation(self, window: str | None = None, segment: str = ALL, top: int = 10) -> WindowExplanation:
        self._head_with(segment)
        span, windows = self._span(window), self._windows(segment)
        records = windows.records(span)
        distinct = list({record["digest"]: record for record in reversed(records[: layout.MARKS_KEPT])}.values())
        kept = [each for each in windows.kept(distinct) if each]
        sums = windows.sums(span)
        if records:  # of a long time window, the newest examples stand for the rest
            sums["repeats"] = repeats(r["digest"] for r in records)["repeats"] * (sums.get("n", 0) / len(records)) ** 2
        return explain_window(
            self.profile, sums, kept, words=self.policy.keep_words, texts=self.policy.keep_text, top=top
        )

    def review(self, count: int, window: str | None = None, segment: str = ALL) -> Review:
        """The draw is by a hash of the id, so asking again gives the same examples until they are labelled.

        Those that already have a label are drawn too: they may be the complaints, and leaving them out
        would flatter the model.
        """
        self._head_with(segment)
        windows = self._windows(segment)
        records = [record for record in windows.records(self._span(window)) if record.get("review") != "answered"]
        drawn = sorted(records, key=lambda record: stable_hash(f"review {layout.id_of(record['place'])}"))[:count]
        places = [record["place"] for record in drawn]
        self._write(lambda ledger, space: ledger.ask(layout.records_at(space, places)))
        others = [
            r for r in records if r["rank"] is not None and not ("truth" in r or "review" in r or r["place"] in places)
        ]
        likely = sorted(others, key=lambda record: record["rank"] or 0.0)[:count]
        random, errors = (
            [self._candidate(*pair) for pair in zip(rs, windows.kept(rs), strict=True)] for rs in (drawn, likely)
        )
        return Review(random=random, likely_errors=errors)

    def prune(self) -> None:
        retention.prune(self._store, self.space, self.policy, self._clock())

    def _write(self, write: Callable[[Ledger, Space], T]) -> T:
        def change(space: Space) -> T:
            ledger = Ledger(space, self.policy, self._clock())
            result = write(ledger, space)
            ledger.close()
            return result

        return self._store.change(self.space, change)

    def _windows(self, segment: str) -> Windows:
        return Windows(self._store.read(self.space), segment, self._clock())

    def _head_with(self, segment: str) -> Head:
        head = layout.read_head(self._store.read(self.space))
        if segment not in _segments(head):
            raise UnknownSegmentError(f"No example of that segment is kept. These are: {', '.join(_segments(head))}.")
        return head

    def _span(self, window: str | None) -> Span:
        spans = self.policy.spans
        if window is not None and window not in spans:
            raise InputError(f"No such window. These are: {', '.join(spans)}.")
        return spans[window or self.policy.alarm_window]

    def _status(self, head: Head, segment: str) -> Status:
        now, activity = self._clock(), head["segments"].get(segment)
        before: Firing = self._store.read(self.space).get(key("alarms", segment)) or {}
        stamp = (activity and activity["revision"], now // layout.BUCKET_WIDTHS[0], before.keys() - {"stale"})
        reading = self._readings.get(segment)
        if reading is None or reading.stamp != stamp:
            reading = self._readings[segment] = _Reading(stamp, *self._read(segment, before))
        limit = seconds(self.policy.stale_after)
        verdicts = reading.verdicts | {"stale": alarms.stale(now - activity["newest"] if activity else None, limit)}
        firing = self._remember(segment, before, verdicts, now)
        return Status(
            profile=self.profile.name,
            segment=segment,
            segments=_segments(head),
            validation_accuracy=self.profile.validation_accuracy,
            threshold=self.threshold,
            alarm_window=self.policy.alarm_window,
            sample_rate=self.policy.sample_rate,
            windows=reading.windows,
            alarms={
                kind: Alarm(firing=v.firing, since=moment(firing.get(kind, now)) if v.firing else None, detail=v.detail)
                for kind, v in verdicts.items()
            },
        )

    def _read(self, segment: str, firing: Firing) -> tuple[dict[str, LiveWindow], dict[str, Verdict]]:
        windows, gauge, policy = self._windows(segment), self.profile.gauge, self.policy
        read = {}
        for name, span in policy.spans.items():
            oldest, newest = windows.ends(span) or (None, None)
            read[name] = LiveWindow(
                **dict(gauge.window(windows.sums(span), FEWEST_EXAMPLES)), oldest=oldest, newest=newest
            )
        watched = Sample.of(windows.records(policy.spans[policy.alarm_window]))
        recent = Sample.of(windows.records(Span(alarms.LANGUAGE_WINDOW, None)))
        judged = windows.records(Span(5 * alarms.LABEL_WINDOW, seconds(policy.retention)), "judged")
        usual = self.profile.validation_accuracy
        return read, {
            "expected_accuracy": alarms.expected_accuracy(watched, gauge, policy, "expected_accuracy" in firing),
            "observed_accuracy": alarms.observed_accuracy(judged, usual, policy, "observed_accuracy" in firing),
            "language": alarms.language(recent, gauge.normal, "language" in firing),
            "class_mix": alarms.class_mix(watched, gauge.normal, "class_mix" in firing),
        }

    def _remember(self, segment: str, before: Firing, verdicts: dict[str, Verdict], now: float) -> Firing:
        """An alarm that cannot be judged for a while keeps its start."""

        def after(firing: Firing) -> Firing:
            lasting = (k for k, v in verdicts.items() if v.firing or (v.firing is None and k in firing))
            return {kind: firing.get(kind, now) for kind in lasting}

        def change(space: Space) -> Firing:
            firing = after(space.get(key("alarms", segment)) or {})  # another replica may have been first
            space.put(key("alarms", segment), firing)
            return firing

        return before if after(before) == before else self._store.change(self.space, change)

    def _candidate(self, record: Record, kept: Kept | None) -> Candidate:
        shown = kept if kept and self.policy.keep_text else None
        return Candidate(
            id=layout.id_of(record["place"]),
            timestamp=moment(layout.time_of(record["place"])),
            segment=record["segment"],
            prediction=record["prediction"],
            p_correct=record["terms"].get("p"),
            label=record["truth"]["label"] if "truth" in record else None,
            text=shown.get("text") if shown else None,
            text_pair=shown.get("text_pair") if shown else None,
        )


def _segments(head: Head) -> list[str]:
    return [ALL, *sorted(head["segments"].keys() - {ALL})]
