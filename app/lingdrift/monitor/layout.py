"""How one profile's state is laid out in its space. This is the stored format: change it only with a migration.

head                          Head
record  ID                    Record
time    SEGMENT PLACE         every example, in order of event time; PLACE ends in the id
judged  SEGMENT PLACE         the labelled ones
marks   SEGMENT PLACE         Kept, for the newest examples only
bucket  WIDTH SEGMENT START   the sums of the terms of the examples in those seconds
early   ID                    a label that came before its example
waiting TIME ID               those labels, in order of arrival
alarms  SEGMENT               when each firing alarm began
"""

import uuid
from collections.abc import Iterator, Sequence
from typing import NotRequired, TypedDict

from lingdrift.drift.causes import Marks
from lingdrift.errors import StoreError
from lingdrift.estimate.terms import label_terms
from lingdrift.examples.example import ALL, outcome
from lingdrift.stats.sums import Terms
from lingdrift.store.interface import FORMAT, Space, key

BUCKET_WIDTHS = (5, 60, 900, 3600)  # seconds
BUCKETS_A_WINDOW = 300  # at most, so a time window reaches back at most a sixtieth too far
MARKS_KEPT = 1000  # for each segment
_TIME_DIGITS, _ORDER_DIGITS = 14, 12


class Activity(TypedDict):
    newest: float  # event time
    received: float
    revision: str  # changes with every write, so that readers can keep what they have summed


class Head(TypedDict):
    format: int
    order: int
    records: int
    early_labels: int
    segments: dict[str, Activity]


class Truth(TypedDict):
    label: str | None
    correct: float | None
    random: bool | None


class Record(TypedDict):
    place: str
    segment: str | None
    terms: Terms
    digest: int
    prediction: str | None
    rank: float | None
    truth: NotRequired[Truth]
    review: NotRequired[str]  # "asked" once drawn for review; "answered" once a label has come since


class Kept(TypedDict):
    marks: Marks
    text: NotRequired[str]
    text_pair: NotRequired[str | None]


def read_head(space: Space) -> Head:
    head: Head = space.get("head") or Head(format=FORMAT, order=0, records=0, early_labels=0, segments={})
    if head["format"] > FORMAT:
        raise StoreError(f"The stored state has format {head['format']}; this release reads {FORMAT}. Upgrade it.")
    return head


def touch(head: Head, segments: Sequence[str]) -> None:
    for segment in segments:
        if segment in head["segments"]:
            head["segments"][segment]["revision"] = uuid.uuid4().hex[:12]


def instant(time: float) -> str:
    """Sorts as time does."""
    return f"{max(0, round(time * 1000)):0{_TIME_DIGITS}d}"


def place(time: float, order: int, identifier: str) -> str:
    return f"{instant(time)}{order:0{_ORDER_DIGITS}x}{identifier}"


def time_of(place: str) -> float:
    return int(place[:_TIME_DIGITS]) / 1000


def id_of(place: str) -> str:
    return place[_TIME_DIGITS + _ORDER_DIGITS :]


def segments_of(record: Record) -> list[str]:
    return [ALL, record["segment"]] if record["segment"] else [ALL]


def records_at(space: Space, places: Sequence[str]) -> list[Record]:
    return [record for record in space.get_many(key("record", id_of(place)) for place in places) if record]


def bucket_life(width: int, retention: int) -> int:
    return width + (retention if width == BUCKET_WIDTHS[-1] else min(retention, width * BUCKETS_A_WINDOW))


def bucket_width(seconds: int) -> int:
    return next((width for width in BUCKET_WIDTHS if seconds <= width * BUCKETS_A_WINDOW), BUCKET_WIDTHS[-1])


def buckets_of(record: Record, now: float, retention: int) -> Iterator[str]:
    for width in BUCKET_WIDTHS:
        start = time_of(record["place"]) // width * width
        if start >= now - bucket_life(width, retention):
            yield from (key("bucket", width, segment, instant(start)) for segment in segments_of(record))


def outcome_of(record: Record) -> float | None:
    truth = record.get("truth")
    return outcome(record["prediction"], truth["label"], truth["correct"]) if truth else None


def truth_terms(record: Record) -> Terms:
    """The terms that can change after an example is counted."""
    if "truth" not in record and "review" not in record:
        return {}
    marked = "truth" in record and record["truth"]["random"]
    terms = label_terms(
        outcome_of(record), record["terms"].get("p"), "random" if marked else "drawn" if "review" in record else None
    )
    if "review" in record:
        terms |= {"asked": 1.0, "answered": float(record["review"] == "answered")}
    return terms


def all_terms(record: Record) -> Terms:
    later = truth_terms(record)
    return record["terms"] | later if later else record["terms"]
