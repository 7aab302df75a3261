"""Numbers, classes, verdicts and times as people and programs spell them."""

import math
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Literal

from dateutil import parser as dateparser

from lingdrift.examples.limits import MAX_CLASS_CHARS

DateOrder = Literal["dmy", "mdy"]
ROUNDING = 1e-3  # how far a probability may stray past 0 or 1; fastText adds 0.00001 to each

_WHOLE = re.compile(r"([+-]?\d{1,18})(?:[.,]0*)?")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")
_NUMERIC_DATE = re.compile(r"(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d{2})(?!\d)")
_VERDICTS = dict.fromkeys(("true", "yes", "y", "t", "correct", "right"), 1.0) | dict.fromkeys(
    ("false", "no", "n", "f", "incorrect", "wrong"), 0.0
)
_ZONES = {
    name: hours * 3600
    for name, hours in {
        "UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EST": -5, "EDT": -4, "PST": -8, "PDT": -7,
    }.items()
}  # fmt: skip
_ZONE_BEFORE_OFFSET = re.compile(r"(\d:\d\d(?:[.,]\d+)?(?: ?[ap]m)?) *[a-z]{3,5} *(?=[+-]\d)", re.IGNORECASE)
_ZONE_AFTER_OFFSET = re.compile(r"(\d:\d\d.*(?:[+-][\d:]+|Z)) ?(?:\([^()]*\)|\[[^][]*]|[A-Z]{3,5})$")
_COMPACT_DATE = re.compile(r"(19|20)\d{6}(\d{4}|\d{6})?")
_YEAR_2200 = 7_258_118_400
_SPREADSHEET_EPOCH_DAYS = 25_569


class AmbiguousDateError(ValueError):
    """A date such as 01/02/2024, which can be read either way round."""


def encodable(text: str) -> str:
    """Return the text, unless it holds half of a surrogate pair, which no tokenizer or store takes."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(f"holds a lone surrogate at character {error.start}; send whole Unicode characters") from None
    return text


def class_name(value: object) -> str:
    """The one spelling of a class: `1`, `"1"` and `1.0` are "1"; `Positive` is "positive"."""
    if not isinstance(value, str | int | float):
        raise ValueError("a class is a string, a number or a boolean")
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("a class cannot be NaN or infinite")
    name = " ".join(unicodedata.normalize("NFKC", encodable(str(value))).casefold().split())
    name = name.replace("\N{MINUS SIGN}", "-")
    name = name.rstrip(".") if name.rstrip(".")[-1:].isalpha() else name  # typed as a sentence
    if not name or len(name) > MAX_CLASS_CHARS:
        raise ValueError(f"a class has 1 to {MAX_CLASS_CHARS} characters")
    if whole := _WHOLE.fullmatch(name):
        return str(int(whole[1]))
    return name.replace(",", ".") if _DECIMAL_COMMA.fullmatch(name) else name


def prediction(value: object) -> str | None:
    """A class, or whatever else a model answered. A language model's stray paragraph is cut to a class's length."""
    if isinstance(value, str):
        value = unicodedata.normalize("NFKC", value[: 8 * MAX_CLASS_CHARS]).casefold()
        value = " ".join(value.split())[:MAX_CLASS_CHARS] or None
    return None if value is None else class_name(value)


def fraction(value: object) -> float:
    """A number from 0 to 1. In that range a comma can only be a decimal mark."""
    try:
        if isinstance(value, str):
            text = value.strip().removeprefix("'").replace(",", ".")
            number = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        elif isinstance(value, int | float):
            number = float(value)
        else:
            raise ValueError
    except (ValueError, OverflowError):
        raise ValueError("expected a number from 0 to 1") from None
    if not -ROUNDING <= number <= 1 + ROUNDING:
        raise ValueError(f"expected a number from 0 to 1, got {number:g}")
    return min(max(number, 0.0), 1.0)


def verdict(value: object) -> float:
    """Whether a prediction was right: true or false in the usual words, or a quality from 0 to 1."""
    if isinstance(value, str) and (word := value.strip().casefold()) in _VERDICTS:
        return _VERDICTS[word]
    try:
        return fraction(value)
    except ValueError:
        raise ValueError("expected true, false or a number from 0 to 1") from None


def date_order(value: object) -> DateOrder | None:
    """The order of day and month that this value proves, if it proves one."""
    match = _NUMERIC_DATE.match(value.strip()) if isinstance(value, str) else None
    if match and int(match[1]) > 12:
        return "dmy"
    return "mdy" if match and int(match[2]) > 12 else None


def moment(value: object, order: DateOrder | None = None) -> datetime:
    """A time in UTC, from a date in any usual spelling or a Unix time. No zone means UTC."""
    try:
        parsed = _parse_moment(value, order)
        return parsed.replace(tzinfo=UTC) if parsed.tzinfo is None else parsed.astimezone(UTC)
    except AmbiguousDateError:
        raise
    except (ValueError, OverflowError, OSError, ArithmeticError):
        raise ValueError("expected a time such as 2026-03-31T14:00:00Z, or Unix seconds") from None


def spreadsheet_moment(value: object) -> object:
    """Turn a spreadsheet's day number (the years 1954 to 2119) into Unix seconds; pass on all else."""
    try:
        days = float(str(value).replace(",", "."))
    except ValueError:
        return value
    return round((days - _SPREADSHEET_EPOCH_DAYS) * 86_400) if 20_000 < days < 80_000 else value


def _parse_moment(value: object, order: DateOrder | None) -> datetime:
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError
    text = str(value).strip()
    if len(text) > 128:
        raise ValueError
    # Numbers come first, since `fromisoformat` takes 1798011012345 for a day in 1798.
    if _COMPACT_DATE.fullmatch(text):
        with suppress(ValueError):
            return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S")
    if re.fullmatch(r"\d+([.,]\d+)?([eE]\+?\d+)?", text):
        seconds = float(text.replace(",", "."))
        for _ in ("milli", "micro", "nano"):
            seconds = seconds / 1000 if seconds > _YEAR_2200 else seconds
        return datetime.fromtimestamp(seconds, UTC)
    # dateutil reads GMT+1 as POSIX does, as an hour behind. Everyone else means an hour ahead.
    text = _ZONE_BEFORE_OFFSET.sub(r"\1 ", text.replace("\N{MINUS SIGN}", "-"))
    text = _ZONE_AFTER_OFFSET.sub(r"\1", text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if match := _NUMERIC_DATE.match(text):
        order = order or date_order(text)
        if order is None and int(match[1]) != int(match[2]):
            raise AmbiguousDateError(
                f"{match[0]} can be read day first or month first; write it as YYYY-MM-DD, "
                "or for a file pass --date-order dmy or mdy"
            )
    # dateutil fills in what a text lacks, so two different defaults reveal an incomplete date.
    first, second = (
        dateparser.parse(text, default=default, dayfirst=bool(match) and order == "dmy", tzinfos=_zone)
        for default in (datetime(2000, 1, 1), datetime(2001, 2, 1))
    )
    if first != second:
        raise ValueError
    return first


def _zone(name: str | None, offset: int | None) -> int | None:
    if offset is not None or name is None:
        return offset
    if name not in _ZONES:
        raise ValueError
    return _ZONES[name]
