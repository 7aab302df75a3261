import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from lingdrift import Span
from lingdrift.examples.targets import NOTHING, as_set, class_of, compact, confusions, expanded, grade

LABELS = list("abcd")
label_sets = st.lists(st.sampled_from(LABELS)).map(as_set)
span_sets = st.lists(st.builds(Span, st.integers(0, 2), st.integers(3, 4), st.sampled_from(LABELS))).map(as_set)


@given(st.lists(st.tuples(label_sets, label_sets), min_size=1).filter(lambda pairs: any(map(any, pairs))))
def test_the_weighted_mean_of_the_grades_is_micro_f1(pairs):
    values, weights = np.array([grade(prediction, label, None) for prediction, label in pairs]).T
    predicted, true = ([[name in own for name in LABELS] for own in side] for side in zip(*pairs, strict=True))
    assert np.average(values, weights=weights) == pytest.approx(f1_score(true, predicted, average="micro"))


def test_one_class_is_a_set_of_one():
    assert (grade("a", "a", None), grade("a", "b", None), grade("a", None, None)) == ((1, 1), (0, 1), None)


def test_a_span_matches_on_its_place_and_type_and_not_on_its_score():
    true = (Span(0, 5, "PER"),)
    predictions = [Span(0, 5, "PER", 0.6), Span(0, 4, "PER"), Span(0, 5, "ORG")]
    assert [grade((span,), true, None).value for span in predictions] == [1, 0, 0]


@given(st.tuples(label_sets, label_sets) | st.tuples(span_sets, span_sets))
def test_the_confusions_count_each_predicted_and_each_true_item_once(pair):
    cells = list(confusions(*pair))
    for side, items in enumerate(pair):
        assert Counter(cell[side] for cell in cells if cell[side] != NOTHING) == Counter(map(class_of, items))
    assert sum(row == column for row, column in cells) == len(set(pair[0]) & set(pair[1]))


@given(st.none() | st.sampled_from(LABELS) | label_sets | span_sets)
def test_a_stored_target_reads_back(target):
    assert expanded(json.loads(json.dumps(compact(target)))) == target
