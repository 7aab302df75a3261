"""The kinds of alarm. A new one is a function of the situation, and a line in KINDS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lingdrift.examples.result import Interval, Window
from lingdrift.monitor import alarms, class_alarms
from lingdrift.monitor.alarms import Checked, Observed, Part, Verdict
from lingdrift.monitor.language_alarm import new_language
from lingdrift.monitor.policy import Policy
from lingdrift.profile.profile import Profile


@dataclass(frozen=True)
class Situation:
    """What is known of one segment. Parts are by profile version, newest first, and there is at least one."""

    profile: Profile
    policy: Policy
    window: Window  # the alarm's window, with its figures by class
    watched: Sequence[Part]  # the same window
    recent: Sequence[Part]  # the language alarm's
    threshold: float | None  # for the alarm's window, whose examples may be of several versions
    checked: Checked | None
    labels_wanted: int | None
    observed: Observed

    @staticmethod
    def by_newest(parts: Sequence[Part], judge: Callable[[Part], Verdict]) -> Verdict:
        """So that an alarm holds while a new version has too few examples to judge by."""
        verdicts = []
        for part in parts:
            verdicts.append(judge(part))
            if verdicts[-1].firing is not None:
                return verdicts[-1]
        return verdicts[0]


def band_of(window: Window) -> Interval | None:
    if window.expected_accuracy is None or window.lower is None or window.upper is None:
        return None
    return Interval(value=window.expected_accuracy, lower=window.lower, upper=window.upper)


def _expected_accuracy(now: Situation, firing: bool) -> Verdict:
    (gauge, sample), *earlier = now.watched
    headline = alarms.expected_accuracy(sample, gauge, now.policy, firing, earlier)
    return alarms.checked_by_labels(headline, now.checked, now.threshold, firing)


def _unverified(now: Situation, firing: bool) -> Verdict:
    if (needed := now.policy.spans[now.policy.alarm_window].examples) and now.window.examples < needed:
        return Verdict(None, f"{now.window.examples} of the {needed} examples needed.")
    known = now.checked.accuracy if now.checked else band_of(now.window)
    return alarms.unverified(known, now.threshold, now.labels_wanted, firing)


def _observed_accuracy(now: Situation, firing: bool) -> Verdict:
    return alarms.observed_accuracy(now.observed, now.policy, firing)


def _language(now: Situation, firing: bool) -> Verdict:
    return now.by_newest(now.recent, lambda part: alarms.language(part.sample, part.gauge.normal, firing))


def _new_language(now: Situation, firing: bool) -> Verdict:
    return now.by_newest(now.watched, lambda part: new_language(part.sample, part.gauge.normal, firing))


def _class_mix(now: Situation, firing: bool) -> Verdict:
    return now.by_newest(now.watched, lambda part: class_alarms.class_mix(part.sample, part.gauge.normal, firing))


def _class_quality(now: Situation, firing: bool) -> Verdict:
    def judge(part: Part) -> Verdict:
        return class_alarms.class_quality(part.sample, part.gauge, part.gauge.watched(now.policy.watch_class), firing)

    return now.by_newest(now.watched, judge)


# Each is told whether it is firing, and is judged again when the segment's examples or labels change.
# Two are judged apart: `stale` changes with the time alone, and `new_topic` needs the texts' vectors.
KINDS: dict[str, Callable[[Situation, bool], Verdict]] = {
    "expected_accuracy": _expected_accuracy,
    "observed_accuracy": _observed_accuracy,
    "unverified": _unverified,
    "language": _language,
    "new_language": _new_language,
    "class_mix": _class_mix,
    "class_quality": _class_quality,
}
EVERY_KIND = (*KINDS, "new_topic", "stale")
