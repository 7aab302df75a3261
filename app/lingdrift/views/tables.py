"""A backtest as tables of text, for the terminal and for its page."""

from pathlib import PurePath

from lingdrift.evaluate.findings import Backtest, Difference
from lingdrift.examples.result import Interval

TextTable = tuple[str, list[str], list[list[str]]]
_CLASSES_SHOWN = 10


def _number(value: float | None, spec: str, scale: float = 1) -> str:
    return "-" if value is None else format(scale * value, spec)


def _difference(difference: Difference | None, spec: str, scale: float) -> str:
    if difference is None:
        return ""
    low, high = (format(scale * end, spec) for end in difference.interval)
    return f"{scale * difference.value:{spec}} [{low}, {high}]{' *' if difference.real else '  '}"


def _beside_truth(expected: Interval | None, truth: Interval | None) -> list[str]:
    interval = f"{expected.value:.0%} ({expected.lower:.0%} to {expected.upper:.0%})" if expected else "-"
    return [f"{truth.value:.0%}" if truth else "-", interval]


def _class_table(backtest: Backtest, names: list[str]) -> list[TextTable]:
    rows = []
    for name, domain in zip(names, backtest.domains, strict=True):
        known = [(each, report, report.observed) for each, report in domain.classes.items() if report.observed]
        for each, report, truth in known[:_CLASSES_SHOWN]:
            pairs = ((report.precision, truth.precision), (report.recall, truth.recall), (report.f1, truth.f1))
            figures = [cell for pair in pairs for cell in _beside_truth(*pair)]
            rows.append([f"{name}: {each}", f"{report.predicted:,}", *figures, next(iter(truth.confused_with), "")])
        if known:
            rows.append([f"{name}: macro", *[""] * 5, *_beside_truth(domain.macro_f1, domain.observed_macro_f1), ""])
    measures = [f"{kind} {measure}" for measure in ("precision", "recall", "F1") for kind in ("true", "expected")]
    title = f"By class (of many, the {_CLASSES_SHOWN} most often predicted)"
    return [(title, ["class", "predicted", *measures, "most often really"], rows)] if rows else []


def backtest_tables(backtest: Backtest) -> list[TextTable]:
    others = [name for name in ("linguistic", "cbpe") if name in backtest.estimators]
    short = [PurePath(domain.name).name for domain in backtest.domains]
    names = short if len(set(short)) == len(short) else [domain.name for domain in backtest.domains]
    files = [
        [name, f"{d.examples:,}", f"{d.accuracy:.1%}", f"{d.expected_accuracy:.1%}"]
        + [f"{d.lower:.1%} to {d.upper:.1%}", "yes" if d.covered else "NO"]
        + [f"{100 * d.errors[other]:+.1f}" for other in ("headline", *others)]
        for name, d in zip(names, backtest.domains, strict=True)
    ]
    ranked = sorted(backtest.estimators.items(), key=lambda item: (item[0] != "headline", item[1].rmse))
    accuracy = [
        [
            name,
            f"{100 * p.rmse:.1f}",
            f"{100 * p.mean_error:+.1f}",
            _number(p.percent_of_no_drop, ".0f"),
            _difference(p.rmse_difference, "+.1f", 100),
        ]
        for name, p in ranked
    ]
    accuracy.append(["no drop (the baseline)", f"{100 * backtest.no_drop_rmse:.1f}", "", "100", ""])
    accuracy.append(
        [
            "sampling noise (the ceiling)",
            f"{100 * backtest.noise_rmse:.1f}",
            "",
            _number(backtest.noise_percent, ".0f"),
            "",
        ]
    )
    ranking = [
        [
            name,
            _number(p.auc_in_domain, ".3f"),
            _number(p.auc_out_of_domain, ".3f"),
            _difference(p.auc_difference, "+.3f", 1),
        ]
        + [_number(value, ".2f") for value in (p.calibration_error, p.precision, p.recall, p.f1)]
        for name, p in ranked
    ]
    analysis = [
        [f"{title}: {part.name}", f"{part.examples:,}", f"{part.accuracy:.1%}", f"{part.mean_p_correct:.1%}"]
        for title, parts in backtest.error_analysis.items()
        for part in (sorted(parts, key=lambda part: part.accuracy)[:10] if len(parts) > 10 else parts)
    ]
    errors = [f"{name} error" for name in ("headline", *others)]
    return [
        ("By file", ["file", "rows", "true", "expected", "90% band", "holds", *errors], files),
        *_class_table(backtest, names),
        (
            "Estimating accuracy, in points",
            ["estimator", "RMSE", "bias", '% of "no drop"', "RMSE less the headline's"],
            accuracy,
        ),
        (
            "Finding single errors",
            [
                "estimator",
                "AUC in domain",
                "AUC on files",
                "less the headline's",
                "calibration error",
                "precision",
                "recall",
                "F1",
            ],
            ranking,
        ),
        (
            "Where the errors are (of many classes, the worst ten)",
            ["slice", "rows", "true", "mean p_correct"],
            analysis,
        ),
    ]


def backtest_verdict(backtest: Backtest) -> list[str]:
    held = sum(domain.covered for domain in backtest.domains)
    return [
        f"The headline is off by {100 * backtest.estimators['headline'].rmse:.1f} points (RMSE), against "
        f"{100 * backtest.no_drop_rmse:.1f} for assuming no drop. Its band, ±{100 * backtest.mean_half_width:.1f} "
        f"on average, holds the truth in {held} of {len(backtest.domains)} files.",
        "Brackets are 95% paired bootstrap intervals; * marks a difference that is more than chance.",
    ]
