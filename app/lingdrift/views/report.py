"""What the live page shows of a stream, for a file."""

import math
import random
from collections.abc import Iterable

from pydantic import BaseModel

from lingdrift.estimate.statistics import REPEATS
from lingdrift.examples.result import Window
from lingdrift.monitor import alarms
from lingdrift.monitor.details import Details, details_of
from lingdrift.monitor.explanation import explain_window
from lingdrift.monitor.history import MOST_POINTS, rolling
from lingdrift.monitor.policy import Policy
from lingdrift.monitor.reports import History, WindowExplanation
from lingdrift.profile.profile import Profile
from lingdrift.profile.summary import Summary, inspect
from lingdrift.scoring.scorer import Scored, Total
from lingdrift.stats.sums import Terms

_TEXTS_EXAMINED = 5000
_ROLLING_WINDOW = 200


class Report(BaseModel):
    source: str
    profile: Summary
    threshold: float | None
    window: Window
    rolling_window: int
    history: History
    explanation: WindowExplanation


def report_on(profile: Profile, source: str, rows: int, batch: Iterable[Scored], *, keep_text: bool) -> Report:
    """In bounded memory: the findings come from a sample of the distinct texts."""
    total, step = Total(), math.ceil(rows / MOST_POINTS)
    buckets: list[tuple[float, Terms]] = []
    kept: dict[int, Details] = {}
    draw, before = random.Random(0), Terms()
    for number, scored in enumerate(batch, 1):
        total.add([scored])
        if draw.random() * rows < _TEXTS_EXAMINED and (own := details_of(scored, words=True, text=keep_text)):
            kept[scored.example.digest] = own
        if number % step == 0 or number == rows:
            buckets.append((number, {k: v - before.get(k, 0.0) for k, v in total.sums.items() if k != REPEATS.key}))
            before = dict(total.sums)
    size = max(_ROLLING_WINDOW, rows // 10)
    return Report(
        source=source,
        profile=inspect(profile),
        threshold=alarms.threshold(Policy(), profile.validation_accuracy),
        window=profile.gauge.window(total.sums),
        rolling_window=size,
        history=rolling(profile.gauge, buckets, size),
        explanation=explain_window(profile, total.sums, list(kept.values()), texts=keep_text),
    )
