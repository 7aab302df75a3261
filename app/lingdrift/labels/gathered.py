"""Every labelled example that a store still holds, for refitting a profile."""

from typing import NamedTuple

from lingdrift.examples.targets import Grade, Target
from lingdrift.labels.reviews import Reviews, has_unmarked_labels
from lingdrift.labels.truth import Truth
from lingdrift.stats.sums import Terms
from lingdrift.store.interface import Store
from lingdrift.store.records import Records


class Gathered(NamedTuple):
    id: str
    model_version: str | None
    time: float
    segment: str | None
    version: str  # the hash of the profile that scored it
    terms: Terms
    p: float | None
    prediction: Target | None
    label: Target | None
    grade: Grade
    random: bool
    chance: float | None  # of being drawn for review; None where its sender drew it, or nobody did
    complaint: bool


def gathered(store: Store, name: str) -> list[Gathered]:
    """Oldest first. Labels that say nothing of a prediction are left out."""
    records = Records(store.monitor(name))
    reviews, suspicious = Reviews(records), has_unmarked_labels(records)
    reviews.refresh()
    chances: dict[int, float] = {}
    for review in reviews:
        for answer in review.answers(review.sample.segment, suspicious=suspicious):
            # Samples are nested, so to be in any is to be in the likeliest.
            chances[answer.record.order] = max(answer.chance, chances.get(answer.record.order, 0.0))
    found = {}
    for ids in records.state.labelled_ids():
        for record in records.find(ids):
            truth, facts = Truth.read(record.truth), record.facts
            if graded := truth.grade(facts.prediction):
                found[record.order] = Gathered(
                    id=record.id,
                    model_version=record.model_version or None,
                    time=record.time,
                    segment=record.segment or None,
                    version=record.version.partition(":")[2],
                    terms=record.vector({}).sums(records.names),
                    p=facts.p_correct,
                    prediction=facts.prediction,
                    label=truth.label,
                    grade=graded,
                    random=truth.random or record.order in chances,
                    chance=None if truth.random else chances.get(record.order),
                    complaint=truth.complaint,
                )
    return [found[order] for order in sorted(found)]
