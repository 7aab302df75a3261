"""The route for KServe's payload logger."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request
from fastapi.concurrency import run_in_threadpool

from lingdrift.errors import InputError
from lingdrift.examples.example import as_example
from lingdrift.formats import payloads
from lingdrift.ingest.calls import Half
from lingdrift.service.service import Service

_KSERVE_EVENT = "org.kubeflow.serving.inference."


def kserve_routes(service: Service) -> APIRouter:
    router, engine = APIRouter(tags=["write"]), service.engine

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
