"""What to say of a window's clusters: their sizes, trends, words and classes, and whether they are an alarm."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from lingdrift.analysis.details import Details
from lingdrift.analysis.findings import Topic
from lingdrift.analysis.topics.clusters import CLEARS, FIRES, Cluster, TrainingSample, find_clusters
from lingdrift.analysis.topics.vectors import packed_length, unpacked
from lingdrift.examples.targets import Target, classes_in

FEWEST_TEXTS = 100
_WORDS, _WORDS_NAMED, _CLASSES_NAMED, _TEXTS_SHOWN, _PARTS = 8, 3, 2, 5, 5
_FEWEST_USES = 3
_TREND = 2.5  # standard errors

NO_VECTORS = "This profile has no sentence vectors, so it finds no topics. Build it again with this release."
NOTHING_KEPT = "Topics are off, since neither words nor texts are kept."


class TopicText(NamedTuple):
    id: str
    prediction: Target | None
    novelty: float
    details: Details


class FoundTopics:
    """The topics of some distinct texts, which come oldest first."""

    def __init__(self, training: TrainingSample | None, texts: Sequence[TopicText], *, firing: bool = False) -> None:
        self.note: str | None = None if training else NO_VECTORS
        self.texts: list[TopicText] = []
        self.clusters: list[Cluster] = []
        self._line = CLEARS if firing else FIRES
        if training:
            length = packed_length(training.width)
            self.texts = [text for text in texts if len(text.details.get("sentence", "")) == length]
            if len(self.texts) < FEWEST_TEXTS:
                self.note = f"{len(self.texts)} of the {FEWEST_TEXTS} different texts needed."
            else:
                sentences = unpacked([text.details["sentence"] for text in self.texts], training.width)
                found = find_clusters(training, sentences, np.array([text.novelty for text in self.texts]))
                self.clusters = sorted(found, key=lambda each: (each.strength < self._line, -len(each.members)))

    @property
    def confident(self) -> list[Cluster]:
        return [cluster for cluster in self.clusters if cluster.strength >= self._line]

    def topics(self, *, words: bool = True, texts: bool = False) -> list[Topic]:
        used = Counter(word for text in self.texts for word in _words(text)) if words and self.clusters else Counter()
        return [self._topic(cluster, used, texts) for cluster in self.clusters]

    def _topic(self, cluster: Cluster, used: Counter[str], texts: bool) -> Topic:
        members, total = [self.texts[at] for at in cluster.members], len(self.texts)
        words = _telling(Counter(word for text in members for word in _words(text)), used, len(members) / total)
        predicted = dict(Counter(name for text in members for name in classes_in(text.prediction)).most_common())
        verb = "tagged" if any(isinstance(text.prediction, tuple) for text in members) else "routed to"
        parts = np.arange(total) * _PARTS // total
        return Topic(
            key=cluster.key,
            examples=len(members),
            share=len(members) / total,
            words=words,
            predicted=predicted,
            ids=[text.id for text in members],
            texts=[text.details["text"] for text in members if texts and "text" in text.details][:_TEXTS_SHOWN],
            novelty=sum(text.novelty for text in members) / len(members),
            confident=cluster.strength >= self._line,
            trend=_trend((cluster.members + 0.5) / total),
            shares=(np.bincount(parts[cluster.members], minlength=_PARTS) / np.bincount(parts)).tolist(),
            summary=_summary(len(members), words, verb, list(predicted)),
        )


def _words(text: TopicText) -> list[str]:
    return text.details["marks"]["words"]


def _telling(inside: Counter[str], used: Counter[str], share: float) -> list[str]:
    """By uses in the topic, times the log of how much commoner the word is there than in the window."""
    weights = {
        word: count * math.log(count / (share * used[word]))
        for word, count in inside.items()
        if count >= _FEWEST_USES and count > 2 * share * used[word] * (1 - share) > 0
    }
    return sorted(weights, key=lambda word: (-weights[word], word))[:_WORDS]


def _trend(places: Sequence[float] | np.ndarray) -> Literal["rising", "steady", "falling"]:
    """If it is steady, its members' places in the window are uniform on (0, 1)."""
    errors = (np.mean(places) - 0.5) * math.sqrt(12 * len(places))
    return "rising" if errors > _TREND else "falling" if errors < -_TREND else "steady"


def _summary(count: int, words: list[str], verb: str, classes: list[str]) -> str:
    said = f"{count} texts like '{' '.join(words[:_WORDS_NAMED])}'" if words else f"{count} similar texts"
    if (others := len(classes) - _CLASSES_NAMED) > 0:
        return f"{said}, {verb} {', '.join(classes[:_CLASSES_NAMED])} and {others} more"
    return f"{said}, {verb} {' and '.join(classes)}" if classes else said
