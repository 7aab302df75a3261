"""The routes that report. They run in threads, so a slow store never holds up the event loop."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from prometheus_client import generate_latest
from pydantic import BaseModel

from lingdrift.analysis.findings import WindowExplanation
from lingdrift.errors import InputError, UnavailableError
from lingdrift.examples.example import ALL
from lingdrift.examples.result import Result
from lingdrift.monitor.reports import History, Status
from lingdrift.profile.summary import Summary, inspect
from lingdrift.service.bodies import EXAMPLE, ExampleBody, read
from lingdrift.service.rights import CALLER, ForbiddenError, Right
from lingdrift.service.service import Service
from lingdrift.service.windows import ChosenWindow, time_in, with_worst_slice


class Profiles(BaseModel):
    profiles: list[Summary]
    failing: dict[str, str]


def reading_routes(service: Service) -> APIRouter:
    router, engine = APIRouter(tags=["read"]), service.engine

    @router.get("/profiles")
    def profiles() -> Profiles:
        """What is served, and what does not load."""
        failing = {name: why for name, why in engine.registry.problems.items() if CALLER.get().sees(name)}
        return Profiles(profiles=list(map(inspect, service.served().values())), failing=failing)

    @router.get("/profiles/{name}/status")
    def status(name: str, segment: str = ALL) -> Status:
        """The windows and the alarms."""
        with engine.store_in_use():
            found = (monitor := engine.monitor(name)).status(segment)
            with_worst_slice(found, monitor)
        if note := engine.template_watch(monitor.profile).note:
            found.windows = {k: w.model_copy(update={"notes": [note, *w.notes]}) for k, w in found.windows.items()}
        return found

    @router.get("/profiles/{name}/history")
    def history(
        name: str,
        span: Annotated[str | None, Query(description="How far back from `to`. Default: 1h.")] = None,
        segment: str = ALL,
        start: Annotated[str | None, Query(alias="from", description="ISO 8601, or Unix seconds.")] = None,
        end: Annotated[str | None, Query(alias="to", description="Default: now.")] = None,
    ) -> History:
        """The alarm's window as it rolled, over any stretch of the last 13 months."""
        if span and start:
            raise InputError("Give `span` or `from`, not both.")
        with engine.store_in_use():
            return engine.monitor(name).history(span or "1h", segment, time_in("from", start), time_in("to", end))

    @router.get("/profiles/{name}/explanation")
    def explanation(
        name: str, window: ChosenWindow = None, segment: str = ALL, top: Annotated[int, Query(ge=1, le=100)] = 10
    ) -> WindowExplanation:
        """Why the window drifted. It has words and texts only for a key that may read texts."""
        with engine.store_in_use():
            return engine.monitor(name).explanation(
                window, segment, top, quoting=Right.READ_TEXTS in CALLER.get().rights
            )

    @router.post("/profiles/{name}/explain")
    async def explain(name: str, body: ExampleBody) -> Result:
        """Score and explain a text without counting it. The read key is enough."""
        update = {"profile": name, "record": False, "explain": True}
        (result,) = await service.score(lambda: [read(EXAMPLE, body, service, name).model_copy(update=update)])
        return result

    @router.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """For Prometheus. While the store is away the window gauges are absent."""
        if (caller := CALLER.get()).profiles is not None:
            raise ForbiddenError(f"/metrics has every profile's figures, and the key {caller.key} is only for some.")
        text = generate_latest(service.metrics.registry) + service.gauges.text().encode()
        return Response(text, media_type="text/plain; version=0.0.4; charset=utf-8")

    @router.get("/healthz")
    async def healthz() -> dict[str, str]:
        """Liveness. It does not depend on the store."""
        if service.fault:
            raise UnavailableError(service.fault)
        return {"status": "ok"}

    @router.get("/readyz")
    def readyz() -> dict[str, str]:
        """Readiness: a profile is loaded, and the store takes writes."""
        service.require_ready()
        return {"status": "ready"}

    return router
