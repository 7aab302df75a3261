"""What each kind of task brings. Code outside this package asks a `Method`, and never which task it is."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from lingdrift.estimate.calibration import Calibration
from lingdrift.estimate.evidence import Labelled
from lingdrift.examples.task import Task, TaskKind
from lingdrift.tasks.multilabel.estimator import MultiLabelEstimator
from lingdrift.tasks.pairs import BothVersions, Difference, Pair
from lingdrift.tasks.sets import difference as sets
from lingdrift.tasks.single import comparison as single
from lingdrift.tasks.single.estimator import Posterior
from lingdrift.tasks.spans.estimator import SpanEstimator
from lingdrift.window.readings import TaskEstimator


class Method(NamedTuple):
    estimator: type[TaskEstimator]  # with its judges, its beliefs about each example, and its readings
    difference: Callable[[BothVersions, Sequence[Pair], Task], Difference]  # without pairs where the texts differ
    # The rest are its words, for `lingdrift inspect`.
    band_from: str
    blind_spot: str
    no_labels: str = "the training rows have no true labels or spans to fit a probe on"
    invalid_advice: str = ""
    thresholds: str = ""  # what makes a prediction of the probabilities, where that is more than one threshold


METHODS: dict[TaskKind, Method] = {
    "single_label": Method(
        Posterior,
        single.difference,
        band_from="public tasks of sixteen kinds",
        blind_spot="Far from training, nothing but labels tells a model that holds up from one that does not. "
        "The band then covers both, and 30 random labels teach the monitor which this one is.",
        no_labels="the training rows have no labels to fit a probe on",
    ),
    "multi_label": Method(
        MultiLabelEstimator,
        sets.difference,
        band_from="a few public tasks",
        blind_spot="It follows a new mix of labels, or new spellings. When both the words and the mix change, as in "
        "another domain, it can see little, and it takes random labels to tell.",
        thresholds="what the profile's thresholds give (--decision-threshold, --label-threshold; 0.5 by default)",
    ),
    "spans": Method(
        SpanEstimator,
        sets.difference,
        band_from="a few public tasks",
        blind_spot="In another domain it is closer on F1 than on recall, since the model and the judge may miss the "
        "same entities. If most texts there have no entity, check it with random labels.",
        invalid_advice=" To leave out a type that your labels lack, map it to O, as in MISC=O.",
    ),
}


def calibrated(validation: Labelled, names: Iterable[str] | None = None) -> Calibration | None:
    """Every estimator of that task; or only those that windows need, and these `names`."""
    return Calibration.fit(validation, METHODS[validation.evidence.kind].estimator, names)
