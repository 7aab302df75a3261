import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from lingdrift.estimate.calibration import Calibration
from lingdrift.estimate.evidence import NO_CLASS, OTHER_CLASS, Evidence, Labelled
from lingdrift.stats.sums import add, summed
from lingdrift.tasks.single.estimator import Posterior
from tests.support.worlds import decided, reader_of, window_of, world

MANY = {"classes": 12, "skill": 3.0, "judges": 3.0}


@pytest.fixture(scope="module")
def two():
    return reader_of(world(0, 1500))


@pytest.fixture(scope="module")
def many():
    return reader_of(world(0, 1500, **MANY))


def holds(window, rows):
    return window.lower <= rows.correct.mean() <= window.upper


def test_each_examples_beliefs_add_up_to_one_whatever_it_carries(many):
    evidence = world(1, 200, **MANY, unseen=0.3).evidence
    only_confidence = replace(evidence, probabilities=evidence.probabilities * np.nan)
    parts = [evidence, only_confidence, evidence.without_confidence(), evidence.text_only()]
    model = many.calibration.estimators["posterior"].model
    beliefs = model(Evidence.joined(parts))
    assert beliefs.known.sum(1) + beliefs.unknown == pytest.approx(1)
    assert beliefs.known == pytest.approx(np.concatenate([model(part).known for part in parts]))
    assert len({tuple(model(part).known[0]) for part in parts}) == 4
    novel = evidence.judged["novelty"][:, 0] > 0.99
    assert beliefs.unknown[:200][novel].min() > 5 * np.median(beliefs.unknown)


@pytest.mark.parametrize("classes", [2, 5, 120])
def test_in_domain_the_band_is_tight_and_holds(classes):
    shape = {"classes": classes, "skill": 2 + np.log10(classes), "judges": 2 + np.log10(classes)}
    reader, domains = reader_of(world(0, 1500, **shape)), [world(seed, **shape) for seed in range(1, 9)]
    windows = [window_of(reader, rows) for rows in domains]
    assert sum(map(holds, windows, domains)) >= 6
    assert all(window.upper - window.lower < 0.09 and not window.notes for window in windows)


def test_an_unseen_class_lowers_the_estimate_and_widens_the_band_downwards(many):
    rows = world(1, 2000, **MANY, unseen=0.25)
    window = window_of(many, rows)
    assert holds(window, rows) and window.expected_accuracy < window.estimates["cbpe"] - 0.05
    assert window.novel_share == pytest.approx(0.25 * 0.69, abs=0.04)
    assert "classes that training lacked" in window.notes[0] and "label 30" in window.notes[0]
    assert sum(next(iter(report.confused_with)) == "(other)" for report in window.classes.values()) >= 10


def test_in_another_domain_the_band_is_lopsided(many):
    window = window_of(many, world(1, **MANY, abroad=True))
    assert window.expected_accuracy - window.lower > 1.5 * (window.upper - window.expected_accuracy) > 0
    assert "other subjects" in window.notes[0]


@pytest.mark.slow
def test_weakening_the_judges_has_no_cliff():
    estimates = []
    for judges in np.linspace(0, 2, 7):
        reader, rows = reader_of(world(0, 1500, judges=judges)), world(1, 2000, judges=judges)
        estimates.append(window_of(reader, decided(rows, rows.evidence.probabilities[::-1])).expected_accuracy)
        assert holds(window_of(reader, rows), rows)
    assert estimates[0] > 0.85 and estimates[-1] == pytest.approx(0.5, abs=0.04)
    assert np.abs(np.diff(estimates)).max() < 0.2


def test_a_broken_model_of_many_classes_is_flagged_and_estimated(many):
    rows = world(1, **MANY)
    rows = decided(rows, np.roll(rows.evidence.probabilities, 1, axis=0))
    window = window_of(many, rows)
    assert window.model_suspect and window.expected_accuracy == pytest.approx(rows.correct.mean(), abs=0.05)


def test_an_answer_that_is_no_class_is_wrong(many):
    rows = world(1, **MANY)
    usual = window_of(many, rows[300:])
    rows.evidence.predicted[:300], rows.evidence.probabilities[:300] = OTHER_CLASS, np.nan
    window = window_of(many, rows)
    assert window.expected_accuracy == pytest.approx(0.7 * usual.expected_accuracy, abs=0.003)
    assert window.upper - window.lower < usual.upper - usual.lower
    assert np.mean([report.recall.value for report in window.classes.values()]) == pytest.approx(
        window.expected_accuracy, abs=0.03
    )


def test_validation_that_says_only_right_or_wrong_is_enough():
    rows, traffic = world(0, 1500, **MANY), world(1, 2000, **MANY | {"skill": 2.0})
    window = window_of(reader_of(Labelled(rows.evidence, rows.correct, np.full(len(rows), NO_CLASS))), traffic)
    assert window.expected_accuracy == pytest.approx(traffic.correct.mean(), abs=0.06)


def test_expected_figures_by_class_are_near_the_truth_and_agree_with_the_headline(many):
    rows = world(1, 6000, **MANY, mix=np.arange(1, 13) / 78)
    window = window_of(many, rows)
    truth = np.array(precision_recall_fscore_support(rows.labels, rows.evidence.predicted)[:3])
    reports = [window.classes[name] for name in many.classes]
    found = [[getattr(report, measure) for report in reports] for measure in ("precision", "recall", "f1")]
    value, lower, upper = np.moveaxis([[(each.value, each.lower, each.upper) for each in row] for row in found], -1, 0)
    assert np.abs(value - truth).mean() < 0.03 and np.mean((lower <= truth) & (truth <= upper)) > 0.85
    assert value[0] @ [report.predicted for report in reports] / 6000 == pytest.approx(window.expected_accuracy)
    assert window.macro_f1.lower < truth[2].mean() < window.macro_f1.upper
    assert next(iter(window.classes)) == "c11"


def test_a_moved_threshold_at_a_new_mix_stays_in_the_band():
    validation, rows = world(0, 1500, skill=1.0, judges=1.0), world(1, skill=1.0, judges=1.0, mix=[0.1, 0.9])
    reader = reader_of(decided(validation, validation.evidence.probabilities, 0.7))
    rows = decided(rows, rows.evidence.probabilities, 0.7)
    assert holds(window_of(reader, rows), rows)


@settings(max_examples=15)
@given(st.integers(0, 149), st.integers(1, 5))
def test_a_window_does_not_depend_on_its_buckets_and_its_intervals_are_in_order(two, many, cut, seed):
    for reader, shape in ((two, {}), (many, MANY)):
        terms = reader.terms(world(seed, 150, **shape, unseen=cut / 200).evidence)
        whole, merged = reader.window(summed(terms)), reader.window(add(summed(terms), summed(terms[:cut]), -1))
        assert reader.window(add(summed(terms[cut:]), summed(terms[:cut]))).lower == pytest.approx(whole.lower)
        assert merged.expected_accuracy == pytest.approx(reader.window(summed(terms[cut:])).expected_accuracy)
        for report in (*whole.classes.values(), *merged.classes.values()):
            assert all(
                0 <= i.lower <= i.value <= i.upper <= 1 for i in (report.precision, report.recall, report.f1) if i
            )


def test_a_stored_calibration_reads_back_the_same(many):
    stored = json.loads(many.calibration.model_dump_json())
    stored["estimators"]["posterior"] = Posterior.model_validate(stored["estimators"]["posterior"])
    again = many._replace(calibration=Calibration.model_validate(stored))
    assert window_of(again, world(1, **MANY)) == window_of(many, world(1, **MANY))
