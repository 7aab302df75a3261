"""Review samples: drawing one from a window, and telling which of its answers are a random sample of what.

Each id has a permanent random number u, from its hash. An example's priority is u / rate, where the rate is its
sampling weight, or that over the size of its predicted class. A sample is the examples of least priority, so a member's
chance of being drawn is rate x the first priority left out (priority sampling; Duffield, Lund and Thorup 2007).
Two things follow. Any beginning of the list is a random sample too, so answers count before all are in. And a later
sample of the same examples contains the earlier, so its labels add to theirs.
"""

import math
import uuid
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from itertools import chain
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from lingdrift.annotate.annotation import Floats
from lingdrift.examples.example import ALL, stable_hash
from lingdrift.examples.result import Interval
from lingdrift.examples.targets import Target, classes_in
from lingdrift.labels.corrected import moments
from lingdrift.labels.truth import Truth, covariate
from lingdrift.stats.sums import Joint
from lingdrift.store.records import Record

DOCUMENT = "review"
LEAST_COVER = 0.98  # of a window's examples, that had a chance of being drawn
LEAST_RESPONSE = 0.8
_MOST_MEMBERS = 3000
_MARKS = 200  # of each segment's extent
_SHORTEST_UNVOUCHED = 5  # a run of unmarked errors any shorter could well be complaints


class Member(NamedTuple):
    priority: float
    id: str
    order: int
    rate: float
    asked: bool  # else it had been answered before


class Coverage(NamedTuple):
    """Which of a segment's examples could have been drawn."""

    size: int
    step: int
    orders: list[int]  # every `step`th one's, counting back from the newest; ascending

    def since(self, order: int) -> int:
        """How many of them are that new, or up to a step fewer."""
        older = bisect_left(self.orders, order)
        return min(self.size, (len(self.orders) - older) * self.step) if older else self.size


class Sample(BaseModel):
    """As it is stored. It holds no text."""

    id: str
    drawn: float
    window: str
    segment: str
    by_class: bool
    headline: Interval | None  # of the window, then
    untaught: float | None = None  # its value, had no label moved the readings' weights
    threshold: float | None = None
    audit: bool = False  # it was drawn for an LLM
    version: str  # of the profile that gave most of that headline
    mean_p: float
    examples: float | None = None  # that its population stands for, where the traffic is sampled
    extents: dict[str, Coverage]
    members: list[Member]  # by priority
    cutoff: float | None  # the first priority left out

    @property
    def size(self) -> int:
        """Of its population: the scored examples."""
        return self.extents[self.segment].size if self.segment in self.extents else 0

    def covers(self, segment: str, oldest: int, examples: int) -> bool:
        """Whether it is a sample of the window that has so many examples, from the order `oldest` on."""
        return segment in self.extents and self.extents[segment].since(oldest) >= LEAST_COVER * examples > 0

    def chance(self, member: Member, cutoff: float | None) -> float:
        return 1.0 if cutoff is None else min(1.0, member.rate * cutoff)


class Scope(NamedTuple):
    window: str
    segment: str
    by_class: bool


class Population(NamedTuple):
    """What a sample needs to know of all the examples that it could have had."""

    sizes: Mapping[str | None, float]  # by stratum; None also stands for any that is not listed
    examples: float
    mean_p: float
    orders: Mapping[str, list[int]]  # by segment


def random_number(identifier: str) -> float:
    return (stable_hash(f"review {identifier}") + 1) / 2**63


def random_numbers(identifiers: Sequence[str]) -> Floats:
    """The same, for many."""
    digests = b"".join([blake2b(b"review " + each.encode(), digest_size=8).digest() for each in identifiers])
    numbers: Floats = ((np.frombuffer(digests, ">u8") >> 1) + 1) / 2**63
    return numbers


def draw(
    population: Iterable[Record],
    count: int,
    scope: Scope,
    now: float,
    headline: Interval | None,
    version: str,
    *,
    audit: bool = False,
    whole: Population | None = None,
) -> Sample:
    """`count` ids that have no answer yet; or for an `audit`, `count` in all.

    Those that have some other label are drawn too: they may be the complaints, and leaving them out would flatter
    the model. With `whole`, `population` need only hold those of the least random numbers.
    """
    strata: dict[str | None, list[tuple[float, str, int, float, bool]]] = defaultdict(list)
    sizes, total_p = defaultdict[str | None, float](float), 0.0
    orders: dict[str, list[int]] = defaultdict(list)
    for record in population:
        facts = record.facts
        predicted = classes_in(facts.prediction) if scope.by_class else []
        stratum = predicted[record.order % len(predicted)] if predicted else None  # any one of a set's classes will do
        sizes[stratum] += facts.weight
        total_p += facts.weight * (facts.p_correct or 0.0)
        orders[record.segment].append(record.order)
        found = strata[stratum]
        asked = audit or not Truth.of(record).answered
        found.append((random_number(record.id) / facts.weight, record.id, record.order, facts.weight, asked))
        if len(found) > 4 * _MOST_MEMBERS:
            found[:] = sorted(found)[: _MOST_MEMBERS + 1]
    whole = whole or Population(sizes, total := sum(sizes.values()), total_p / max(1, total), orders)
    ranked = sorted(
        Member(u * size, identifier, order, weight / size, asked)
        for stratum, found in strata.items()
        for size in [whole.sizes.get(stratum) or whole.sizes[None]]
        for u, identifier, order, weight, asked in found
    )
    end, asked_ids = 0, set[str]()
    while end < min(len(ranked), _MOST_MEMBERS) and (len(asked_ids) < count or ranked[end].id in asked_ids):
        if ranked[end].asked:
            asked_ids.add(ranked[end].id)
        end += 1
    parts = {**whole.orders, scope.segment: list(chain.from_iterable(whole.orders.values()))}
    return Sample(
        id=uuid.uuid4().hex[:12],
        drawn=now,
        **scope._asdict(),
        headline=headline,
        version=version,
        audit=audit,
        mean_p=whole.mean_p,
        examples=whole.examples,
        extents={segment: _extent(each) for segment, each in parts.items() if segment and each},
        members=ranked[:end],
        cutoff=ranked[end].priority if end < len(ranked) else None,
    )


def _extent(orders: list[int]) -> Coverage:
    newest_first, step = sorted(orders, reverse=True), math.ceil(len(orders) / _MARKS)
    marks = {*newest_first[step - 1 :: step], newest_first[-1]}
    return Coverage(len(orders), step, sorted(marks))


class ReviewAnswer(NamedTuple):
    record: Record
    truth: Truth
    prediction: Target | None
    outcome: float
    weight: float  # of its grade
    p: float
    chance: float  # of being scored, drawn and answered


def answers(sample: Sample, records: Mapping[int, Record], *, suspicious: bool) -> list[ReviewAnswer]:
    """Those that are a random sample of its scope: the longest beginning of its list that is answered well enough.

    A few may be skipped. But where unmarked labels also come unasked (`suspicious`), the unmarked answers after a gap
    may be nothing but complaints, and are not trusted. `records` are the members', by order.
    """
    members = [(m, records[m.order], Truth.of(records[m.order])) for m in sample.members if m.order in records]
    asked = [(at, truth) for at, (member, _, truth) in enumerate(members) if member.asked]

    unbroken = next((n for n, (_, truth) in enumerate(asked) if not truth.answered), len(asked))
    if unbroken < min(_SHORTEST_UNVOUCHED, len(asked)) and not any(
        truth.vouched or truth.outcome(members[at][1].facts.prediction) for at, truth in asked[:unbroken]
    ):
        unbroken = 0
    counted, reach = {at for at, _ in asked[:unbroken]}, unbroken
    trusted: list[int] = []
    for seen, (at, truth) in enumerate(asked, 1):
        if truth.vouched or (truth.answered and not suspicious):
            trusted.append(at)
            if seen > len(trusted) >= LEAST_RESPONSE * seen - 1e-9 or unbroken < seen == len(trusted):
                counted, reach = (set(trusted), seen) if len(trusted) > unbroken else (counted, reach)
    if asked and not counted:
        return []

    end = len(members) if reach == len(asked) else asked[reach - 1][0] + 1
    cutoff = members[end][0].priority if end < len(members) else sample.cutoff
    found = []
    for at, (member, record, truth) in enumerate(members[:end]):
        facts = record.facts
        if (at in counted or not member.asked) and (graded := truth.grade(facts.prediction)):
            chance = sample.chance(member, cutoff) * (len(counted) / reach if member.asked else 1)
            found.append(
                ReviewAnswer(record, truth, facts.prediction, *graded, covariate(facts), chance / facts.weight)
            )
    return found


def model_answers(sample: Sample, records: Mapping[int, Record]) -> tuple[list[ReviewAnswer], list[Record]]:
    """A model's, in the longest beginning of the list that it has nearly all seen; and those that it left open."""
    members = [(m, records[m.order], Truth.of(records[m.order])) for m in sample.members if m.order in records]
    members = [each for each in members if each[0].asked or each[2].by_model]
    seen = [at for at, (_, _, truth) in enumerate(members, 1) if truth.by_model]
    end = max((at for count, at in enumerate(seen, 1) if count >= LEAST_RESPONSE * at), default=0)
    cutoff = members[end][0].priority if end < len(members) else sample.cutoff
    found, unanswered = [], []
    for member, record, truth in members[:end]:
        if graded := truth.model_grade((facts := record.facts).prediction):
            chance = sample.chance(member, cutoff) / facts.weight
            found.append(ReviewAnswer(record, truth, facts.prediction, *graded, 0.0, chance))
        else:
            unanswered.append(record)
    return found, unanswered


def within(found: Sequence[ReviewAnswer], segment: str, oldest: int = 0) -> list[ReviewAnswer]:
    return [a for a in found if a.record.order >= oldest and segment in (ALL, a.record.segment)]


def moments_of(found: Sequence[ReviewAnswer]) -> Joint:
    weights, ids = [answer.weight / answer.chance for answer in found], [answer.record.id for answer in found]
    return moments([answer.outcome for answer in found], [answer.p for answer in found], weights, ids)
