"""The topics of a segment's newest examples. They are found from the examples' details, and nothing else is kept."""

from collections.abc import Sequence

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
_TURNOVER, _PATIENCE = 0.25, 60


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


class TopicAlarm:
    """Clustering costs more than a sum does, so its verdict stands until enough has changed."""

    def __init__(self, records: Records, profile: Profile, policy: Policy) -> None:
        self._records, self._profile, self._policy = records, profile, policy
        self._judged: tuple[RecordWindow, int, float, bool, Verdict] | None = None

    def verdict(self, window: RecordWindow, now: float, *, firing: bool) -> Verdict:
        if self._judged:
            same, revision, when, was_firing, verdict = self._judged
            changes = (window.revision - revision) / 2  # an example that enters a full window pushes one out
            slight = changes < _TURNOVER * min(len(window.records), DETAILS_KEPT) and now - when < _PATIENCE
            # Where another replica has fired or cleared it since, an old verdict would undo that.
            agreed = firing == was_firing or firing == verdict.firing
            if same is window and agreed and (slight or not changes):
                self._judged = (same, revision, when, firing, verdict)
                return verdict
        newest = window.records[: -DETAILS_KEPT - 1 : -1]
        verdict = found_in(self._records, newest, self._profile, self._policy, firing=firing).verdict()
        self._judged = (window, window.revision, now, firing, verdict)
        return verdict
