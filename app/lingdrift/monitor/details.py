"""What the newest examples leave for explanations, topics and reviews: the only place that keeps what a text says."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

from pydantic_core import from_json

from lingdrift.drift.causes import Marks
from lingdrift.examples.result import Flag
from lingdrift.monitor.topics.vectors import packed
from lingdrift.scoring.scorer import Scored
from lingdrift.store.records import Record, Records

DETAILS_KEPT = 1000  # for each segment
_KEPT_CHARS, _LONGEST_WHOLE = 2000, 20_000


class Details(TypedDict):
    marks: Marks
    sentence: NotRequired[str]  # packed
    items: NotRequired[list[dict[str, Any]]]  # the fields of each ItemBelief
    text: NotRequired[str]
    text_pair: NotRequired[str | None]
    id: NotRequired[str]  # with `rank`, for choosing which texts stay
    rank: NotRequired[float]


def details_of(scored: Scored, *, words: bool, text: bool, whole: bool = False) -> Details | None:
    """With `whole`, a text is kept in full or not at all, since a reviewer cannot mark the spans of a cut one."""
    if (marks := scored.marks) is None:
        return None
    if not words:
        marks = Marks(words=[], constructions=marks["constructions"], senses={})
    details, pair = Details(marks=marks), scored.example.text_pair
    # A text's gist can be recovered from its vector, so that is kept only where as much is kept anyway.
    if (words or text) and scored.sentence is not None and Flag.EMPTY not in scored.result.flags:
        details["sentence"] = packed(scored.sentence)
    if scored.result.items is not None:
        details["items"] = [
            item.model_dump(exclude_none=True) | {"p": round(item.p, 3)} for item in scored.result.items
        ]
    if text:
        longest = _LONGEST_WHOLE if whole else _KEPT_CHARS
        if whole and len(scored.example.text) > longest:
            return details
        details["text"], details["text_pair"] = scored.example.text[:longest], pair and pair[:longest]
        details["id"], details["rank"] = scored.result.id, 1.0 if scored.rank is None else scored.rank
    return details


def read_details(records: Records, chosen: Sequence[Record], *, texts: bool = True) -> list[Details | None]:
    """Without `texts`, those that were kept under an earlier policy are left out."""
    found = [from_json(value) if value else None for value in records.state.details([each.place for each in chosen])]
    for details in () if texts else filter(None, found):
        details.pop("text", None)
        details.pop("text_pair", None)
    return found
