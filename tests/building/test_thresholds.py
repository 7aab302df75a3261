"""A model that gives one score and flags from a low threshold, from its files to its gauges."""

import csv
import random

import pytest

import lingdrift
from tests.support import corpus, processes

THRESHOLD = 0.2


def flagged(count, seed, **fields):
    draw = random.Random(seed)
    for row in corpus.reviews(count, seed, positive=0.88, predictions=False):
        abusive = row["label"] == "negative"
        score = round(draw.betavariate(2, 3) if abusive else draw.betavariate(1, 9), 4)
        yield {"text": row["text"], "label": "abusive" if abusive else "fine", "score": score} | fields


def write(path, rows):
    rows = [{"toxicity" if key == "score" else key: value for key, value in row.items()} for row in rows]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.mark.slow
def test_a_flagger_from_its_files_to_its_gauges_and_alarm(cli, tmp_path, tiny_encoder, annotator):
    files = [
        "--train",
        write(tmp_path / "t.csv", flagged(300, 1)),
        "--validation",
        write(tmp_path / "v.csv", flagged(500, 2)),
    ]
    build = ["build", *files, "--out", tmp_path / "abuse", "--encoder", tiny_encoder, "--score-column", "toxicity"]
    assert (refused := cli(*build)).code == 2 and "--positive-class" in refused.err
    built = cli(*build, "--positive-class", "Abusive", "--decision-threshold", THRESHOLD)
    assert built.code == 0 and "does not clearly beat always answering" in built.err

    with processes.serving(tmp_path / "abuse", tmp_path / "state.db", annotator) as http:
        for fields in ({"score": 0.3}, {"probabilities": {"abusive": 0.3, "fine": 0.7}}):
            assert (
                http.post("/score", json={"text": "An awful film.", "record": False} | fields).json()["prediction"]
                == "abusive"
            )
        assert http.post("/score/batch", json={"examples": corpus.unlabelled(flagged(300, 3, score=0.0))}).is_success
        status = http.get("/profiles/abuse/status").json()
        assert status["alarms"]["class_quality"]["firing"] and "abusive" in status["alarms"]["class_quality"]["detail"]
        gauge = 'lingdrift_expected_recall_ratio{class="abusive",profile="abuse",segment="all",window="last_1000"} 0.0'
        metrics = http.get("/metrics").text
        assert gauge in metrics and 'class="fine"' not in metrics


@pytest.mark.slow
def test_predictions_that_are_not_the_argmax_get_a_warning_whose_flags_settle_it(tmp_path, annotator):
    def build(**options):
        options = lingdrift.BuildOptions(**options)
        profile = lingdrift.build(
            list(flagged(100, 1)), validation, out=tmp_path / "p", options=options, annotator=annotator
        )
        return profile.manifest.validation, " ".join(lingdrift.inspect(profile).warnings)

    validation = [
        {"text": row["text"], "label": row["label"], "probabilities": {"abusive": (p := row["score"]), "fine": 1 - p}}
        | {"prediction": "abusive" if p >= THRESHOLD else "fine"}
        for row in flagged(200, 2)
    ]
    found, warnings = build()
    assert found.implied_threshold == ("abusive", pytest.approx(THRESHOLD, abs=0.02))
    assert "are not the most probable class" in warnings and "--positive-class abusive --decision-threshold" in warnings
    assert "are not" not in build(positive_class="abusive", decision_threshold=found.implied_threshold[1])[1]


def test_stray_answers_in_validation_are_errors_and_not_classes(tmp_path, annotator):
    rows = corpus.reviews(200, 2)
    rows[:20] = [
        {"text": row["text"], "label": row["label"], "prediction": f"Sorry, {n}"} for n, row in enumerate(rows[:20])
    ]
    profile = lingdrift.build(corpus.reviews(100, 1), rows, out=tmp_path / "p", annotator=annotator)
    assert profile.manifest.classes == ["negative", "positive"]
    assert profile.manifest.normal.classes["(other)"] == pytest.approx(0.1, abs=0.01)
    window = lingdrift.Scorer(profile, annotator).summarize(rows)
    assert window.expected_accuracy == pytest.approx(profile.validation_accuracy, abs=0.02)
