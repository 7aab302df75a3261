import math
from datetime import UTC, datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from lingdrift import Example, InputError, Source
from lingdrift.examples.example import as_example
from lingdrift.examples.values import class_name, moment


@pytest.mark.parametrize(
    "spellings", [(1, "1", 1.0, "1.0", " 1,0 "), ("Positive", "positive", " POSITIVE ", "positive."), (True, "TRUE")]
)
def test_spellings_of_a_class_are_one_class(spellings):
    assert len({class_name(spelling) for spelling in spellings}) == 1


@given(st.one_of(st.text(max_size=8), st.integers(), st.floats(allow_nan=False, allow_infinity=False)))
def test_a_class_name_survives_being_read_again(value):
    try:
        name = class_name(value)
    except ValueError:
        return
    assert class_name(name) == name


@pytest.mark.parametrize(
    ("output", "prediction", "confidence"),
    [
        ({"neg": 0.2, "pos": 0.8}, "pos", 0.8),
        ([{"label": "POS", "score": 0.8}, {"label": "NEG", "score": 0.2}], "pos", 0.8),
        ([[{"label": "NEG", "score": 0.2}, {"label": "POS", "score": 0.8}]], "pos", 0.8),
        ([{"label": "card_lost", "score": 0.3}], "card_lost", 0.3),
        ({"label": "POS", "score": 0.9}, "pos", 0.9),
        ([{"label": "a", "score": 0.9}, {"label": "b", "score": 0.8}], "a", 0.9),
        ([0.1, 0.9], "1", 0.9),
    ],
)
def test_model_output_gives_the_prediction_and_its_confidence(output, prediction, confidence):
    example = Example(text="t", probabilities=output)
    assert (example.prediction, example.confidence) == (prediction, confidence)
    assert Example.model_validate_json(example.model_dump_json(exclude_defaults=True)) == example


def test_one_class_probability_is_never_mistaken_for_the_prediction():
    assert Example(text="t", prediction="neg", probabilities={"pos": 0.2}).confidence == 0.8
    alone = Example(text="t", probabilities={"pos": 0.2})
    assert (alone.prediction, alone.confidence) == (None, None)


@pytest.mark.parametrize(
    ("fields", "derived"),
    [
        ({"probabilities": {"a": 0.4, "b": 0.6}}, True),
        ({"probabilities": {"a": 0.4, "b": 0.6}, "prediction": None}, True),
        ({"probabilities": [{"label": "b", "score": 0.6}]}, True),
        ({"probabilities": {"a": 0.4, "b": 0.6}, "prediction": "b"}, False),
        ({"score": 0.6}, False),
    ],
)
def test_a_derived_prediction_is_known_as_such_after_the_queue_and_a_renaming(fields, derived):
    example = Example(text="t", **fields)
    for copy in (example, example.renamed({"b": "c"}), next(iter(Source([example])))):
        queued = Example.model_validate_json(copy.model_dump_json(exclude_defaults=True))
        assert (copy.prediction_derived, queued.prediction_derived, queued) == (derived, derived, copy)
    assert example.model_dump()["prediction"] == example.prediction


def test_a_language_models_stray_answer_is_a_prediction_however_long():
    example = Example(text="t", prediction="I am sorry, but I cannot classify this. " * 500, label="positive")
    assert example.prediction.startswith("i am sorry")
    assert example.outcome == 0


@pytest.mark.parametrize(
    "fields",
    [
        {"text": "\ud800"},
        {"confidence": math.nan},
        {"probabilities": {"a": 3.2, "b": -1}},
        {"embedding": [math.inf]},
        {"segment": "all"},
        {"id": "x" * 300},
        {"id": "a\tb"},
        {"correct": 2},
        {"timestamp": "March"},
        {"predicton": "typo"},
    ],
)
def test_a_bad_field_is_named(fields):
    with pytest.raises(InputError, match=next(iter(fields))):
        as_example({"text": "t"} | fields)


@pytest.mark.parametrize(
    "spelling",
    ["2026-03-25T14:00:00Z", "2026-03-25 15:00+01:00", "25/03/2026 14:00", "3/25/26 2:00 PM", "25 March 2026, 14:00",
     "Wed, 25 Mar 2026 09:00:00 EST", 1774447200, 1774447200000, "1774447200.0", "20260325140000",
     "Wed Mar 25 2026 15:00:00 GMT+0100 (Central European Standard Time)", "2026-03-25 09:00 UTC-5",
     "25-MAR-2026 7:30 PM GMT+5:30", "2026-03-25T15:00+01:00[Europe/Paris]", "2026-03-25 15:00:00 +0100 CET"],
)  # fmt: skip
def test_times_as_people_spell_them(spelling):
    assert moment(spelling) == datetime(2026, 3, 25, 14, tzinfo=UTC)


@given(st.integers(10**9, 2 * 10**9), st.sampled_from([1, 10**3, 10**6, 10**9]), st.booleans())
@example(1798011012, 10**3, True)
def test_a_unix_time_is_never_taken_for_a_date(seconds, unit, as_text):
    number = seconds * unit + 345 % unit
    assert moment(str(number) if as_text else number).timestamp() == pytest.approx(seconds, abs=1)
