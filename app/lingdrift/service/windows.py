"""The parameters that choose a window, a period or a slice, and the routes that read one."""

import json
import re
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel

from lingdrift.analysis.slices import Slices
from lingdrift.errors import InputError
from lingdrift.examples import values
from lingdrift.examples.example import ALL
from lingdrift.monitor.alarms.kinds import MAY_PAGE
from lingdrift.monitor.monitor import Monitor
from lingdrift.monitor.reports import Incident, LiveWindow, Status
from lingdrift.monitor.state.focus import Focus, is_focus
from lingdrift.service.rights import CALLER, Right
from lingdrift.service.service import Service

From = Annotated[str | None, Query(alias="from", description="ISO 8601, or Unix seconds. In place of `window`.")]
To = Annotated[str | None, Query(alias="to", description="Default: now.")]


class Incidents(BaseModel):
    incidents: list[Incident]


def time_in(name: str, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        # An offset's + that was not escaped arrives as a space.
        return values.moment(re.sub(r"(T[\d:.]+) (\d\d:?\d\d)$", r"\1+\2", text)).timestamp()
    except (ValueError, OverflowError):
        raise InputError(f"`{name}` is a time such as 2026-03-01T09:00:00Z, or Unix seconds.") from None


def window_named(
    window: Annotated[str | None, Query(description="Default: the accuracy alarm's window.")] = None,
    start: From = None,
    end: To = None,
    where: Annotated[str | None, Query(max_length=4000, description="A slice's `where`, as JSON.")] = None,
) -> str | None:
    if window and start:
        raise InputError("Give `window` or `from`, not both.")
    if window and is_focus(window):
        raise InputError("No such window. Name one, or give `from`, `to` or `where`.")
    if where:
        CALLER.get().require(Right.READ_TEXTS)  # or the answer would tell which values exist
    times = time_in("from", start), time_in("to", end)
    try:
        return Focus(window=window, start=times[0], end=times[1], where=json.loads(where) if where else {}).name
    except (ValueError, RecursionError):
        raise InputError(
            '`where` is a JSON object of up to 8 fields, such as {"os": "android", "age": {"min": 18, "max": 25}}.'
        ) from None


ChosenWindow = Annotated[str | None, Depends(window_named)]


def with_worst_slice(status: Status, monitor: Monitor) -> None:
    """Name it in the alarms that fire. Metadata and words are only for a key that may read texts."""
    if Right.READ_TEXTS not in CALLER.get().rights:
        status.incidents = [each.without_words() for each in status.incidents]
    elif firing := [kind for kind in MAY_PAGE if status.alarms[kind].firing]:
        for worst in monitor.slices(segment=status.segment).slices[:1]:
            for kind in firing:
                status.alarms[kind].detail += f" The worst slice is {worst.summary}."


def window_routes(service: Service) -> APIRouter:
    router, engine = APIRouter(tags=["read"]), service.engine

    @router.get("/profiles/{name}/window")
    def one_window(name: str, window: ChosenWindow, segment: str = ALL) -> LiveWindow:
        """The figures of a window, a period or a slice."""
        with engine.store_in_use():
            return engine.monitor(name).window(window, segment)

    @router.get("/profiles/{name}/slices")
    def slices(name: str, window: ChosenWindow, segment: str = ALL) -> Slices:
        """The values, ranges and pairs of fields that have the most excess errors, among the newest 10,000 examples."""
        with engine.store_in_use():
            return engine.monitor(name).slices(window, segment)

    @router.get("/profiles/{name}/incidents")
    def incidents(name: str, segment: str = ALL, start: From = None, end: To = None) -> Incidents:
        """Those that were open at some time in the period, newest first."""
        with engine.store_in_use():
            found = engine.monitor(name).incidents.listed(segment, time_in("from", start), time_in("to", end))
        words = Right.READ_TEXTS in CALLER.get().rights
        return Incidents(incidents=found if words else [each.without_words() for each in found])

    return router
