"""What a segment's labels say: of each window, to the alarms, and of each review."""

import math
from collections.abc import Sequence

from lingdrift.estimate.statistics import EXAMPLES, P_CORRECT
from lingdrift.examples.example import ALL
from lingdrift.examples.result import Interval, Window
from lingdrift.labels.combined import combined, labels_wanted
from lingdrift.labels.corrected import FEWEST_LABELS, NO_MOMENTS, RandomLabels, corrected
from lingdrift.labels.review import Answer, moments_of, within
from lingdrift.labels.reviews import Review
from lingdrift.labels.truth import RANDOM_BY_SEGMENT, sent_as_random
from lingdrift.monitor.alarms import LABEL_WINDOW, Checked, Observed
from lingdrift.monitor.kinds import band_of
from lingdrift.monitor.reports import ReviewSummary
from lingdrift.monitor.versions import Versions
from lingdrift.monitor.view import SegmentView
from lingdrift.monitor.windows import Outcome, moment
from lingdrift.stats.intervals import clip
from lingdrift.stats.sums import Joint, Sums, summed
from lingdrift.store.records import SEGMENTS
from lingdrift.store.rows import Index

REVIEW_HOLDS = 86_400  # seconds for which the alarms use a review, even after its window has moved on
_DOUBT_PER_MOVE = 0.5  # points of doubt for each point that the headline has moved since the review
# How far a segment's share of the random labels may be from its share of the examples: outright; in standard errors.
_LOPSIDED, _LOPSIDED_ERRORS = 0.1, 4.5


class Labelling:
    """`suspicious` says that unmarked labels, which may be complaints, also come outside any review."""

    def __init__(self, reviews: Sequence[Review], segment: str, *, suspicious: bool) -> None:
        self._segment, self._suspicious = segment, suspicious
        self._reviews = [review for review in reviews if review.sample.segment in (ALL, segment)]

    def fill(self, window: Window, parts: Sequence[Sums], oldest: int, threshold: float | None) -> None:
        """Give a window its figures from random labels. `oldest` is the order at which it starts."""
        counts, each = zip(*map(sent_as_random, parts), strict=True)
        sent, marked = sum(counts), _added(each)
        if sent and self._segment == ALL and (lopsided := _lopsided(parts)) is not None:
            sent, marked = 0, NO_MOMENTS
            window.notes.append(
                f"The labels sent as random are left out: they are not spread over the segments as the examples are "
                f"({lopsided or 'those with no segment'} has too many)."
            )
        drawn: list[Answer] = []
        for review in self._reviews:
            if (found := self._answers(review)) and review.sample.covers(self._segment, oldest, window.examples):
                # Those that were sent as random are in `marked` already.
                own = [a for a in within(found, ALL, oldest) if not (a.truth.random and sent)]
                drawn = max(drawn, own, key=len)
        window.random_labels, band = sent + len(drawn), band_of(window)
        if window.random_labels and window.examples >= FEWEST_LABELS:
            mean_p = sum(map(P_CORRECT.read, parts)) / window.examples
            labels = RandomLabels(window.random_labels, _added([marked, moments_of(drawn)]), mean_p, window.examples)
            window.corrected, window.combined = corrected(labels), combined(band, labels)
        window.labels_wanted = labels_wanted(window.combined or band, threshold, window.random_labels, window.examples)

    def checked(self, window: Window, version: str, now: float) -> Checked | None:
        """From the window's own labels; or from a recent review, moved as far as the headline has since."""
        own = Checked(window.combined, window.random_labels, "in the window") if window.combined else None
        if window.random_labels >= FEWEST_LABELS or window.expected_accuracy is None:
            return own
        for review in self._reviews:
            sample = review.sample
            comparable = sample.segment == self._segment and sample.version == version
            if comparable and sample.headline and now - sample.drawn < REVIEW_HOLDS:
                labels = self._labels(review)
                if labels.labels >= FEWEST_LABELS and (then := combined(sample.headline, labels)):
                    move = window.expected_accuracy - sample.headline.value
                    value, doubt = then.value + move, _DOUBT_PER_MOVE * move
                    down, up = math.hypot(then.value - then.lower, doubt), math.hypot(then.upper - then.value, doubt)
                    moved = Interval(value=clip(value), lower=clip(value - down), upper=clip(value + up))
                    return Checked(moved, labels.labels, f"of the review {sample.id}")
        return own

    def observed(self, view: SegmentView, versions: Versions, since: int) -> Observed:
        """From the newest random sample that is large enough; failing that, from all labels but complaints."""

        def newest(index: Index) -> list[Outcome]:
            return [each for each in view.labels[index].newest(since) if versions.same_task(each.version)]

        marked = newest(Index.RANDOM_LABELS)
        enough = len(marked) >= FEWEST_LABELS
        for review in self._reviews:
            if len(found := self._answers(review)) >= FEWEST_LABELS and any(answer.weight for answer in found):
                if max(answer.record.order for answer in found) < (marked[0].order if enough else since):
                    continue
                moments, usual = moments_of(found), usual_accuracy([a.record.version for a in found], versions)
                return Observed(clip(moments.y / moments.n), len(found), moments.n, "random labels", usual)
        if not enough:
            marked = sorted([*marked, *newest(Index.UNMARKED_LABELS)], key=lambda each: -each.order)[:LABEL_WINDOW]
        grades = [each.grade for each in marked if each.grade and each.grade.weight]
        total, squares = sum(weight for _, weight in grades), sum(weight**2 for _, weight in grades)
        accuracy, size = (sum(v * w for v, w in grades) / total, total**2 / squares) if grades else (0.0, 0.0)
        usual = usual_accuracy([each.version for each in marked], versions)
        return Observed(accuracy, len(grades), size, "random labels" if enough else "labels", usual)

    def summary(self, review: Review, threshold: float | None) -> ReviewSummary:
        sample, labels = review.sample, self._labels(review)
        together = combined(sample.headline, labels)
        return ReviewSummary(
            id=sample.id,
            drawn=moment(sample.drawn),
            window=sample.window,
            segment=sample.segment,
            by_class=sample.by_class,
            examples=sample.size,
            asked=review.asked,
            answered=review.answered,
            random_labels=labels.labels,
            expected_accuracy=sample.headline,
            corrected=corrected(labels),
            combined=together,
            labels_wanted=labels_wanted(together or sample.headline, threshold, labels.labels, sample.size),
        )

    def _answers(self, review: Review) -> list[Answer]:
        return review.answers(self._segment, suspicious=self._suspicious)

    def _labels(self, review: Review) -> RandomLabels:
        found = self._answers(review)
        return RandomLabels(len(found), moments_of(found), review.sample.mean_p, review.sample.size)


def usual_accuracy(names: Sequence[str], versions: Versions) -> float | None:
    """The mean validation accuracy of these examples' profile versions."""
    known = [(versions[name].validation_accuracy, names.count(name)) for name in set(names) or {versions.current}]
    return weighted([(accuracy, count or 1) for accuracy, count in known])


def weighted(values: Sequence[tuple[float | None, float]]) -> float | None:
    known = [(value, weight) for value, weight in values if value is not None and weight]
    if len(known) < 2:
        return known[0][0] if known else None
    return sum(value * weight for value, weight in known) / sum(weight for _, weight in known)


def _added(moments: Sequence[Joint]) -> Joint:
    return Joint(*map(sum, zip(NO_MOMENTS, *moments, strict=True)))


def _lopsided(parts: Sequence[Sums]) -> str | None:
    """The segment with the most surplus of random labels, if they cannot have been drawn from all of the traffic."""
    labels, examples = (summed(map(counts.read, parts)) for counts in (RANDOM_BY_SEGMENT, SEGMENTS))
    drawn, total = sum(labels.values()), sum(examples.values())
    if not drawn or total < sum(map(EXAMPLES.read, parts)) / 2:  # migrated sums do not say their segments
        return None
    gaps = {name: labels.get(name, 0.0) / drawn - count / total for name, count in examples.items()}
    for name, gap in gaps.items():
        share = examples[name] / total
        if abs(gap) > max(_LOPSIDED, _LOPSIDED_ERRORS * math.sqrt(share * (1 - share) / drawn) + 1 / drawn):
            return max(gaps, key=gaps.__getitem__)
    return None
