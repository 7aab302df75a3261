"""What random labels teach about the readings of later windows.

The labels of one day are a period. Its summary is stored, so that it outlasts its examples. A window learns from every
label but those of its own examples, which correct its estimate directly and would otherwise count twice.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import lru_cache

from lingdrift.estimate.calibration import LabelledPeriod
from lingdrift.examples.example import ALL
from lingdrift.labels.truth import label_terms
from lingdrift.store.records import Record, Records
from lingdrift.store.vectors import VectorTotal
from lingdrift.window.reader import Reader

PERIODS = "labelled_period"  # the kind of document; its key is the period's, a tab, and its figures
FEWEST_IN_A_PERIOD, MOST_PERIODS = 10, 50
_DAY = 86_400


def of_versions(periods: Mapping[str, LabelledPeriod], versions: Container[str]) -> dict[str, LabelledPeriod]:
    return {key: period for key, period in periods.items() if key.partition(" ")[0] in versions}


class Learning:
    def __init__(self, records: Records, reader_of: Callable[[str], Reader]) -> None:
        self._records, self._reader_of = records, reader_of
        self._held: dict[str, list[Record]] = {}  # by period
        self._stored: dict[str, LabelledPeriod] = {}  # by document
        self._stamp: object = None
        self._summary = lru_cache(512)(self._summarised)

    def refresh(self) -> None:
        state = self._records.state
        if (keys := set(state.document_keys(PERIODS))) != self._stored.keys():
            self._stored = {
                k: LabelledPeriod.model_validate_json(v) for k, v in state.documents(PERIODS, [*keys]).items()
            }

    def update(self, stamp: object, labelled: Iterable[Record]) -> None:
        """With the examples that have a random label. They are read only if `stamp` has changed."""
        if stamp != self._stamp:
            held = defaultdict(list)
            for _, record in sorted({record.order: record for record in labelled}.items()):
                held[f"{record.version} {int(record.time // _DAY)}"].append(record)
            self._held, self._stamp = held, stamp

    def periods(self, segment: str = ALL, oldest: float = float("inf")) -> dict[str, LabelledPeriod]:
        """For a segment's window that starts at the order `oldest`."""
        found = {
            key: period
            for key, period in self._fullest().items()
            if period.labels > len(self._held.get(key, ()))
            and (period.newest < oldest or segment not in (ALL, *period.segments))
        }
        for key, records in self._held.items():
            outside = tuple(each for each in records if each.order < oldest or segment not in (ALL, each.segment))
            if key not in found and (period := self._summary(outside)):
                found[key] = period
        return found

    def save(self) -> None:
        """A period whose examples have begun to expire stays as it was."""
        state, fullest = self._records.state, self._fullest()
        for key, records in self._held.items():
            if (period := self._summary(tuple(records))) and period.labels >= fullest.get(key, period).labels:
                fullest[key] = period
        newest = sorted(fullest.items(), key=lambda item: -item[1].newest)[:MOST_PERIODS]
        wanted = {f"{key}\t{period.labels} {period.accuracy:.4f} {period.newest}": period for key, period in newest}
        for name in wanted.keys() - self._stored.keys():
            state.add_document(PERIODS, name, wanted[name].model_dump_json().encode())
        for name in self._stored.keys() - wanted.keys():
            state.drop_document(PERIODS, name)

    def _fullest(self) -> dict[str, LabelledPeriod]:
        ranked = sorted(self._stored.items(), key=lambda item: (item[1].labels, item[1].newest))
        return {name.partition("\t")[0]: period for name, period in ranked}

    def _summarised(self, records: Sequence[Record]) -> LabelledPeriod | None:
        if len(records) < FEWEST_IN_A_PERIOD:
            return None
        reader, total = self._reader_of(records[0].version), VectorTotal(len(records))
        for record in records:
            total.add(record.vector(label_terms(record, record.truth, reader.classes)))
        if period := reader.period(total.vector().sums(self._records.names)):
            period.newest, period.segments = records[-1].order, sorted({record.segment for record in records})
        return period
