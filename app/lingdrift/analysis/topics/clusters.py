"""Finding the places where a window has many texts and training has few.

A cluster is a ball among the sentence vectors. Each of the window's texts in it gains a little, more if it is novel,
and each training text in it costs several times the window texts that it stands for. The ball that gains most is
grown from a novel text's neighbours, by turns moving its centre and choosing its radius (a scan statistic; Kulldorff
1997). Novelty alone would not do: a known class that is hard, and becomes common, also brings many novel texts.

The constants were chosen with `python -m benchmarks.topics --development`.
"""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from lingdrift.analysis.topics.vectors import key_of, unit
from lingdrift.annotate.annotation import Bools, Floats, Ints
from lingdrift.profile.profile import Profile
from lingdrift.stats.products import product

FIRES, CLEARS = 7.0, 3.0  # a cluster's strength
_SEEDS, _NEIGHBOURS, _STEPS = 200, 10, 4
_MOST_CLUSTERS, _MOST_FAILURES = 8, 3
_LEAST_GAIN = 9.0  # for a cluster to be listed
_FEWEST_TO_FIRE = 12  # texts
_UNSAMPLED = 3  # training texts that a ball is taken to hold beyond those seen, as the sample is finite
_PRIOR_TEXTS, _MUCH_OF_A_CLASS = 2, 1 / 3


class _Weights(NamedTuple):
    """A text gains `base + slope * min(-log(1 - novelty), cap)`, which is about 1 for in-domain text."""

    base: float
    slope: float
    cap: float
    cost: float

    def gains(self, novelty: Floats) -> Floats:
        surprise = -np.log((1 - novelty).clip(min=1e-9))
        gains: Floats = (self.base + self.slope * surprise.clip(max=self.cap)).astype(np.float32)
        return gains


_FINDING, _JUDGING = _Weights(0.3, 0.5, 4.0, 5.0), _Weights(0.75, 0.25, 2.5, 4.5)


class Cluster(NamedTuple):
    members: Ints  # nearest to the centre first
    strength: float  # about how many texts it has beyond any that training could explain
    key: str


class TrainingSample:
    """A profile's sample of training texts, in regions: one about each class's mean."""

    def __init__(self, by_class: Sequence[Floats]) -> None:
        self.sentences = np.concatenate(by_class)
        self.width: int = self.sentences.shape[1]
        self.mean = self.sentences.mean(0)
        self._centres = unit(np.array([each.mean(0) for each in by_class]))
        self.regions = self.regions_of(self.sentences)

    def regions_of(self, sentences: Floats) -> Ints:
        regions: Ints = product(sentences, self._centres).argmax(1)
        return regions

    def count(self, regions: Ints) -> Ints:
        return np.bincount(regions, minlength=len(self._centres))


_TRAINING: WeakKeyDictionary[Profile, TrainingSample] = WeakKeyDictionary()


def training_of(profile: Profile) -> TrainingSample | None:
    """None for a profile without sentence vectors."""
    if profile not in _TRAINING and (exemplars := profile.judges.exemplars):
        _TRAINING[profile] = TrainingSample(exemplars)
    return _TRAINING.get(profile)


class _Ball(NamedTuple):
    nearest: Ints  # the window's texts, from the centre out
    training: Ints  # the same for training's
    passed: Ints  # for each of `nearest`, how many training texts are nearer still
    size: int
    gain: float


def find_clusters(training: TrainingSample, sentences: Floats, novelty: Floats) -> list[Cluster]:
    """No text is in two. There must be more texts than a seed has neighbours."""
    gains, ratio = _FINDING.gains(novelty), len(sentences) / len(training.sentences)
    seeds = np.argsort(-novelty, kind="stable")[:_SEEDS]
    cosines = product(sentences[seeds], sentences)
    neighbours = np.argpartition(-cosines, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    edges = np.take_along_axis(cosines, neighbours, 1).min(1)
    passed = (product(sentences[seeds], training.sentences) >= edges[:, None]).sum(1)
    standing = _FINDING.cost * (edges - ratio * passed)  # of two seeds that gain alike, the tighter goes first
    free, regions = np.ones(len(sentences), bool), training.regions_of(sentences)
    clusters: list[Cluster] = []
    failures = 0
    while len(clusters) < _MOST_CLUSTERS and failures < _MOST_FAILURES:
        if not free[seeds].any() or free.sum() < 2 * _NEIGHBOURS:
            break
        promise = np.where(free[seeds], (gains * free)[neighbours].sum(1) + standing, -np.inf)
        start = np.union1d(neighbours[best := promise.argmax()], seeds[best])
        ball = _grown(training, sentences, gains, free, start[free[start]])
        members = ball.nearest[: ball.size]
        free[members], standing[np.isin(seeds, start)] = False, -1e9
        strength = _strength(training, ball, regions, _JUDGING.gains(novelty))
        if ball.gain >= _LEAST_GAIN or strength >= CLEARS:
            clusters.append(Cluster(members, strength, key_of(sentences[members].mean(0) - training.mean)))
        else:
            failures += 1
    return clusters


def _grown(training: TrainingSample, sentences: Floats, gains: Floats, free: Bools, members: Ints) -> _Ball:
    cost, smallest = _FINDING.cost * len(sentences) / len(training.sentences), _NEIGHBOURS // 2
    for _ in range(_STEPS):
        own = np.zeros_like(gains)
        own[members] = gains[members]
        centre = own[members] @ sentences[members]
        # A member's cosine is to the centre of the others, or any few texts would seem to be a cluster.
        dots, square = sentences @ centre, centre @ centre
        cosines = np.where(free, (dots - own) / np.sqrt((square - 2 * own * dots + own**2).clip(min=1e-6)), -2)
        nearest = np.argsort(-cosines)[: free.sum()]
        theirs = training.sentences @ unit(centre)
        order = np.argsort(-theirs)
        passed = np.searchsorted(-theirs[order], -cosines[nearest])
        totals = np.cumsum(gains[nearest]) - cost * passed
        size = smallest + int(totals[smallest - 1 :].argmax())
        members, before = nearest[:size], members
        if len(before) == size and own[members].all():
            break
    return _Ball(nearest, order, passed, size, float(totals[size - 1]))


def _strength(training: TrainingSample, ball: _Ball, regions: Ints, gains: Floats) -> float:
    """Where a class has become commoner outside the ball too, its training texts stand for that many more."""
    ratio, members = len(regions) / len(training.regions), ball.nearest[: ball.size]
    inside = ball.training[: ball.passed[ball.size - 1]]
    held, then = training.count(training.regions[inside]), training.count(training.regions)
    apart = held < _MUCH_OF_A_CLASS * then  # else the ball is that class, and there is little outside it to go by
    now, then = training.count(regions) - apart * training.count(regions[members]), then - apart * held
    ratios = np.maximum(ratio, (now + _PRIOR_TEXTS * ratio) / (then + _PRIOR_TEXTS))
    explained = np.append(0, np.cumsum(ratios[training.regions[ball.training]]))[ball.passed]
    totals = np.cumsum(gains[ball.nearest]) - _JUDGING.cost * (explained + _UNSAMPLED * ratios[regions[members]].mean())
    return float(totals[_FEWEST_TO_FIRE - 1 :].max())
