"""The estimator for sets: how it is fitted, and how it reads a window's sums."""

from collections import Counter
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.band import Situation
from lingdrift.estimate.confusion import CLAIMED, EXPECTED, ClassUsual, Margins, Matrix, margins_of
from lingdrift.estimate.estimator import Assessment, Estimate, Estimator
from lingdrift.estimate.evidence import Evidence, Labelled
from lingdrift.estimate.items.candidates import LABEL_JUDGES, Candidates, fit_tagging
from lingdrift.estimate.items.headline import CONSTANTS, Constants
from lingdrift.estimate.items.mix import Mix
from lingdrift.estimate.items.model import ItemModel
from lingdrift.estimate.items.readings import FEWEST_ITEMS, Readings, Usual
from lingdrift.estimate.items.terms import Totals, expected_f1, shown_items, terms_of, totals_by_example
from lingdrift.estimate.judges.judge import Judge
from lingdrift.examples.targets import class_of, items_in
from lingdrift.stats.intervals import Z90, clip
from lingdrift.stats.softmax import Pool
from lingdrift.stats.sums import summed

_BROKEN = 0.25  # the part of validation's agreement with the judges, under which a model is suspect


class Items(Estimator):
    tag: ClassVar[str] = "items"
    judges: ClassVar[tuple[type[Judge], ...]] = LABEL_JUDGES

    tagging: Pool | None  # for spans: from the word probe's scores to the tags' chances
    model: ItemModel
    unlisted: float  # true items that are no candidate, for each that is one
    dispersion: float  # the variance of F1, over that of as many independent items
    usual: Usual
    constants: Constants = Field(CONSTANTS, exclude=True)

    @classmethod
    def fit(cls, validation: Labelled) -> Self | None:
        if validation.truth is None:
            return None
        rows = validation[[row for row in validation.evidence.predicted_sets() if validation.truth[row] is not None]]
        if not rows.fittable:
            return None
        assert rows.truth is not None
        evidence, names, of_labels = rows.evidence, rows.evidence.classes, rows.evidence.kind == "multi_label"
        tagging = None if of_labels else fit_tagging(rows)
        found = Candidates.of(evidence, tagging)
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
        chance = sum(own.margins.predicted * own.claimed for own in classes.values()) * of_labels
        seen = (totals.extended().backed - chance) / max(totals.right - chance, 1.0) * bool(found.judged.size)
        predicted, right, expected = by_example[:, :3].T
        misses = rows.weights * (rows.correct - f1) - (right - f1 * (predicted + expected) / 2)
        usual = Usual(
            f1=f1,
            totals=totals.extended(),
            trust=clip((seen - 0.2) / 0.5),
            classes=classes,
            tail={name: count / sum(tail.values()) for name, count in tail.items()},
            mix=Mix.fit(rows, found, beliefs) if of_labels and len(names) > 1 else None,
        )
        dispersion = np.square(misses).sum() / (rows.weights.sum() * f1 * (1 - f1))
        return cls(tagging=tagging, model=model, unlisted=unlisted, dispersion=dispersion, usual=usual)

    def predict(self, evidence: Evidence) -> Floats:
        return self.assess(evidence).p

    def assess(self, evidence: Evidence) -> Assessment:
        beliefs = self.model(found := Candidates.of(evidence, self.tagging))
        totals = totals_by_example(found, beliefs, len(evidence), self.unlisted)
        answered = np.isin(np.arange(len(evidence)), list(evidence.predicted_sets()))
        shown = shown_items(found, beliefs, len(evidence))
        return Assessment(
            np.where(answered, expected_f1(found, beliefs, totals), np.nan),
            terms_of(found, beliefs, totals, evidence.classes),
            [next((item.label for item in own if not item.predicted), None) for own in shown],
            [own if known else None for own, known in zip(shown, answered, strict=True)],
        )

    def estimate(self, now: Situation, examples: int, mean: float) -> Estimate:
        readings, constants = Readings(self.usual, now), self.constants
        signals, totals = readings.signals, readings.totals
        f1, items = constants.f1(signals), max(0.5, (totals.predicted + totals.true) / 2)
        enough = max(totals.predicted, totals.claimed) >= FEWEST_ITEMS
        # No benchmark has sets without a training set, so they get the widest band that any other case needs.
        blind = now.no_training.from_text * now.drift * constants.room(signals) / Z90 if now.no_training else 0.0
        reasons = {
            "much of the text is unlike training": signals.abroad > 0.5,
            "the mix of labels seems to have changed": abs(constants.for_mix(signals)[0]) > 0.03,
        }
        return Estimate(
            f1,
            constants.doubt(signals).plus(blind * f1, blind * (1 - f1)),
            suspect=signals.trust >= 0.5 and enough and signals.by_judges < _BROKEN * signals.usual,
            reasons=[reason for reason, holds in reasons.items() if holds],
            # The second part is for a window with next to no items, whose F1 could be anything.
            variance=(self.dispersion * f1 * (1 - f1) + 0.25 / items) * examples / items,
            items=items / examples,
        )

    @property
    def trust(self) -> float:
        return self.usual.trust

    @property
    def window_noise(self) -> float:
        return 0.15

    @property
    def classes(self) -> dict[str, ClassUsual]:
        return self.usual.classes

    def matrix(self, now: Situation, estimate: Estimate) -> Matrix:
        readings = Readings(self.usual, now)
        return readings.matrix(estimate.accuracy, self.constants.leaning.weights(readings.signals))
