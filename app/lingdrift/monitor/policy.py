"""What an operator chooses about windows, alarms and retention."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from lingdrift.errors import InputError
from lingdrift.examples.example import Class, describe
from lingdrift.examples.result import Window
from lingdrift.window.threshold import DEFAULT_WINDOW, Threshold

LARGEST_COUNT_WINDOW = 10_000
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


@lru_cache(maxsize=64)
def seconds(duration: str) -> int:
    if not (match := re.fullmatch(r"([1-9][0-9]{0,6})([smhd])", duration)):
        raise InputError("expected a duration such as 90s, 15m, 6h or 7d")
    return int(match[1]) * _UNITS[match[2]]


class WindowSize(NamedTuple):
    """A window: the last `examples`, or the last `seconds`, by event time."""

    examples: int | None
    seconds: int | None

    @classmethod
    def named(cls, name: str) -> Self:
        if re.fullmatch(r"last_[1-9][0-9]{0,5}", name) and int(name[5:]) <= LARGEST_COUNT_WINDOW:
            return cls(int(name[5:]), None)
        try:
            return cls(None, seconds(name))
        except InputError:
            raise InputError(
                f"a window is last_N, with N up to {LARGEST_COUNT_WINDOW}, or a duration such as 1h"
            ) from None


def _sample_rate(given: object) -> object:
    with suppress(TypeError, ValueError):
        if given == "auto" or 0 < float(given) <= 1:  # type: ignore[arg-type]
            return given
    raise ValueError("expected auto, or a share above 0 and up to 1")


SampleRate = Annotated[float | Literal["auto"], BeforeValidator(_sample_rate)]
Duration = Annotated[str, AfterValidator(lambda text: seconds(text) and text)]
WindowName = Annotated[str, AfterValidator(lambda text: WindowSize.named(text) and text)]
WindowNames = Annotated[
    list[WindowName], BeforeValidator(lambda v: v.replace(",", " ").split() if isinstance(v, str) else v)
]


class Policy(BaseModel):
    """Each of these can also be set for one profile."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    windows: WindowNames = Field(
        ["last_1000", "5m", "1h", "24h"], min_length=1, max_length=8, description="last_N or durations, with commas."
    )
    alarm_window: WindowName = Field("last_1000", description="The window that the accuracy alarm watches.")
    threshold: float | None = Field(
        None, ge=0, le=1, description="Alarm under this accuracy or F1. Default: validation's, less 5.5 points."
    )
    page_on_estimate: bool = Field(
        False, description="Page whenever the estimate falls. Without it, a fall that may not be real is a ticket."
    )
    watch_class: tuple[Class, ...] = Field(
        (), max_length=100, description="Repeat for each. Default: the positive class, or the 20 commonest."
    )
    stale_after: Duration = Field("15m", description="Traffic is stale once its newest example is this old.")
    retention: Duration = Field("7d", description="How long an id counts once and a late label finds its example.")
    max_examples: int = Field(500_000, ge=1, description="Records kept for each profile, whatever the retention.")
    max_segments: int = Field(32, ge=0, description="The busiest get a place. Others count in the total and in slices.")
    segment_by_language: bool = Field(False, description="Make each common language a segment: de, or web/de.")
    keep_text: bool = Field(
        False, description="Keep a bounded sample of texts, to read and label in the page. Without it you get ids."
    )
    keep_words: bool = Field(True, description="Keep the newest examples' words and vectors, for causes and topics.")
    sample_rate: SampleRate = Field(
        1.0, description="The share of ingested examples to score, chosen by id; or auto, for as many as keeps up."
    )

    @model_validator(mode="after")
    def _windows_fit(self) -> Self:
        for name, span in self.spans.items():
            if (span.seconds or 0) > seconds(self.retention):
                raise ValueError(f"the window {name} is longer than the retention; raise --retention")
        if (WindowSize.named(self.alarm_window).examples or 30) < 30:
            raise ValueError("the alarm window must hold at least 30 examples")
        return self

    @property
    def limit(self) -> Threshold:
        return Threshold(self.threshold, WindowSize.named(self.alarm_window).examples or DEFAULT_WINDOW)

    def span(self, window: str) -> WindowSize:
        if window not in self.spans:
            raise InputError(f"No such window. These are: {', '.join(self.spans)}.")
        return self.spans[window]

    def scored_share(self, window: Window | None) -> float:
        if self.sample_rate != "auto":
            return self.sample_rate
        return window.scored / window.examples if window and window.examples else 1.0

    @property
    def keeps_meaning(self) -> bool:
        return self.keep_words or self.keep_text

    @property
    def spans(self) -> Mapping[str, WindowSize]:
        """The alarm's window is always reported."""
        return _spans((*self.windows, self.alarm_window))


@lru_cache
def _spans(names: tuple[str, ...]) -> Mapping[str, WindowSize]:
    return {name: WindowSize.named(name) for name in names}


def read_policies(path: Path, default: Policy) -> dict[str, Policy]:
    """A TOML file with a table for each profile that departs from the default."""
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from error
    policies = {}
    for name, table in tables.items():
        if not isinstance(table, dict):
            raise InputError(f"{path}: put {name} under a [profile-name] heading.")
        try:
            policies[name] = Policy.model_validate(default.model_dump() | table)
        except ValidationError as error:
            raise InputError(f"{path}, [{name}]: {describe(error.errors())}.") from error
    return policies
