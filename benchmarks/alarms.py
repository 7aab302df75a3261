"""The alarms on the frozen suites as streams, over 20 splits of each validation set.

Half of validation fits the profile. The other half, resampled, is the in-domain traffic that fills the
windows before each shift, and the long stream in which any alarm is a false one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from benchmarks.common import table
from benchmarks.suites import FAR, Suite, load_suites, suite_arguments
from lingdrift.annotate.annotation import Ints
from lingdrift.estimate.evidence import Evidence, Labelled
from lingdrift.estimate.window import WindowEstimator
from lingdrift.evaluate.trial import Trial
from lingdrift.monitor import alarms
from lingdrift.monitor.policy import Policy

SPLITS, STEP, QUIET = 20, 50, 50_000
_SIZES = {
    "expected_accuracy": alarms.DEFAULT_WINDOW,
    "language": alarms.LANGUAGE_WINDOW,
    "class_mix": alarms.DEFAULT_WINDOW,
}
_POLICY = Policy()


def states(trial: Trial, stream: Ints, kind: str, start: int) -> Iterator[bool]:
    """Whether the alarm fires, judged every STEP examples from `start` on. `stream` holds positions in the trial."""
    firing, size = False, _SIZES[kind]
    for end in range(start, len(stream) + 1, STEP):
        sample = alarms.Sample(
            size, trial.sums(np.bincount(stream[end - size : end], minlength=len(trial.rows)).clip(0, 1))
        )
        if kind == "expected_accuracy":
            verdict = alarms.expected_accuracy(sample, trial.gauge, _POLICY, firing)
        else:
            verdict = (alarms.language if kind == "language" else alarms.class_mix)(sample, trial.gauge.normal, firing)
        yield (firing := bool(verdict.firing))


def fires(gauge: WindowEstimator, usual: Labelled, target: Labelled, random: np.random.Generator) -> dict[str, bool]:
    shifted = target[random.permutation(len(target))[:1000]]
    both = Labelled(
        Evidence.joined([usual.evidence, shifted.evidence]),
        *(np.append(getattr(usual, n), getattr(shifted, n)) for n in ("correct", "labels")),
    )
    trial, before = Trial(gauge, both), random.integers(len(usual), size=1000)
    stream = np.append(before, len(usual) + np.arange(1000) % len(shifted))
    return {
        kind: any(states(trial, stream[: 1000 + _SIZES[kind]], kind, 1000 + STEP))
        for kind in ("expected_accuracy", "language")
    }


def outcomes(suite: Suite) -> Iterator[tuple[str, float]]:
    random = np.random.default_rng(0)
    for gauge, usual in suite.halves(SPLITS):
        assert gauge.calibration is not None
        for name, target in suite.targets.items():
            fired, drop = fires(gauge, usual, target, random), suite.validation.correct.mean() - target.correct.mean()
            if drop >= 0.1:
                yield (
                    "Accuracy alarm within 1,000, where the shift costs 10 points or more",
                    100 * fired["expected_accuracy"],
                )
            if drop <= 0.02:
                yield "Accuracy alarm within 1,000, where it costs 2 or less", 100 * fired["expected_accuracy"]
            if name in FAR:
                yield "Language alarm within 200, on far targets", 100 * fired["language"]
        trial, stream = Trial(gauge, usual), random.integers(len(usual), size=QUIET)
        for kind in _SIZES:
            yield f"False `{kind}` alarms in {QUIET:,}", _starts(list(states(trial, stream, kind, 1000)))
        yield (
            "The same for `language`, each text sent five times",
            _starts(list(states(trial, stream[: QUIET // 5].repeat(5), "language", 1000))),
        )


def _starts(firing: Sequence[bool]) -> int:
    return sum(now and not before for before, now in pairwise([False, *firing]))


def main() -> None:
    found: dict[str, list[tuple[bool, float]]] = defaultdict(list)
    for suite in load_suites(suite_arguments(__doc__).parse_args()):
        for title, value in outcomes(suite):
            found[title].append((suite.development, value))
    rows = []
    for title, values in sorted(found.items()):
        means = (np.mean([v for development, v in values if not development]), np.mean([v for _, v in values]))
        rows.append([title, *(f"{mean:.1f}%" if "within" in title else f"{mean:.2f}" for mean in means)])
    table("Alarms", ["", "Held-out sources", "All"], rows)


if __name__ == "__main__":
    main()
