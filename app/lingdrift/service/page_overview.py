"""Every profile and segment in brief, so that the page's tables take one request."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from lingdrift.monitor.monitor import Monitor
from lingdrift.monitor.reports import Alarm, LiveWindow, Status
from lingdrift.service.service import Service
from lingdrift.service.windows import ChosenWindow


class Brief(BaseModel):
    segment: str
    threshold: float | None
    window_name: str
    window: LiveWindow = Field(description="Without its figures by class.")
    firing: dict[str, Alarm]
    passing: list[str] = Field(description="The alarms that have judged this very window, and do not fire.")

    @classmethod
    def of(cls, monitor: Monitor, status: Status, window: str | None) -> "Brief":
        name = window or status.alarm_window
        own = status.windows.get(name) or monitor.window(name, status.segment)
        return cls(
            segment=status.segment,
            threshold=own.threshold,
            window_name=name,
            window=own.model_copy(update={"classes": {}, "distinct": None}),
            firing={kind: alarm for kind, alarm in status.alarms.items() if alarm.firing},
            passing=[
                kind for kind, alarm in status.alarms.items() if alarm.firing is False and name == status.alarm_window
            ],
        )


class Overview(BaseModel):
    profiles: dict[str, list[Brief]] = Field(description="Each one's total, then its segments.")


def overview_routes(service: Service) -> APIRouter:
    router, engine = APIRouter(tags=["read"]), service.engine

    @router.get("/overview")
    def overview(
        profile: Annotated[str | None, Query(description="Default: all that are served.")] = None,
        window: ChosenWindow = None,
    ) -> Overview:
        """One window and the firing alarms of every profile and segment."""
        with engine.store_in_use():
            names = [service.profile(profile).name] if profile else list(service.served())
            monitors = {name: engine.monitor(name) for name in names}
            return Overview(
                profiles={name: [Brief.of(m, each, window) for each in m.statuses()] for name, m in monitors.items()}
            )

    return router
