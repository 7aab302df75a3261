"""How a language model writes a class, and how sure it says that it is."""

import re
from collections.abc import Iterable

from lingdrift.examples import values

NO_ANSWER = "(no answer)"

# Markdown, quotation marks, brackets and tags. A sign stays, for `-1` is not `1`, and neither is `c++` `c`.
_MARKS = re.compile(r"""</?\w+>|[*`"'\u2018\u2019\u201c\u201d()\[\]]""")
_LEAD_IN = re.compile(r"(?:the )?(?:answer|label|class|category|prediction|intent|sentiment|topic)(?: is:?| ?:) ?")
_GAPS = re.compile(r"(?<=[^\W\d])[ _-]+(?=[^\W\d])")
# Only their order matters, since a profile calibrates the confidence on labelled rows.
_CONFIDENCE_WORDS = {"very low": 0.1, "low": 0.3, "medium": 0.6, "moderate": 0.6, "high": 0.85, "very high": 0.95}


def bare(answer: str) -> str:
    """`Label: **Not offensive**!` and `not_offensive` are one answer. It takes the spelling of `values.prediction`.

    A class within a sentence is not looked for, since "hardly positive" has one too.
    """
    answer = _MARKS.sub("", answer).strip(" _")
    if lead_in := _LEAD_IN.match(answer):
        answer = answer[lead_in.end() :]
    return _GAPS.sub(" ", answer.rstrip(" .!,;_").lstrip(" _"))


def by_bare_name(names: Iterable[tuple[str, str]]) -> dict[str, str]:
    """From pairs of a name and its class. A spelling that two classes share names neither."""
    classes: dict[str, set[str]] = {}
    for name, own in names:
        classes.setdefault(bare(name), set()).add(own)
    return {spelling: own.pop() for spelling, own in classes.items() if spelling and len(own) == 1}


def confidence(value: object) -> float:
    """A probability, or a word such as `high`."""
    if isinstance(value, str) and len(value) < 32 and (word := bare(value.casefold())) in _CONFIDENCE_WORDS:
        return _CONFIDENCE_WORDS[word]
    try:
        return values.fraction(value)
    except ValueError as error:
        raise ValueError(f"{error}; or a percentage such as 85%, or low, medium or high") from None
