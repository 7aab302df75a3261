"""Simulated evidence, where the truth is known."""

import itertools
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from lingdrift import Example, Result
from lingdrift.drift.dimensions import DIMENSIONS
from lingdrift.estimate.distribution import ReferenceDistribution
from lingdrift.estimate.evidence import OTHER_CLASS, Evidence, Labelled
from lingdrift.estimate.statistics import P_CORRECT, WORDS
from lingdrift.scoring.scorer import Scored
from lingdrift.stats.sums import summed
from lingdrift.tasks.methods import calibrated
from lingdrift.window.reader import Reader
from lingdrift.window.sums import text_terms
from tests.support.traffic import Traffic, profile


def world(
    seed,
    n=1000,
    *,
    classes=2,
    skill=2.0,
    judges=2.0,
    mix=None,
    threshold=None,
    unseen=0.0,
    abroad=False,
    vocabulary=0.0,
    sharpness=None,
):
    """A calibrated model and three judges that see the class through noise, some of it shared.

    `unseen` examples are of no class, though they resemble one. `threshold` is on the last class.
    `vocabulary` moves that drift score alone.
    """
    random = np.random.default_rng(seed)
    looks, stranger = random.choice(classes, n, p=mix), random.random(n) < unseen
    truth, shared = np.eye(classes)[looks] * np.where(stranger, 0.6, 1)[:, None], random.normal(0, 0.4, (n, classes))
    prior = np.log([0.95, 0.05]) if threshold else 0
    p = softmax((sharpness or skill) * (skill * truth + shared + random.normal(0, 0.9, (n, classes))) + prior, axis=1)
    names = ("probe", "sentence_probe", "neighbours")
    judged = {name: judges * truth + shared + random.normal(0, 1.2, (n, classes)) for name in names}
    judged["novelty"] = 1 - random.random((n, 1)) ** np.where(stranger | abroad, 7, 1)[:, None]
    drifts = {name: random.normal(1.0 * abroad, 1, n) for name in DIMENSIONS}
    drifts["vocabulary"] += vocabulary
    evidence = Evidence(drifts, looks, p.max(1), p, judged, [f"c{index}" for index in range(classes)])
    return decided(Labelled(evidence, looks, np.where(stranger, OTHER_CLASS, looks)), p, threshold)


def decided(rows, p, threshold=None):
    """The same texts, for a model that gives these probabilities."""
    predicted, old = p.argmax(1) if threshold is None else (p[:, -1] >= threshold) * 1, rows.evidence
    evidence = Evidence(old.scores, predicted, p[np.arange(len(p)), predicted], p, old.judged, old.classes)
    return Labelled(evidence, (predicted == rows.labels) * 1.0, rows.labels)


def reader_of(validation, positive_class=None):
    classes, n = validation.evidence.classes, len(validation)
    predictions = [classes[index] for index in validation.evidence.predicted]
    scores = validation.evidence.scores
    normal = ReferenceDistribution.of(scores, dict.fromkeys(scores, 0), [[]] * n, [9] * n, predictions)
    return Reader(normal, calibrated(validation, ()), classes, validation.accuracy, positive_class)


def sums_of(reader, rows):
    return summed(reader.terms(rows.evidence))


def window_of(reader, rows):
    return reader.window(sums_of(reader, rows))


class World(Traffic):
    """Such examples on their way through a monitor, with the shipped estimator."""

    def __init__(self, store, **shape):
        super().__init__(store)
        self.shape, self._seeds, self.validation = shape, itertools.count(1), world(0, 1500, **shape)
        self.profile = self.rebuilt("first")

    def rebuilt(self, version, validation=None):
        reader, manifest = reader_of(validation or self.validation), profile().manifest.model_copy(deep=True)
        manifest.normal, manifest.calibration, manifest.classes = reader.normal, reader.calibration, reader.classes
        manifest.validation.errors = manifest.validation.labelled * (1 - reader.validation_accuracy)
        return replace(profile(), hash=version, manifest=manifest)

    def monitor(self, own=None, **policy):
        return super().monitor(own or self.profile, **policy)

    def rows(self, count, **change):
        return world(next(self._seeds), count, **self.shape | change)

    def send(self, monitor, count, segment=None, *, text=None, truth=None, **change):
        """`truth` is the accuracy, where that is not what the evidence says."""
        rows = self.rows(count, **change)
        if truth is not None:
            rows = replace(rows, correct=np.array([self.random.random() < truth for _ in range(count)], float))
        return self.record(monitor, rows, segment, text=text)

    def record(self, monitor, rows, segment=None, weight=1.0, metadata=(), text=None):
        batch, evidence, metadata = [], rows.evidence, iter(metadata)
        for terms, chosen, right in zip(
            monitor.profile.reader.terms(evidence), evidence.predicted, rows.correct, strict=True
        ):
            number, p = next(self._numbers), P_CORRECT.read(terms)
            example = Example(
                id=str(number), text=text or f"Text {number}.", prediction=evidence.classes[chosen], segment=segment
            )
            example.metadata = next(metadata, None)
            self.right[example.id] = bool(right)
            result = Result.model_construct(id=example.id, profile="films", p_correct=p, flags=[])
            batch.append(
                Scored(example, result, terms | WORDS.of(9) | text_terms(example.digest), None, p, weight=weight)
            )
        monitor.record(batch)
        self.now += 1
        return [scored.result.id for scored in batch]

    def window(self, monitor, name="last_1000", segment="all"):
        return monitor.status(segment).windows[name]
