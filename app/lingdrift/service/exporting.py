"""The route that hands out examples as a file."""

import re
from typing import Annotated

from fastapi import APIRouter, Query, Response

from lingdrift.evaluate.export import Wanted, What, export
from lingdrift.examples.example import ALL
from lingdrift.formats.tools.writing import SUFFIXES, Format
from lingdrift.service.comparing import VersionQuery
from lingdrift.service.rights import CALLER
from lingdrift.service.service import Service
from lingdrift.service.windows import ChosenWindow

_MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
    "label-studio": "application/json",
}


def export_routes(service: Service) -> APIRouter:
    router, engine = APIRouter(tags=["read"]), service.engine

    @router.get(
        "/profiles/{name}/export",
        response_class=Response,
        responses={200: {"content": {media: {} for media in _MEDIA_TYPES.values()}}},
    )
    def download(
        name: str,
        what: Annotated[What | None, Query(description="Default: what the rest implies, or likely errors.")] = None,
        kind: Annotated[Format, Query(alias="format")] = "csv",
        window: ChosenWindow = None,
        segment: str = ALL,
        count: Annotated[int | None, Query(ge=1, description="Default: 100 to label; else all.")] = None,
        predicted: Annotated[str | None, Query(alias="class", description="The predicted class.")] = None,
        likely_class: Annotated[str | None, Query(description="The class that they probably belong to.")] = None,
        topic: Annotated[str | None, Query(description="A topic's key. Default: the first topic.")] = None,
        review: Annotated[str | None, Query(description="A review's id. Default: the open one, or a new one.")] = None,
        baseline: VersionQuery = None,
        candidate: VersionQuery = None,
        labelled: Annotated[bool, Query(description="Of a review or likely errors: those with a label too.")] = False,
    ) -> Response:
        """Examples to label or to retrain on. A file's `id`, `label` and `random` go back through /labels."""
        wanted = Wanted(
            what, window, segment, count, predicted or None, likely_class or None, topic or None, review or None,
            baseline or None, candidate or None, labelled,
        )  # fmt: skip
        with engine.store_in_use():
            found = export(engine.monitor(name), engine.store, wanted, kind, engine.clock())
        CALLER.get().did("export", profile=name, what=wanted.kind(), examples=found.examples)
        filename = re.sub(r"[^\w.-]", "_", f"{name}-{wanted.kind()}{SUFFIXES[kind]}", flags=re.ASCII)
        headers = {
            "Content-Disposition": f'attachment; filename="{filename}"',
            "X-Examples": str(found.examples),
            "X-Examples-Without-Text": str(found.without_text),
        }
        return Response(found.content, media_type=_MEDIA_TYPES[kind], headers=headers)

    return router
