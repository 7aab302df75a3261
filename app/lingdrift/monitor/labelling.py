"""What a segment's labels say: of each window, to the alarms, and of each review."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from lingdrift.estimate.statistics import EXAMPLES, P_CORRECT
from lingdrift.examples.example import ALL
from lingdrift.examples.result import Accuracy, Audit, Interval, Window
from lingdrift.labels.audit.reading import Agreement, audited, trust
from lingdrift.labels.combined import combined
from lingdrift.labels.corrected import FEWEST_LABELS, NO_MOMENTS, RandomLabels, corrected
from lingdrift.labels.review import LEAST_COVER, ReviewAnswer, Sample, moments_of, within
from lingdrift.labels.reviews import HeldReview
from lingdrift.labels.stopping import labels_wanted, side_of
from lingdrift.labels.truth import BY_MODELS, BY_PEOPLE, SentAsRandom
from lingdrift.labels.verdicts import ReviewSummary, summary
from lingdrift.monitor.alarms.accuracy import LABEL_WINDOW
from lingdrift.monitor.reports import NewestLabels
from lingdrift.monitor.state.versions import Versions
from lingdrift.monitor.state.view import SegmentView
from lingdrift.monitor.state.windows import GradedRecord
from lingdrift.stats.intervals import clip
from lingdrift.stats.sums import Joint, Sums, summed, weighted_mean
from lingdrift.store.records import SEGMENTS, Record
from lingdrift.store.rows import Index
from lingdrift.window.notes import asking_for
from lingdrift.window.threshold import Threshold

REVIEW_HOLDS = 86_400  # seconds for which the alarms use a review, even after its window has moved on
_ERROR_PER_MOVE = 0.5  # points of error for each point that the headline has moved since the review
# How far a segment's share of the random labels may be from its share of the examples: outright; in standard errors.
_LOPSIDED, _LOPSIDED_ERRORS = 0.1, 4.5


class Present(NamedTuple):
    """What it takes to carry a sample over to a window that has moved on."""

    version: str  # of the profile
    untaught: float | None  # the estimate, had no label moved its weights; a sample's labels would else count twice
    now: float


class Labelling:
    """`suspicious` says that unmarked labels, which may be complaints, also come outside any review."""

    def __init__(self, reviews: Sequence[HeldReview], segment: str, *, suspicious: bool) -> None:
        self._segment, self._suspicious = segment, suspicious
        self._samples = [review for review in reviews if review.sample.segment in (ALL, segment)]
        self._reviews = [review for review in self._samples if not review.sample.audit]

    def fill(self, window: Window, parts: Sequence[Sums], oldest: int, present: Present | None = None) -> None:
        """Give a window its figures from random labels. `oldest` is the order at which it starts.

        With `present`, a window that has few labels of its own uses a recent sample of earlier examples.
        """
        sent, marked = self._sent(BY_PEOPLE, window, parts)
        drawn: list[ReviewAnswer] = []
        for review in self._reviews:
            if (found := self._answers(review)) and review.sample.covers(self._segment, oldest, window.scored):
                # Those that were sent as random are in `marked` already.
                own = [a for a in within(found, ALL, oldest) if not (a.truth.random and sent)]
                drawn = max(drawn, own, key=len)
        window.random_labels, band = sent + len(drawn), window.band
        mean_p = sum(map(P_CORRECT.read, parts)) / max(1, sum(map(EXAMPLES.read, parts)))
        labels = RandomLabels(window.random_labels, _added([marked, moments_of(drawn)]), mean_p, window.examples)
        prior = self._audited(window, parts, oldest, present, drawn) if window.scored >= FEWEST_LABELS else None
        measured = window.accuracy if window.labelled >= window.examples else None
        if prior:
            window.accuracy = Accuracy(**dict(prior), basis="llm")
        if window.random_labels and window.scored >= FEWEST_LABELS:
            window.corrected, window.combined = corrected(labels), combined(band, labels)
            if together := combined(prior, labels) if prior else window.combined:
                basis: Literal["llm", "labels"] = "llm" if prior and not window.corrected else "labels"
                window.accuracy = Accuracy(**dict(together), basis=basis, labels=window.random_labels)
        if measured:  # with a label on every example, there is nothing left to estimate
            window.accuracy = measured.model_copy(update={"labels": window.random_labels})
        elif present and window.random_labels < FEWEST_LABELS:
            labels = self._carry_over(window, present) or labels
        window.labels_wanted = _wanted(window, labels)
        window.notes = asking_for(window.labels_wanted, window.notes)

    def _sent(self, kind: SentAsRandom, window: Window, parts: Sequence[Sums]) -> tuple[int, Joint]:
        counts, each = zip(*map(kind.read, parts), strict=True)
        if any(counts) and self._segment == ALL and (lopsided := _lopsided(kind, parts)) is not None:
            window.notes.append(
                f"The labels sent as random are left out: they are not spread over the segments as the examples are "
                f"({lopsided or 'those with no segment'} has too many)."
            )
            return 0, NO_MOMENTS
        return sum(counts), _added(each)

    def _audited(
        self, window: Window, parts: Sequence[Sums], oldest: int, present: Present | None, drawn: Sequence[ReviewAnswer]
    ) -> Interval | None:
        """The estimate together with a model's labels, if there are enough."""
        covering = (each for each in self._samples if each.sample.covers(self._segment, oldest, window.scored))
        own = [
            Agreement(*self._sent(BY_MODELS, window, parts)),
            *(each.agreement(self._segment, oldest) for each in covering),
        ]
        candidates: list[tuple[Agreement, Sample | None]] = [(max(own, key=lambda each: each.labels), None)]
        if present:
            candidates += [
                (each.agreement(self._segment), each.sample) for each in self._recent(self._samples, present)
            ]
        for agreement, sample in candidates:
            if agreement.labels >= FEWEST_LABELS and agreement.moments.n:
                people = drawn or next(filter(None, map(self._answers, self._reviews)), [])
                trusted = trust(
                    [(a.outcome, said.value) for a in people if (said := a.truth.model_grade(a.prediction))]
                )
                window.audit = Audit(
                    labels=agreement.labels, unanswered=agreement.unanswered, agreement=agreement.value, trust=trusted,
                    earlier=sample is not None,
                )  # fmt: skip
                if sample and present:
                    return _moved(audited(sample.headline, agreement, trusted), sample, present)
                return audited(window.band, agreement, trusted)
        return None

    def _recent(self, reviews: Sequence[HeldReview], present: Present) -> Iterator[HeldReview]:
        for review in reviews if present.untaught is not None else ():
            sample = review.sample
            comparable = sample.segment == self._segment and sample.version == present.version
            if comparable and sample.headline and present.now - sample.drawn < REVIEW_HOLDS:
                yield review

    def _carry_over(self, window: Window, present: Present) -> RandomLabels | None:
        for review in self._recent(self._reviews, present):
            sample, labels = review.sample, review.labels(suspicious=self._suspicious)
            if labels.labels >= FEWEST_LABELS and (then := combined(sample.headline, labels)):
                moved = _moved(then, sample, present)
                window.accuracy = Accuracy(**dict(moved), basis="labels", labels=labels.labels, review=sample.id)
                return labels
        return None

    def newest(self, view: SegmentView, versions: Versions, since: int, threshold: Threshold) -> NewestLabels:
        def newest(index: Index) -> list[GradedRecord]:
            return [each for each in view.labels[index].newest(since) if versions.same_task(each.record.version)]

        def found(records: Sequence[Record], **figures: Any) -> NewestLabels:
            names = Counter(record.version for record in records) or {versions.current: 1}
            usual = weighted_mean((versions[name].reader.validation_accuracy, count) for name, count in names.items())
            return NewestLabels(
                labels=len(records), validation_accuracy=usual, threshold=threshold.at(usual), **figures
            )

        marked = newest(Index.RANDOM_LABELS)
        enough = len(marked) >= FEWEST_LABELS
        for review in self._reviews:
            if len(answers := self._answers(review)) >= FEWEST_LABELS and any(answer.weight for answer in answers):
                if max(answer.record.order for answer in answers) < (marked[0].order if enough else since):
                    continue
                moments, records = moments_of(answers), [answer.record for answer in answers]
                return found(records, accuracy=clip(moments.y / moments.n), effective_labels=moments.n, random=True)
        if not enough:
            marked = sorted([*marked, *newest(Index.UNMARKED_LABELS)], key=lambda each: -each.order)[:LABEL_WINDOW]
        graded = {each.record: each.grade for each in marked if each.grade and each.grade.weight}
        total, squares = (sum(weight**power for _, weight in graded.values()) for power in (1, 2))
        size = total**2 / squares if graded else 0.0
        return found(list(graded), accuracy=weighted_mean(graded.values()), effective_labels=size, random=enough)

    def summary(self, review: HeldReview, threshold: float | None) -> ReviewSummary:
        return summary(review, threshold, suspicious=self._suspicious)

    def _answers(self, review: HeldReview) -> list[ReviewAnswer]:
        return review.answers(self._segment, suspicious=self._suspicious)


def sampled_accuracy(window: Window) -> float | None:
    """By labels alone, where they are all of the window or a random sample of it."""
    if window.labelled >= max(FEWEST_LABELS, LEAST_COVER * window.scored):
        return window.observed_accuracy
    return window.corrected.value if window.corrected else None


def _moved(then: Interval, sample: Sample, present: Present) -> Interval:
    """As far as the estimate has since the sample was drawn, and less sure for that."""
    assert sample.headline and present.untaught is not None
    move = present.untaught - (sample.headline.value if sample.untaught is None else sample.untaught)
    value, error = then.value + move, _ERROR_PER_MOVE * move
    down, up = math.hypot(then.value - then.lower, error), math.hypot(then.upper - then.value, error)
    return Interval(value=clip(value), lower=clip(value - down), upper=clip(value + up))


def _wanted(window: Window, labels: RandomLabels) -> int | None:
    """The one number that notes, alarms and reviews ask for. None are wanted where nothing leaves a doubt."""
    if (known := window.accuracy) is None or (limit := window.threshold) is None:
        return None
    witnesses = [known] if known.basis == "llm" or window.band is None else [known, window.band]
    if all(each.lower >= limit for each in witnesses) or all(each.upper <= limit for each in witnesses):
        return 0
    wanted = labels_wanted(labels, limit)
    # A verdict on earlier examples no longer holds once the estimate has moved enough to put it in doubt.
    stale = known.review and known.lower < limit < known.upper and side_of(labels, limit) != "about"
    return FEWEST_LABELS if stale and not wanted else wanted


def _added(moments: Sequence[Joint]) -> Joint:
    return Joint(*map(sum, zip(NO_MOMENTS, *moments, strict=True)))


def _lopsided(kind: SentAsRandom, parts: Sequence[Sums]) -> str | None:
    """The segment with the most surplus of random labels, if they cannot have been drawn from all of the traffic."""
    labels, examples = (summed(map(counts.read, parts)) for counts in (kind.by_segment, SEGMENTS))
    drawn, total = sum(labels.values()), sum(examples.values())
    if not drawn or total < sum(map(EXAMPLES.read, parts)) / 2:  # migrated sums do not say their segments
        return None
    worth = min(drawn, sum(kind.read(part)[1].n for part in parts)) or drawn
    gaps = {name: labels.get(name, 0.0) / drawn - count / total for name, count in examples.items()}
    for name, gap in gaps.items():
        share = examples[name] / total
        if abs(gap) > max(_LOPSIDED, _LOPSIDED_ERRORS * math.sqrt(share * (1 - share) / worth) + 1 / worth):
            return max(gaps, key=gaps.__getitem__)
    return None
