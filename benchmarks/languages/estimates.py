"""Expected accuracy of English-trained models on other languages.

Each family is scored with constants that were chosen on the other. Run `benchmarks.languages.models` first.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.common import arguments, table
from benchmarks.constants import Case, band_cost, cases_of
from benchmarks.languages.data import SOURCES, TRANSFORMERS
from benchmarks.languages.suites import load_suites
from benchmarks.suites import with_model
from benchmarks.tasks import headline_of
from lingdrift.annotate.presets import MULTILINGUAL, PRESETS
from lingdrift.estimate.evidence import Evidence, Labelled
from lingdrift.estimate.languages import CONSTANTS, Constants, Reader
from lingdrift.examples.result import Interval
from lingdrift.stats.sums import summed

_GRID = (0.0, 0.02, 0.04, 0.06, 0.08, 0.1, 0.12)
_BROKEN_WEIGHT = 0.1  # of a window with shuffled predictions, which is a rarer event
_COLUMNS = ["Windows", "Error", "No drop's", "CBPE's", "Band holds, %", "Its width"]


def band(case: Case, reader: Reader) -> Interval:
    return headline_of(case.gauge._replace(reader=reader), case.sums)


def choose(cases: Sequence[Case]) -> Constants:
    """The least error, and then the least interval score with the usual higher cost of a miss."""
    weighted = [*((case, 1.0) for case in cases), *((shuffled(case), _BROKEN_WEIGHT) for case in cases)]

    def total(loss: Callable[[Interval, float], float], constants: Constants) -> float:
        reader = Reader(MULTILINGUAL.languages, constants)
        return sum(weight * loss(band(case, reader), case.truth) for case, weight in weighted)

    excused = min(_GRID, key=lambda limit: total(lambda own, truth: abs(own.value - truth), Constants(limit, 0)))
    return min((Constants(excused, doubt) for doubt in _GRID), key=partial(total, band_cost))


def mixed(case: Case) -> Case:
    """A window that is 30% in the other language. The rest is validation, so that part is optimistic."""
    english = case.suite.validation
    parts = [english, case.rows[: len(english) * 3 // 7]]
    correct, labels = (np.concatenate([getattr(part, name) for part in parts]) for name in ("correct", "labels"))
    return _on(case, Labelled(Evidence.joined([part.evidence for part in parts]), correct, labels))


def shuffled(case: Case) -> Case:
    """A broken model that is as confident as ever."""
    return _on(case, with_model(case.rows, np.random.default_rng(0).permutation(case.rows.evidence.probabilities)))


def _on(case: Case, rows: Labelled) -> Case:
    return replace(case, rows=rows, sums=summed(case.gauge.terms(rows.evidence)))


def figures(cases: Sequence[Case], readers: dict[str, Reader]) -> list[str]:
    rows = []
    for case in cases:
        own, cbpe = band(case, readers[case.suite.family]), case.gauge.headline(case.sums).estimates["cbpe"].accuracy
        errors = (abs(value - case.truth) for value in (own.value, case.posterior.accuracy, cbpe))
        rows.append([*errors, own.lower <= case.truth <= own.upper, own.upper - own.lower])
    return [str(len(rows)), *(f"{value:.1f}" for value in 100 * np.mean(rows, axis=0))]


def show(title: str, cases: Sequence[Case], readers: dict[str, Reader]) -> None:
    transformers = [case for case in cases if case.suite.name.split("@")[0] in TRANSFORMERS]
    groups = {
        "Transformers": transformers,
        **{f"  {family}": [case for case in transformers if case.suite.family == family] for family in SOURCES},
        **{f"  {name}": [case for case in transformers if case.suite.name.startswith(name)] for name in TRANSFORMERS},
        "  Bavarian and romanised Hindi": [case for case in transformers if case.target in ("de-ba", "hindi")],
        "  in 30% of the window": list(map(mixed, transformers)),
        "  with their predictions shuffled": list(map(shuffled, transformers)),
        "TF-IDF": [case for case in cases if case.suite.name.startswith("tfidf")],
    }
    table(title, ["", *_COLUMNS], [[name, *figures(own, readers)] for name, own in groups.items() if own])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--english-preset", choices=PRESETS, default="small", help="to set beside multilingual")
    parser.add_argument("--reuse", action="store_true", help="keep the last run's drift scores and judges' outputs")
    args = parser.parse_args()
    cases = cases_of(load_suites(args, MULTILINGUAL.name))
    print(f"Chosen on both families: {choose(cases)}. Shipped: {CONSTANTS}.")
    chosen = {family: choose([case for case in cases if case.suite.family != family]) for family in SOURCES}
    print("Chosen without each:", chosen)
    readers = {family: Reader(MULTILINGUAL.languages, constants) for family, constants in chosen.items()}
    show("--preset multilingual, in points", cases, readers)
    english = cases_of(load_suites(args, args.english_preset))
    show(f"--preset {args.english_preset}, in points", english, dict.fromkeys(SOURCES, Reader()))


if __name__ == "__main__":
    main()
