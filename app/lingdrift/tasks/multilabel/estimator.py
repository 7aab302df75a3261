"""The estimator for a multi-label model, which adds two readings: for a new mix of labels, and for the usual one."""

import math
from typing import ClassVar, Self

import numpy as np

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.confusion import Margins
from lingdrift.estimate.evidence import Evidence, Labelled
from lingdrift.estimate.judges.judge import Judge
from lingdrift.stats.intervals import clip
from lingdrift.tasks.multilabel.candidates import LABEL_JUDGES, label_candidates
from lingdrift.tasks.multilabel.mix import Mix
from lingdrift.tasks.sets.candidates import Candidates
from lingdrift.tasks.sets.estimator import SetEstimator
from lingdrift.tasks.sets.readings import ItemCounts, UsualItems
from lingdrift.window.readings import CLASS_MIX, JUDGES, MODEL, USUAL_MIX, ByClass, Reading, Readings, Sides


class UsualLabels(UsualItems):
    mix: Mix | None


class MultiLabelEstimator(SetEstimator):
    judges: ClassVar[tuple[type[Judge], ...]] = LABEL_JUDGES

    usual: UsualLabels

    @classmethod
    def fit(cls, validation: Labelled) -> Self | None:
        if (rows := cls.answered(validation)) is None:
            return None
        fields = cls.fitted(rows, found := label_candidates(rows.evidence), by_chance=True)
        mix = Mix.fit(rows, found, fields["model"](found)) if len(rows.evidence.classes) > 1 else None
        return cls(**fields | {"usual": UsualLabels(**dict(fields["usual"]), mix=mix)})

    def candidates(self, evidence: Evidence) -> Candidates:
        return label_candidates(evidence)

    def hidden_shift(self) -> float:
        return self.usual.mix.f1_deviation if self.usual.mix else 0.0

    def extended(self, counts: ItemCounts, found: Readings) -> Readings:
        now, c, examples, model = counts.now, counts.now.constants, counts.totals.examples, counts.model
        if self.usual.mix is None or examples < 0.5:
            return found
        listed = np.array(list(counts.listed.values()))
        change = self.usual.mix.changes(counts.listed, examples, examples * now.effective_share)
        moved = _changed(np.array([model]), change.sum(0, keepdims=True))[0]
        new_mix = clip(counts.believed + counts.f1(Margins(*moved)) - counts.f1(model))
        # On words that they cannot read, the model and the judges miss most labels, and fall back on a few.
        # A label that seems to be commoner than ever is then right less often, in proportion.
        due = {name: examples * own.share for name, own in self.usual.classes.items()}
        true = counts.spread(due, examples * self.usual.totals.true / self.usual.totals.examples)
        right = listed[:, 0] * np.minimum(1.0, list(due.values()) / listed[:, 2].clip(min=1e-9))
        usual_mix = counts.f1(Margins(right.sum(), model.predicted, true.sum()))

        new_words = now.out_of_domain * now.drift
        # The new mix magnifies any change in the beliefs, such as new words make.
        hidden = clip(new_words / c.new_words)
        new_weight, usual_weight = c.class_mix_weight * (1 - hidden), (1 - c.in_play) * clip(new_words / c.usual_mix)
        each = {
            name: own._replace(weight=own.weight * (1 - new_weight - usual_weight)) for name, own in found.each.items()
        }
        each |= {CLASS_MIX: Reading(new_mix, new_weight), USUAL_MIX: Reading(usual_mix, usual_weight)}

        def by_class() -> ByClass:
            own = counts.by_class
            mixed = _changed((own[MODEL] + counts.judges_weight * (own[JUDGES] - own[MODEL]))[:-1, :3], change)
            more = {
                CLASS_MIX: counts.table(mixed[:, 0], mixed[:, 2], new_mix),
                USUAL_MIX: counts.table(right, true, usual_mix),
            }
            return ByClass(own | more)

        # New words hide the mix, so it may be any other. The F1 that shuffled predictions would have rests on it alone.
        guessed = 2 * (listed[:, 1] @ listed[:, 2]) / examples / (model.predicted + model.true + 1)
        any_mix = hidden * found.blindness * self.usual.mix.f1_deviation
        shift = Sides(math.hypot(any_mix, c.shift_guessed * now.out_of_domain * guessed), any_mix)
        return found._replace(each=each, by_class=by_class, shift=shift)


def _changed(margins: Floats, change: Floats) -> Floats:
    """The changes, to the right items and the true ones, are linear, so large ones are kept within what is possible."""
    right, predicted, true = margins.T
    right = np.minimum(np.maximum(right + change[:, 0], right / 4), predicted)
    return np.column_stack([right, predicted, np.maximum(true + change[:, 1], right)])
