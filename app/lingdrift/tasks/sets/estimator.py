"""The estimator for sets: how it is fitted, and how it reads a window's sums."""

from collections import Counter
from typing import Any, ClassVar

import numpy as np

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.confusion import CLAIMED, EXPECTED, ClassUsual, Margins, margins_of
from lingdrift.estimate.estimator import Assessment
from lingdrift.estimate.evidence import Evidence, Labelled
from lingdrift.examples.targets import class_of, items_in
from lingdrift.stats.sums import summed
from lingdrift.tasks.sets.candidates import Candidates
from lingdrift.tasks.sets.model import ItemModel
from lingdrift.tasks.sets.readings import ItemCounts, UsualItems
from lingdrift.tasks.sets.terms import Totals, expected_f1, shown_items, terms_of, totals_by_example
from lingdrift.window.readings import Readings, TaskEstimator, trust_in_judges
from lingdrift.window.situation import Situation


class SetEstimator(TaskEstimator):
    tag: ClassVar[str] = "items"
    items_are_counted: ClassVar[bool] = False

    model: ItemModel
    unlisted: float  # true items that are no candidate, for each that is one
    dispersion: float  # the variance of F1, over that of as many independent items
    usual: UsualItems

    @staticmethod
    def answered(validation: Labelled) -> Labelled | None:
        """The rows that have both a prediction and a label, if they are enough."""
        assert validation.truth is not None
        rows = validation[[row for row in validation.evidence.predicted_sets() if validation.truth[row] is not None]]
        return rows if rows.fittable else None

    @staticmethod
    def fitted(rows: Labelled, found: Candidates, *, by_chance: bool) -> dict[str, Any]:
        """The fields that both tasks have. With `by_chance`, one text's items can be right for another."""
        assert rows.truth is not None
        names = rows.evidence.classes
        model = ItemModel.fit(found, found.truth(rows), len(names))
        beliefs, true = model(found), Counter(class_of(item) for label in rows.truth for item in items_in(label))
        listed = Totals(*totals_by_example(found, beliefs, len(rows), 0.0).sum(0))
        unlisted = max(0.0, (true.total() - listed.extended().true) / listed.scale / listed.true)
        by_example = totals_by_example(found, beliefs, len(rows), unlisted)
        sums = summed(terms_of(found, beliefs, by_example, names))
        totals, margins, f1 = Totals.read(sums), margins_of(EXPECTED.read(sums)), rows.accuracy
        classes = {}
        for name in names:
            own = margins.get(name, Margins(0.0, 0.0, 0.0))
            classes[name] = ClassUsual(
                margins=own, share=own.true / len(rows), claimed=CLAIMED[name].read(sums) / len(rows)
            )
        tail = {name: max(0.0, true[name] - classes[name].margins.true) + 0.1 for name in names}
        # What the judges would make of a model that gave the same answers in another order.
        chance = sum(own.margins.predicted * own.claimed for own in classes.values()) * by_chance
        seen = (totals.extended().backed - chance) / max(totals.right - chance, 1.0) * bool(found.judged.size)
        predicted, right, expected = by_example[:, :3].T
        misses = rows.weights * (rows.correct - f1) - (right - f1 * (predicted + expected) / 2)
        usual = UsualItems(
            f1=f1,
            totals=totals.extended(),
            trust=trust_in_judges(seen),
            classes=classes,
            tail={name: count / sum(tail.values()) for name, count in tail.items()},
        )
        dispersion = np.square(misses).sum() / (rows.weights.sum() * f1 * (1 - f1))
        return {"model": model, "unlisted": unlisted, "dispersion": dispersion, "usual": usual}

    def predict(self, evidence: Evidence) -> Floats:
        return self.assess(evidence).p

    def assess(self, evidence: Evidence) -> Assessment:
        beliefs = self.model(found := self.candidates(evidence))
        totals = totals_by_example(found, beliefs, len(evidence), self.unlisted)
        answered = np.isin(np.arange(len(evidence)), list(evidence.predicted_sets()))
        shown = shown_items(found, beliefs, len(evidence))
        return Assessment(
            np.where(answered, expected_f1(found, beliefs, totals), np.nan),
            terms_of(found, beliefs, totals, evidence.classes),
            [next((item.label for item in own if not item.predicted), None) for own in shown],
            [own if known else None for own, known in zip(shown, answered, strict=True)],
        )

    def candidates(self, evidence: Evidence) -> Candidates:
        raise NotImplementedError

    @property
    def classes(self) -> dict[str, ClassUsual]:
        return self.usual.classes

    @property
    def judges_trust(self) -> float:
        return self.usual.trust

    def readings(self, now: Situation, examples: int, mean: float) -> Readings:
        counts = ItemCounts(self.usual, now)
        found = self.extended(counts, counts.readings())
        f1, items = counts.believed, max(0.5, (counts.totals.predicted + counts.totals.true) / 2)
        # The second part is for a window with next to no items, whose F1 could be anything.
        variance = (self.dispersion * f1 * (1 - f1) + 0.25 / items) * examples / items
        return found._replace(variance=variance, items=items / examples)

    def extended(self, counts: ItemCounts, found: Readings) -> Readings:
        """With what this task adds to the model's reading and the judges'."""
        raise NotImplementedError
