import base64

import pytest

from lingdrift import Example, InputError, Source
from lingdrift.formats import payloads
from tests.support.corpus import write_jsonl


def tensor(name, datatype, shape, data):
    return {"name": name, "datatype": datatype, "shape": shape, "data": data}


@pytest.mark.parametrize(
    "request_body",
    [
        {"instances": ["a", "b"]},
        {"instances": [{"text": "a"}, {"sentence": "b"}]},
        {"inputs": ["a", "b"]},
        {"inputs": [tensor("input-0", "BYTES", [2], ["a", "b"])]},
        {"inputs": [tensor("input-0", "BYTES", [2, 1], [["a"], ["b"]])]},
    ],
)
def test_requests(request_body):
    assert payloads.inputs(request_body) == [{"text": "a"}, {"text": "b"}]


def test_pairs_keep_their_order():
    body = {"inputs": [tensor("hypothesis", "BYTES", [1], ["h"]), tensor("premise", "BYTES", [1], ["p"])]}
    assert payloads.inputs(body) == payloads.inputs({"instances": [["p", "h"]]}) == [{"text": "p", "text_pair": "h"}]


@pytest.mark.parametrize(
    "response",
    [
        {"predictions": [1, 0]},
        {"predictions": [{"0": 0.1, "1": 0.9}, {"0": 0.8, "1": 0.2}]},
        {"predictions": [[0.1, 0.9], [0.8, 0.2]]},
        {"predictions": [{"label": "1", "score": 0.9}, {"label": "0", "score": 0.8}]},
        {"outputs": [tensor("output-0", "INT64", [2], [1, 0])]},
        {"outputs": [tensor("logits", "FP32", [2, 2], [-1.5, 2.0, 3.0, 1.0])]},
        {"outputs": [tensor("label", "BYTES", [2], ["1", "0"]), tensor("score", "FP32", [2], [0.9, 0.8])]},
    ],
)
def test_responses(response):
    assert [Example(text="", **fields).prediction for fields in payloads.outputs(response, 2)] == ["1", "0"]


def test_a_response_of_another_length_is_refused():
    with pytest.raises(InputError, match="3 instances"):
        payloads.outputs({"predictions": [1, 0]}, 3)


def test_sagemaker_capture_finds_its_ground_truth(tmp_path):
    def capture(sent, answered, **event):
        sides = [dict(zip(("observedContentType", "encoding", "data"), side, strict=True)) for side in (sent, answered)]
        data = dict(zip(("endpointInput", "endpointOutput"), sides, strict=True))
        return {"captureData": data, "eventMetadata": event | {"inferenceTime": "2026-03-01T10:00:00Z"}}

    encoded = base64.b64encode(b'[{"label": "NEGATIVE", "score": 0.7}]').decode()
    calls = [
        capture(
            ("application/json", "JSON", '{"inputs": "Bad."}'), ("application/json", "BASE64", encoded), eventId="e1"
        ),
        capture(
            ("text/csv", "CSV", "Good, really"), ("text/csv", "CSV", "positive,0.9\n"), eventId="e2", inferenceId="i2"
        ),
    ]
    truth = [
        {"groundTruthData": {"data": "positive", "encoding": "CSV"}, "eventMetadata": {"eventId": i}}
        for i in ("e1", "i2")
    ]
    write_jsonl(tmp_path / "capture.jsonl", calls)
    labels = write_jsonl(tmp_path / "truth.jsonl", truth)
    found = [(e.id, e.text, e.prediction, e.confidence, e.outcome, e.timestamp.hour) for e in Source(tmp_path)]
    assert found == [("e1", "Bad.", "negative", 0.7, 0.0, 10), ("i2", "Good, really", "positive", 0.9, 1.0, 10)]
    assert [(label.id, label.label) for label in Source(labels).labels()] == [("e1", "positive"), ("i2", "positive")]
