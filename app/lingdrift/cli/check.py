"""`lingdrift check`"""

from pathlib import Path
from typing import Annotated

import typer
from pydantic import BaseModel

from lingdrift.cli.hardware import OfflineHardware
from lingdrift.cli.method import PredictionFlags
from lingdrift.cli.options import FilesArgument, ProfileArgument, ReadFlags
from lingdrift.cli.printing import check_writable, write
from lingdrift.cli.profiles import Json
from lingdrift.cli.program import option
from lingdrift.cli.run import run_of
from lingdrift.examples.example import Class
from lingdrift.monitor.policy import Policy


class Alarms(BaseModel):
    threshold: float | None = Policy.model_fields["threshold"]  # type: ignore[assignment]
    watch_class: tuple[Class, ...] = Policy.model_fields["watch_class"]  # type: ignore[assignment]


def check(
    profile: ProfileArgument,
    files: FilesArgument,
    alarms: Alarms,
    predictions: PredictionFlags,
    reading: ReadFlags,
    hardware: OfflineHardware,
    fail_on: Annotated[
        list[str] | None, option("fail_on", "Kinds of alarm, with commas. Default: all but unverified.")
    ] = None,
    json: Json = False,
    markdown: Annotated[Path | None, option("markdown", "Also write the summary to this file.")] = None,
) -> None:
    """Judge a file by the service's alarms. Exit 0 passes, 1 fails, and 2 is a mistake."""
    from lingdrift.evaluate import check as judging
    from lingdrift.views.summary import check_summary

    kinds = judging.kinds_named(fail_on or ())
    check_writable(markdown, files)
    run = run_of(profile, files, predictions, reading, hardware, wanted=["segment"])
    judging.require_classes(alarms.watch_class, run.profile)
    scored = (each for each, _ in run.scored(marks=True, only=judging.sample(run.rows)))
    result = judging.check(run.profile, run.source.name, run.rows, scored, Policy(**dict(alarms)), kinds)
    if markdown:
        write(markdown, check_summary(result))
    print(result.model_dump_json(indent=2) if json else check_summary(result).rstrip())
    raise typer.Exit(0 if result.passed else 1)
