"""The routes that take examples and labels."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field, model_validator

from lingdrift.errors import InputError
from lingdrift.examples.example import Id, Label, Name
from lingdrift.examples.result import Result
from lingdrift.formats.incoming import SentExample
from lingdrift.ingest.forgetting import forget
from lingdrift.service.service import Service
from lingdrift.service.settings import LARGEST_BATCH


class _Many(BaseModel):
    model_config = ConfigDict(extra="forbid")

    profile: Name | None = Field(None, description="For the items that name none.")


class Examples(_Many):
    examples: list[SentExample] = Field(max_length=LARGEST_BATCH, fail_fast=True)

    @model_validator(mode="after")
    def _share_profile(self) -> "Examples":
        for example in self.examples if self.profile else ():
            example.profile = example.profile or self.profile
        return self


class Labels(_Many):
    labels: list[Label] = Field(max_length=LARGEST_BATCH, fail_fast=True)


class Results(BaseModel):
    results: list[Result]


class Accepted(BaseModel):
    accepted: int
    queued: int = Field(description="Fewer under a sampling rate, or where `record` is false.")
    ids: list[str]


class LabelReceipt(BaseModel):
    accepted: int
    matched: int
    pending: int = Field(description="Kept until their example comes.")
    without_prediction: int = Field(description="Matched, but a class says nothing where no prediction was sent.")
    unknown_class: int = Field(description="Of a class that the profile does not know: each counts as an error.")


class Forget(BaseModel):
    model_config = ConfigDict(extra="forbid")

    ids: list[Id] = Field([], max_length=LARGEST_BATCH, fail_fast=True)
    subjects: list[Id] = Field([], max_length=LARGEST_BATCH, fail_fast=True)
    profile: Name | None = Field(None, description="Default: every profile, whether it is still served or not.")


class Forgotten(BaseModel):
    examples: int = Field(description="Erased, with their words, texts and labels.")
    queued: int = Field(description="Erased before they were scored.")


def writing_routes(service: Service) -> APIRouter:
    router, engine = APIRouter(tags=["write"]), service.engine

    @router.post("/score", response_model=Result)
    async def score(example: SentExample) -> Response:
        """Score one example. It is counted in the windows before the reply."""
        (result,) = await service.score([example])
        return Response(result.model_dump_json(), media_type="application/json")  # spares validating it again

    @router.post("/score/batch")
    async def score_batch(batch: Examples) -> Results:
        """Score several. The results are in the same order."""
        return Results(results=await service.score(batch.examples))

    @router.post("/ingest", status_code=202)
    def ingest(batch: Examples) -> Accepted:
        """Queue examples durably, without waiting for the encoder. All are accepted, or none."""
        examples = service.admit(batch.examples)
        queued = engine.enqueue(examples, service.settings.queue_limit)
        return Accepted(accepted=len(examples), queued=queued, ids=[example.id or "" for example in examples])

    @router.post("/labels")
    def labels(batch: Labels) -> LabelReceipt:
        """Labels may come before or after their example. The last one for an id wins."""
        service.check_count(len(batch.labels))
        unknown = 0
        for label in batch.labels:
            label.profile = label.profile or batch.profile
            manifest = engine.registry.get(label.profile).profile.manifest
            if label.label and manifest.classes:
                unknown += manifest.recipe.class_map.get(label.label, label.label) not in manifest.classes
        matched, pending, undecidable = engine.label(batch.labels)
        return LabelReceipt(
            accepted=len(batch.labels),
            matched=matched,
            pending=pending,
            without_prediction=undecidable,
            unknown_class=unknown,
        )

    @router.post("/forget")
    def erase(whose: Forget) -> Forgotten:
        """Erase the examples of these ids and subjects. It is safe to repeat."""
        if not (whose.ids or whose.subjects):
            raise InputError("Name some `ids` or `subjects`.")
        if whose.profile and whose.profile not in engine.store.monitors():
            engine.registry.get(whose.profile)  # so that a misspelt name is not reported as done
        with engine.store_in_use():
            return Forgotten(**forget(engine.store, whose.ids, whose.subjects, whose.profile, engine.clock())._asdict())

    return router
