"""Handing out a monitor's review samples."""

from collections.abc import Iterable, Sequence

from lingdrift.errors import InputError
from lingdrift.labels.by_class import by_class
from lingdrift.labels.review import Scope, draw
from lingdrift.labels.reviews import Review, keep
from lingdrift.labels.truth import Truth
from lingdrift.monitor import reports
from lingdrift.monitor.details import Details, read_details
from lingdrift.monitor.kinds import band_of
from lingdrift.monitor.policy import Policy
from lingdrift.monitor.reading import Read, SegmentReader
from lingdrift.monitor.view import View
from lingdrift.monitor.windows import moment
from lingdrift.store.records import Record, Records

_OPEN_UNTOUCHED, _OPEN_BEGUN = 600, 86_400  # seconds for which a sample is offered again, though its window moves on


class UnknownReviewError(InputError):
    """A review sample that was never drawn, or is no longer kept."""


def open_review(view: View, scope: Scope, count: int, examples: int, now: float) -> Review | None:
    """The one to go on with, so that asking again draws nothing. The window now has so many `examples`."""
    window = view.segment(scope.segment, now).windows[scope.window]
    for review in view.reviews:
        sample = review.sample
        if Scope(sample.window, sample.segment, sample.by_class) != scope:
            continue
        current = sample.covers(scope.segment, window.oldest, examples)
        if current and sample.cutoff is None and sample.size == examples:
            return review  # it has every example, so there is nothing more to draw
        fresh = current or now - sample.drawn < (_OPEN_BEGUN if review.answered else _OPEN_UNTOUCHED)
        if fresh and review.unanswered() and review.asked >= count:
            return review
    return None


def new_review(records: Records, population: Iterable[Record], count: int, scope: Scope, read: Read, now: float) -> str:
    sample = draw(population, count, scope, now, band_of(read.window), read.version)
    keep(records, sample, now)
    return sample.id


def report(
    view: View, reader: SegmentReader, review: Review, others: Sequence[Record], count: int, policy: Policy, now: float
) -> reports.Review:
    """Its first `count` examples that have no answer, and as many of the likeliest errors among `others`."""
    sample, unanswered = review.sample, review.unanswered()[:count]
    ranked = ((rank, record) for record in others if not record.truth and (rank := record.facts.rank) is not None)
    likely = [record for _, record in sorted(ranked, key=lambda pair: (pair[0], pair[1].order))[:count]]
    shown = [*(record for _, record in unanswered), *likely]
    chances = [*(sample.chance(member, sample.cutoff) for member, _ in unanswered), *[None] * len(likely)]
    details = read_details(view.records, shown) if policy.keep_text else [None] * len(shown)
    candidates = list(map(_candidate, shown, chances, details))
    threshold = reader.window(policy.alarm_window, now, classes=True).threshold
    return reports.Review(
        **dict(reader.labelling(now).summary(review, threshold)),
        classes=by_class(review.answers(sample.segment, suspicious=reader.suspicious(now))),
        random=candidates[: len(unanswered)],
        likely_errors=candidates[len(unanswered) :],
    )


def _candidate(record: Record, chance: float | None, details: Details | None) -> reports.Candidate:
    facts = record.facts
    return reports.Candidate(
        id=record.id,
        timestamp=moment(record.time),
        segment=record.segment or None,
        model_version=record.model_version or None,
        prediction=facts.prediction,
        likely_class=facts.likely_class,
        p_correct=facts.p_correct,
        chance=chance,
        label=Truth.read(record.truth).label,
        text=details.get("text") if details else None,
        text_pair=details.get("text_pair") if details else None,
    )
