"""Chooses the band's allowances, and tests that choice by leaving out one source domain at a time.

The choice is the narrowest band that holds 90% of the reported kind of window and 85% of the other kinds, for
TF-IDF and for transformers alike.
"""

from itertools import product

import numpy as np

from benchmarks.common import table
from benchmarks.suites import Suite, at_mix, load_suites, suite_arguments, with_evidence
from lingdrift.estimate import band
from lingdrift.evaluate.trial import Trial
from lingdrift.stats.intervals import Z90

# For each tier: what traffic carries, and whether its classes are 90 to 10. The first is the one reported.
KINDS = {
    "second_opinion": [("everything", False), ("everything", True), ("predictions", False)],
    "cbpe": [("no probe", False)],
    "linguistic": [("text", False)],
}
GRID = np.array(list(product(np.arange(0.01, 0.1, 0.005), np.arange(0.1, 0.8, 0.05), (0.05, 0.1, 0.2, 0.3))))


def windows(suite: Suite, tier: str, level: str, mixed: bool) -> np.ndarray:
    """(miss or half-width, window, allowance)"""
    random, rows = np.random.default_rng(0), []
    gauge = suite.gauge(with_evidence(suite.validation, level) if level == "no probe" else None)
    assert gauge.calibration is not None
    for target in suite.targets.values():
        trial = Trial(gauge, with_evidence(target, level))
        for chosen in [at_mix(target, c, random) for c in (0, 1)] if mixed else [np.arange(len(target))]:
            sums = trial.sums(np.bincount(chosen, minlength=len(target)))
            estimate = gauge.headline(sums).accuracy
            noise = band.error(sums, estimate, gauge.normal, gauge.calibration).noise
            shift = np.linalg.norm(GRID * band.movement(tier, sums, estimate, gauge.normal, gauge.calibration), axis=1)
            rows.append(
                np.broadcast_arrays(abs(estimate - target.correct[chosen].mean()), Z90 * np.hypot(noise, shift))
            )
    return np.swapaxes(rows, 0, 1)


def choose(kinds: list[dict[str, np.ndarray]], suites: list[str]) -> int:
    holds = np.ones(len(GRID), bool)
    for kind, tfidf in product(kinds, (True, False)):
        miss, width = np.concatenate([kind[name] for name in suites if name.startswith("tfidf") == tfidf], axis=1)
        holds &= (miss <= width).mean(0) >= (0.9 if kind is kinds[0] else 0.85)
    widths = np.concatenate([kinds[0][name][1] for name in suites]).mean(0)
    return int(np.where(holds, widths, np.inf).argmin())


def main() -> None:
    suites, rows = load_suites(suite_arguments(__doc__).parse_args()), []
    sources = {suite.name: suite.name.split("@")[1] for suite in suites}
    for tier, wanted in KINDS.items():
        kinds = [{suite.name: windows(suite, tier, *kind) for suite in suites} for kind in wanted]
        others = {name: [other for other in sources if sources[other] != source] for name, source in sources.items()}
        miss, width = np.concatenate([kinds[0][name][:, :, choose(kinds, others[name])] for name in sources], axis=1)
        chosen = GRID[choose(kinds, list(sources))].round(3).tolist()
        rows.append([tier, f"{np.mean(miss <= width):.0%}", f"{100 * width.mean():.1f}", chosen])
    table("The band, each source left out of its choice", ["Tier", "Holds", "Half-width", "Chosen on all"], rows)


if __name__ == "__main__":
    main()
