"""Small files in the shapes that other tools write. Most hold the same four texts."""

import json
import re
import shlex
from datetime import UTC, datetime
from pathlib import Path

import pytest

from lingdrift import InputError, ReadOptions, Source
from tests.support.routes import call

SAMPLES = Path(__file__).parent / "samples"
PREDICTIONS, CONFIDENCES = ["positive", "negative", "positive", "positive"], [0.93, 0.92, 0.62, 0.81]
LABELS, SCORES = ["positive", "negative", "negative", "positive"], [0.93, 0.08, 0.62, 0.81]


def read(name, *fields, **options):
    source = Source(SAMPLES / name, ReadOptions(**options))
    examples = [example.renamed(source.class_names) for example in source]
    source.require_named_columns()
    return [pytest.approx([getattr(example, field) for example in examples]) for field in fields]


@pytest.mark.parametrize(
    ("name", "predictions", "confidences", "labels"),
    [
        ("positive_score.csv", list("1001"), [0.93, 0.92, 0.38, 0.81], list("1001")),
        ("score_in_prediction.csv", list("1001"), [0.93, 0.92, 0.38, 0.81], list("1001")),
        ("prediction_columns.csv", PREDICTIONS, CONFIDENCES, LABELS),
        ("rasa_results.json", PREDICTIONS, CONFIDENCES, LABELS),
        ("zero_shot.jsonl", PREDICTIONS, CONFIDENCES, [None] * 4),
        ("fasttext_confidence.csv", PREDICTIONS, [1.0, 0.92, 0.62, 1.0], LABELS),
        ("capture_score_predicted_label.jsonl", list("1011"), CONFIDENCES, [None] * 4),
    ],
)
def test_it_reads_unaided_and_without_a_warning(caplog, name, predictions, confidences, labels):
    assert read(name, "prediction", "confidence", "label") == [predictions, confidences, labels]
    assert not caplog.messages


def advised(caplog):
    """The columns that the first sentence of advice names."""
    words = shlex.split(re.search(r"pass (--.*?)\.(?: |$)", caplog.messages[-1])[1])
    return {flag[2:-7]: column for flag, column in zip(words[::2], words[1::2], strict=True)}


def test_a_file_with_no_predictions_says_so_and_its_advice_works(caplog):
    assert read("pipeline_label_score.csv", "prediction") == [[None] * 4]
    assert "holds no predictions" in caplog.text
    found = read("pipeline_label_score.csv", "prediction", "confidence", "label", columns=advised(caplog))
    assert found == [PREDICTIONS, CONFIDENCES, [None] * 4]
    read("model_score.csv")
    assert read("model_score.csv", "score", "label", columns=advised(caplog)) == [SCORES, list("1001")]


def test_training_text_needs_no_predictions(caplog):
    options = ReadOptions({"prediction": "label"})
    source = Source(SAMPLES / "fasttext_train.txt", options, ignore=("prediction", "probabilities"))
    assert [(example.text[:6], example.label) for example in source][:2] == [
        ("A warm", "positive"),
        ("The mi", "negative"),
    ]
    assert source.class_names == {"__label__negative": "negative", "__label__positive": "positive"}
    assert read("fasttext_train.txt", "label") == [LABELS] and len(caplog.messages) == 1


def test_nested_fields_can_be_named_by_path():
    columns = {"prediction": "intent_prediction.name", "score": "intent_prediction.confidence"}
    assert read("rasa_results.json", "prediction", "score", columns=columns) == [PREDICTIONS, CONFIDENCES]
    assert read("zero_shot.jsonl", "prediction", columns={"prediction": "labels[0]", "confidence": "scores.0"}) == [
        PREDICTIONS
    ]
    with pytest.raises(InputError, match=r"no column 'intent_prediction\.nmae'"):
        read("rasa_results.json", columns={"prediction": "intent_prediction.nmae"})


def test_minus_one_is_no_label_in_a_dataset_and_is_warned_of_elsewhere(caplog):
    assert read("unlabelled_minus_one.parquet", "label", "outcome") == [
        ["positive", "negative", None, None],
        [1, 1, None, None],
    ]
    assert not caplog.messages
    read("unlabelled_minus_one.csv")
    assert "2 rows with the label -1" in caplog.text and "--unlabelled=-1" in caplog.text
    assert read("unlabelled_minus_one.csv", "outcome", unlabelled="-1") == [[1, 1, None, None]]


@pytest.mark.parametrize("classes", [(-1, 1), (-1, 0, 1)])
def test_minus_one_stays_a_class_where_it_is_one(caplog, classes):
    examples = Source([{"text": "t", "label": each, "prediction": each} for each in classes])
    assert [example.outcome for example in examples] == [1] * len(classes) and not caplog.messages


def test_offsets_have_their_everyday_sign():
    stamps = [example.timestamp for example in Source(SAMPLES / "gmt_offsets.csv")]
    assert stamps == [datetime(2026, 3, 2, hour, tzinfo=UTC) for hour in (9, 8, 9)]


@pytest.mark.parametrize(
    ("name", "prediction", "confidence"),
    [("mlserver_call.json", "positive", 0.93), ("kserve_logits_call.json", "1", 0.988)],
)
def test_logged_calls(name, prediction, confidence):
    (example,) = call(**json.loads((SAMPLES / name).read_text()))
    assert (example.prediction, example.confidence) == (prediction, pytest.approx(confidence, abs=1e-3))
