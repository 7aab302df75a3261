"""The route for KServe's payload logger."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from fastapi.concurrency import run_in_threadpool

from lingdrift.errors import InputError
from lingdrift.examples.example import as_example
from lingdrift.formats.outputs.decode import NumberKind
from lingdrift.formats.wire import payloads
from lingdrift.formats.wire.incoming import read_example
from lingdrift.formats.wire.tensors import read_body
from lingdrift.ingest.calls import Half
from lingdrift.service.service import Service

_KSERVE_EVENT = "org.kubeflow.serving.inference."


def kserve_routes(service: Service) -> APIRouter:
    router, engine = APIRouter(tags=["write"]), service.engine

    @router.get("/ingest/kserve", include_in_schema=False)
    def ignore() -> dict[str, str]:
        """The logger also forwards the model server's health checks."""
        return {"status": "ignored"}

    @router.post("/ingest/kserve", openapi_extra={"requestBody": {"content": {"application/json": {"schema": {}}}}})
    async def ingest_kserve(
        request: Request,
        ce_id: Annotated[str, Header(max_length=200)],
        ce_type: Annotated[str, Header()],
        ce_inferenceservicename: Annotated[str | None, Header()] = None,
        profile: Annotated[str | None, Query(description="Default: the one named as the service is.")] = None,
        segment: str | None = None,
        model_version: str | None = None,
        numbers: Annotated[NumberKind | None, Query(description="What the model's numbers are.")] = None,
        text_path: Annotated[str | None, Query(max_length=200, description="Such as `doc.body`, or a tensor.")] = None,
        output_path: Annotated[str | None, Query(max_length=200, description="Likewise, in the response.")] = None,
    ) -> dict[str, str]:
        """One half of a call, from KServe's payload logger, with a v1 or v2 body."""
        side = ce_type.removeprefix(_KSERVE_EVENT)
        if side not in ("request", "response"):
            raise InputError(f"Ce-Type must be {_KSERVE_EVENT}request or .response.")
        content = await request.body()
        # The logger passes on a health check as a request with no body, and then the answer to it.
        if request.headers.get("ce-component", "predictor") == "explainer" or not content.strip():
            return {"status": "ignored"}
        named = profile or (ce_inferenceservicename if ce_inferenceservicename in engine.registry.served else None)
        stub = as_example({"text": "", "id": ce_id, "segment": segment, "model_version": model_version})
        half = Half(
            stub.id or "",
            "request" if side == "request" else "response",
            None,
            service.profile(named).name,
            stub.segment,
            stub.model_version,
            numbers,
            output_path,
        )
        return {"status": await run_in_threadpool(receive, half, content, text_path)}

    def receive(half: Half, content: bytes, text_path: str | None) -> str:
        body = read_body(content)
        if half.side == "response" and payloads.is_about_the_server(body):
            return "ignored"
        if half.side == "request":  # only the texts are kept, and a bad one is refused now
            task = engine.registry.get(half.profile).profile.task
            body = payloads.inputs(body, text_path, task.kind)
            service.check_count(len(body))
            service.admit([read_example(fields | {"profile": half.profile}, task) for fields in body])
        service.pairing.receive(half._replace(body=body))
        return "accepted"

    return router
