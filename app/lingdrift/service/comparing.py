"""The routes about the monitored model's versions."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict

from lingdrift.analysis.comparison import Comparison
from lingdrift.evaluate.kept import Kept
from lingdrift.examples.example import ALL, Name
from lingdrift.monitor.model_versions import ModelVersions, model_versions
from lingdrift.monitor.policy import LARGEST_COUNT_WINDOW
from lingdrift.monitor.state.shadows import Models
from lingdrift.service.rights import CALLER
from lingdrift.service.service import Service
from lingdrift.service.windows import ChosenWindow

VersionQuery = Annotated[
    str | None, Query(description="A `model_version`. Default: the two commonest, the older first.")
]


class Promote(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model_version: Name


def compare_routes(service: Service) -> APIRouter:
    router, engine = APIRouter(tags=["read"]), service.engine

    @router.get("/profiles/{name}/compare")
    def compare(
        name: str,
        baseline: VersionQuery = None,
        candidate: VersionQuery = None,
        window: ChosenWindow = None,
        segment: str = ALL,
        count: Annotated[int, Query(ge=0, le=LARGEST_COUNT_WINDOW, description="Disagreements to list.")] = 50,
    ) -> Comparison:
        """Which of two model versions is the better, in which classes, and where they disagree.

        By default, and at most, on the newest 10,000 examples.
        """
        with engine.store_in_use():
            kept = Kept(engine.monitor(name), engine.store, window, segment, engine.clock())
            return kept.compare(baseline or None, candidate or None, count)

    @router.get("/profiles/{name}/versions")
    def versions(name: str) -> ModelVersions:
        """Which model version is live, and each one's own window."""
        with engine.store_in_use():
            return model_versions(service.records(name), service.profile(name), engine.policy(name), engine.clock())

    @router.post("/profiles/{name}/promote", tags=["write"])
    def promote(name: str, body: Promote) -> Promote:
        """From now on this version's prediction is the live one, wherever several have the same id."""
        with engine.store_in_use():
            Models(service.records(name)).promote(body.model_version, engine.clock())
        CALLER.get().did("promotion", profile=name, model_version=body.model_version)
        return body

    return router
