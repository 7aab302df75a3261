"""The routes that hand out examples to label."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from lingdrift.examples.example import ALL
from lingdrift.monitor.reports import Review
from lingdrift.service.reading import WindowName
from lingdrift.service.service import Service

LARGEST_REVIEW = 1000
Count = Annotated[int, Query(ge=1, le=LARGEST_REVIEW)]


class Draw(BaseModel):
    model_config = ConfigDict(extra="forbid")

    count: int = Field(50, ge=1, le=LARGEST_REVIEW)
    window: str | None = Field(None, description="Default: the accuracy alarm's window.")
    segment: str = ALL
    stratify: Literal["class"] | None = Field(None, description="`class` draws about as many of each predicted class.")


def review_routes(service: Service) -> APIRouter:
    router, engine = APIRouter(tags=["read"]), service.engine

    @router.get("/profiles/{name}/review")
    def review(
        name: str,
        count: Count = 50,
        window: WindowName = None,
        segment: str = ALL,
        stratify: Literal["class"] | None = None,
    ) -> Review:
        """What is left of the open random sample, or a new one; and apart from it the likeliest errors."""
        with engine.store_in_use():
            return engine.monitor(name).review(count, window, segment, by_class=bool(stratify))

    @router.post("/profiles/{name}/reviews", status_code=201)
    def draw(name: str, scope: Draw | None = None) -> Review:
        """Draw a random sample of a window as it is now. Its labels count only where it is a sample."""
        scope = scope or Draw.model_validate({})
        with engine.store_in_use():
            monitor = engine.monitor(name)
            return monitor.review(scope.count, scope.window, scope.segment, by_class=bool(scope.stratify), fresh=True)

    @router.get("/profiles/{name}/reviews/{review}")
    def progress(name: str, review: str, count: Count = LARGEST_REVIEW) -> Review:
        """What a sample says so far, and what is left of it. It outlives the window that it was drawn from."""
        with engine.store_in_use():
            return engine.monitor(name).review_by_id(review, count)

    return router
