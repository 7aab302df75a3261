"""The window statistics that every profile has. An estimator declares its own beside itself."""

from collections import Counter
from collections.abc import Container, Iterable

from lingdrift.drift.dimensions import DIMENSIONS
from lingdrift.examples.targets import NOTHING, Target, classes_in
from lingdrift.stats.sums import Counts, Histogram, Mean, Sum, Terms

OTHER = "(other)"  # every class that the profile does not know, so that their number is bounded

EXAMPLES = Sum("n")
WORDS = Sum("words")
REPEATS = Sum("repeats")  # ordered pairs of examples that are one text, and so are right or wrong together
FLAGS = Counts("flag")
LANGUAGES = Counts("language")
PREDICTED = Counts("class")
DRIFT = {name: Mean(Sum(f"drift:{name}"), Sum(f"n:{name}")) for name in DIMENSIONS}
NOVELTY_EDGES = (0.5, 0.75, 0.9)
NOVELTY = Histogram("novelty", len(NOVELTY_EDGES) + 1)

P_CORRECT = Sum("p")
P_VARIANCE = Sum("variance")  # p (1 - p)
TIER = Counts("tier")  # by the estimator that gave `p_correct`


def counted_as(prediction: Target, classes: Container[str]) -> list[str]:
    """The names under which a prediction is counted in `PREDICTED`, once each."""
    return list(dict.fromkeys(name if name in classes else OTHER for name in classes_in(prediction))) or [NOTHING]


def repeats(digests: Iterable[int]) -> Terms:
    return REPEATS.of(float(sum(count * (count - 1) for count in Counter(digests).values())))
