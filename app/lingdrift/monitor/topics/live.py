"""The topics of a segment's newest examples. They are found from the examples' details, and nothing else is kept."""

from collections.abc import Sequence
from typing import NamedTuple

from lingdrift.errors import InputError
from lingdrift.monitor.alarms import Verdict
from lingdrift.monitor.details import DETAILS_KEPT, read_details
from lingdrift.monitor.policy import Policy
from lingdrift.monitor.reports import Topic
from lingdrift.monitor.topics.clusters import training_of
from lingdrift.monitor.topics.describing import NOTHING_KEPT, Found, Text
from lingdrift.monitor.topics.vectors import SAME_KEY, key_distance, require_key
from lingdrift.monitor.windows import RecordWindow
from lingdrift.profile.profile import Profile
from lingdrift.store.records import Record, Records, version_name

# The alarm is judged again once this share of its texts has changed, or this many seconds after any has.
_TURNOVER, _PATIENCE = 0.5, 30


class UnknownTopicError(InputError):
    """A topic that the window does not hold."""


def found_in(records: Records, newest: Sequence[Record], profile: Profile, policy: Policy, *, firing: bool) -> Found:
    """Novelty is against one version's training text, so only this version's examples count."""
    training, version, texts = training_of(profile), version_name(profile.hash), []
    if training and policy.keeps_meaning:
        first = {record.digest: record for record in newest[:DETAILS_KEPT] if record.version == version}
        distinct = sorted(first.values(), key=lambda record: record.order)
        for record, details in zip(distinct, read_details(records, distinct), strict=True):
            if details and (facts := record.facts).novelty is not None:
                texts.append(Text(record.id, facts.prediction, facts.novelty, details))
    found = Found(training, texts, firing=firing)
    if training and not policy.keeps_meaning:
        found.note = NOTHING_KEPT
    return found


def named(topics: Sequence[Topic], key: str) -> Topic:
    require_key(key)
    nearest = min(topics, key=lambda topic: key_distance(topic.key, key), default=None)
    if nearest is None or key_distance(nearest.key, key) > SAME_KEY:
        raise UnknownTopicError("That topic is not among the window's newest texts. The explanation lists what is.")
    return nearest


class _Judged(NamedTuple):
    window: RecordWindow
    revision: int
    size: int
    when: float
    firing: bool
    verdict: Verdict


class TopicAlarm:
    """Clustering costs more than a sum does, so its verdict stands until enough has changed."""

    def __init__(self, records: Records, profile: Profile, policy: Policy) -> None:
        self._records, self._profile, self._policy = records, profile, policy
        self._judged: _Judged | None = None

    def verdict(self, window: RecordWindow, now: float, *, firing: bool) -> Verdict:
        if (last := self._judged) and last.window is window:
            changes, size = window.revision - last.revision, len(window.records)
            turned = (changes + abs(size - last.size)) / 2  # the examples that entered, or those that left
            slight = turned < _TURNOVER * min(size, DETAILS_KEPT) and now - last.when < _PATIENCE
            # Where another replica has fired or cleared it since, an old verdict would undo that.
            if firing in (last.firing, last.verdict.firing) and (slight or not changes):
                self._judged = last._replace(firing=firing)
                return last.verdict
        newest = window.records[: -DETAILS_KEPT - 1 : -1]
        verdict = found_in(self._records, newest, self._profile, self._policy, firing=firing).verdict()
        self._judged = _Judged(window, window.revision, len(window.records), now, firing, verdict)
        return verdict
