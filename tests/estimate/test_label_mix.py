"""A multi-label model whose labels are hard to tell, as their mix changes and as its words do."""

import numpy as np
import pytest
from scipy.special import expit, logit

from lingdrift.estimate.evidence import NO_CLASS, Evidence, Labelled, SetCase, objects
from lingdrift.estimate.languages import NewLanguages
from lingdrift.estimate.statistics import EXAMPLES
from lingdrift.stats.intervals import Z90
from lingdrift.stats.sums import summed
from lingdrift.tasks.multilabel.estimator import MultiLabelEstimator
from lingdrift.window.constants import CONSTANTS
from lingdrift.window.readings import TRUE
from lingdrift.window.situation import Situation

LABELS = ("other", "thanks", "anger", "doubt")
USUAL = (0.4, 0.15, 0.2, 0.2)
CLARITY = np.array([1.0, 3.5, 1.0, 1.0])  # between a label's scores when it is true and when it is not


def rows(count, seed, shares=USUAL, unread=0.0):
    """A text that is `unread` looks like "other", and like nothing else."""
    random = np.random.default_rng(seed)
    truth = random.random((count, len(LABELS))) < shares
    looks = np.where(random.random((count, 1)) < unread, [True, False, False, False], truth)
    scores = CLARITY * looks + random.normal(size=truth.shape)
    p = expit(CLARITY * (scores - CLARITY / 2) + logit(USUAL))
    predicted = p > 0.35
    given, true = ([tuple(sorted(np.compress(row, LABELS).tolist())) for row in own] for own in (predicted, truth))
    sets, none = objects([SetCase(own, None) for own in given]), np.full(count, NO_CLASS)
    evidence = Evidence({}, none, none * np.nan, p, {"label_probe": p}, LABELS, "multi_label", sets)
    sizes = (predicted.sum(1) + truth.sum(1)) / 2
    return Labelled(evidence, (predicted & truth).sum(1) / sizes.clip(min=0.5), none, objects(true), sizes)


@pytest.fixture(scope="module")
def estimator():
    return MultiLabelEstimator.fit(rows(3000, 0))


def read(estimator, window, shifted=0.0):
    """The weighted mean, each reading's value, and the readings."""
    sums = summed(estimator.assess(window.evidence).terms) | EXAMPLES.of(len(window))
    now = Situation(sums, None, NewLanguages(), True, 1.0, CONSTANTS)
    now.drift = now.out_of_domain = shifted
    found = estimator.readings(now, len(window), 0.0)
    assert sum(each.weight for each in found.each.values()) == pytest.approx(1)
    return (
        sum(value * weight for value, weight in found.each.values()),
        {k: v.value for k, v in found.each.items()},
        found,
    )


@pytest.mark.parametrize("shares", [(0.85, 0.15, 0.2, 0.2), (0.05, 0.15, 0.2, 0.2), (0.4, 0.15, 0.02, 0.02)])
def test_a_new_mix_is_seen_in_full(estimator, shares):
    estimate, values, found = read(estimator, window := rows(3000, 1, shares))
    assert abs(estimate - window.accuracy) < min(0.03, abs(values["model"] - window.accuracy))
    assert found.by_class().counts["class_mix"][0, TRUE] / 3000 == pytest.approx(shares[0], abs=0.09)


def test_chance_is_seldom_taken_for_a_new_mix(estimator):
    every = [read(estimator, rows(200, seed))[1] for seed in range(2, 42)]
    moved = [
        not min(v["model"], v["judges"]) - 1e-9 <= v["class_mix"] <= max(v["model"], v["judges"]) + 1e-9 for v in every
    ]
    assert np.mean(moved) < 0.2


def test_falling_back_on_one_label_in_new_words_is_no_gain(estimator):
    estimate, values, found = read(estimator, window := rows(3000, 1, unread=0.7), shifted=0.8)
    assert window.accuracy < estimate < estimator.usual.f1 - 0.05 < values["judges"]
    assert estimate - Z90 * found.shift.down < window.accuracy
