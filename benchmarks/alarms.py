"""The alarms on the suites as streams.

Half of validation fits the profile. The other half, resampled, is the in-domain traffic that fills the
windows before each shift, and the long stream in which any alarm is a false one.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from benchmarks.common import table
from benchmarks.suites import FAMILIES, SENTIMENT, Suite, load_suites, suite_arguments
from lingdrift.annotate.annotation import Ints
from lingdrift.estimate.evidence import Evidence, Labelled
from lingdrift.estimate.window import WindowEstimator
from lingdrift.evaluate.trial import Trial
from lingdrift.monitor import alarms, class_alarms
from lingdrift.monitor.alarms import DEFAULT_WINDOW, LANGUAGE_WINDOW, Sample, Verdict
from lingdrift.monitor.policy import Policy

QUIET = 50_000
_POLICY = Policy()
KINDS: dict[str, Callable[[Sample, WindowEstimator, bool], Verdict]] = {
    "expected_accuracy": lambda sample, gauge, firing: alarms.expected_accuracy(sample, gauge, _POLICY, firing),
    "class_quality": lambda sample, gauge, firing: class_alarms.class_quality(sample, gauge, gauge.watched(), firing),
    "class_mix": lambda sample, gauge, firing: class_alarms.class_mix(sample, gauge.normal, firing),
    "language": lambda sample, gauge, firing: alarms.language(sample, gauge.normal, firing),
}


def starts(trial: Trial, stream: Ints, kind: str, step: int) -> int:
    """How often the alarm begins after the first full window. `stream` holds positions in the trial."""
    states, size = [False], LANGUAGE_WINDOW if kind == "language" else DEFAULT_WINDOW
    for end in range(DEFAULT_WINDOW + step, len(stream) + 1, step):
        distinct = np.bincount(stream[end - size : end], minlength=len(trial.rows)).clip(0, 1)
        states.append(bool(KINDS[kind](Sample(size, trial.sums(distinct)), trial.gauge, states[-1]).firing))
    return sum(now and not before for before, now in pairwise(states))


def outcomes(suite: Suite, splits: int, step: int) -> Iterator[tuple[str, float]]:
    random = np.random.default_rng(0)
    for gauge, usual in suite.halves(splits):
        trial, stream = Trial(gauge, usual), random.integers(len(usual), size=QUIET)
        yield from ((f"False `{kind}` alarms in {QUIET:,}", starts(trial, stream, kind, step)) for kind in KINDS)
        for target in suite.targets.values():
            drop = suite.validation.correct.mean() - target.correct.mean()
            if not 0.02 < drop < 0.1:
                joined = (np.append(getattr(usual, name), getattr(target, name)) for name in ("correct", "labels"))
                both = Trial(gauge, Labelled(Evidence.joined([usual.evidence, target.evidence]), *joined))
                shifted = len(usual) + np.resize(random.permutation(len(target)), DEFAULT_WINDOW)
                fired = starts(both, np.append(stream[:DEFAULT_WINDOW], shifted), "expected_accuracy", step) > 0
                cost = "10 points or more" if drop >= 0.1 else "2 points or less"
                yield f"Accuracy alarm within 1,000 examples of a shift that costs {cost}, %", 100 * fired


def main() -> None:
    parser = suite_arguments(__doc__)
    parser.add_argument("--splits", type=int, default=2, help="of each suite's validation set")
    parser.add_argument("--step", type=int, default=200, help="examples between two judgements")
    args = parser.parse_args()
    found: dict[str, dict[str, list[float]]] = {}
    for suite in load_suites(args, [*FAMILIES, *SENTIMENT]):
        for title, value in outcomes(suite, args.splits, args.step):
            found.setdefault(title, {}).setdefault(
                suite.family if suite.family in FAMILIES else "sentiment", []
            ).append(value)
    columns: Sequence[str] = [*FAMILIES, "sentiment"]
    rows = [[title, *(f"{np.mean(own[c]):.3g}" if c in own else "" for c in columns)] for title, own in found.items()]
    table("Alarms", ["", *columns], rows)


if __name__ == "__main__":
    main()
