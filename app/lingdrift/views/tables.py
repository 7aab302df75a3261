"""A backtest as tables of text, for the terminal and for its page."""

from heapq import nsmallest
from pathlib import PurePath

from lingdrift.evaluate.findings import Backtest, GapToHeadline, Performance
from lingdrift.examples.result import Figures
from lingdrift.views.names import ESTIMATES

TextTable = tuple[str, list[str], list[list[str]]]
_CLASSES_SHOWN, _FEWEST_ROWS = 10, 10
_NOUNS = {"accuracy": "class", "micro F1": "label", "entity F1": "entity type"}


def _number(value: float | None, spec: str) -> str:
    return "-" if value is None else format(value, spec)


def _difference(difference: GapToHeadline | None, spec: str, scale: float) -> str:
    if difference is None:
        return ""
    low, high = (format(scale * end, spec) for end in difference.interval)
    return f"{scale * difference.value:{spec}} [{low}, {high}]{' *' if difference.real else '  '}"


def _beside_truth(expected: Figures | None, truth: Figures | None) -> list[str]:
    """The true and the expected precision, recall and F1."""
    cells = []
    for measure in ("precision", "recall", "f1"):
        true, own = getattr(truth, measure, None), getattr(expected, measure, None)
        cells.append(f"{true.value:.0%}" if true else "-")
        cells.append(f"{own.value:.0%} ({own.lower:.0%} to {own.upper:.0%})" if own else "-")
    return cells


def backtest_tables(backtest: Backtest) -> list[TextTable]:
    names = file_names(backtest)
    tables = [_by_file(backtest, names), _by_class(backtest, names), _estimates(backtest), _ranking(backtest)]
    return [(title, header, rows) for title, header, rows in (*tables, _slices(backtest)) if rows]


def file_names(backtest: Backtest) -> list[str]:
    """Without their folders, if that still tells them apart."""
    short = [PurePath(domain.name).name for domain in backtest.domains]
    return short if len(set(short)) == len(short) else [domain.name for domain in backtest.domains]


def _by_file(backtest: Backtest, names: list[str]) -> TextTable:
    rows = [
        [name, f"{d.examples:,}", f"{d.accuracy:.1%}", f"{d.expected_accuracy:.1%}", f"{d.lower:.1%} to {d.upper:.1%}",
         "yes" if d.covered else "NO", f"{100 * d.errors['headline']:+.1f}"]
        for name, d in zip(names, backtest.domains, strict=True)
    ]  # fmt: skip
    header = ["file", "rows", "true", "expected", "90% band", "holds", "error"]
    return f"By file: {backtest.metric}", header, rows


def _by_class(backtest: Backtest, names: list[str]) -> TextTable:
    rows, noun = [], _NOUNS[backtest.metric]
    for name, domain in zip(names, backtest.domains, strict=True):
        known = [(each, report, report.observed) for each, report in domain.classes.items() if report.observed]
        for each, report, truth in known[:_CLASSES_SHOWN]:
            really = next(iter(truth.confused_with), "")
            rows.append([f"{name}: {each}", f"{report.predicted:,}", *_beside_truth(report, truth), really])
        if domain.micro or domain.observed_micro:
            rows.append([f"{name}: micro", "", *_beside_truth(domain.micro, domain.observed_micro), ""])
        if known:
            macro = Figures(precision=domain.macro_precision, recall=domain.macro_recall, f1=domain.macro_f1)
            rows.append([f"{name}: macro", "", *_beside_truth(macro, Figures(f1=domain.observed_macro_f1)), ""])
    measures = [f"{kind} {measure}" for measure in ("precision", "recall", "F1") for kind in ("true", "expected")]
    title = f"By {noun} (of many, the {_CLASSES_SHOWN} most often predicted)"
    header = [noun, "predicted", *measures, "most often really"]
    if backtest.metric == "micro F1":  # a wrong label takes no other label's place
        return title, header[:-1], [row[:-1] for row in rows]
    return title, header, rows


def _best_first(backtest: Backtest) -> list[tuple[str, Performance]]:
    return sorted(backtest.estimators.items(), key=lambda item: (item[0] != "headline", item[1].rmse))


def _estimates(backtest: Backtest) -> TextTable:
    rows = [
        [
            f"{name}: {ESTIMATES[name]}" if name in ESTIMATES else name,
            f"{100 * p.rmse:.1f}",
            f"{100 * p.mean_error:+.1f}",
            _number(p.percent_of_no_drop, ".0f"),
            _difference(p.rmse_difference, "+.1f", 100),
        ]
        for name, p in _best_first(backtest)
    ]
    ceiling = _number(backtest.noise_percent, ".0f")
    rows.append(["no drop (the baseline)", f"{100 * backtest.no_drop_rmse:.1f}", "", "100", ""])
    rows.append(["sampling noise (the ceiling)", f"{100 * backtest.noise_rmse:.1f}", "", ceiling, ""])
    header = ["estimator", "RMSE", "bias", '% of "no drop"', "RMSE minus the headline's"]
    return f"Estimating {backtest.metric}, in points", header, rows


def _ranking(backtest: Backtest) -> TextTable:
    rows = [
        [
            name,
            _number(p.auc_in_domain, ".3f"),
            _number(p.auc_out_of_domain, ".3f"),
            _difference(p.auc_difference, "+.3f", 1),
            *(_number(value, ".2f") for value in (p.calibration_error, p.precision, p.recall, p.f1)),
        ]
        for name, p in _best_first(backtest)
    ]
    aucs = ["AUC in domain", "AUC on files", "minus the headline's"]
    return "Finding single errors", ["estimator", *aucs, "calibration error", "precision", "recall", "F1"], rows


def _slices(backtest: Backtest) -> TextTable:
    parts = [(title, part) for title, own in backtest.error_analysis.items() for part in own]
    # A slice of a few rows is often the worst by luck.
    worst = nsmallest(_CLASSES_SHOWN, parts, lambda each: (each[1].examples < _FEWEST_ROWS, each[1].accuracy))
    rows = [
        [f"{title}: {part.name}", f"{part.examples:,}", f"{part.accuracy:.1%}", f"{part.mean_p_correct:.1%}"]
        for title, part in worst
    ]
    title = f"Where the errors are: the worst {len(rows)} slices"
    return title, ["slice", "rows", f"true {backtest.metric}", "estimated"], rows


def backtest_verdict(backtest: Backtest) -> list[str]:
    held, files = sum(domain.covered for domain in backtest.domains), len(backtest.domains)
    error, no_drop = 100 * backtest.estimators["headline"].rmse, 100 * backtest.no_drop_rmse
    reach = 100 * backtest.mean_half_width
    return [
        f"The headline is off by {error:.1f} points of {backtest.metric} (RMSE), against {no_drop:.1f} for assuming no "
        f"drop. Its band, ±{reach:.1f} on average, holds the truth in {held} of {files} files.",
        "Brackets are 95% paired bootstrap intervals; * marks a difference that is more than chance.",
    ]
