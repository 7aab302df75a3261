"""The routes that report. They run in threads, so a slow store never holds up the event loop."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from prometheus_client import generate_latest
from pydantic import BaseModel

from lingdrift.errors import UnavailableError
from lingdrift.examples.example import ALL, Example
from lingdrift.examples.result import Result
from lingdrift.monitor.reports import History, Review, Status, WindowExplanation
from lingdrift.profile.summary import Summary, inspect
from lingdrift.service.service import Service

WindowName = Annotated[str | None, Query(description="Default: the accuracy alarm's window.")]


class Profiles(BaseModel):
    profiles: list[Summary]
    failing: dict[str, str]


def reading_routes(service: Service) -> APIRouter:
    router, engine = APIRouter(tags=["read"]), service.engine

    @router.get("/profiles")
    def profiles() -> Profiles:
        """What is served, and what does not load."""
        served = [inspect(each.profile) for each in engine.registry.served.values()]
        return Profiles(profiles=served, failing=dict(engine.registry.problems))

    @router.get("/profiles/{name}/status")
    def status(name: str, segment: str = ALL) -> Status:
        """The windows and the alarms."""
        with engine.store_in_use():
            return engine.monitor(name).status(segment)

    @router.get("/profiles/{name}/history")
    def history(name: str, span: str = "1h", segment: str = ALL) -> History:
        """A rolling window over time."""
        with engine.store_in_use():
            return engine.monitor(name).history(span, segment)

    @router.get("/profiles/{name}/explanation")
    def explanation(
        name: str, window: WindowName = None, segment: str = ALL, top: Annotated[int, Query(ge=1, le=100)] = 10
    ) -> WindowExplanation:
        """Why the window drifted."""
        with engine.store_in_use():
            return engine.monitor(name).explanation(window, segment, top)

    @router.get("/profiles/{name}/review")
    def review(
        name: str, count: Annotated[int, Query(ge=1, le=1000)] = 50, window: WindowName = None, segment: str = ALL
    ) -> Review:
        """A random sample to label, and apart from it the likeliest errors. The sample is noted as drawn."""
        with engine.store_in_use():
            return engine.monitor(name).review(count, window, segment)

    @router.post("/profiles/{name}/explain")
    async def explain(name: str, example: Example) -> Result:
        """Score and explain a text without counting it. The read key is enough."""
        return (await service.score([example.model_copy(update={"profile": name, "record": False, "explain": True})]))[
            0
        ]

    @router.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """For Prometheus. While the store is away the window gauges are absent."""
        return Response(
            generate_latest(service.metrics.registry), media_type="text/plain; version=0.0.4; charset=utf-8"
        )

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
