"""What the service's alarms would make of a file that is read as one window."""

from collections.abc import Sequence

from lingdrift.analysis.findings import Topic
from lingdrift.examples.result import Window
from lingdrift.monitor.alarms.kinds import KINDS
from lingdrift.monitor.alarms.verdict import Verdict, Watched
from lingdrift.monitor.policy import Policy

WHOLE_FILE = "1h"  # a window of time is judged however few examples it holds


def without_window(detail: str) -> str:
    """The name of a file's window would mean nothing to its reader."""
    return detail.replace(f" in {WHOLE_FILE};", ";")


def verdicts_on(window: Window, watched: Sequence[str], topics: Sequence[Topic]) -> dict[str, Verdict]:
    """Without `observed_accuracy`, which needs to know how the labelled examples were chosen."""
    if (known := window.accuracy) and known.basis == "labels":  # labels on every row are as good as random ones
        window = window.model_copy(update={"accuracy": known.model_copy(update={"labels": window.labelled})})
    now = Watched(window, window, Policy(alarm_window=WHOLE_FILE), watched)
    new = [topic.summary for topic in topics if topic.confident]
    verdicts = {kind: judge(now, None) for kind, judge in KINDS.items() if kind != "observed_accuracy"}
    verdicts = {kind: own._replace(detail=without_window(own.detail)) for kind, own in verdicts.items()}
    return verdicts | {"new_topic": Verdict(bool(new), "; ".join(new))}
