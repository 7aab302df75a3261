"""The estimates for single-label models, weak and strong. Each family is scored with constants chosen without it."""

import argparse
import pickle
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, permutations, product
from pathlib import Path

import numpy as np

from benchmarks.cases import FEWEST_TRUE, Case, Figures, cases_of, interval_score, severity
from benchmarks.common import table
from benchmarks.constants import every_case, held_out
from benchmarks.suites import BROAD, FAMILIES, KINDS, LABELLED, STRONG, WEAK, load_suites, suite_arguments
from lingdrift.estimate.evidence import OTHER_CLASS, Labelled
from lingdrift.estimate.judges.novelty import Novelty
from lingdrift.examples.result import Interval
from lingdrift.labels.combined import combined
from lingdrift.labels.corrected import RandomLabels
from lingdrift.stats.ranking import auc
from lingdrift.window.constants import CONSTANTS, Constants

SPLITS, DRAWS, PERIODS = 4, 30, 5
FAR, HARMLESS, HARMFUL = 0.5, 0.03, 0.1  # an out-of-domain share; what a shift costs
TITLES = {
    WEAK: "The nine families",
    BROAD: "Models that were also trained on the other domains",
    STRONG: "Strong models, with a training set",
    LABELLED: "Strong models, from labelled rows",
}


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
        self.args, cases = args, every_case(args)
        self.constants: dict[str, Constants] = defaultdict(lambda: CONSTANTS) if args.shipped else held_out(cases)
        self.by_kind = {kind: [self.held_out(case) for case in cases if case.suite.kind == kind] for kind in KINDS}
        self.cases, self.suites = self.by_kind[WEAK], load_suites(args, FAMILIES)

    def held_out(self, case: Case) -> Case:
        return case.using(self.constants[case.suite.family])


def headline(run: Run) -> None:
    for kind, cases in run.by_kind.items():
        figures = Figures()
        for case in cases:
            figures.add(case.group, {"No drop: error": abs(case.usual - case.truth)})
            if (cbpe := case.window.estimates.get("cbpe")) is not None:
                figures.add(case.group, {"CBPE: error": abs(cbpe - case.truth)})
            figures.add_interval(case.group, "Estimate", case.band, case.truth)
            figures.add(case.group, {"Interval score": interval_score(case.band, case.truth)})
            if (new := case.rows.labels == OTHER_CLASS).any():
                novelty = case.rows.evidence.judged[Novelty.name][:, 0]
                figures.add(case.group, {"Novelty: AUC": auc(novelty, new * 1.0) or 0.5})
        figures.show(f"{TITLES[kind]}: {len(cases)} windows, in points and percent")


def paging(run: Run) -> None:
    rows = []
    for title, cases in (
        *((TITLES[k], own) for k, own in run.by_kind.items()),
        ("All", [*chain(*run.by_kind.values())]),
    ):
        far = [case for case in cases if (case.window.out_of_domain_share or 0) >= FAR]
        harmless = [severity(case.window, case.reader) for case in far if case.usual - case.truth <= HARMLESS]
        harmful = [severity(case.window, case.reader) for case in cases if case.usual - case.truth >= HARMFUL]
        counts = (
            (harmless.count("page"), harmless),
            (harmful.count("page"), harmful),
            (sum(map(bool, harmful)), harmful),
        )
        rows.append([title, *(f"{count} of {len(among)}" for count, among in counts)])
    table("Alarms", ["", "Far and harmless: page", "Harmful: page", "Harmful: page or ticket"], rows)


def broken(run: Run) -> None:
    """For models with a training set: half of validation fits, and the other half has its predictions spoilt."""
    figures, random = Figures(), np.random.default_rng(0)
    for suite in {case.suite.family + case.suite.name: case.suite for case in run.cases + run.by_kind[STRONG]}.values():
        for reader, rows in suite.halves(1):
            for name, own in spoilt(rows, random):
                case = run.held_out(Case.of(suite, "", reader, own))
                if case.usual - case.truth >= HARMFUL:
                    pages = severity(case.window, case.reader) == "page"
                    figures.add(
                        suite.family, {f"{name}: pages": pages, f"{name}: error": abs(case.band.value - case.truth)}
                    )
    figures.show("A broken model on familiar text, where that costs 10 points or more")


def spoilt(rows: Labelled, random: np.random.Generator) -> Iterator[tuple[str, Labelled]]:
    evidence, count = rows.evidence, len(rows.evidence.classes)
    swapped = replace(
        evidence, predicted=(evidence.predicted + 1) % count, probabilities=np.roll(evidence.probabilities, 1, 1)
    )
    outputs = {
        "Shuffled": evidence[random.permutation(len(rows))],
        "Swapped": swapped,
        "Dead": evidence[[0] * len(rows)],
    }
    for name, own in outputs.items():
        mixed = replace(evidence, predicted=own.predicted, confidence=own.confidence, probabilities=own.probabilities)
        yield name, Labelled(mixed, (own.predicted == rows.labels) * 1.0, rows.labels)


def learning(run: Run) -> None:
    """Every ordered pair of a model's shifted domains: the first gets the labels, and the second is the window."""
    random = np.random.default_rng(0)
    for kind in (WEAK, BROAD, STRONG):
        figures, by_model = Figures(), defaultdict(list)
        for case in run.by_kind[kind]:
            by_model[case.suite.family, case.suite.name].append(case)
        for first, later in (pair for cases in by_model.values() for pair in permutations(cases, 2)):
            figures.add_interval(later.group, "Without", later.band, later.truth)
            for _ in range(PERIODS):
                period = first.reader.period(first.labelled_sums(random))
                taught = later.using(later.reader.constants, {"": period} if period else {})
                figures.add_interval(later.group, "With", taught.band, later.truth)
        figures.show(f"{TITLES[kind]}: without and with 30 labels from another shifted domain")


def less_evidence(run: Run) -> None:
    figures = Figures()
    for level in ("confidence", "predictions", "text", "no judges", "format 1"):
        for case in cases_of(run.suites, level):
            figures.add_interval(case.group, level, run.held_out(case).band, case.truth)
    figures.show("With less to go on")


def classes(run: Run) -> None:
    figures, unknown = Figures(), Interval(value=0, lower=0, upper=1)
    for case in run.cases:
        found = defaultdict(list)
        for name, truths in true_figures(case.rows).items():
            for measure, truth in truths.items():
                own = getattr(case.window.classes.get(name), measure, None) or unknown
                found[measure].append((abs(own.value - truth), own.lower <= truth <= own.upper, own.upper - own.lower))
        for measure, rows in found.items():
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
        for reader, rows in suite.halves(SPLITS):
            case = run.held_out(Case.of(suite, "", reader, rows))
            figures.add_interval(suite.family, "Estimate", case.band, case.truth)
            # The same window with 1,000 different texts in place of its own.
            sums = {key: total * 1000 / len(rows) for key, total in case.sums.items() if not key.startswith("texts")}
            large = case.reader.estimate(sums).band
            figures.add(suite.family, {"Half-width at 1,000 examples": (large.upper - large.lower) / 2})
    figures.show("In-domain: half of validation fits, and the other half is the window")


def labels(run: Run) -> None:
    figures, random = Figures(), np.random.default_rng(0)
    for case in run.cases:
        band, p = case.band, case.trial.p["headline"]
        for count, _ in product((30, 100), range(DRAWS)):
            chosen = random.choice(len(p), count, replace=False)
            outcomes = case.rows.correct[chosen]
            interval = combined(band, RandomLabels.of(outcomes.tolist(), p[chosen].tolist(), p.mean(), len(p)))
            assert interval is not None
            figures.add(case.group, {f"{count} labels alone: error": abs(outcomes.mean() - case.truth)})
            figures.add_interval(case.group, f"{count} combined", interval, case.truth)
    figures.show("With random labels")


PARTS: dict[str, Callable[[Run], None]] = {
    part.__name__: part for part in (headline, paging, broken, learning, classes, labels, less_evidence, in_domain)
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
