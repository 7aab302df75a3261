"""The estimates for taggers and multi-label models.

Each entity domain is scored with constants that were chosen without it, and GoEmotions plays no part in any choice.
"""

from collections.abc import Callable, Sequence

from benchmarks.sets import labellers, shifts, taggers
from benchmarks.sets.cases import Case, load_suites
from benchmarks.sets.choosing import choose
from benchmarks.sets.figures import Figures, figures_of, show
from benchmarks.suites import suite_arguments
from lingdrift.estimate.items.headline import CONSTANTS, Constants


def scored(cases: Sequence[Case], constants: Constants) -> list[tuple[Case, Figures]]:
    for case in cases:
        case.suite.estimator.constants = constants
    return [(case, figures_of(case)) for case in cases]


def columns(found: Sequence[tuple[Case, Figures]], name: Callable[[Case], str]) -> dict[str, list[Figures]]:
    return {name(case): [own for each, own in found if name(each) == name(case)] for case, _ in found}


def main() -> None:
    parser = suite_arguments(__doc__)
    parser.add_argument("--shipped", action="store_true", help="use the product's constants, and choose none")
    args = parser.parse_args()
    tagged = [case for suite in load_suites(args, "spans", taggers.suites) for case in shifts.of_tagger(suite)]
    labelled = [c for suite in load_suites(args, "multi_label", labellers.suites) for c in shifts.of_labeller(suite)]
    reported = [case for case in labelled if case.suite.name.endswith(labellers.REPORTED)]
    joined = [case for case in labelled if not case.suite.name.endswith(labellers.REPORTED)]

    def domain_of(case: Case) -> str:
        return case.shift.removesuffix(shifts.SPARSE)

    def chosen(without: str = "") -> Constants:
        return CONSTANTS if args.shipped else choose([case for case in tagged + joined if domain_of(case) != without])

    print("Chosen on all but GoEmotions:", constants := chosen())
    abroad = [each for k in taggers.DOMAINS for each in scored([c for c in tagged if domain_of(c) == k], chosen(k))]
    whole = [(case, own) for case, own in abroad if case.shift in taggers.DOMAINS]
    sparse = [own for case, own in abroad if case.shift not in taggers.DOMAINS]
    by_model = columns(whole, lambda case: case.suite.name) | columns(whole, lambda _: "All")
    show("Entities in five other domains, by tagger", by_model | {"With few entities": sparse})
    home = scored([case for case in tagged if domain_of(case) not in taggers.DOMAINS], constants)
    show("Entities, by domain", columns(whole + home, lambda case: case.shift))
    emotions = scored(reported, constants)
    show("GoEmotions", columns(emotions, lambda case: case.shift))
    show("GoEmotions, by model", columns(emotions, lambda case: f"{case.shift}, {case.suite.name.split('@')[0]}"))
    show(
        "The joined texts, which helped to choose the constants", columns(scored(joined, constants), lambda c: c.shift)
    )


if __name__ == "__main__":
    main()
