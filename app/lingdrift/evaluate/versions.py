"""Two versions of the monitored model side by side, from their answers, wherever those were kept."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pydantic import BaseModel, Field
from scipy.special import logit

from lingdrift.annotate.annotation import Bools, Floats
from lingdrift.errors import InputError
from lingdrift.estimate.posterior.estimator import BACKING
from lingdrift.estimate.window import FEWEST_EXAMPLES
from lingdrift.evaluate.difference import Disagreements, Paired, unpaired
from lingdrift.examples.example import outcome
from lingdrift.examples.result import Interval
from lingdrift.examples.task import listed
from lingdrift.stats.sums import Sums

if TYPE_CHECKING:
    from lingdrift.scoring.scorer import Scored

UNNAMED = "(none)"  # the version of the examples that name none
_LEVEL = 1e-6  # a smaller difference is rounding
_SHORTEST_RUN, _RUN_LABELLED = 5, 0.8

Texts = Callable[[Sequence[int]], Mapping[int, tuple[str, str | None]]]  # by `Answer.order`, where they are kept


class Answer(NamedTuple):
    """One version's prediction for one input."""

    version: str
    order: int  # later answers have higher ones
    id: str
    digest: int
    prediction: str
    backing: float | None = None
    p_correct: float | None = None
    novelty: float | None = None
    likely_class: str | None = None
    label: str | None = None
    correct: float | None = None  # of this very prediction
    chosen: bool = False  # its label was sent with `random: false`, as a complaint is


class ClassDifference(BaseModel):
    baseline: int = Field(description="How often the baseline predicted it.")
    candidate: int
    difference: Interval = Field(description="This true class's part of the whole difference.")


class Disagreement(BaseModel):
    id: str
    text: str | None
    text_pair: str | None
    baseline: str
    candidate: str
    likely_class: str | None
    label: str | None


class Comparison(BaseModel):
    versions: dict[str, int] = Field(description="Every version's predictions, commonest first.")
    baseline: str | None = None
    candidate: str | None = None
    paired: int = Field(0, description="Different texts that both predicted.")
    disagreements: int = 0
    labelled: int = Field(0, description="Disagreements that have a label.")
    difference: Interval | None = Field(None, description="The candidate's accuracy less the baseline's.")
    leading: str | None = Field(None, description="The one that is probably the more accurate.")
    better: str | None = Field(None, description="The same, once the interval excludes 0.")
    verdict: str
    labels_wanted: int | None = Field(None, description="More of `examples` to label; 0 if more would not help.")
    classes: dict[str, ClassDifference] = Field(default_factory=dict, description="Worst for the candidate first.")
    examples: list[Disagreement] = Field(default_factory=list, description="In a random order: label from the top.")
    notes: list[str] = Field(default_factory=list)


class _Pair(NamedTuple):
    old: Answer
    new: Answer
    told: Answer | None  # the newest answer for this text that has a label

    @property
    def label(self) -> str | None:
        return self.told.label if self.told else None

    @property
    def right(self) -> list[float | None]:
        return [outcome(each.prediction, self.label, each.correct) for each in (self.old, self.new)]


def backing_in(terms: Sums) -> float | None:
    return terms.get(BACKING.key)


def answer_of(scored: "Scored", version: str, order: int) -> Answer | None:
    example, result = scored.example, scored.result
    if example.prediction is None:
        return None
    known = (backing_in(scored.terms), result.p_correct, result.novelty, result.likely_class)
    return Answer(version, order, result.id, example.digest, example.prediction, *known, example.label, example.correct)


def compare(
    answers: Iterable[Answer],
    classes: Sequence[str],
    *,
    baseline: str | None = None,
    candidate: str | None = None,
    count: int = 50,
    texts: Texts = lambda _: {},
) -> Comparison:
    """`classes` are the profile's. A text counts once, by each version's newest prediction for it."""
    ordered = sorted(answers, key=lambda each: each.order)
    versions = Counter(each.version for each in ordered)
    found = Comparison(versions=dict(versions.most_common()), verdict="")
    if (names := _chosen(versions, baseline, candidate)) is None:
        found.verdict = "There are not two versions to compare. Send each prediction with its `model_version`."
        return found
    found.baseline, found.candidate = names
    old, new = ({each.digest: each for each in ordered if each.version == name} for name in names)
    told = {each.digest: each for each in ordered if each.label is not None}
    pairs = [_Pair(old[digest], new[digest], told.get(digest)) for digest in sorted(old.keys() & new.keys())]
    differing = [pair for pair in pairs if pair.old.prediction != pair.new.prediction]
    found.paired, found.disagreements = len(pairs), len(differing)
    found.labelled = sum(None not in pair.right for pair in differing)
    found.examples = _listed(differing, count, texts)
    if (fewest := min(len(old), len(new))) < FEWEST_EXAMPLES:
        found.verdict = f"Too few to tell: each version needs {FEWEST_EXAMPLES} different texts, and one has {fewest}."
        return found

    sides = list(old.values()), list(new.values())
    novelty = [each.novelty for side in sides for each in side if each.novelty is not None]
    abroad = min(1.0, max(0.0, 4 * (float(np.mean(novelty)) - 0.5))) if novelty else 1.0
    if 2 * len(pairs) >= fewest:
        _add_paired(found, pairs, differing, classes, abroad)
    else:
        _add_unpaired(found, sides, abroad)
    if not any(each.backing is not None for each in sides[0] + sides[1]):
        found.notes.append(
            "This profile has no judges of its own, so the estimate is rough. Rebuild it, or label some."
        )
    if (difference := found.difference) and abs(difference.value) > _LEVEL:
        found.leading = names[difference.value > 0]
        found.better = found.leading if difference.lower > 0 or difference.upper < 0 else None
    found.verdict = _verdict(found)
    return found


def _chosen(versions: Counter[str], baseline: str | None, candidate: str | None) -> tuple[str, str] | None:
    """By default the two commonest, with the one that was seen first as the baseline."""
    for name in (baseline, candidate):
        if name is not None and name not in versions:
            raise InputError(f"No prediction is of the version {name[:60]!r}. These are: {listed(versions) or 'none'}.")
    if baseline is not None and baseline == candidate:
        raise InputError("The baseline and the candidate are the same version.")
    if len(versions) < 2:
        return None
    others = [name for name, _ in versions.most_common() if name not in (baseline, candidate)]
    if baseline is None and candidate is None:
        first, second = sorted(others[:2], key=list(versions).index)
        return first, second
    return baseline or others[0], candidate or others[0]


def _add_paired(
    found: Comparison, pairs: Sequence[_Pair], differing: Sequence[_Pair], classes: Sequence[str], abroad: float
) -> None:
    known = set(classes)
    strange = np.array([bool(known) and not {p.old.prediction, p.new.prediction} <= known for p in differing], bool)
    # Where the versions agree they are equally right, so a lead there is only a habit of confidence.
    habit = _leads([pair for pair in pairs if pair.old.prediction == pair.new.prediction])
    habit = habit[~np.isnan(habit)]
    rows = Disagreements(
        backing=np.array([(pair.old.backing, pair.new.backing) for pair in differing], float).reshape(-1, 2),
        lead=np.where(strange, np.nan, _leads(differing) - (habit.mean() if len(habit) else 0.0)),
        right=np.array([pair.right for pair in differing], float).reshape(-1, 2),
        sampled=_sampled(differing),
    )
    predictions = [(pair.old.prediction, pair.new.prediction) for pair in differing]
    paired = Paired(rows, len(pairs), len(known.union(*predictions)), abroad)
    found.difference, found.labels_wanted = paired.difference, paired.labels_wanted()
    before, after = Counter(pair.old.prediction for pair in pairs), Counter(pair.new.prediction for pair in pairs)
    for name, part in sorted(paired.by_class(predictions).items(), key=lambda item: item[1].value):
        found.classes[name] = ClassDifference(baseline=before[name], candidate=after[name], difference=part)
    if strange.any():
        found.notes.append(
            f"{strange.sum():,} disagreements involve a class that the profile lacks. Only labels can settle them."
        )


def _add_unpaired(found: Comparison, sides: tuple[list[Answer], list[Answer]], abroad: float) -> None:
    judged = all(any(each.backing is not None for each in side) for side in sides)

    def beliefs(side: list[Answer]) -> Floats:
        return np.array([p for each in side if (p := each.backing if judged else each.p_correct) is not None])

    def outcomes(side: list[Answer]) -> Floats:
        known = (outcome(each.prediction, each.label, each.correct) for each in side if not each.chosen)
        return np.array([each for each in known if each is not None])

    old, new = sides
    found.difference = unpaired((beliefs(old), beliefs(new)), (outcomes(old), outcomes(new)), abroad)
    found.notes.append(
        "The versions saw mostly different texts, so this assumes that traffic was split at random. "
        "Send the same texts to both for a narrower interval and figures by class."
    )


def _leads(pairs: Sequence[_Pair]) -> Floats:
    p = np.array([(pair.old.p_correct, pair.new.p_correct) for pair in pairs], float).reshape(-1, 2)
    leads: Floats = logit(p.clip(1e-3, 1 - 1e-3)) @ [-1, 1]
    return leads


def _sampled(differing: Sequence[_Pair]) -> Bools:
    """Which labels are as good as random ones.

    A label sent with `random: false` may be a complaint about one version. It is trusted only in a run from the top of
    the list, whose order is that of a hash. The run is sought in the stretch of time that most such labels are from,
    since the list has gained other examples after they were given.
    """
    chosen = np.array([bool(pair.told and pair.told.chosen) for pair in differing], bool)
    sampled: Bools = ~chosen
    if chosen.sum() >= _SHORTEST_RUN:
        orders = sorted(pair.old.order for pair, own in zip(differing, chosen, strict=True) if own)
        first, last = orders[len(orders) // 10], orders[-1 - len(orders) // 10]
        stretch = np.flatnonzero([first <= pair.old.order <= last for pair in differing])
        labelled = np.cumsum([differing[index].told is not None for index in stretch.tolist()])
        run = (labelled >= _SHORTEST_RUN) & (labelled >= _RUN_LABELLED * np.arange(1, len(stretch) + 1))
        if run.any():
            sampled[: stretch[run][-1] + 1] = True
    return sampled


def _listed(differing: Sequence[_Pair], count: int, texts: Texts) -> list[Disagreement]:
    """Those that can be labelled come first: they have a text and no label."""
    kept = texts([each.order for pair in differing for each in (pair.old, pair.new)]) if count else {}
    rows = [(pair, kept.get(pair.old.order) or kept.get(pair.new.order)) for pair in differing]
    return [
        Disagreement(
            id=pair.old.id,
            text=text[0] if text else None,
            text_pair=text[1] if text else None,
            baseline=pair.old.prediction,
            candidate=pair.new.prediction,
            likely_class=pair.old.likely_class,
            label=pair.label,
        )
        for pair, text in sorted(rows, key=lambda row: (row[0].told is not None, row[1] is None))[:count]
    ]


def _verdict(found: Comparison) -> str:
    if (difference := found.difference) is None:
        return "This profile has no accuracy estimate, so only labels can tell. Label some of each version's examples."
    if found.classes == {} and found.labels_wanted == 0:
        return f"{found.baseline} and {found.candidate} agree on all {found.paired:,} texts."
    value, lower, upper = (100 * each for each in (difference.value, difference.lower, difference.upper))
    figure = f"{value:+.1f} points of accuracy (90% interval {lower:+.1f} to {upper:+.1f})"
    if found.better:
        return f"{found.candidate} is {'better' if value > 0 else 'worse'} than {found.baseline}: {figure}."
    advice = f" Label about {found.labels_wanted} more of the disagreements." if found.labels_wanted else ""
    lead = f"{found.leading} leads, but not surely" if found.leading else "They are level"
    return f"{lead}: {found.candidate} against {found.baseline} is {figure}.{advice}"
