"""Handing out a monitor's review samples."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import repeat

from lingdrift.errors import InputError
from lingdrift.labels.by_class import by_class
from lingdrift.labels.population import draw_unread
from lingdrift.labels.review import Population, Sample, Scope, draw
from lingdrift.labels.reviews import HeldReview
from lingdrift.labels.truth import Truth
from lingdrift.monitor import reports
from lingdrift.monitor.likely_errors import Selection, candidate, likely_errors
from lingdrift.monitor.policy import Policy
from lingdrift.monitor.reading import Read, SegmentReader
from lingdrift.monitor.state.details import read_details
from lingdrift.monitor.state.view import View
from lingdrift.monitor.state.windows import RecordWindow
from lingdrift.stats.sums import summed
from lingdrift.store.records import Record

MOST_READ = 10_000  # examples of a time window that are all read, to draw from them
_OPEN_UNTOUCHED, _OPEN_BEGUN = 600, 86_400  # seconds for which a sample is offered again, though its window moves on


class UnknownReviewError(InputError):
    """A review sample that was never drawn, or is no longer kept."""


def open_review(view: View, scope: Scope, count: int, examples: int, now: float) -> HeldReview | None:
    """The sample to go on with, so that asking again draws nothing. `examples` is the window's present size."""
    window = view.window(scope.segment, scope.window, now)
    for review in view.reviews:
        sample = review.sample
        if Scope(sample.window, sample.segment, sample.by_class) != scope or not view.versions.same_task(
            sample.version
        ):
            continue
        current = sample.covers(scope.segment, window.oldest, examples)
        if current and sample.cutoff is None and sample.size == examples:
            return review  # it has every example, so there is nothing more to draw
        fresh = current or now - sample.drawn < (_OPEN_BEGUN if review.answered else _OPEN_UNTOUCHED)
        if fresh and review.unanswered() and review.asked >= count:
            return review
    return None


def drawing(view: View, scope: Scope, count: int, read: Read, now: float, *, audit: bool) -> Callable[[], Sample]:
    """What it returns may take seconds, and needs no lock on the view."""
    held, parts, records = view.window(scope.segment, scope.window, now), view.parts_of(scope.segment), view.records

    def drawn(population: Iterable[Record], whole: Population | None = None) -> Sample:
        own = (record for record in population if view.versions.same_task(record.version))
        return draw(own, count, scope, now, read.window.band, read.version, audit=audit, whole=whole)

    if isinstance(held, RecordWindow):
        return partial(drawn, list(held.records))
    sums = held.sums(records.names)
    if read.window.scored <= MOST_READ or not all(map(view.versions.same_task, sums)):
        return partial(drawn, records.scan(parts, held.oldest))
    return partial(draw_unread, records, parts, held.oldest, summed(sums.values()), by_class=scope.by_class, draw=drawn)


def report(
    view: View,
    reader: SegmentReader,
    review: HeldReview,
    others: Sequence[Record],
    count: int,
    policy: Policy,
    now: float,
    *,
    answered: bool = False,
) -> reports.Review:
    """Its first `count` examples that have no answer, and as many of the likeliest errors among `others`."""
    sample, unanswered = review.sample, review.unanswered()[:count]
    undrawn = [record for record in others if not Truth.of(record).state]
    likely = likely_errors(view.records, undrawn, Selection(with_text=True), count, texts_kept=policy.keep_text)
    shown = [record for _, record in unanswered]
    chances = [sample.chance(member, sample.cutoff) for member, _ in unanswered]
    details = read_details(view.records, shown, texts=policy.keep_text)
    done = [record for record in review.in_order() if Truth.of(record).answered] if answered else []
    threshold = reader.window(policy.alarm_window, now, classes=True).window.threshold
    return reports.Review(
        **dict(reader.labelling(now).summary(review, threshold)),
        classes=by_class(review.answers(sample.segment, suspicious=view.suspicious(now))),
        labelled=list(map(candidate, done, repeat(None), read_details(view.records, done, texts=policy.keep_text))),
        random=list(map(candidate, shown, chances, details)),
        likely_errors=likely.likely_errors,
        texts_kept=policy.keep_text,
    )
