import json
import shlex

import pytest

import lingdrift
from lingdrift import BuildOptions, Example, ReadOptions, Scorer, Source
from lingdrift.scoring.templates import template_in
from tests.support import corpus
from tests.support.processes import serving

PROMPT = "Classify the customer's sentiment.\n\nReview: {text}\nAnswer:"
ROWS = corpus.reviews(60, 5)


def prompted(rows):
    return [row | {"text": PROMPT.format(text=row["text"])} for row in rows]


def in_json(rows):
    return [row | {"text": json.dumps({"review": row["text"] + ' "Ah"', "lang": "en"})} for row in rows]


@pytest.mark.parametrize(("wrap", "name"), [(prompted, "a prompt template"), (in_json, "a JSON wrapper")])
def test_it_is_named_with_advice_that_gives_the_bare_texts_estimate(scorer, caplog, wrap, name):
    bare = scorer.summarize(ROWS)
    assert "--template" not in caplog.text
    scorer.summarize(wrap(ROWS))
    (warning,) = (message for message in caplog.messages if "--template" in message)
    (template,) = shlex.split(warning.partition("--template")[2].removesuffix("."))
    caplog.clear()
    stripped = scorer.summarize(Source(wrap(ROWS), ReadOptions(template=template)))
    assert name in warning and not caplog.messages
    assert stripped.expected_accuracy == bare.expected_accuracy


def test_usual_openings_and_one_message_with_other_numbers_are_no_template():
    assert template_in([f"How do I {row['text']}" for row in ROWS[:40]]) is None
    assert template_in([f"My order {number} has still not arrived at my house." for number in range(40)]) is None


@pytest.mark.slow
def test_a_profile_keeps_its_template_for_every_route(profile_path, files, annotator, scorer, tmp_path, monkeypatch):
    def notes(http):
        assert http.post("/score/batch", json={"examples": prompted(ROWS)}).is_success
        return " ".join(http.get("/profiles/films/status").json()["windows"]["last_1000"]["notes"])

    with serving(profile_path, tmp_path / "a.db", annotator) as http:
        assert "prompt template" in (said := notes(http)) and "sentiment" not in said
    monkeypatch.setattr("lingdrift.building.calibrate.annotator_for", lambda *_: annotator)
    monkeypatch.setattr(annotator, "close", lambda: None)
    options = BuildOptions(reading=ReadOptions(template=PROMPT))
    profile = lingdrift.calibrate(profile_path, files.validation, out=tmp_path / "films", options=options)
    (row,), own = prompted(ROWS[:1]), Scorer(profile, annotator)
    drift = pytest.approx(scorer.score(ROWS[0]).drift, abs=1e-4)
    assert own.score(row).drift == drift and own.score(Example(**row)).drift == drift
    assert next(own.pipe([Example(**row)])).drift == drift
    with serving(tmp_path / "films", tmp_path / "b.db", annotator) as http:
        assert http.post("/score", json=row).json()["drift"] == drift and "template" not in notes(http)


def test_a_template_that_training_had_too_is_not_warned_of(annotator, tmp_path, caplog):
    train, validation = prompted(corpus.reviews(200, 1)), prompted(corpus.reviews(150, 2))
    profile = lingdrift.build(train, validation, out=tmp_path / "p", annotator=annotator)
    Scorer(profile, annotator).summarize(prompted(ROWS))
    assert "--template" not in caplog.text
