"""Simulated evidence, where the truth is known."""

import numpy as np
from scipy.special import softmax

from lingdrift.drift.dimensions import DIMENSIONS
from lingdrift.estimate.calibration import Calibration
from lingdrift.estimate.distribution import ReferenceDistribution
from lingdrift.estimate.evidence import OTHER_CLASS, Evidence, Labelled
from lingdrift.estimate.window import WindowEstimator
from lingdrift.stats.sums import summed


def world(seed, n=1000, *, classes=2, skill=2.0, judges=2.0, mix=None, threshold=None, unseen=0.0, abroad=False):
    """A calibrated model and three judges that see the class through noise, some of it shared.

    `unseen` examples are of no class, though they resemble one. `threshold` is on the last class.
    """
    random = np.random.default_rng(seed)
    looks, stranger = random.choice(classes, n, p=mix), random.random(n) < unseen
    truth, shared = np.eye(classes)[looks] * np.where(stranger, 0.6, 1)[:, None], random.normal(0, 0.4, (n, classes))
    prior = np.log([0.95, 0.05]) if threshold else 0
    p = softmax(skill * (skill * truth + shared + random.normal(0, 0.9, (n, classes))) + prior, axis=1)
    names = ("probe", "sentence_probe", "neighbours")
    judged = {name: judges * truth + shared + random.normal(0, 1.2, (n, classes)) for name in names}
    judged["novelty"] = 1 - random.random((n, 1)) ** np.where(stranger | abroad, 7, 1)[:, None]
    drifts = {name: random.normal(1.0 * abroad, 1, n) for name in DIMENSIONS}
    evidence = Evidence(drifts, looks, p.max(1), p, judged, [f"c{index}" for index in range(classes)])
    return decided(Labelled(evidence, looks, np.where(stranger, OTHER_CLASS, looks)), p, threshold)


def decided(rows, p, threshold=None):
    """The same texts, for a model that gives these probabilities."""
    predicted, old = p.argmax(1) if threshold is None else (p[:, -1] >= threshold) * 1, rows.evidence
    evidence = Evidence(old.scores, predicted, p[np.arange(len(p)), predicted], p, old.judged, old.classes)
    return Labelled(evidence, (predicted == rows.labels) * 1.0, rows.labels)


def gauge_of(validation, positive_class=None):
    classes, n = validation.evidence.classes, len(validation)
    predictions = [classes[index] for index in validation.evidence.predicted]
    scores = validation.evidence.scores
    normal = ReferenceDistribution.of(scores, dict.fromkeys(scores, 0), [[]] * n, [9] * n, predictions)
    return WindowEstimator(normal, Calibration.fit(validation, ()), classes, positive_class)


def sums_of(gauge, rows):
    return summed(gauge.terms(rows.evidence))


def window_of(gauge, rows):
    return gauge.window(sums_of(gauge, rows))
