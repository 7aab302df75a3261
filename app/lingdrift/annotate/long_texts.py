"""A text beyond the encoder's limit, read in a bounded number of windows that are spread over all of it.

Each window is annotated as a text of its own, and the annotations are joined, so that every score is a mean over
all the words or tokens that were read. A pair counts as its two texts joined by a space.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, islice
from typing import TYPE_CHECKING, Any

import numpy as np

from lingdrift.annotate.annotation import Annotation, Encoding, Floats, Request, Tokens, Words
from lingdrift.annotate.options import MAX_WINDOWS
from lingdrift.errors import InputError

if TYPE_CHECKING:
    from lingdrift.annotate.tokenizer import Tokenizer

# Windows are measured in characters, so that the work does not grow with the text. They are planned shorter than
# what the encoder read of the text's start, since later parts may be denser and a cut may move back.
_FILL, _CUT_MOVES = 0.8, 0.15
_BREAKS = (re.compile(r"[.!?\n]\s+"), re.compile(r"\s+"))  # the better first
_SURELY_SHORT = 100  # characters, of at most four tokens each

Stretch = tuple[int, int]


def checked_windows(count: int) -> int:
    if isinstance(count, bool) or not isinstance(count, int) or not 1 <= count <= MAX_WINDOWS:
        raise InputError(f"A long text is read in 1 to {MAX_WINDOWS} windows, not {count!r}.")
    return count


def in_windows(
    requests: Sequence[Request], tokenizer: "Tokenizer", annotate: Callable[[Sequence[Request]], list[Annotation]]
) -> list[Annotation]:
    """One annotation for each request. `annotate` reads only the start of a long text, and is called once."""
    plans = [_plan(request, tokenizer) for request in requests]
    parts = [[_part(r, span) for span in plan] or [r] for r, plan in zip(requests, plans, strict=True)]
    done = iter(annotate([part for own in parts for part in own]))
    return [_joined(list(islice(done, len(plan))), plan) if plan else next(done) for plan in plans]


def spread(text: str, fits: int, most: int) -> list[Stretch]:
    """Up to `most` spans in order, the first at the start and the last at the end. They touch if they can."""
    size, slack = max(1, int(fits * _FILL)), int(fits * _CUT_MOVES)
    count = max(2, math.ceil(len(text) / size))
    if count <= most:
        starts = [index * len(text) // count for index in range(count)]
        ends = [*starts[1:], len(text)]
    else:
        starts = [index * (len(text) - size) // (most - 1) for index in range(most)]
        ends = [start + size for start in starts]
    spans = [(_cut(text, start, slack), _cut(text, end, slack)) for start, end in zip(starts, ends, strict=True)]
    return [(start, end) for start, end in spans if start < end]


def _cut(text: str, place: int, slack: int) -> int:
    """The nearest start of a sentence before `place`, or failing that of a word."""
    for pattern in _BREAKS if place < len(text) else ():
        if found := list(pattern.finditer(text, max(0, place - slack), place)):
            return found[-1].end()
    return place


def _plan(request: Request, tokenizer: "Tokenizer") -> list[Stretch]:
    """Empty for a text that is read as it is."""
    text = f"{request.text} {request.text_pair}" if request.text_pair else request.text
    if request.windows == 1 or len(text) <= _SURELY_SHORT:
        return []
    (tokens,) = tokenizer([(request.text, request.text_pair or None)])
    if not tokens.truncated:
        return []
    if request.text_pair:
        (tokens,) = tokenizer([(text, None)])
    return spread(text, max(_SURELY_SHORT, int(tokens.spans.max())), request.windows)


def _part(request: Request, span: Stretch) -> Request:
    """The space before the next window is left out, or it would be a token."""
    (start, end), second = span, len(request.text) + 1
    pair = (request.text_pair or "")[max(0, start - second) : max(0, end - second)].rstrip()
    if start >= second:
        return replace(request, text=pair, text_pair=None, windows=1)
    text = request.text[start:end]
    return replace(request, text=text if pair else text.rstrip(), text_pair=pair or None, windows=1)


def _joined(parts: list[Annotation], plan: list[Stretch]) -> Annotation:
    words, tokens, encodings = ([getattr(p, name) for p in parts] for name in ("words", "tokens", "encoding"))
    gaps = sum(end - start for start, end in plan) < plan[-1][1]
    lengths = [len(each.ids) for each in tokens]

    def chained(of: list[Any], name: str, offsets: Sequence[int] | None = None) -> Any:
        arrays = [getattr(each, name) for each in of]
        if any(array is None for array in arrays):
            return None
        return np.concatenate([a + offset for a, offset in zip(arrays, offsets, strict=False)] if offsets else arrays)

    def mean(name: str) -> Any:
        rows = [getattr(each, name) for each in encodings]
        return None if any(row is None for row in rows) else np.average(rows, 0, lengths).astype(rows[0].dtype)

    starts = [start for start, _ in plan]
    sentence: Floats | None = mean("sentence")
    return Annotation(
        Words(
            forms=[form for each in words for form in each.forms],
            spans=chained(words, "spans", starts),
            tags=chained(words, "tags"),
            content=chained(words, "content"),
            ends_sentence=chained(words, "ends_sentence"),
            truncated=gaps or any(each.truncated for each in words),
            untagged=words[0].untagged,
        ),
        Tokens(
            ids=chained(tokens, "ids"),
            types=chained(tokens, "types"),
            spans=chained(tokens, "spans", starts),
            special=chained(tokens, "special"),
            truncated=gaps or any(each.truncated for each in tokens),
        ),
        Encoding(
            positions=chained(encodings, "positions", [0, *accumulate(lengths)]),
            vectors=chained(encodings, "vectors"),
            cosines=chained(encodings, "cosines"),
            features=mean("features"),
            pooled=mean("pooled"),
            sentence=None if sentence is None else sentence / np.linalg.norm(sentence),
            by_token=chained(encodings, "by_token"),
        ),
    )
