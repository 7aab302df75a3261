"""What the newest examples leave for explanations, topics and reviews: the only place that keeps what a text says."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

from pydantic_core import from_json

from lingdrift.drift.causes import Marks
from lingdrift.examples.result import Flag
from lingdrift.monitor.topics.vectors import packed
from lingdrift.scoring.scorer import Scored
from lingdrift.store.records import Record, Records

DETAILS_KEPT = 1000  # for each segment
_KEPT_CHARS = 2000


class Details(TypedDict):
    marks: Marks
    sentence: NotRequired[str]  # packed
    text: NotRequired[str]
    text_pair: NotRequired[str | None]
    id: NotRequired[str]  # with `rank`, for choosing which texts stay
    rank: NotRequired[float]


def details_of(scored: Scored, *, words: bool, text: bool) -> Details | None:
    if (marks := scored.marks) is None:
        return None
    if not words:
        marks = Marks(words=[], constructions=marks["constructions"], senses={})
    details, pair = Details(marks=marks), scored.example.text_pair
    # A text's gist can be recovered from its vector, so that is kept only where as much is kept anyway.
    if (words or text) and scored.sentence is not None and Flag.EMPTY not in scored.result.flags:
        details["sentence"] = packed(scored.sentence)
    if text:
        details["text"], details["text_pair"] = scored.example.text[:_KEPT_CHARS], pair and pair[:_KEPT_CHARS]
        details["id"], details["rank"] = scored.result.id, 1.0 if scored.rank is None else scored.rank
    return details


def read_details(records: Records, chosen: Sequence[Record]) -> list[Details | None]:
    return [from_json(value) if value else None for value in records.state.details([each.place for each in chosen])]
