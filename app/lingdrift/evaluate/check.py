"""A file judged by the service's alarms: its examples go through a real monitor, on a store that is thrown away."""

import random
import tempfile
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import replace

from pydantic import BaseModel, Field

from lingdrift.analysis.slices import Slice
from lingdrift.errors import InputError
from lingdrift.evaluate.verdicts import WHOLE_FILE, without_window
from lingdrift.examples.example import ALL, Label
from lingdrift.examples.result import Window
from lingdrift.examples.task import listed
from lingdrift.monitor.alarms.kinds import EVERY_KIND
from lingdrift.monitor.monitor import Monitor
from lingdrift.monitor.policy import LARGEST_COUNT_WINDOW, Policy
from lingdrift.monitor.reports import Diagnosis, Severity, Status
from lingdrift.monitor.state.segment_places import busiest
from lingdrift.profile.profile import Profile
from lingdrift.scoring.progress import chunks
from lingdrift.scoring.scorer import Scored
from lingdrift.store.opening import open_store

KINDS = tuple(kind for kind in EVERY_KIND if kind != "stale")  # a file has no age
ADVISORY = ("unverified",)  # it asks for labels, and pages nobody


class Judged(BaseModel):
    kind: str
    segment: str
    firing: bool | None = Field(description="Null where there is too little to judge by.")
    severity: Severity | None = None
    fails: bool
    detail: str


class Check(BaseModel):
    passed: bool
    profile: str
    source: str
    rows: int
    validation_accuracy: float | None
    threshold: float | None
    fail_on: list[str]
    alarms: list[Judged] = Field(description="Of the whole file, and then of each segment.")
    diagnosis: Diagnosis
    window: Window
    topics: list[str] = Field(description="A line on each new topic.")
    slices: list[Slice] = Field(default_factory=list, description="Most harmful first.")


def kinds_named(names: Iterable[str]) -> list[str]:
    kinds = list(dict.fromkeys(kind for name in names for kind in name.replace(",", " ").replace("-", "_").split()))
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise InputError(f"--fail-on {unknown[0]} is no kind of alarm for a file. These are: {', '.join(KINDS)}.")
    return kinds


def require_classes(names: Iterable[str], profile: Profile) -> None:
    classes = profile.manifest.classes
    if unknown := [name for name in names if name not in classes]:
        raise InputError(f"--watch-class {unknown[0]} is none of the classes ({listed(classes)}).")


def sample(rows: int) -> Collection[int]:
    """The rows to judge, counted from 1: all, or a random sample as large as an alarm's window can be."""
    return set(random.Random(0).sample(range(1, rows + 1), min(rows, LARGEST_COUNT_WINDOW)))


def check(
    profile: Profile, source: str, rows: int, scored: Iterable[Scored], policy: Policy, fail_on: Sequence[str] = ()
) -> Check:
    """Raises InputError where a pass would mean nothing: a kind in `fail_on`, or every kind, could not be judged."""
    # Some alarms look at the newest examples only, which must stand for the whole file however it is sorted.
    batch = sorted(scored, key=lambda each: each.example.digest)
    random.Random(0).shuffle(batch)
    # The clock stands still, so this window holds the whole file, and the whole of each segment.
    policy = policy.model_copy(update={"windows": [WHOLE_FILE], "alarm_window": WHOLE_FILE})
    statuses, topics, slices = _monitored(profile, batch, policy)
    kinds = list(fail_on) or [kind for kind in KINDS if kind not in ADVISORY]
    alarms = [
        Judged(
            kind=kind,
            segment=each.segment,
            firing=own.firing,
            severity=own.severity,
            fails=kind in kinds and bool(own.firing),
            detail=without_window(own.detail),
        )
        for each in statuses
        for kind, own in each.alarms.items()
        if kind in KINDS
    ]
    passed = not any(alarm.fails for alarm in alarms)
    unjudged = [alarm for alarm in alarms if alarm.segment == ALL and alarm.kind in kinds and alarm.firing is None]
    if passed and unjudged and (fail_on or len(unjudged) == len(kinds)):
        raise InputError(f"{source} cannot be judged for {unjudged[0].kind}: {unjudged[0].detail}")
    window, diagnosis = statuses[0].windows[WHOLE_FILE], statuses[0].diagnosis
    return Check(
        passed=passed,
        profile=profile.name,
        source=source,
        rows=rows,
        validation_accuracy=profile.validation_accuracy,
        threshold=statuses[0].threshold,
        fail_on=kinds,
        alarms=alarms,
        diagnosis=diagnosis.model_copy(update={"reason": without_window(diagnosis.reason)}),
        window=Window(**{name: getattr(window, name) for name in Window.model_fields}),
        topics=topics,
        slices=slices,
    )


def _monitored(
    profile: Profile, batch: Sequence[Scored], policy: Policy
) -> tuple[list[Status], list[str], list[Slice]]:
    now, numbered = time.time(), [_as_row(each, number) for number, each in enumerate(batch)]
    with tempfile.TemporaryDirectory(prefix="lingdrift-") as folder, closing(open_store(f"{folder}/state.db")) as store:
        monitor = Monitor(profile, store, policy, lambda: now)
        for name in busiest((each.example.segment for each in batch), policy.max_segments):
            store.monitor(profile.name).claim_segment(name, now, now, policy.max_segments)
        for chunk in chunks(numbered, 1000):
            monitor.record(chunk)
        # Labels on some rows may be complaints. Labels on all are as good as random ones.
        if all(each.example.outcome is not None for each in numbered):
            examples = ((each.result.id, each.example) for each in numbered)
            monitor.label([Label(id=key, label=e.label, correct=e.correct, random=True) for key, e in examples])
        topics = monitor.explanation().topics
        statuses = [monitor.status(), *list(monitor.statuses())[1:]]
        return statuses, [topic.summary for topic in topics if topic.confident], monitor.slices().slices


def _as_row(scored: Scored, number: int) -> Scored:
    """Each row counts, whatever its id and its time."""
    example = scored.example.model_copy(update={"timestamp": None})
    return replace(scored, example=example, result=scored.result.model_copy(update={"id": str(number)}))
