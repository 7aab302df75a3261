"""The review samples that a monitor holds, with their answers so far."""

from collections import defaultdict
from collections.abc import Iterator

from lingdrift.examples.example import ALL
from lingdrift.labels.audit.reading import Agreement
from lingdrift.labels.corrected import RandomLabels
from lingdrift.labels.review import DOCUMENT, Member, ReviewAnswer, Sample, answers, model_answers, moments_of, within
from lingdrift.labels.truth import Truth, drawing
from lingdrift.store.records import STEP, Record, Records
from lingdrift.store.rows import Index


class HeldReview:
    def __init__(self, sample: Sample, records: dict[int, Record]) -> None:
        self.sample, self.records = sample, records
        self._by_segment: dict[bool, dict[str, list[ReviewAnswer]]] = {}
        self._by_model: tuple[list[ReviewAnswer], list[Record]] | None = None

    def answers(self, segment: str, *, suspicious: bool) -> list[ReviewAnswer]:
        if suspicious not in self._by_segment:
            found = self._by_segment[suspicious] = defaultdict(list)
            for answer in answers(self.sample, self.records, suspicious=suspicious):
                for name in {ALL, answer.record.segment}:
                    found[name].append(answer)
        return self._by_segment[suspicious].get(segment, [])

    def labels(self, *, suspicious: bool) -> RandomLabels:
        found = self.answers(self.sample.segment, suspicious=suspicious)
        return RandomLabels(len(found), moments_of(found), self.sample.mean_p, self.sample.examples or self.sample.size)

    def agreement(self, segment: str, oldest: int = 0) -> Agreement:
        """With a model that has labelled it, over a segment's examples from the order `oldest` on."""
        found, unanswered = self._by_model = self._by_model or model_answers(self.sample, self.records)
        own = within(found, segment, oldest)
        left = sum(record.order >= oldest and segment in (ALL, record.segment) for record in unanswered)
        return Agreement(len(own), moments_of(own), left)

    @property
    def disputed(self) -> int:
        shared = (record for record in self.records.values() if record.truth.count(b"\n") > 1)
        return sum(Truth.of(record).disputed(record.facts.prediction) for record in shared)

    def in_order(self) -> list[Record]:
        return [self.records[member.order] for member in self.sample.members if member.order in self.records]

    def unanswered(self) -> list[tuple[Member, Record]]:
        """In the order to answer them, each id once."""
        found: dict[str, tuple[Member, Record]] = {}
        for member in self.sample.members:
            if (record := self.records.get(member.order)) and not Truth.of(record).answered:
                found.setdefault(member.id, (member, record))
        return list(found.values())

    @property
    def asked(self) -> int:
        return len({member.id for member in self.sample.members if member.asked and member.order in self.records})

    @property
    def answered(self) -> int:
        return self.asked - len(self.unanswered())

    def update(self, record: Record, *, erased: bool) -> bool:
        if record.order not in self.records:
            return False
        self.records[record.order] = record
        if erased:
            del self.records[record.order]
        self._by_segment, self._by_model = {}, None
        return True


class Reviews:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._reviews: dict[str, HeldReview] = {}
        self.revision = 0  # rises whenever a review or an answer does

    def __iter__(self) -> Iterator[HeldReview]:
        """Those that are for people, newest first."""
        return (review for review in self._reviews.values() if not review.sample.audit)

    def with_audits(self) -> list[HeldReview]:
        return list(self._reviews.values())

    def get(self, identifier: str) -> HeldReview | None:
        return next((review for review in self if review.sample.id == identifier), None)

    def refresh(self) -> None:
        state = self._records.state
        if (keys := set(state.document_keys(DOCUMENT))) == self._reviews.keys():
            return
        reviews = [review for key, review in self._reviews.items() if key in keys]
        for stored in state.documents(DOCUMENT, list(keys - self._reviews.keys())).values():
            sample = Sample.model_validate_json(stored)
            orders, found = {m.order for m in sample.members}, self._records.find([*{m.id for m in sample.members}])
            reviews.append(HeldReview(sample, {record.order: record for record in found if record.order in orders}))
        reviews.sort(
            key=lambda review: (review.sample.drawn, len(review.sample.members), review.sample.id), reverse=True
        )
        self._reviews = {review.sample.id: review for review in reviews}
        self.revision += 1

    def update(self, record: Record, *, erased: bool) -> None:
        self.revision += sum(review.update(record, erased=erased) for review in self.with_audits())


def keep(records: Records, sample: Sample, now: float) -> None:
    """Its members are marked first, so that no answer to it is ever taken for a random label of all the traffic."""
    revisions = [
        drawing(identifier)
        for identifier in {member.id for member in sample.members if member.asked and not sample.audit}
    ]
    for start in range(0, len(revisions), STEP):
        records.state.label(revisions[start : start + STEP], now, force=True)
    records.state.add_document(DOCUMENT, sample.id, sample.model_dump_json().encode())


def has_unmarked_labels(records: Records) -> bool:
    return bool(records.newest_entries(records.live_segments(), 1, Index.UNMARKED_LABELS, 0))
