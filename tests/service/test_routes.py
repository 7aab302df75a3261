import json
import math
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

import lingdrift
from lingdrift.ingest.engine import sampled
from lingdrift.ingest.settings import EngineSettings
from lingdrift.monitor.policy import Policy
from lingdrift.service import parameters
from lingdrift.service.gauges import StoreGauges
from tests.support import corpus
from tests.support.processes import eventually, gauge, gauges, program, serving
from tests.support.traffic import PROFILE, Traffic

ROWS = corpus.reviews(200, 30)
TRAFFIC = corpus.unlabelled(ROWS)
TOTAL = {"segment": "all", "window": "last_1000"}


def window(http, profile="films"):
    return http.get(f"/profiles/{profile}/status").json()["windows"]["last_1000"]


def test_a_result_has_the_designed_shape_and_is_counted_before_the_reply(http):
    result = http.post("/score", json=TRAFFIC[0]).json()
    released = ["id", "profile", "drift", "percentile", "p_correct", "estimator", "flags"]
    assert list(result) == [*released, "prediction", "likely_class", "novelty", "language"]
    assert window(http)["examples"] == 1
    assert http.post("/score", json={"text": "Unseen.", "record": False}).json()["id"]
    assert http.post("/profiles/films/explain", json={"text": "A film."}).json()["explanation"]["vocabulary"]["score"]
    assert http.post("/score/batch", json={"examples": []}).json() == {"results": []}
    assert window(http)["examples"] == 1


def test_16_clients_get_a_serial_runs_scores(http, scorer):
    with ThreadPoolExecutor(16) as pool:
        results = list(pool.map(lambda row: http.post("/score", json=row).json(), TRAFFIC))
    for served, serial in zip(results, scorer.pipe(TRAFFIC), strict=True):
        assert served["id"] == serial.id and served["drift"] == pytest.approx(serial.drift, abs=0.002)
    assert window(http)["examples"] == 200


def test_metrics_say_what_the_status_says_and_pass_promtool(http):
    assert gauge(http.get("/metrics").text, "expected_accuracy_ratio", **TOTAL) is None
    http.post("/score/batch", json={"examples": [row | {"segment": 'we"b'} for row in TRAFFIC]})
    labels = [{"id": row["id"], "label": row["label"].upper(), "random": True} for row in ROWS[:100]]
    receipt = http.post("/labels", json={"labels": [*labels, {"id": "later", "label": "LABEL_1"}]}).json()
    assert receipt == {"accepted": 101, "matched": 100, "pending": 1, "without_prediction": 0, "unknown_class": 1}
    text, status = http.get("/metrics").text, window(http)
    for name, value in {
        "expected_accuracy_ratio": status["expected_accuracy"],
        "expected_accuracy_lower_ratio": status["lower"],
        "expected_accuracy_upper_ratio": status["upper"],
        "observed_accuracy_ratio": corpus.accuracy_of(ROWS[:100]),
        "corrected_accuracy_ratio": status["corrected"]["value"],
        "window_examples": 200,
    }.items():
        assert gauge(text, name, **TOTAL) == gauge(text, name, **TOTAL | {"segment": 'we"b'}) == pytest.approx(value)
    assert gauge(text, "estimator_accuracy_ratio", estimator="cbpe", **TOTAL) == status["estimates"]["cbpe"]
    assert gauge(text, "drift_score", dimension="semantic", **TOTAL) == status["drift"]["semantic"]
    assert gauge(text, "alarm", segment="all", kind="language") == 0
    assert gauge(text, "alarm", segment="all", kind="expected_accuracy") is None
    subprocess.run([program("promtool"), "check", "metrics"], input=text.encode(), check=True)


def test_the_embedded_store_drains_its_own_queue_at_the_sampling_rate(profile_path, tmp_path, annotator):
    with serving(profile_path, tmp_path / "s.db", annotator, policy=Policy(sample_rate=0.5)) as http:
        first, again = (http.post("/ingest", json={"examples": TRAFFIC}) for _ in range(2))
        assert first.status_code == 202 and first.json() == again.json() and 70 < first.json()["queued"] < 130
        eventually(lambda: gauge(http.get("/metrics").text, "queue_depth") == 0)
        assert window(http)["examples"] == first.json()["queued"]
        text = http.get("/metrics").text
        assert gauge(text, "sampling_ratio") == 0.5
        assert gauge(text, "examples_total", outcome="sampled_out") == 2 * (200 - first.json()["queued"])
        queued = [row["text"] for row in TRAFFIC if sampled(row["id"], 0.5)]
        assert len(queued) == first.json()["queued"]
        eventually(lambda: not any(text.encode() in stored for stored in [files_of(tmp_path)] for text in queued))


def files_of(folder):
    return b"".join(path.read_bytes() for path in folder.glob("*.db*") if not path.name.endswith("reserve"))


def test_a_review_is_drawn_followed_and_finished(http):
    http.post("/score/batch", json={"examples": TRAFFIC})
    drawn = http.post("/profiles/films/reviews", json={"count": 40, "window": "1h", "stratify": "class"})
    assert drawn.status_code == 201 and http.post("/profiles/films/reviews").json()["asked"] == 50
    truth, path = {row["id"]: row["label"] for row in ROWS}, f"/profiles/films/reviews/{drawn.json()['id']}"
    http.post("/labels", json={"labels": [{"id": c["id"], "label": truth[c["id"]]} for c in drawn.json()["random"]]})
    done = http.get(path).json()
    assert (done["answered"], done["random"], list(done["classes"])) == (40, [], ["negative", "positive"])
    assert gauge(http.get("/metrics").text, "combined_accuracy_ratio", **TOTAL) == pytest.approx(
        done["combined"]["value"], abs=1e-3
    )
    assert http.get(f"{path}x").json()["error"] == "unknown_review"


def test_history_takes_from_and_to_and_an_unknown_parameter_is_refused_or_warned_of(http, caplog):
    http.post("/score/batch", json={"examples": [row | {"timestamp": time.time() - 90 * 86_400} for row in TRAFFIC]})
    start, end = (datetime.now(UTC) - timedelta(days=days) for days in (100, 80))
    for query in (f"from={start.isoformat()}&to={end.timestamp()}", f"span=20d&to={end.date()}"):
        assert [point["examples"] for point in http.get(f"/profiles/films/history?{query}").json()["points"]] == [200]
    parameters._warn_once.cache_clear()
    assert http.get("/profiles/films/history?form=1").is_success and "takes: span, segment, from, to" in caplog.text
    for path, message in {
        "/profiles/films/history?from=soon": "`from` is a time",
        "/profiles/films/history?from=2020-02-01&to=2020-01-01": "before",
        "/profiles/films/likely-errors?windw=1h": "'windw'. This route takes: window, from",
    }.items():
        response = http.get(path)
        assert response.status_code == 422 and message in response.json()["detail"]


def test_a_replica_with_no_model_points_to_ingest_and_a_full_queue_says_429(profile_path, location):
    with serving(profile_path, location, None, max_queue=150) as http:
        refused = http.post("/score", json=TRAFFIC[0])
        assert refused.status_code == 503 and "/ingest" in refused.json()["detail"]
        assert http.get("/readyz").status_code == 200
        assert http.post("/ingest", json={"examples": TRAFFIC[:100]}).status_code == 202
        full = http.post("/ingest", json={"examples": TRAFFIC[100:]})
        assert (full.status_code, full.headers["retry-after"]) == (429, "1")
        assert gauge(http.get("/metrics").text, "queue_depth") == 100


def test_overload_is_shed_while_health_and_metrics_answer(profile_path, tmp_path, annotator, monkeypatch):
    free, encode = threading.Event(), annotator.encoder.encode
    monkeypatch.setattr(annotator.encoder, "encode", lambda *batch: free.wait(90) and encode(*batch))
    with (
        serving(profile_path, tmp_path / "s.db", annotator, max_backlog_tokens=40) as http,
        ThreadPoolExecutor(12) as pool,
    ):
        posts = [pool.submit(http.post, "/score", json=row) for row in TRAFFIC[:12]]
        eventually(lambda: any(post.done() for post in posts))
        assert http.get("/healthz").is_success and gauge(http.get("/metrics").text, "backlog_tokens") >= 40
        free.set()
        statuses = [post.result().status_code for post in posts]
        assert set(statuses) == {200, 429} and window(http)["examples"] == statuses.count(200)


@pytest.mark.slow
def test_profiles_appear_without_a_restart_and_keep_their_own_windows(profile_path, tmp_path, annotator):
    shutil.copytree(profile_path, tmp_path / "profiles" / "films")
    with serving(tmp_path / "profiles", tmp_path / "s.db", annotator) as http:
        lingdrift.build(corpus.reviews(100, 7), out=tmp_path / "profiles" / "bare", annotator=annotator)
        eventually(lambda: len(http.get("/profiles").json()["profiles"]) == 2)
        assert http.post("/score", json=TRAFFIC[0]).status_code == 422
        assert http.post("/score", json=TRAFFIC[0] | {"profile": "nope"}).status_code == 404
        batch = {"profile": "bare", "examples": [*TRAFFIC[:40], TRAFFIC[0] | {"profile": "films"}]}
        results = http.post("/score/batch", json=batch).json()["results"]
        assert [(r["profile"], r["p_correct"] is None) for r in results[-2:]] == [("bare", True), ("films", False)]
        assert (window(http, "bare")["examples"], window(http)["examples"]) == (40, 1)
        assert window(http, "bare")["expected_accuracy"] is None and window(http, "bare")["drift"]["semantic"]
        assert all(http.get(f"/profiles/bare/{route}").is_success for route in ("explanation", "review", "history"))


def test_kserve_events_become_examples(http):
    def event(side, body, call="c1"):
        headers = {"Ce-Id": call, "Ce-Type": f"org.kubeflow.serving.inference.{side}", "Ce-Inferenceservicename": "x"}
        return http.post("/ingest/kserve", json=body, headers=headers).status_code

    texts = {"name": "text", "datatype": "BYTES", "shape": [1], "data": ["An awful plot."]}
    assert event("response", {"predictions": [{"negative": 0.1, "positive": 0.9}]}) == 200
    assert event("request", {"instances": ["A great film."]}) == event("request", {"inputs": [texts]}, "c2") == 200
    assert event("response", {"outputs": [texts | {"data": ["negative"]}]}, "c2") == 200
    assert event("request", {"instances": [[1, 2, 3]]}, "c3") == 422
    eventually(lambda: window(http)["examples"] == 2)
    http.post("/labels", json={"labels": [{"id": "c1", "label": "positive"}, {"id": "c2", "label": "negative"}]})
    assert window(http)["observed_accuracy"] == 1


HOSTILE = {
    "nan": (b'{"text": "a", "confidence": NaN}', 422),
    "infinity": (b'{"text": "a", "embedding": [1e999]}', 422),
    "huge integer": (b'{"text": "a", "correct": ' + b"9" * 5000 + b"}", 422),
    "far future": (b'{"text": "a", "timestamp": 1e300}', 422),
    "year one": (b'{"text": "a b", "timestamp": "0001-01-01T00:00:00Z"}', 200),
    "surrogate": (b'{"text": "a \\ud800"}', 422),
    "surrogate key": (b'{"text": "a", "\\ud800": 1, "probabilities": {"\\udfff": 1}}', 422),
    "nul": (b'{"text": "\\u0000"}', 200),
    "nul id": (b'{"text": "a", "id": "\\u0000"}', 422),
    "not utf-8": (b'{"text": "\xff"}', 422),
    "cut short": (b'{"text": ', 422),
    "megabyte word": (json.dumps({"text": "x" * 2**20}).encode(), 413),
    "long punctuation": (json.dumps({"text": "!" * 99_999}).encode(), 200),
    "nesting": (b'{"text": "a", "probabilities": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", 422),
    "brackets in a text": (json.dumps({"text": '\\" [{' * 99}).encode(), 200),
    "many classes": (json.dumps({"text": "a", "probabilities": [0.1] * 5000}).encode(), 422),
}


def test_hostile_input_is_refused_or_flagged_and_harms_nothing_in_flight(http, caplog):
    with ThreadPoolExecutor(4) as pool:
        ordinary = [pool.submit(http.post, "/score", json=row) for row in TRAFFIC[:60]]
        for name, (body, status) in HOSTILE.items():
            response = http.post("/score", content=body)
            assert response.status_code == status, name
            assert response.json()["flags"] if status == 200 else list(response.json()) == ["error", "detail"], name
        assert [post.result().status_code for post in ordinary] == [200] * 60
    assert window(http)["examples"] == 60 + sum(status == 200 for _, status in HOSTILE.values())
    assert all(map(math.isfinite, gauges(http.get("/metrics").text).values()))
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_a_scrape_that_runs_out_of_time_has_current_totals_and_the_segments_as_last_judged(tmp_path, monkeypatch):
    engine = EngineSettings(profiles=PROFILE, store=str(tmp_path / "s.db")).open(Policy(), None)
    monitor, traffic = engine.monitor("films"), Traffic(engine.store)
    traffic.send(monitor, 3, segment="web")
    monitor.judge()
    traffic.send(monitor, 2, segment="web")
    for seconds, expected in [(0, [5, 3]), (60, [5, 5])]:
        monkeypatch.setattr("lingdrift.service.gauges.FRESH_SECONDS", seconds)
        text = StoreGauges(engine).text()
        assert [gauge(text, "window_examples", segment=name, window="1h") for name in ("all", "web")] == expected
