"""Chooses the band's allowances on the development sources: the narrowest that hold enough windows."""

from itertools import product

import numpy as np

from benchmarks.suites import Suite, at_mix, load_suites, suite_arguments, with_evidence
from lingdrift.estimate import band
from lingdrift.evaluate.trial import Trial
from lingdrift.stats.intervals import Z90

LEVELS = {"second_opinion": ("everything", "predictions"), "cbpe": ("no probe",), "linguistic": ("text",)}
# Above 90%, because these sources also shaped the estimators, and most of all the second opinion.
COVERAGE = {"second_opinion": 0.95, "cbpe": 0.92, "linguistic": 0.92}


def windows(suites: list[Suite], level: str, mixed: bool) -> np.ndarray:
    """For each: the miss, the noise, and the three things that the allowances multiply."""
    random, rows = np.random.default_rng(0), []
    for suite in suites:
        gauge = suite.gauge(with_evidence(suite.validation, level) if level == "no probe" else None)
        assert gauge.calibration is not None
        for target in suite.targets.values():
            trial = Trial(gauge, with_evidence(target, level))
            for chosen in [at_mix(target, c, random) for c in (0, 1)] if mixed else [np.arange(len(target))]:
                sums = trial.sums(np.bincount(chosen, minlength=len(target)))
                estimate = gauge.headline(sums).accuracy
                noise = band.error(sums, estimate, gauge.normal, gauge.calibration).noise
                moved = band.movement(sums, estimate, gauge.normal, gauge.calibration)
                rows.append([estimate - target.correct[chosen].mean(), noise, *moved])
    return np.array(rows)


def main() -> None:
    suites = [suite for suite in load_suites(suite_arguments(__doc__).parse_args()) if suite.development]
    for tier, levels in LEVELS.items():
        # Without a second opinion nothing can tell a new class mix from errors, so only it is held to that.
        kinds = [windows(suites, level, mixed) for level in levels for mixed in (False, True)[: len(levels)]]
        options = []
        for allowance in product(np.arange(0.01, 0.12, 0.005), np.arange(0.1, 1, 0.05), (0.05, 0.1, 0.15, 0.2, 0.3)):
            widths = [Z90 * np.hypot(k[:, 1], np.linalg.norm(k[:, 2:] * allowance, axis=1)) for k in kinds]
            held = [np.mean(np.abs(k[:, 0]) <= width) for k, width in zip(kinds, widths, strict=True)]
            if min(held) >= COVERAGE[tier]:
                options.append((widths[0].mean(), np.round(allowance, 3).tolist(), np.round(held, 2).tolist()))
        width, allowance, held = min(options)
        print(f"{tier}: {allowance} holds {held} at a mean half-width of {100 * width:.1f} points")


if __name__ == "__main__":
    main()
