"""The topics of a segment's newest examples. They are found from the examples' details, and nothing else is kept."""

from collections.abc import Sequence
from typing import NamedTuple

from lingdrift.analysis.findings import Topic
from lingdrift.analysis.topics.clusters import training_of
from lingdrift.analysis.topics.describing import NOTHING_KEPT, FoundTopics, TopicText
from lingdrift.analysis.topics.vectors import SAME_KEY, key_distance, require_key
from lingdrift.errors import InputError
from lingdrift.examples.example import ALL, stable_hash
from lingdrift.monitor.alarms.language import new_topic
from lingdrift.monitor.alarms.verdict import Verdict
from lingdrift.monitor.policy import Policy
from lingdrift.monitor.state.details import DETAILS_KEPT, read_details
from lingdrift.monitor.state.windows import RecordWindow
from lingdrift.profile.profile import Profile
from lingdrift.store.records import Record, Records, evenly, version_name

# The alarm is judged again once this share of its texts has changed, and once a period if any has.
_TURNOVER = 0.5
_PERIOD, _PERIOD_PER_SEGMENT = 30, 10  # seconds; a segment's grows with their number, so that the total cost does not


class UnknownTopicError(InputError):
    """A topic that the window does not hold."""


def found_in(
    records: Records, newest: Sequence[Record], profile: Profile, policy: Policy, *, firing: bool
) -> FoundTopics:
    """Novelty is against one version's training text, so only this version's examples count."""
    training, version, texts = training_of(profile), version_name(profile.hash), []
    if training and policy.keeps_meaning:
        first = {record.digest: record for record in evenly(newest[:DETAILS_KEPT]) if record.version == version}
        distinct = sorted(first.values(), key=lambda record: record.order)
        for record, details in zip(distinct, read_details(records, distinct), strict=True):
            if details and (facts := record.facts).novelty is not None:
                texts.append(TopicText(record.id, facts.prediction, facts.novelty, details))
    found = FoundTopics(training, texts, firing=firing)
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
    """Clustering costs several times the rest of a segment's reading, so its verdict stands until it is due."""

    def __init__(self, records: Records, profile: Profile, policy: Policy, segment: str) -> None:
        self._records, self._profile, self._policy, self._segment = records, profile, policy, segment
        self._phase = stable_hash(f"{profile.name} {segment}") % 86_400  # so that segments fall due at different times
        self._judged: _Judged | None = None

    def verdict(self, window: RecordWindow, now: float, *, firing: bool, segments: int, hurried: bool) -> Verdict:
        """`segments` is the profile's number of them. With `hurried`, a verdict that is due stands too."""
        last = self._judged
        # Where another replica has fired or cleared it since, an old verdict would undo that.
        usable = last and last.window is window and firing in (last.firing, last.verdict.firing)
        if last and usable and (hurried or not self._due(last, now, segments)):
            self._judged = last._replace(firing=firing)
            return last.verdict
        newest = window.records[: -DETAILS_KEPT - 1 : -1]
        verdict = new_topic(found_in(self._records, newest, self._profile, self._policy, firing=firing))
        self._judged = _Judged(window, window.revision, len(window.records), now, firing, verdict)
        return verdict

    def _due(self, last: _Judged, now: float, segments: int) -> bool:
        changes, size = last.window.revision - last.revision, len(last.window.records)
        turned = (changes + abs(size - last.size)) / 2  # the examples that entered, or those that left
        period = _PERIOD if self._segment == ALL else max(_PERIOD, _PERIOD_PER_SEGMENT * segments)
        elapsed = (now + self._phase) // period != (last.when + self._phase) // period
        return bool(changes) and (elapsed or turned >= _TURNOVER * min(size, DETAILS_KEPT))
