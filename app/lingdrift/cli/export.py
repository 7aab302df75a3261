"""`lingdrift export`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from lingdrift.cli.printing import check_writable
from lingdrift.cli.program import option
from lingdrift.cli.remote import Remote, VersionFlags
from lingdrift.cli.tables import replacing
from lingdrift.formats.tools.writing import SUFFIXES, Format, format_of

_WHAT = (
    "likely-errors (the default), next (for retraining), topic, labelled, review (a random sample) or disagreements."
)


def export(
    service: Remote,
    versions: VersionFlags,
    what: Annotated[str | None, typer.Argument(help=_WHAT, show_default=False)] = None,
    out: Annotated[Path | None, option("out", "A .csv, .jsonl, .parquet or, for Label Studio, .json file.")] = None,
    kind: Annotated[Format | None, option("format", "Default: by the name of --out; csv on stdout.")] = None,
    profile: Annotated[str | None, option("profile", "Optional while only one is served.")] = None,
    count: Annotated[int | None, option("count", "Default: 100 likely errors or of a review; else all.", min=1)] = None,
    predicted: Annotated[str | None, option("class", "Only those that were predicted as this class.")] = None,
    likely_class: Annotated[str | None, option("likely_class", "Only those that are probably this class.")] = None,
    topic: Annotated[str | None, option("topic", "A topic's key. Default: the first topic.")] = None,
    review: Annotated[str | None, option("review", "A review's id. Default: the open one, or a new one.")] = None,
) -> None:
    """Get examples out of a service, to label or to retrain on."""
    from lingdrift.evaluate.export import USUAL_COUNT

    kind = kind or (format_of(out, list(SUFFIXES)) if out else "csv")
    check_writable(out)
    query = {"what": what, "format": kind, "count": count, "class": predicted, "likely_class": likely_class}
    with service.asking(profile, "export", query | {"topic": topic, "review": review, **dict(versions)}) as asked:
        reply = asked[0].download(asked[1])
    if out:
        with replacing(out) as file:
            file.write(reply.content)
    else:
        sys.stdout.buffer.write(reply.content)
    said = f"Wrote {int(reply.headers['x-examples']):,} examples."
    if count is None and int(reply.headers["x-examples"]) == USUAL_COUNT and what in ("likely-errors", "next"):
        said += " That is the default limit: pass --count for more."
    if bare := int(reply.headers["x-examples-without-text"]):
        said += f" {bare:,} have no text: the service keeps a bounded number, and only with --keep-text. Use their ids."
    print(said, file=sys.stderr)
