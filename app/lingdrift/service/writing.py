"""The routes that take examples and labels."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field, model_validator

from lingdrift.errors import InputError
from lingdrift.examples.example import Example, Label, Name, as_example
from lingdrift.examples.result import Result
from lingdrift.formats import payloads
from lingdrift.ingest.pairing import Half
from lingdrift.service.service import Service
from lingdrift.service.settings import LARGEST_BATCH

_KSERVE_EVENT = "org.kubeflow.serving.inference."


class _Many(BaseModel):
    model_config = ConfigDict(extra="forbid")

    profile: Name | None = Field(None, description="For the items that name none.")


class Examples(_Many):
    examples: list[Example] = Field(max_length=LARGEST_BATCH, fail_fast=True)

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


def writing_routes(service: Service) -> APIRouter:
    router, engine = APIRouter(tags=["write"]), service.engine

    @router.post("/score", response_model=Result)
    async def score(example: Example) -> Response:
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
        queued = engine.enqueue(examples, service.settings.max_queue)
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

    @router.post("/ingest/kserve", openapi_extra={"requestBody": {"content": {"application/json": {"schema": {}}}}})
    async def ingest_kserve(
        request: Request,
        ce_id: Annotated[str, Header(max_length=200)],
        ce_type: Annotated[str, Header()],
        ce_inferenceservicename: Annotated[str | None, Header()] = None,
        profile: Annotated[str | None, Query(description="Default: the one named as the service is.")] = None,
        segment: str | None = None,
    ) -> dict[str, str]:
        """One half of a call, from KServe's payload logger, with a v1 or v2 body."""
        side = ce_type.removeprefix(_KSERVE_EVENT)
        if side not in ("request", "response"):
            raise InputError(f"Ce-Type must be {_KSERVE_EVENT}request or .response.")
        if request.headers.get("ce-component", "predictor") == "explainer":
            return {"status": "ignored"}
        named = profile or (ce_inferenceservicename if ce_inferenceservicename in engine.registry.served else None)
        stub = as_example({"text": "", "id": ce_id, "segment": segment})
        half = Half(
            stub.id or "",
            "request" if side == "request" else "response",
            None,
            engine.registry.get(named).profile.name,
            stub.segment,
        )
        await run_in_threadpool(receive, half, await request.body())
        return {"status": "accepted"}

    def receive(half: Half, content: bytes) -> None:
        try:
            body: Any = json.loads(content)
            json.dumps(body, allow_nan=False, ensure_ascii=False).encode()
        except (ValueError, RecursionError):
            raise InputError("The body is not JSON in UTF-8 with finite numbers.") from None
        if half.side == "request":  # only the texts are kept, and a bad one is refused now
            body = payloads.inputs(body)
            service.check_count(len(body))
            service.admit([as_example(fields | {"profile": half.profile}) for fields in body])
        service.pairing.receive(half._replace(body=body))

    return router
