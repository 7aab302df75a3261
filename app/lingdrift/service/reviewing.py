"""The routes that hand out examples to label."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json

from lingdrift.examples.example import ALL, Id, Name
from lingdrift.examples.metadata import Where
from lingdrift.labels.claims import Claimed, claim
from lingdrift.labels.verdicts import ReviewSummary
from lingdrift.monitor.likely_errors import Selection
from lingdrift.monitor.policy import LARGEST_COUNT_WINDOW
from lingdrift.monitor.reports import LikelyErrors, Review
from lingdrift.service.rights import CALLER
from lingdrift.service.service import Service
from lingdrift.service.windows import ChosenWindow, window_named

LARGEST_REVIEW = 1000
Count = Annotated[int, Query(ge=1, le=LARGEST_REVIEW)]


class Draw(BaseModel):
    model_config = ConfigDict(extra="forbid")

    count: int = Field(50, ge=1, le=LARGEST_REVIEW)
    window: str | None = Field(None, description="Default: the accuracy alarm's window.")
    start: str | float | None = Field(None, alias="from")
    end: str | float | None = Field(None, alias="to")
    where: Where | None = None
    segment: str = ALL
    stratify: Literal["class"] | None = Field(None, description="`class` draws about as many of each predicted class.")

    @property
    def window_name(self) -> str | None:
        start, end = (None if each is None else str(each) for each in (self.start, self.end))
        return window_named(self.window, start, end, to_json(self.where).decode() if self.where else None)


class ClaimRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    holder: Name = Field(description="Any name for this screen or script.")
    ids: list[Id] = Field(max_length=2 * LARGEST_REVIEW, fail_fast=True, description="In the order to label them.")
    random: bool = Field(False, description="They are of a review, which asks again for those with an earlier label.")


class Samples(BaseModel):
    reviews: list[ReviewSummary]


def review_routes(service: Service) -> APIRouter:
    router, engine = APIRouter(tags=["read"]), service.engine

    @router.get("/profiles/{name}/review")
    def review(
        name: str,
        count: Count = 50,
        window: ChosenWindow = None,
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
            return monitor.review(
                scope.count, scope.window_name, scope.segment, by_class=bool(scope.stratify), fresh=True
            )

    @router.get("/profiles/{name}/reviews")
    def samples(name: str) -> Samples:
        """Every sample and its verdict, newest first."""
        with engine.store_in_use():
            return Samples(reviews=engine.monitor(name).reviews())

    @router.get("/profiles/{name}/reviews/{review}")
    def progress(
        name: str,
        review: str,
        count: Count = LARGEST_REVIEW,
        labelled: Annotated[bool, Query(description="List the answered ones too.")] = False,
    ) -> Review:
        """What a sample says so far, and what is left of it. It outlives the window that it was drawn from."""
        with engine.store_in_use():
            return engine.monitor(name).review_by_id(review, count, answered=labelled)

    @router.get("/profiles/{name}/likely-errors")
    def likely_errors(
        name: str,
        count: Annotated[int, Query(ge=1, le=LARGEST_COUNT_WINDOW)] = 50,
        window: ChosenWindow = None,
        segment: str = ALL,
        predicted: Annotated[str | None, Query(alias="class", description="Those predicted to be of it.")] = None,
        likely_class: Annotated[str | None, Query(description="Probably of it, but predicted otherwise.")] = None,
        topic: Annotated[str | None, Query(description="All the texts of the topic with this `key`.")] = None,
        labelled: Annotated[bool, Query(description="List those that have a label too.")] = False,
        with_text: Annotated[bool, Query(description="Leave out those whose text is no longer kept.")] = False,
    ) -> LikelyErrors:
        """The examples that the model most probably got wrong, each with its likely class. Nothing is drawn."""
        selection = Selection(window, segment, predicted, likely_class, topic, labelled, with_text)
        with engine.store_in_use():
            return engine.monitor(name).likely_errors(selection, count)

    @router.post("/profiles/{name}/claims", tags=["write"])
    def claims(name: str, queue: ClaimRequest) -> Claimed:
        """Hold the next few texts of a queue, so that others who label it get different ones."""
        with engine.store_in_use():
            found = claim(service.records(name), queue.holder, queue.ids, engine.clock(), random=queue.random)
        return found.model_copy(update={"person": CALLER.get().person})

    return router
