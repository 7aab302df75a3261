"""What the newest examples leave for explanations and reviews: the only place where words and text are kept."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

from pydantic_core import from_json

from lingdrift.drift.causes import Marks
from lingdrift.scoring.scorer import Scored
from lingdrift.store.records import Record, Records

DETAILS_KEPT = 1000  # for each segment
_KEPT_CHARS = 2000


class Details(TypedDict):
    marks: Marks
    text: NotRequired[str]
    text_pair: NotRequired[str | None]


def details_of(scored: Scored, *, words: bool, text: bool) -> Details | None:
    if (marks := scored.marks) is None:
        return None
    if not words:
        marks = Marks(words=[], constructions=marks["constructions"], senses={})
    if not text:
        return Details(marks=marks)
    pair = scored.example.text_pair
    return Details(marks=marks, text=scored.example.text[:_KEPT_CHARS], text_pair=pair and pair[:_KEPT_CHARS])


def read_details(records: Records, chosen: Sequence[Record]) -> list[Details | None]:
    return [from_json(value) if value else None for value in records.state.details([each.place for each in chosen])]
