"""How close the estimates come on the frozen suites, and whether the band holds."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from benchmarks.common import table
from benchmarks.suites import GROUPS, Suite, at_mix, load_suites, suite_arguments, with_evidence
from lingdrift import Window
from lingdrift.annotate.annotation import Ints
from lingdrift.estimate.evidence import Labelled
from lingdrift.estimate.terms import label_terms
from lingdrift.evaluate.trial import HEADLINE, Trial
from lingdrift.stats.ranking import auc
from lingdrift.stats.resampling import rmse
from lingdrift.stats.sums import add, summed

SPLITS = 20
SHOWN = {
    "Headline": ("everything", HEADLINE),
    "Headline, predictions without probabilities": ("predictions", HEADLINE),
    "Headline, text alone": ("text", HEADLINE),
    "The paper's estimator": ("everything", "linguistic"),
    "CBPE": ("everything", "cbpe"),
    "ATC": ("everything", "atc"),
    "DoC": ("everything", "doc"),
}
Case = tuple[Window, float]  # and the truth


def accuracy(suites: list[Suite]) -> list[list[str]]:
    errors, aucs, drops = defaultdict(list), defaultdict(list), defaultdict(list)
    for suite in suites:
        gauge = suite.gauge()
        for target, rows in suite.targets.items():
            group = suite.group(target)
            drops[group].append(suite.validation.correct.mean() - rows.correct.mean())
            trials = {level: Trial(gauge, with_evidence(rows, level)) for level in {v[0] for v in SHOWN.values()}}
            for title, (level, name) in SHOWN.items():
                errors[title, group].append(trials[level].estimates(np.ones(len(rows)))[name] - rows.correct.mean())
                aucs[title, group].append(auc(trials[level].p[name], rows.correct) or 0.5)
    return [['"No drop", in points (pairs)', *(f"{100 * rmse(drops[g]):.1f} ({len(drops[g])})" for g in GROUPS)]] + [
        [
            title,
            *(f"{100 * rmse(errors[title, g]) / rmse(drops[g]):.1f} / {np.mean(aucs[title, g]):.3f}" for g in GROUPS),
        ]
        for title in SHOWN
    ]


def case(trial: Trial, chosen: Ints | None = None) -> Case:
    return trial.window(chosen), float(trial.rows.correct[slice(None) if chosen is None else chosen].mean())


def broken(rows: Labelled, how: str, random: np.random.Generator) -> Labelled:
    evidence = rows.evidence
    order = random.permutation(len(rows)) if how == "shuffled" else np.arange(len(rows))
    p = {"shuffled": evidence.probabilities[order], "swapped": evidence.probabilities[:, ::-1]}.get(how)
    p = np.tile(random.permutation([0.05, 0.95]), (len(rows), 1)) if p is None else p
    evidence = replace(evidence, probabilities=p, predicted=p.argmax(1), confidence=p.max(1))
    return Labelled(evidence, (evidence.predicted == rows.labels) * 1.0, rows.labels)


def cases(suite: Suite) -> Iterator[tuple[str, Case]]:
    random, gauge = np.random.default_rng(0), suite.gauge()
    blind = suite.gauge(with_evidence(suite.validation, "no probe"))
    for rows in suite.targets.values():
        trial = Trial(gauge, rows)
        yield "Other domains", case(trial)
        yield "Other domains, predictions only", case(Trial(gauge, with_evidence(rows, "predictions")))
        yield "Other domains, text alone", case(Trial(gauge, with_evidence(rows, "text")))
        yield "Other domains, no probe", case(Trial(blind, with_evidence(rows, "no probe")))
        yield from (("Other domains at 90/10", case(trial, at_mix(rows, c, random))) for c in (0, 1))
    for half, rows in suite.halves(SPLITS):
        trial = Trial(half, rows)
        yield "In-domain, resampled to 1,000", case(trial, random.integers(len(rows), size=1000))
        yield from (("In-domain at 90/10", case(trial, at_mix(rows, c, random))) for c in (0, 1))
        for how in ("shuffled", "swapped", "constant"):
            yield f"Broken model: {how}", case(Trial(half, broken(rows, how, random)))


def bands(suites: list[Suite]) -> list[list[str]]:
    kinds = defaultdict(list)
    for suite in suites:
        for kind, one in cases(suite):
            kinds[kind].append(one)
    rows = []
    for kind, found in kinds.items():
        truth = np.array([value for _, value in found])
        fields = [(w.expected_accuracy, w.lower, w.upper, w.estimates["cbpe"], w.model_suspect) for w, _ in found]
        estimate, lower, upper, cbpe, suspect = np.array(fields, dtype=float).T
        held = np.mean((lower <= truth) & (truth <= upper))
        errors = [f"{100 * rmse(each - truth):.1f}".replace("nan", "") for each in (estimate, cbpe)]
        rows.append([kind, *errors, f"{held:.0%}", f"{50 * np.mean(upper - lower):.1f}", f"{suspect.mean():.1%}"])
    return rows


def labels(suites: list[Suite]) -> list[list[str]]:
    random, alone, corrected, held = np.random.default_rng(0), [], [], []
    for suite in suites:
        gauge = suite.gauge()
        for rows in suite.targets.values():
            trial, truth = Trial(gauge, rows), rows.correct.mean()
            sums = trial.sums(np.ones(len(rows)))
            for _ in range(SPLITS):
                chosen = random.choice(len(rows), 100, replace=False)
                given = summed(label_terms(rows.correct[i], trial.p[HEADLINE][i], "random") for i in chosen)
                interval = gauge.window(add(given, sums)).corrected
                assert interval is not None
                alone.append(rows.correct[chosen].mean() - truth)
                corrected.append(interval.value - truth)
                held.append(interval.lower <= truth <= interval.upper)
    gain = 1 - rmse(corrected) / rmse(alone)
    return [[f"{100 * rmse(alone):.2f}", f"{100 * rmse(corrected):.2f}", f"{gain:.0%}", f"{np.mean(held):.0%}"]]


PARTS: dict[str, tuple[Callable[[list[Suite]], list[list[str]]], str, list[str]]] = {
    "accuracy": (accuracy, 'RMSE as % of "no drop" / mean AUC', ["", *GROUPS]),
    "bands": (bands, "Windows, in points", ["", "RMSE", "CBPE's", "Band holds", "Half-width", "Flagged as broken"]),
    "labels": (labels, "100 random labels, RMSE in points", ["Alone", "Corrected", "Lower by", "Interval holds"]),
}


def main() -> None:
    parser = suite_arguments(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sources", nargs="+", choices=["development", "held-out", "all"], default=["held-out", "all"])
    args = parser.parse_args()
    suites = load_suites(args)
    for sources in args.sources:
        chosen = [suite for suite in suites if sources == "all" or suite.development == (sources == "development")]
        for measure, title, header in (PARTS[part] for part in args.parts):
            table(f"{title} ({sources} sources)", header, measure(chosen))


if __name__ == "__main__":
    main()
