"""The estimates on nine families of tasks. Each family is scored with constants that were chosen without it."""

import argparse
import pickle
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common import table
from benchmarks.constants import Case, cases_of, choose, interval_score
from benchmarks.suites import FAMILIES, SENTIMENT, load_suites, suite_arguments
from lingdrift.estimate.classes import Spread, add_classes
from lingdrift.estimate.evidence import OTHER_CLASS, Labelled
from lingdrift.estimate.judges.novelty import Novelty
from lingdrift.estimate.posterior.headline import Constants
from lingdrift.estimate.window import WindowEstimator
from lingdrift.examples.result import Interval, Window
from lingdrift.examples.targets import Grade
from lingdrift.labels.combined import combined
from lingdrift.labels.corrected import RandomLabels
from lingdrift.labels.refit import Judged, correction_from
from lingdrift.monitor.kinds import band_of
from lingdrift.stats.ranking import auc
from lingdrift.stats.sums import Sums, summed

SPLITS, DRAWS, REFIT_LABELS = 8, 50, 200
FEWEST_TRUE = 30  # examples of a class in a window, for its figures to be scored
MEASURES = ("precision", "recall", "f1")
_SPREADS = [Spread(down, up) for down, up in product((0.6, 0.9, 1.2, 1.6, 2.0), (0.3, 0.6, 0.9, 1.3, 1.8))]


class Figures:
    """Values by row and family, shown as each family's mean and the mean of those."""

    def __init__(self) -> None:
        self._values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add(self, family: str, values: Mapping[str, float]) -> None:
        for title, value in values.items():
            self._values[title][family].append(100 * float(value))

    def add_interval(self, family: str, name: str, interval: Interval, truth: float) -> None:
        score = interval_score(np.array(interval.lower), np.array(interval.upper), np.array(truth))
        held = interval.lower <= truth <= interval.upper
        self.add(
            family,
            {
                f"{name}: error": abs(interval.value - truth),
                f"{name}: holds": held,
                f"{name}: interval score": float(score),
            },
        )

    def mean(self, title: str, without: str) -> float:
        return float(np.mean([np.mean(own) for family, own in self._values[title].items() if family != without]))

    def show(self, title: str) -> None:
        rows = []
        for name, by_family in self._values.items():
            means = {family: np.mean(values) for family, values in by_family.items()}
            cells = [f"{means[family]:.1f}" if family in means else "" for family in FAMILIES]
            rows.append([name, *cells, f"{np.mean(list(means.values())):.1f}"])
        table(title, ["", *FAMILIES, "Mean"], rows)


def headline_of(gauge: WindowEstimator, sums: Sums) -> Interval:
    band = band_of(gauge.window(sums, classes=False))
    assert band is not None, "every suite has an accuracy estimate"
    return band


def true_figures(rows: Labelled) -> dict[str, dict[str, float]]:
    """Precision is left out where the model never gave the class."""
    found = {}
    for index, name in enumerate(rows.evidence.classes):
        true, predicted = rows.labels == index, rows.evidence.predicted == index
        if true.sum() >= FEWEST_TRUE:
            right = (true & predicted).sum()
            found[name] = {"recall": right / true.sum(), "f1": 2 * right / (true.sum() + predicted.sum())}
            if predicted.any():
                found[name]["precision"] = right / predicted.sum()
    return found


class Run:
    def __init__(self, args: argparse.Namespace) -> None:
        self.suites = load_suites(args, FAMILIES)
        self.cases = cases_of(self.suites)
        self.constants: dict[str, Constants] = {}
        if not args.shipped:
            others = cases_of([suite for suite in load_suites(args, SENTIMENT[:1]) if suite.development])
            print("Chosen on all families:", choose([*self.cases, *others]))
            for family in FAMILIES:
                self.constants[family] = choose([*(case for case in self.cases if case.group != family), *others])
        self.held_out(self.cases)

    def held_out(self, cases: Iterable[Case]) -> None:
        for case in cases:
            case.posterior.constants = self.constants.get(case.group, case.posterior.constants)


def headline(run: Run) -> None:
    figures = Figures()
    for case in run.cases:
        figures.add_interval(case.group, "Headline", headline_of(case.gauge, case.sums), case.truth)
        others = {
            "CBPE": case.gauge.headline(case.sums).estimates["cbpe"].accuracy,
            '"No drop"': case.posterior.accuracy,
        }
        figures.add(case.group, {f"{name}: error": abs(value - case.truth) for name, value in others.items()})
        new = case.rows.labels == OTHER_CLASS
        if new.any():
            figures.add(
                case.group, {"Novelty: AUC": auc(case.rows.evidence.judged[Novelty.name][:, 0], new * 1.0) or 0.5}
            )
    figures.show("The headline, in points and percent")


def less_evidence(run: Run) -> None:
    figures = Figures()
    for level in ("confidence", "predictions", "text", "no judges", "format 1"):
        cases = cases_of(run.suites, level)
        run.held_out(cases if level != "format 1" else ())
        for case in cases:
            figures.add_interval(case.group, level, headline_of(case.gauge, case.sums), case.truth)
    figures.show("With less to go on")


def _class_scores(case: Case, spread: Spread) -> dict[str, list[tuple[Interval, float]]]:
    headline = case.gauge.headline(case.sums)
    expectation = case.gauge.expectation(headline, case.gauge.error(headline))
    assert expectation is not None
    window = Window(examples=len(case.rows))
    add_classes(window, case.sums, expectation._replace(spreads=dict.fromkeys(MEASURES, spread)))
    found = defaultdict(list)
    for name, truths in true_figures(case.rows).items():
        for measure, truth in truths.items():
            interval = getattr(window.classes.get(name), measure, None)
            found[measure].append((interval or Interval(value=0, lower=0, upper=1), truth))
    return found


def classes(run: Run) -> None:
    """Each family's spread is the narrowest that holds 90% on the others."""
    scored = {spread: [_class_scores(case, spread) for case in run.cases] for spread in _SPREADS}
    figures = Figures()
    for measure in MEASURES:
        holds = {spread: Figures() for spread in _SPREADS}
        for spread, scores in scored.items():
            for case, own in zip(run.cases, scores, strict=True):
                if own[measure]:
                    holds[spread].add(
                        case.group, {"": float(np.mean([i.lower <= t <= i.upper for i, t in own[measure]]))}
                    )
        chosen = {
            family: min(_SPREADS, key=lambda spread: (max(0, 90 - holds[spread].mean("", family)), sum(spread)))
            for family in ("", *FAMILIES)
        }
        print(f"Chosen on all families, for {measure}:", chosen[""])
        for index, case in enumerate(run.cases):
            if pairs := scored[chosen[case.group]][index][measure]:
                rows = [(abs(i.value - t), i.lower <= t <= i.upper, i.upper - i.lower) for i, t in pairs]
                names = (f"{measure}: {figure}" for figure in ("error", "holds", "width"))
                figures.add(case.group, dict(zip(names, np.mean(rows, axis=0), strict=True)))
    figures.show(f"Each class with {FEWEST_TRUE} true examples")


def nannyml(run: Run, python: Path) -> None:
    def columns(rows: Labelled, index: int) -> dict[str, list[float]]:
        arrays = (
            rows.evidence.probabilities[:, index],
            (rows.evidence.predicted == index) * 1,
            (rows.labels == index) * 1,
        )
        return {name: array.tolist() for name, array in zip(("p", "predicted", "true"), arrays, strict=True)}

    problems, truths = [], []
    for suite in run.suites:
        true = {target: true_figures(rows) for target, rows in suite.targets.items()}
        for index, name in enumerate(suite.validation.evidence.classes):
            if targets := [target for target in true if name in true[target]]:
                problems.append((columns(suite.validation, index), [columns(suite.targets[t], index) for t in targets]))
                truths.append([((suite.family, suite.name, target), true[target][name]) for target in targets])
    script = Path(__file__).with_name("nannyml_cbpe.py")
    done = subprocess.run([python, "-I", script], input=pickle.dumps(problems), stdout=subprocess.PIPE, check=True)
    errors, figures = defaultdict(list), Figures()
    for estimates, own in zip(pickle.loads(done.stdout), truths, strict=True):
        for estimate, (window, truth) in zip(estimates, own, strict=True):
            for measure, value in truth.items():
                errors[window, measure].append(abs(np.nan_to_num(estimate[measure]) - value))
    for ((family, *_), measure), each in errors.items():
        figures.add(family, {f"{measure}: error": float(np.mean(each))})
    figures.show("NannyML's CBPE on the same classes")


def in_domain(run: Run) -> None:
    figures = Figures()
    for suite in run.suites:
        for gauge, rows in suite.halves(SPLITS):
            run.held_out([case := Case(suite, "", gauge, rows, summed(gauge.terms(rows.evidence)))])
            band = headline_of(gauge, case.sums)
            figures.add(
                suite.family,
                {"Error": abs(band.value - case.truth), "Band holds": band.lower <= case.truth <= band.upper},
            )
            # The same window with 1,000 different texts in place of its own.
            large = headline_of(gauge, {k: v * 1000 / len(rows) for k, v in case.sums.items()})
            figures.add(suite.family, {"Half-width at 1,000 examples": (large.upper - large.lower) / 2})
    figures.show("In-domain: half of validation fits, and the other half is the window")


def labels(run: Run) -> None:
    figures, random = Figures(), np.random.default_rng(0)
    for case in run.cases:
        assert case.gauge.calibration is not None
        band, p = headline_of(case.gauge, case.sums), case.gauge.calibration.predict(case.rows.evidence).headline
        for count, _ in product((30, 100), range(DRAWS)):
            chosen = random.choice(len(p), count, replace=False)
            outcomes = case.rows.correct[chosen]
            interval = combined(band, RandomLabels.of(outcomes.tolist(), p[chosen].tolist(), p.mean(), len(p)))
            assert interval is not None
            figures.add(case.group, {f"{count} labels alone: error": abs(outcomes.mean() - case.truth)})
            figures.add_interval(case.group, f"{count} combined", interval, case.truth)
    figures.show("With random labels")


def refit(run: Run) -> None:
    figures, random = Figures(), np.random.default_rng(0)
    for case in run.cases:
        calibration, terms = case.gauge.calibration, case.gauge.terms(case.rows.evidence)
        assert calibration is not None
        for _ in range(SPLITS):
            given, rest = np.split(random.permutation(len(terms)), [REFIT_LABELS])
            sums, truth = summed(terms[i] for i in rest), case.rows.correct[rest].mean()
            figures.add_interval(case.group, "Before", headline_of(case.gauge, sums), truth)
            calibration.correction = correction_from(
                case.gauge, [Judged(terms[i], Grade(case.rows.correct[i])) for i in given]
            )
            figures.add_interval(case.group, "After", headline_of(case.gauge, sums), truth)
            calibration.correction = None
    figures.show(f"The rest of a domain, before and after `calibrate --from-store` with {REFIT_LABELS} labels")


PARTS: dict[str, Callable[[Run], None]] = {
    part.__name__: part for part in (headline, classes, labels, refit, less_evidence, in_domain)
}


def main() -> None:
    parser = suite_arguments(__doc__)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--shipped", action="store_true", help="with the shipped constants, which saw every family")
    parser.add_argument("--nannyml", type=Path, help="a Python that has NannyML, to score its CBPE by class")
    args = parser.parse_args()
    run = Run(args)
    for part in args.parts:
        PARTS[part](run)
    if args.nannyml:
        nannyml(run, args.nannyml)


if __name__ == "__main__":
    main()
