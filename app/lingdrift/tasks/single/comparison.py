"""Two versions of a classifier: what their answers give to the arithmetic in `difference.py`."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from lingdrift.annotate.annotation import Floats
from lingdrift.examples.example import outcome
from lingdrift.examples.task import Task
from lingdrift.tasks.pairs import Answer, BothVersions, Difference, Pair, as_good_as_random
from lingdrift.tasks.single.difference import Disagreements, Paired, unpaired

_NO_JUDGES = "This profile has no judges of its own, so the estimate is rough. Rebuild it, or label some."


def difference(sides: BothVersions, pairs: Sequence[Pair], task: Task) -> Difference:
    found = _paired(pairs, task.classes, _unfamiliarity(sides)) if pairs else _unpaired(sides, task.classes)
    judged = any(each.belief is not None for each in sides[0] + sides[1])
    return found if judged else found._replace(notes=[*found.notes, _NO_JUDGES])


def _unfamiliarity(sides: BothVersions) -> float:
    """From 0 for text like training's, whose mean novelty is a half, to 1."""
    novelty = [each.novelty for side in sides for each in side if each.novelty is not None]
    return min(1.0, max(0.0, 4 * (float(np.mean(novelty)) - 0.5))) if novelty else 1.0


def _paired(pairs: Sequence[Pair], classes: Sequence[str], unfamiliarity: float) -> Difference:
    known, differing = set(classes), [pair for pair in pairs if not pair.agrees]
    strange = np.array([bool(known) and not {p.old.prediction, p.new.prediction} <= known for p in differing], bool)
    # Where the versions agree they are equally right, so a lead there is only a habit of confidence.
    habit = _leads([pair for pair in pairs if pair.agrees])
    habit = habit[~np.isnan(habit)]
    beliefs = np.array([(pair.old.belief, pair.new.belief) for pair in differing], float).reshape(-1, 2)
    rows = Disagreements(
        belief=np.where(strange[:, None], np.nan, beliefs),  # the judges cannot believe in a class that they lack
        lead=np.where(strange, np.nan, _leads(differing) - (habit.mean() if len(habit) else 0.0)),
        right=np.array([pair.right for pair in differing], float).reshape(-1, 2),
        sampled=as_good_as_random(differing),
        past=np.array([pair.past for pair in differing], bool),
    )
    predictions = [(str(pair.old.prediction), str(pair.new.prediction)) for pair in differing]
    inputs = sum(not pair.past for pair in pairs)
    paired = Paired(rows, inputs, len(known.union(*predictions)), unfamiliarity)
    unsettled = int((strange & np.isnan(rows.right.sum(1))).sum())
    note = f"{unsettled:,} disagreements involve a class that the profile lacks. Only labels can settle them."
    leans = unsettled < abs(paired.difference.value) * inputs
    return Difference(
        paired.difference, paired.by_class(predictions), paired.labels_wanted(), [note] * bool(unsettled), leans
    )


def _unpaired(sides: BothVersions, classes: Sequence[str]) -> Difference:
    judged, known = all(any(each.belief is not None for each in side) for side in sides), set(classes)
    familiar = [[each for each in side if not known or each.prediction in known] for side in sides]
    unjudged = max(1 - len(own) / len(side) for own, side in zip(familiar, sides, strict=True))

    def beliefs(side: list[Answer]) -> Floats:
        return np.array([p for each in side if (p := each.belief if judged else each.p_correct) is not None])

    def outcomes(side: list[Answer]) -> Floats:
        known = (outcome(each.prediction, each.label, each.correct) for each in side if not each.chosen)
        return np.array([each for each in known if each is not None])

    believed, labelled = (beliefs(familiar[0]), beliefs(familiar[1])), (outcomes(sides[0]), outcomes(sides[1]))
    found = unpaired(believed, labelled, _unfamiliarity(sides), unjudged)
    note = f"{unjudged:.1%} of one version's predictions are of a class that the profile lacks. Label a random sample."
    return Difference(found, notes=[note] * bool(unjudged), leans=found is not None and unjudged < abs(found.value))


def _leads(pairs: Sequence[Pair]) -> Floats:
    p = np.array([(pair.old.p_correct, pair.new.p_correct) for pair in pairs], float).reshape(-1, 2)
    leads: Floats = logit(p.clip(1e-3, 1 - 1e-3)) @ [-1, 1]
    return leads
