"""The four readings of a classifier's window, and their weights. docs/concepts/method.md works through one."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.confusion import CLAIMED, ClassUsual
from lingdrift.estimate.statistics import PREDICTED, mean_of
from lingdrift.stats.intervals import clip
from lingdrift.stats.sums import Sum
from lingdrift.tasks.single.confusion import ConfusionMatrix, shares_at_new_mix, unnoticed
from lingdrift.window.readings import CLASS_MIX, JUDGES, MODEL, UNSEEN, ByClass, Reading, Readings, Sides, weight_of_gap
from lingdrift.window.situation import Situation

BELIEF_IN_PREDICTION = Sum("backing")  # the judges' own, which a broken model cannot sway


class Validated(NamedTuple):
    """The model and the judges on validation."""

    accuracy: float
    belief: float  # the judges' in the predicted class
    trust: float  # in the judges, from 0 to 1
    lead: float  # the model's over the judges, in log-odds
    topicality: float
    classes: Mapping[str, ClassUsual]


def readings(usual: Validated, now: Situation, examples: int, posterior: float) -> Readings:
    """`posterior` is the mean `p_correct` of the `examples` whose prediction is a class."""
    sums, c, new, texts = now.sums, now.constants, now.languages, examples * now.effective_share
    predicted, claimed = (np.array(each.each(sums, usual.classes)) for each in (PREDICTED, CLAIMED))
    answers = max(claimed.sum(), 1e-9)  # invalid ones too
    predicted, claimed = predicted / examples, claimed / answers

    # Accuracy is what these shares would give by chance, and a part beyond that which the judges' belief measures.
    made, believed = np.array([(own.margins.predicted, own.claimed) for own in usual.classes.values()]).T
    chance, usual_chance = float(predicted @ claimed), float(made @ believed / made.sum())
    slope = min(c.most_slope, (usual.accuracy - usual_chance) / max(usual.belief - usual_chance, 1e-3))
    skill = slope * (BELIEF_IN_PREDICTION.read(sums) / examples - chance)
    judges = clip(
        posterior + usual.trust * weight_of_gap(gap := chance + skill - posterior, now.out_of_domain, c) * gap
    )
    true = shares_at_new_mix(sums, usual.classes, claimed, answers, texts)
    class_mix = clip(judges + float(predicted @ true) - chance + skill * (_at_new_mix(usual, true, slope) - 1))
    mix_weight = c.class_mix_weight * (1 - now.out_of_domain**2)  # elsewhere, a new domain moves the judges as well
    together = judges + mix_weight * (class_mix - judges)

    # A new language is novel whatever its subject. Two classes, "this" and "not this", leave no room for a third.
    novel = max(0.0, now.novel_beyond(0.75) - new.read - new.unread) * (len(usual.classes) > 2)
    novel = min(novel, max(c.most_unseen, usual.topicality))
    unseen_classes = min(c.most_unseen_weight, c.unseen_weight * usual.topicality) * bool(novel)
    unseen_weight = unseen_classes * c.most_unseen / max(novel, c.most_unseen)

    confident = min(1.0, mean_of("cbpe").count(sums) / examples)
    model = usual.accuracy + confident * ((mean_of("cbpe").read(sums) or 0.0) - usual.accuracy)
    # A model's confidence falls somewhat on unseen classes. Without it, its reading cannot show them at all.
    odds = c.model_odds * min(c.most_lead, usual.lead + c.least_lead) * (1 - unseen_classes) ** (2 - confident)
    odds *= 1 if now.trained else c.untrained_odds**confident
    model_weight = now.distance * (1 - c.known_language * new.read) * odds / (1 + odds)
    # Text that the judges cannot read explains as much of their disagreement as its share.
    model_weight = max(model_weight, clip(new.unread / max(abs(model - together), 1e-9)))

    known = (1 - model_weight) * (1 - unseen_weight)
    each = {
        MODEL: Reading(model, model_weight),
        JUDGES: Reading(judges, known * (1 - mix_weight)),
        CLASS_MIX: Reading(class_mix, known * mix_weight),
        UNSEEN: Reading(together * (1 - novel), (1 - model_weight) * unseen_weight),
    }

    def by_class() -> ByClass:
        matrix = ConfusionMatrix.of(sums, list(usual.classes))
        true = matrix.true
        true[:-1] = answers * shares_at_new_mix(sums, usual.classes, true[:-1] / answers, answers, texts)
        counts = {name: matrix.with_right(examples * each[name].value) for name in (MODEL, JUDGES)}
        counts[CLASS_MIX] = matrix.with_true(true).with_right(examples * class_mix)
        unseen = matrix.without_unseen(counts[JUDGES] + mix_weight * (counts[CLASS_MIX] - counts[JUDGES]), novel)
        # Where nearly all is novel, the errors are as likely to be among the known classes.
        counts[UNSEEN] = unseen + now.out_of_domain**2 * (matrix.with_right(examples * each[UNSEEN].value) - unseen)
        two = len(usual.classes) == 2
        return ByClass(counts, [counts[CLASS_MIX], *[unnoticed(counts[JUDGES], list(usual.classes.values()))] * two])

    # A new mix is inferred through the judges' errors, and the more so the weaker the model.
    moved = np.abs(true - [own.share for own in usual.classes.values()]).sum() / 2
    error = c.per_mix * float(moved) * (1 - usual.accuracy)
    lost = skill < c.broken * (usual.accuracy - usual_chance) and together < usual.accuracy - c.broken_fall
    return Readings(
        each,
        by_class,
        usual.topicality,
        shift=Sides(error, error),
        suspect=lost and usual.trust >= 0.5 and not now.distance,
        noise=c.noise,
    )


def _at_new_mix(usual: Validated, true: Floats, slope: float) -> float:
    """The factor on the accuracy beyond chance, at these true shares of the classes.

    That accuracy shrinks as one class takes over. The judges' belief shows only a part of the change, since the rest of
    their agreement with the model comes of errors that the two share.
    """
    before = np.array([own.share for own in usual.classes.values()])
    variety = float((1 - true @ true) / max(1 - before @ before, 1e-9))
    shown = clip(slope * sum(own.claimed - own.claimed_if_not for own in usual.classes.values()))
    return 1 + usual.trust * (variety / max(shown * variety + 1 - shown, 1e-9) - 1)
