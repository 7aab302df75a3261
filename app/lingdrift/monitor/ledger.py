"""Counting examples and labels. Each function is one atomic change, and doing it twice changes nothing."""

from collections.abc import Sequence
from typing import NamedTuple

from lingdrift.drift.causes import Marks
from lingdrift.examples.example import ALL, Example, Label
from lingdrift.examples.result import Flag
from lingdrift.monitor import layout
from lingdrift.monitor.layout import Activity, Kept, Record, Truth
from lingdrift.monitor.policy import Policy, seconds
from lingdrift.scoring.scorer import Scored
from lingdrift.stats.sums import Terms, add
from lingdrift.store.interface import Space, key

CLOCK_SLACK = 60  # seconds that a sender's clock may be ahead without a flag
_KEPT_CHARS = 2000


class Receipt(NamedTuple):
    new: bool
    flags: list[str]


class LabelCounts(NamedTuple):
    matched: int
    early: int  # kept until their example comes
    undecidable: int  # a class, for an example that had no prediction


class Ledger:
    """Use it inside `Store.change`, and call `close` last."""

    def __init__(self, space: Space, policy: Policy, now: float) -> None:
        self._space, self._policy, self._now = space, policy, now
        self._head = layout.read_head(space)
        self._retention = seconds(policy.retention)
        self._changes: dict[tuple[str, ...], Terms] = {}  # by the buckets that they go to
        self._touched: set[str] = set()

    def count(self, batch: Sequence[Scored]) -> list[Receipt]:
        self._space.get_many(key(kind, scored.result.id) for scored in batch for kind in ("record", "early"))
        return [self._count(scored) for scored in batch]

    def label(self, labels: Sequence[Label]) -> LabelCounts:
        self._space.get_many(key(kind, label.id) for label in labels for kind in ("record", "early"))
        matched = undecidable = 0
        for label in labels:
            truth = Truth(label=label.label, correct=label.correct, random=label.random)
            if record := self._space.get(key("record", label.id)):
                self._judge(record, truth)
                matched += 1
                undecidable += layout.outcome_of(record) is None
            else:
                self._keep_early(label.id, truth)
        return LabelCounts(matched, len(labels) - matched, undecidable)

    def ask(self, records: Sequence[Record]) -> None:
        """Note that these were drawn for review."""
        for record in records:
            if "review" not in record:
                self._move(record, layout.truth_terms(record), -1)
                record["review"] = "asked"
                self._move(record, layout.truth_terms(record))

    def close(self) -> None:
        if not self._touched:
            return
        self._space.get_many({bucket for buckets in self._changes for bucket in buckets})
        for buckets, change in self._changes.items():
            for bucket in buckets:
                sums = add(self._space.get(bucket) or {}, change)
                self._space.put(bucket, sums)
        layout.touch(self._head, list(self._touched))
        self._space.put("head", self._head)

    def _count(self, scored: Scored) -> Receipt:
        example, identifier = scored.example, scored.result.id
        own = _own_truth(example)
        if known := self._space.get(key("record", identifier)):
            if own and "truth" not in known:  # a retry must not undo a later correction
                self._judge(known, own)
            return Receipt(False, [])
        stated = example.timestamp.timestamp() if example.timestamp else self._now
        time, segment, segments = min(stated, self._now), example.segment, self._head["segments"]
        flags = [Flag.FUTURE_TIMESTAMP.value] if stated > self._now + CLOCK_SLACK else []
        if segment and segment not in segments and len(segments.keys() - {ALL}) >= self._policy.max_segments:
            segment = None
            flags.append(Flag.SEGMENT_LIMIT.value)
        self._head["order"] += 1
        self._head["records"] += 1
        record = Record(
            place=layout.place(time, self._head["order"], identifier),
            segment=segment,
            terms=scored.terms | {f"flag:{flag}": 1.0 for flag in flags},
            digest=example.digest,
            prediction=example.prediction,
            rank=scored.rank,
        )
        kept = kept_of(scored, words=self._policy.keep_words, text=self._policy.keep_text)
        for name in layout.segments_of(record):
            newest = max(time, segments[name]["newest"]) if name in segments else time
            segments[name] = Activity(newest=newest, received=self._now, revision="")
            self._space.put(key("time", name, record["place"]))
            if kept:
                self._space.put(key("marks", name, record["place"]), kept)
        self._move(record, record["terms"])
        early = self._take_early(identifier)
        if truth := early or own:
            self._judge(record, truth)
        return Receipt(True, flags)

    def _judge(self, record: Record, truth: Truth) -> None:
        self._move(record, layout.truth_terms(record), -1)
        record["truth"] = _corrected(record.get("truth"), truth)
        if "review" in record and truth["random"] is not False:
            record["review"] = "answered"
        self._move(record, layout.truth_terms(record))
        for segment in layout.segments_of(record):
            self._space.put(key("judged", segment, record["place"]))

    def _move(self, record: Record, terms: Terms, sign: float = 1.0) -> None:
        buckets = tuple(layout.buckets_of(record, self._now, self._retention))
        add(self._changes.setdefault(buckets, {}), terms, sign)
        self._space.put(key("record", layout.id_of(record["place"])), record)
        self._touched.update(layout.segments_of(record))

    def _keep_early(self, identifier: str, truth: Truth) -> None:
        truth = _corrected(self._take_early(identifier), truth)
        self._space.put(key("early", identifier), {"truth": truth, "received": self._now})
        self._space.put(key("waiting", layout.instant(self._now), identifier))
        self._head["early_labels"] += 1
        self._touched.add("")

    def _take_early(self, identifier: str) -> Truth | None:
        if not (early := self._space.get(key("early", identifier))):
            return None
        self._space.delete(key("early", identifier))
        self._space.delete(key("waiting", layout.instant(early["received"]), identifier))
        self._head["early_labels"] -= 1
        truth: Truth = early["truth"]
        return truth


def kept_of(scored: Scored, *, words: bool, text: bool) -> Kept | None:
    """What an example leaves for explanations."""
    if (marks := scored.marks) is None:
        return None
    if not words:
        marks = Marks(words=[], constructions=marks["constructions"], senses={})
    if not text:
        return Kept(marks=marks)
    pair = scored.example.text_pair
    return Kept(marks=marks, text=scored.example.text[:_KEPT_CHARS], text_pair=pair and pair[:_KEPT_CHARS])


def _own_truth(example: Example) -> Truth | None:
    if example.label is None and example.correct is None:
        return None
    return Truth(label=example.label, correct=example.correct, random=None)


def _corrected(old: Truth | None, new: Truth) -> Truth:
    """The last label wins, but an example that was drawn at random stays so: a complaint cannot undraw it."""
    return Truth(label=new["label"], correct=new["correct"], random=(old and old["random"]) or new["random"])
