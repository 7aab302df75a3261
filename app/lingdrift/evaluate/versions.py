"""Two versions of the monitored model side by side, from their answers, wherever those were kept."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel, Field
from scipy.special import logit

from lingdrift.annotate.annotation import Floats
from lingdrift.errors import InputError
from lingdrift.estimate.posterior.estimator import BACKING
from lingdrift.estimate.window import FEWEST_EXAMPLES
from lingdrift.evaluate.answers import Answer, Pair, as_good_as_random, by_text
from lingdrift.evaluate.difference import Disagreements, Paired, unpaired
from lingdrift.evaluate.set_difference import FEWEST_LABELS, paired_sets, unpaired_sets
from lingdrift.examples.example import outcome
from lingdrift.examples.result import Interval
from lingdrift.examples.targets import Target, class_of, items_in
from lingdrift.examples.task import Metric, listed
from lingdrift.stats.sums import Sums

if TYPE_CHECKING:
    from lingdrift.scoring.scorer import Scored

UNNAMED = "(none)"  # the version of the examples that name none
_LEVEL = 1e-6  # a smaller difference is rounding
_NO_JUDGES = "This profile has no judges of its own, so the estimate is rough. Rebuild it, or label some."
_SPLIT = (
    "The versions saw mostly different texts, so this assumes that traffic was split at random. "
    "Send the same texts to both for a narrower interval and figures by class."
)

Texts = Callable[[Sequence[int]], Mapping[int, tuple[str, str | None]]]  # by `Answer.order`, where they are kept


class ClassDifference(BaseModel):
    baseline: int = Field(description="How often the baseline predicted it.")
    candidate: int
    difference: Interval = Field(description="This class's part of the whole difference.")


class Disagreement(BaseModel):
    id: str
    text: str | None
    text_pair: str | None
    baseline: Target
    candidate: Target
    likely_class: str | None
    label: Target | None


class Comparison(BaseModel):
    versions: dict[str, int] = Field(description="Every version's predictions, commonest first.")
    metric: Metric = "accuracy"
    baseline: str | None = None
    candidate: str | None = None
    paired: int = Field(0, description="Different texts that both predicted.")
    disagreements: int = 0
    labelled: int = Field(0, description="Disagreements that have a label.")
    difference: Interval | None = Field(None, description="The candidate's `metric` minus the baseline's.")
    leading: str | None = Field(None, description="The one that is probably the better.")
    better: str | None = Field(None, description="The same, once the interval excludes 0.")
    verdict: str
    labels_wanted: int | None = Field(None, description="More of `examples` to label; 0 if more would not help.")
    classes: dict[str, ClassDifference] = Field(default_factory=dict, description="Worst for the candidate first.")
    examples: list[Disagreement] = Field(default_factory=list, description="In a random order: label from the top.")
    notes: list[str] = Field(default_factory=list)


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
    metric: Metric = "accuracy",
    baseline: str | None = None,
    candidate: str | None = None,
    count: int = 50,
    texts: Texts = lambda _: {},
) -> Comparison:
    """`classes` are the profile's. A text counts once, by each version's newest prediction for it."""
    ordered = sorted(answers, key=lambda each: each.order)
    versions = Counter(each.version for each in ordered)
    found = Comparison(versions=dict(versions.most_common()), metric=metric, verdict="")
    if (names := _chosen(versions, baseline, candidate)) is None:
        found.verdict = "There are not two versions to compare. Send each prediction with its `model_version`."
        return found
    found.baseline, found.candidate = names
    old, new = (by_text(ordered, name) for name in names)
    labelled = {each.digest: each for each in ordered if each.label is not None}
    pairs = [Pair(old[digest], new[digest], labelled.get(digest)) for digest in sorted(old.keys() & new.keys())]
    differing = [pair for pair in pairs if not pair.agrees]
    found.paired, found.disagreements = len(pairs), len(differing)
    found.labelled = sum(None not in pair.right for pair in differing)
    found.examples = _listed(differing, count, texts)
    if (fewest := min(len(old), len(new))) < FEWEST_EXAMPLES:
        found.verdict = f"Too few to tell: each version needs {FEWEST_EXAMPLES} different texts, and one has {fewest}."
        return found

    sides = list(old.values()), list(new.values())
    sets = metric != "accuracy"  # the judges cannot rank two sets, so these go by labels alone
    if 2 * len(pairs) < fewest:
        found.difference = unpaired_sets(sides) if sets else _unpaired(sides)
        found.notes.append(_SPLIT)
    elif sets:
        found.difference, by_class, found.labels_wanted = paired_sets(pairs)
        found.classes = _with_counts(by_class, pairs)
    else:
        _add_paired(found, pairs, classes, _unfamiliarity(sides))
    if not sets and not any(each.backing is not None for each in sides[0] + sides[1]):
        found.notes.append(_NO_JUDGES)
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


def _unfamiliarity(sides: tuple[list[Answer], list[Answer]]) -> float:
    """From 0 for text like training's, whose mean novelty is a half, to 1."""
    novelty = [each.novelty for side in sides for each in side if each.novelty is not None]
    return min(1.0, max(0.0, 4 * (float(np.mean(novelty)) - 0.5))) if novelty else 1.0


def _with_counts(by_class: Mapping[str, Interval], pairs: Sequence[Pair]) -> dict[str, ClassDifference]:
    before = Counter(class_of(item) for pair in pairs for item in items_in(pair.old.prediction))
    after = Counter(class_of(item) for pair in pairs for item in items_in(pair.new.prediction))
    return {
        name: ClassDifference(baseline=before[name], candidate=after[name], difference=part)
        for name, part in sorted(by_class.items(), key=lambda item: item[1].value)
    }


def _add_paired(found: Comparison, pairs: Sequence[Pair], classes: Sequence[str], unfamiliarity: float) -> None:
    known, differing = set(classes), [pair for pair in pairs if not pair.agrees]
    strange = np.array([bool(known) and not {p.old.prediction, p.new.prediction} <= known for p in differing], bool)
    # Where the versions agree they are equally right, so a lead there is only a habit of confidence.
    habit = _leads([pair for pair in pairs if pair.agrees])
    habit = habit[~np.isnan(habit)]
    rows = Disagreements(
        backing=np.array([(pair.old.backing, pair.new.backing) for pair in differing], float).reshape(-1, 2),
        lead=np.where(strange, np.nan, _leads(differing) - (habit.mean() if len(habit) else 0.0)),
        right=np.array([pair.right for pair in differing], float).reshape(-1, 2),
        sampled=as_good_as_random(differing),
    )
    predictions = [(str(pair.old.prediction), str(pair.new.prediction)) for pair in differing]
    paired = Paired(rows, len(pairs), len(known.union(*predictions)), unfamiliarity)
    found.difference, found.labels_wanted = paired.difference, paired.labels_wanted()
    found.classes = _with_counts(paired.by_class(predictions), pairs)
    if strange.any():
        found.notes.append(
            f"{strange.sum():,} disagreements involve a class that the profile lacks. Only labels can settle them."
        )


def _unpaired(sides: tuple[list[Answer], list[Answer]]) -> Interval | None:
    judged = all(any(each.backing is not None for each in side) for side in sides)

    def beliefs(side: list[Answer]) -> Floats:
        return np.array([p for each in side if (p := each.backing if judged else each.p_correct) is not None])

    def outcomes(side: list[Answer]) -> Floats:
        known = (outcome(each.prediction, each.label, each.correct) for each in side if not each.chosen)
        return np.array([each for each in known if each is not None])

    old, new = sides
    return unpaired((beliefs(old), beliefs(new)), (outcomes(old), outcomes(new)), _unfamiliarity(sides))


def _leads(pairs: Sequence[Pair]) -> Floats:
    p = np.array([(pair.old.p_correct, pair.new.p_correct) for pair in pairs], float).reshape(-1, 2)
    leads: Floats = logit(p.clip(1e-3, 1 - 1e-3)) @ [-1, 1]
    return leads


def _listed(differing: Sequence[Pair], count: int, texts: Texts) -> list[Disagreement]:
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
        for pair, text in sorted(rows, key=lambda row: (row[0].labelled is not None, row[1] is None))[:count]
    ]


def _verdict(found: Comparison) -> str:
    if (difference := found.difference) is None:
        wanted = f"{FEWEST_LABELS} random examples of each version"
        if found.labels_wanted:
            wanted = f"{found.labels_wanted} more of the disagreements, from the top of the list"
        return f"Only labels can tell which version has the higher {found.metric}. Label {wanted}."
    if not found.disagreements and found.labels_wanted == 0:
        return f"{found.baseline} and {found.candidate} agree on all {found.paired:,} texts."
    value, lower, upper = (100 * each for each in (difference.value, difference.lower, difference.upper))
    figure = f"{value:+.1f} points of {found.metric} (90% interval {lower:+.1f} to {upper:+.1f})"
    if found.better:
        return f"{found.candidate} is {'better' if value > 0 else 'worse'} than {found.baseline}: {figure}."
    advice = f" Label about {found.labels_wanted} more of the disagreements." if found.labels_wanted else ""
    lead = f"{found.leading} leads, but not surely" if found.leading else "They are level"
    return f"{lead}: {found.candidate} against {found.baseline} is {figure}.{advice}"
