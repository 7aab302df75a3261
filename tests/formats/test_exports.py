import json

import datasets
import pandas as pd
import pytest

from lingdrift import InputError, ReadOptions, Source

TEXTS = ["Fly me to Paris", "Hello there"]


def read(tmp_path, name, content, **columns):
    path = tmp_path / name
    if name.endswith(".csv") and not isinstance(content, str):
        content = pd.DataFrame(content).to_csv(index=False)
    elif name.endswith(".jsonl"):
        content = "\n".join(map(json.dumps, content))
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    source = Source(path, ReadOptions(columns))
    found = [(example.text, example.label, example.prediction, example.confidence) for example in source]
    source.require_named_columns()
    return found


def annotation(more=None, **answers):
    results = [{"from_name": name, "type": "choices", "value": {"choices": [each]}} for name, each in answers.items()]
    return {"result": results, "was_cancelled": False} | (more or {})


def task(text, *annotations, predictions=()):
    return {"id": 7, "data": {"doc": text}, "annotations": annotations, "predictions": predictions}


def argilla(text, *answers):
    responses = {"topic": [{"value": answer, "user_id": "u"} for answer in answers]}
    suggestions = {"topic": {"value": "travel", "score": 0.9, "agent": None}}
    return {"id": "r", "fields": {"text": text}, "metadata": {}, "suggestions": suggestions, "responses": responses}


def argilla_flat(text, answers):
    suggestion = {"topic.suggestion": "travel", "topic.suggestion.score": 0.9, "topic.suggestion.agent": None}
    states = answers and ["submitted"]
    return {
        "id": "r",
        "status": "x",
        "text": text,
        "topic.responses": answers,
        "topic.responses.status": states,
    } | suggestion


def argilla_1(text, answer):
    scored = [{"label": "travel", "score": 0.9}, {"label": "greet", "score": 0.1}]
    return {
        "id": "r",
        "text": None,
        "inputs": {"text": text},
        "prediction": scored,
        "annotation": answer,
        "multi_label": False,
    }


MADE = [annotation({"score": 0.9, "model_version": "m"}, topic="Travel")]
WITH_PREDICTIONS = {
    "label-studio.json": [
        task(TEXTS[0], *(annotation(topic=each) for each in ("Travel", "Greet", "Travel")), predictions=MADE),
        task(TEXTS[1], annotation({"was_cancelled": True}, topic="Greet"), predictions=MADE),
    ],
    "argilla.json": [argilla(TEXTS[0], "travel"), argilla(TEXTS[1])],
    "argilla-flat.jsonl": [argilla_flat(TEXTS[0], ["travel"]), argilla_flat(TEXTS[1], None)],
    "argilla-flat.csv": [argilla_flat(TEXTS[0], ["travel"]), argilla_flat(TEXTS[1], None)],
    "argilla-1.jsonl": [argilla_1(TEXTS[0], "travel"), argilla_1(TEXTS[1], None)],
    "argilla-1.csv": [argilla_1(TEXTS[0], "travel"), argilla_1(TEXTS[1], None)],
}
LABELS_ALONE = {
    "label-studio.csv": [
        {"annotation_id": 1, "created_at": "x", "lead_time": 2, "choice": label, "text": text}
        for text, label in zip(TEXTS, ["Travel", "No"], strict=True)
    ],
    "doccano.jsonl": [{"id": 1, "text": TEXTS[0], "label": ["travel"]}, {"id": 2, "data": TEXTS[1], "label": ["no"]}],
    "doccano.csv": [{"id": 1, "data": TEXTS[0], "label": ["travel"]}, {"id": 2, "data": TEXTS[1], "label": "no"}],
    "fasttext.train": f"__label__travel {TEXTS[0]}\n\n{TEXTS[1]}\t__label__no\n",
    "rasa.json": {
        "rasa_nlu_data": {
            "common_examples": [
                {"text": TEXTS[0], "intent": "travel", "entities": []},
                {"text": TEXTS[1], "intent": "no"},
            ]
        }
    },
    "rasa.yml": """version: "3.1"
nlu:
- intent: travel
  examples: |
    - Fly [me]{"entity": "who"} to [Paris](city)
- synonym: Paris
  examples: |
    - Lutetia
- intent: no
  examples:
  - text: |
      Hello there
""",
}


@pytest.mark.parametrize("name", WITH_PREDICTIONS)
def test_an_export_gives_its_labels_and_its_models_predictions(tmp_path, name):
    expected = [(TEXTS[0], "travel", "travel", 0.9), (TEXTS[1], None, "travel", 0.9)]
    assert read(tmp_path, name, WITH_PREDICTIONS[name]) == expected
    assert [label.label for label in Source(tmp_path / name).labels()] == ["travel"]


@pytest.mark.parametrize("name", LABELS_ALONE)
def test_training_files_and_exports_give_their_labels(tmp_path, name):
    assert [row[:2] for row in read(tmp_path, name, LABELS_ALONE[name])] == [(TEXTS[0], "travel"), (TEXTS[1], "no")]


def test_what_rasa_parsed_is_a_prediction_and_what_prodigy_rejected_is_no_label(tmp_path):
    ranking = [{"name": "greet", "confidence": 0.9}, {"name": "bye", "confidence": 0.1}]
    parsed = {"text": "Hi", "intent": ranking[0], "entities": [], "intent_ranking": ranking}
    assert read(tmp_path, "a.json", parsed) == [("Hi", None, "greet", 0.9)]
    tasks = [{"text": "Hi", "label": "GREET", "answer": answer, "_task_hash": 1} for answer in ("accept", "reject")]
    assert [row[1] for row in read(tmp_path, "b.jsonl", tasks)] == ["greet", None]


def test_a_project_with_two_questions_is_refused_until_one_is_named(tmp_path):
    tasks = [task("Hi", annotation(topic="Greet", tone="Warm"))]
    with pytest.raises(InputError, match="topic, tone could each be the label; name one with --label-column"):
        read(tmp_path, "a.json", tasks)
    for name in ("tone", "annotations[0].result[1].value.choices"):
        assert read(tmp_path, "a.json", tasks, label=name)[0][1] == "warm"


def test_a_project_with_two_models_is_refused_with_a_path_that_works(tmp_path):
    tasks = [task("Hi", predictions=[annotation({"model_version": each}, topic=each) for each in "ab"])]
    with pytest.raises(InputError, match="several models") as refused:
        read(tmp_path, "a.json", tasks)
    assert (
        read(tmp_path, "a.json", tasks, prediction=str(refused.value).split("-column ")[1].split(". ")[0])[0][2] == "a"
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", [task("Hi", annotation(topic="a"), annotation(topic="b"))], "item 1: the annotators disagree"),
        ("a.jsonl", [{"text": "Hi", "label": ["a", "b"]}], "2 labels for one text"),
        ("a.txt", "__label__a __label__b Hi\n", "2 labels for one text"),
        ("a.yml", "pipeline: []\n", "Rasa's training data"),
    ],
)
def test_what_has_no_one_label_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content)


def test_a_dataset_keeps_its_class_names_however_it_is_saved(tmp_path):
    features = {
        "text": datasets.Value("string"),
        "intent": datasets.ClassLabel(names=["Bad", "Good"]),
        "prediction": datasets.ClassLabel(names=["Good", "Bad"]),
    }
    columns = {"text": ["a", "b"], "intent": [1, -1], "prediction": [0, 1]}
    dataset = datasets.Dataset.from_dict(columns, datasets.Features(features))
    dataset.to_parquet(tmp_path / "a.parquet")
    datasets.DatasetDict(train=dataset).save_to_disk(tmp_path / "saved")
    for data in (dataset, tmp_path / "a.parquet", tmp_path / "saved" / "train"):
        source = Source(data)
        examples = [example.renamed(source.class_names) for example in source]
        assert [(example.label, example.prediction) for example in examples] == [("good", "good"), (None, "bad")]
    with pytest.raises(InputError, match=r"Name one: .*train"):
        Source(tmp_path / "saved")
