"""What labels say directly, however their examples were chosen."""

from collections.abc import Container

from lingdrift.estimate.statistics import OTHER
from lingdrift.stats.sums import Confusion, Mean, Sum, Terms

ACCURACY = Mean(Sum("right"), Sum("labelled"))
P_OF_LABELLED = Sum("labelled:p")
CONFUSION = Confusion("observed")


def observed_terms(
    outcome: float | None, p: float | None, prediction: str | None, label: str | None, classes: Container[str]
) -> Terms:
    """`p` is the example's `p_correct`, and `classes` are the profile's."""
    if outcome is None:
        return {}
    terms = ACCURACY.of(outcome)
    if p is not None:
        terms |= P_OF_LABELLED.of(p)
    if prediction is not None and label is not None:
        terms |= CONFUSION.of(prediction if prediction in classes else OTHER, label if label in classes else OTHER)
    return terms
