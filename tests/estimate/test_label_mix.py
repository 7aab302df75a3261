"""A multi-label model whose labels are hard to tell, as their mix changes and as its words do."""

import numpy as np
import pytest
from scipy.special import expit, logit

from lingdrift.estimate.band import Situation
from lingdrift.estimate.evidence import NO_CLASS, Evidence, Labelled, SetCase, objects
from lingdrift.estimate.items.estimator import Items
from lingdrift.estimate.items.readings import Readings
from lingdrift.estimate.statistics import EXAMPLES
from lingdrift.stats.intervals import Z90
from lingdrift.stats.sums import summed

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
    return Items.fit(rows(3000, 0))


def read(estimator, window, shifted=0.0):
    now = Situation(summed(estimator.assess(window.evidence).terms) | {k: len(window) for k in EXAMPLES.of()}, None)
    now.drift, now.novel_beyond = shifted, lambda _: shifted
    estimate = estimator.estimate(now, len(window), 0.0)
    return estimate, Readings(estimator.usual, now).signals, estimator.matrix(now, estimate).cells


@pytest.mark.parametrize("shares", [(0.85, 0.15, 0.2, 0.2), (0.05, 0.15, 0.2, 0.2), (0.4, 0.15, 0.02, 0.02)])
def test_a_new_mix_is_seen_in_full(estimator, shares):
    estimate, signals, cells = read(estimator, window := rows(3000, 1, shares))
    assert abs(estimate.accuracy - window.accuracy) < min(0.03, abs(signals.by_posterior - window.accuracy))
    assert (cells["other", "other"] + cells["(none)", "other"]) / 3000 == pytest.approx(shares[0], abs=0.09)


def test_chance_is_seldom_taken_for_a_new_mix(estimator):
    moved = [read(estimator, rows(200, seed))[1].new_mix != 0 for seed in range(2, 42)]
    assert np.mean(moved) < 0.2


def test_falling_back_on_one_label_in_new_words_is_no_gain(estimator):
    estimate, signals, _ = read(estimator, window := rows(3000, 1, unread=0.7), shifted=0.8)
    assert window.accuracy < estimate.accuracy < signals.usual - 0.05 < signals.by_judges
    assert estimate.accuracy - Z90 * estimate.doubt.down < window.accuracy
