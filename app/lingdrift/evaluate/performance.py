"""Each estimator's errors, and whether they differ from the headline's by more than chance."""

from collections.abc import Mapping, Sequence

import numpy as np

from lingdrift.annotate.annotation import Bools, Floats, Ints
from lingdrift.estimate.evidence import Labelled
from lingdrift.evaluate.findings import GapToHeadline, Performance
from lingdrift.evaluate.trial import HEADLINE, Trial
from lingdrift.stats import ranking
from lingdrift.stats.resampling import percentile_interval, rmse

DRAWS = 400
_FILES_TO_RESAMPLE = 5  # with fewer, the intervals are for these files, not for files like them


def performances(
    trials: Sequence[Trial], accuracy: float, in_domain: Mapping[str, float | None]
) -> dict[str, Performance]:
    names = [name for name in trials[0].p if all(name in trial.p for trial in trials)]
    random = np.random.default_rng(0)
    sizes = [len(trial.rows) for trial in trials]
    # Draw 0 is the data as it is.
    weights = [
        np.array([np.ones(n), *(np.bincount(random.integers(n, size=n), minlength=n) for _ in range(DRAWS))], np.uint8)
        for n in sizes
    ]
    files = np.ones((DRAWS + 1, len(trials)))
    if len(trials) >= _FILES_TO_RESAMPLE:
        files[1:] = random.multinomial(len(trials), files[0] / len(trials), DRAWS)
    truth = np.array([[_truth(t.rows, w) for w in own] for t, own in zip(trials, weights, strict=True)]).T
    drawn = [[trial.estimates(w * 1.0) for w in own] for trial, own in zip(trials, weights, strict=True)]
    errors = {name: np.array([[draw[name] for draw in own] for own in drawn]).T - truth for name in names}

    def rmses(error: Floats) -> Floats:
        values: Floats = np.sqrt((files * error**2).mean(1))
        return values

    correct = np.concatenate([trial.rows.correct for trial in trials])
    pooled = {name: np.concatenate([trial.p[name] for trial in trials]) for name in names}
    aucs = {}
    for name in names:
        weightings = (np.concatenate([own[draw] for own in weights]) for draw in range(DRAWS + 1))
        aucs[name] = np.array(ranking.weighted_aucs(pooled[name], correct, weightings), dtype=float)
    no_drop = rmses(accuracy - truth)
    found = {}
    for name in names:
        own, p = rmses(errors[name]), pooled[name].clip(0, 1)
        percent = 100 * own / np.maximum(no_drop, 1e-9)
        flagged = np.concatenate([_likeliest_errors(trial.p[name].clip(0, 1)) for trial in trials])
        found[name] = Performance(
            rmse=rmse(errors[name][0]),
            mean_error=errors[name][0].mean(),
            percent_of_no_drop=percent[0] if no_drop[0] > 1e-9 else None,
            percent_interval=percentile_interval(percent[1:].tolist()) if no_drop[0] > 1e-9 else None,
            rmse_difference=None if name == HEADLINE else _difference(own - rmses(errors[HEADLINE])),
            auc_in_domain=in_domain.get(name),
            auc_out_of_domain=None if np.isnan(aucs[name][0]) else aucs[name][0],
            auc_difference=None if name == HEADLINE else _difference(aucs[name] - aucs[HEADLINE]),
            calibration_error=ranking.calibration_error(p, correct),
            **ranking.error_detection(flagged, correct)._asdict(),
            roc=ranking.roc_curve(pooled[name], correct),
            reliability=ranking.reliability(p, correct),
        )
    return found


def _truth(rows: Labelled, copies: Ints) -> float:
    weights = rows.weights * copies
    return float(rows.correct @ weights / max(weights.sum(), 1e-9))


def _likeliest_errors(p: Floats) -> Bools:
    """As many as the estimator itself expects, so that no label goes into the threshold."""
    flagged = np.zeros(len(p), bool)
    shuffled = np.random.default_rng(0).permutation(len(p))  # a file's order must not break ties
    flagged[shuffled[np.argsort(p[shuffled], kind="stable")[: round(float((1 - p).sum()))]]] = True
    return flagged


def _difference(draws: Floats) -> GapToHeadline | None:
    interval = percentile_interval(draws[1:][~np.isnan(draws[1:])].tolist())
    if interval is None or np.isnan(draws[0]):
        return None
    return GapToHeadline(value=draws[0], interval=interval, real=not interval[0] - 1e-9 <= 0 <= interval[1] + 1e-9)
