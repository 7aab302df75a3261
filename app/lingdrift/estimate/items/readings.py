"""What a window's sums may mean: several readings of how many items are right and how many true."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from pydantic import BaseModel

from lingdrift.estimate.band import Situation
from lingdrift.estimate.confusion import (
    CLAIMED,
    EXPECTED,
    Cells,
    ClassUsual,
    Margins,
    Matrix,
    margins_of,
    precisions_for,
    total_of,
)
from lingdrift.estimate.items.headline import Signals, Weights
from lingdrift.estimate.items.mix import Change, Mix
from lingdrift.estimate.items.terms import Totals
from lingdrift.estimate.statistics import OTHER
from lingdrift.examples.targets import NOTHING
from lingdrift.stats.intervals import clip

FEWEST_ITEMS = 20  # to extend the judges' reading to text that they did not read, or to call a model broken
_SPANS_ABROAD = 1.5  # in another domain, the true spans may be this many times more or fewer than the judges see
_UNCHANGED = Change(0.0, 0.0)


class Usual(BaseModel):
    """Validation."""

    f1: float
    totals: Totals
    trust: float  # in the judges, from 0 to 1
    classes: dict[str, ClassUsual]
    tail: dict[str, float]  # each class's share of the true items that the terms do not list by class
    mix: Mix | None  # for labels


class Readings:
    def __init__(self, usual: Usual, now: Situation) -> None:
        self._usual, self._now, self.totals = usual, now, Totals.read(now.sums)
        whole, before = self.totals.extended(), usual.totals
        self._posterior = Margins(whole.right, whole.predicted, whole.true)
        # The judges' counts are scaled as they had to be on validation.
        claimed = whole.claimed * before.true / max(before.claimed, 1e-9)
        backed = whole.backed * before.right / max(before.backed, 1e-9)
        self._judges = Margins(min(backed, whole.predicted, claimed), whole.predicted, claimed)

    @cached_property
    def signals(self) -> Signals:
        posterior, now, totals = self._posterior, self._now, self.totals
        read = clip((totals.predicted - totals.unread + 1e-6) / (min(totals.predicted, FEWEST_ITEMS) + 1e-6))
        readings = self._f1(posterior), self._f1(self._judges)
        signals = Signals(self._usual.f1, *readings, self._usual.trust * read, now.novel_beyond(0.5), now.drift)
        if not (self._usual.mix and self._new_mix):
            return signals
        by_chance = sum(own.predicted * own.true for own in self._listed.values()) / totals.examples
        old = total_of(self._old_mix.values())
        return signals._replace(
            new_mix=self._f1(_changed(posterior, self._new_mix.values())) - signals.by_posterior,
            old_mix=self._f1(old._replace(predicted=posterior.predicted)),
            guessed=2 * by_chance / (posterior.predicted + posterior.true + 1),
            swing=self._usual.mix.swing,
        )

    def matrix(self, f1: float, weights: Weights) -> Matrix:
        """With this F1, and with the readings mixed as they are in it."""
        listed = self._listed
        believed = self._by_class({name: own.true for name, own in listed.items()}, self._posterior.true)
        claimed = self._by_class(CLAIMED.read(self._now.sums), self._judges.true)
        seen = {name: count + weights.judges * (claimed[name] - count) for name, count in believed.items()}
        classes = {}
        for name, own in listed.items():
            own = own._replace(true=seen[name])
            if self._new_mix:
                new, old = self._new_mix.get(name, _UNCHANGED), self._old_mix[name]
                to_old = Change(*(weights.old_mix * gap for gap in (old.right - own.right, old.true - own.true)))
                own = _changed(own, [Change(*(weights.new_mix * count for count in new)), to_old])
            classes[name] = own
        true = {name: own.true for name, own in classes.items()}
        moved = _moved(classes, true, f1 * (self._posterior.predicted + sum(true.values())) / 2)
        others = [_moved(listed, believed, self._posterior.right)]
        if weights.judges:
            others.append(_moved(listed, claimed, self._judges.right))
        if self._usual.mix is None:
            for factor in (_SPANS_ABROAD**power for power in (self.signals.abroad, -self.signals.abroad)):
                others.append({k: own._replace(true=max(own.right, factor * own.true)) for k, own in moved.items()})
        cells: Cells = {(OTHER, NOTHING): EXPECTED.cell(self._now.sums, OTHER, NOTHING)}
        for name, (right, predicted, count) in moved.items():
            cells |= {(name, name): right, (name, NOTHING): predicted - right, (NOTHING, name): count - right}
        return Matrix(cells, {name: [other[name] for other in others] for name in listed})

    @cached_property
    def _listed(self) -> dict[str, Margins]:
        """By the posterior, for every class of the profile."""
        found = margins_of(EXPECTED.read(self._now.sums))
        return {name: found.get(name, Margins(0.0, 0.0, 0.0)) for name in self._usual.classes}

    @cached_property
    def _new_mix(self) -> dict[str, Change]:
        mix, examples = self._usual.mix, self.totals.examples
        if mix is None or examples < 0.5:
            return {}
        return mix.changes(self._listed, examples, examples * self._now.distinct)

    @cached_property
    def _old_mix(self) -> dict[str, Margins]:
        """On words that they cannot read, the model and the judges miss most labels, and fall back on a few.

        A label that seems to be commoner than ever is then right less often, in proportion.
        """
        usual, examples = self._usual, self.totals.examples
        listed = {name: examples * own.share for name, own in usual.classes.items()}
        true = self._by_class(listed, examples * usual.totals.true / usual.totals.examples)
        return {
            name: Margins(own.right * min(1.0, listed[name] / max(own.true, 1e-9)), own.predicted, true[name])
            for name, own in self._listed.items()
        }

    def _f1(self, own: Margins) -> float:
        """With half an item of validation's, for a window in which there is nothing to find."""
        return (2 * own.right + self._usual.f1) / (own.predicted + own.true + 1)

    def _by_class(self, listed: Mapping[str, float], total: float) -> dict[str, float]:
        """So many true items, given those that are listed by class."""
        counts = {name: max(0.0, listed.get(name, 0.0)) for name in self._usual.classes}
        rest = total - sum(counts.values())
        if rest < 0:
            return {name: count * total / (total - rest) for name, count in counts.items()}
        return {name: count + rest * self._usual.tail[name] for name, count in counts.items()}


def _changed(own: Margins, changes: Iterable[Change]) -> Margins:
    """The changes are linear, so large ones are kept within what is possible."""
    total = Change(*map(sum, zip(*changes, strict=True)))
    right = min(max(own.right + total.right, own.right / 4), own.predicted)
    return Margins(right, own.predicted, max(own.true + total.true, right))


def _moved(classes: Mapping[str, Margins], true: Mapping[str, float], right: float) -> dict[str, Margins]:
    """With these numbers of true items, and with so many right predictions in all."""
    precisions = precisions_for({name: own for name, own in classes.items() if own.predicted > 0}, right)
    rights = {name: precisions.get(name, 0.0) * own.predicted for name, own in classes.items()}
    return {name: Margins(rights[name], own.predicted, max(true[name], rights[name])) for name, own in classes.items()}
