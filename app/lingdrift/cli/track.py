"""`lingdrift track`"""

import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

import lingdrift
from lingdrift.cli.check import Alarms
from lingdrift.cli.hardware import OfflineHardware
from lingdrift.cli.method import PredictionFlags
from lingdrift.cli.options import ProfileArgument, ReadFlags, profile_folder
from lingdrift.cli.printing import check_writable
from lingdrift.cli.program import option
from lingdrift.cli.run import run_of
from lingdrift.cli.tables import TABLES, replacing
from lingdrift.errors import InputError
from lingdrift.examples.example import Label, Moment, class_map, describe
from lingdrift.examples.targets import renamed
from lingdrift.formats.tables.metadata import partition_keys
from lingdrift.formats.tools.writing import format_of, write_table
from lingdrift.ingest.settings import DEFAULT_STORE
from lingdrift.monitor.policy import Duration, Policy, WindowName

if TYPE_CHECKING:
    from lingdrift.evaluate.tracking import Done
    from lingdrift.profile.profile import Profile


class Keeping(BaseModel):
    alarm_window: WindowName = Policy.model_fields["alarm_window"]  # type: ignore[assignment]
    retention: Duration = Field("400d", description="How long a row can be replaced, and a late label finds it.")
    max_examples: int = Field(5_000_000, ge=1, description="Records kept, whatever the retention.")
    keep_text: bool = Policy.model_fields["keep_text"]  # type: ignore[assignment]


def track(
    profile: ProfileArgument,
    alarms: Alarms,
    keeping: Keeping,
    predictions: PredictionFlags,
    reading: ReadFlags,
    hardware: OfflineHardware,
    files: Annotated[list[str] | None, typer.Argument(help="Files, folders, or URLs such as s3://logs/day.")] = None,
    store: Annotated[str, option("store", "A SQLite file, or a redis:// URL, as for `serve`.")] = DEFAULT_STORE,
    date: Annotated[str | None, option("date", "For rows with no time, outside any folder such as date=...")] = None,
    replace: Annotated[bool, option("replace", "Take these rows in place of those tracked before.")] = False,
    labels: Annotated[list[str] | None, option("labels", "A file of late labels, by id. Repeat for each.")] = None,
    table: Annotated[Path | None, option("table", "A row for each day and segment: .csv, .parquet or .jsonl.")] = None,
    fail_on: Annotated[
        list[str] | None, option("fail_on", "Kinds of alarm, with commas. Default: all but unverified.")
    ] = None,
) -> None:
    """Add files to a monitor's history, with no server. Exit 0 is calm, 1 an alarm that fires, and 2 a mistake."""
    from lingdrift.evaluate import check
    from lingdrift.evaluate.tracking import Tracker, by_day
    from lingdrift.formats.files.file import expand
    from lingdrift.formats.files.remote import local_copy
    from lingdrift.monitor.alarms.diagnosis import in_words
    from lingdrift.scoring.progress import tracked
    from lingdrift.store.opening import open_store
    from lingdrift.views.rows import of_window

    if not (files or labels or table):
        raise InputError("Give files to track, --labels or --table.")
    kinds = check.kinds_named(fail_on or ()) or [kind for kind in check.KINDS if kind not in check.ADVISORY]
    kind, now = table and format_of(table, TABLES), time.time()
    try:
        policy = Policy.model_validate({"windows": [keeping.alarm_window], **dict(alarms), **dict(keeping)})
        default = TypeAdapter(Moment).validate_python(date) if date else None
    except ValidationError as error:
        raise InputError(f"{describe(error.errors())}.") from error
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lingdrift-")))
        paths, label_paths = ([local_copy(each, scratch) for each in own or ()] for own in (files, labels))
        check_writable(table, [*paths, *label_paths])
        run = run_of(profile, paths, predictions, reading, hardware, strict=True) if paths else None
        own = run.profile if run else lingdrift.Profile.load(profile_folder(profile))
        check.require_classes(alarms.watch_class, own)
        keys = {key for path in paths if str(path) != "-" for file in expand(path) for key in partition_keys(file)}
        days = by_day(run.source, keys, default, now) if run else {}
        late = _labels(label_paths, reading, own, class_map(predictions.classes()))
        tracker = Tracker(own, stack.enter_context(closing(open_store(store))), policy, now)
        if run:
            with run.scoring(marks=True) as score:
                for _ in tracked(tracker.add(days, score, replace=replace), run.rows, "Tracking"):
                    pass
        tracker.label(late)
        statuses = tracker.finish()
        if table and kind:
            rows = [{"day": str(day), "segment": name} | of_window(each) for day, name, each in tracker.windows()]
            with replacing(table) as file:
                write_table(file, kind, list(rows[0]) if rows else ["day", "segment"], rows)
        print(in_words(statuses[0]))
        _say(tracker.done)
        failing = [
            (each.segment, name, each.alarms[name]) for each in statuses for name in kinds if each.alarms[name].firing
        ]
        for segment, name, alarm in failing:
            print(f"Firing: {name} in {segment}. {alarm.detail}")
        for line in tracker.worst_slices() if failing else ():
            print(f"Slice {line}")
    raise typer.Exit(1 if failing else 0)


def _labels(paths: list[Path], reading: ReadFlags, profile: "Profile", mapped: dict[str, str]) -> list[Label]:
    if not paths:
        return []
    source = lingdrift.Source(paths, reading.options(), task=profile.task)
    if not (found := list(source.labels())):
        raise InputError(f"{source.name} holds no labels.")
    names = profile.known_names(source.class_names) | mapped
    return [each.model_copy(update={"label": each.label and renamed(each.label, names)}) for each in found]


def _say(done: "Done") -> None:
    for day, (_, segment, kind, alarm) in done.changes:
        print(f"{day}: {kind} {'fired' if alarm.firing else 'cleared'} in {segment}.")
    counts = {
        "added": done.added, "already there": done.present, "replaced": done.replaced, "removed": done.removed,
        "labels joined": done.labels, "labels with no example yet": done.unmatched_labels,
    }  # fmt: skip
    said = ", ".join(f"{name}: {count:,}" for name, count in counts.items() if count or name == "added")
    hint = " To take corrected rows, pass --replace." if done.present else ""
    print(f"Days: {len(done.days):,}, {said}.{hint}", file=sys.stderr)
