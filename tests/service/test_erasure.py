"""Erased means erased: from every route, and from every file."""

import json

import pytest

from lingdrift import Label
from lingdrift.ingest.forgetting import forget
from lingdrift.monitor.policy import Policy
from lingdrift.store.interface import Limit
from lingdrift.store.opening import open_store
from lingdrift.store.rows import ERASED, Revision
from tests.support import corpus
from tests.support.processes import serving
from tests.support.traffic import Traffic, counts

MARK = "zephyra"
TRAFFIC = corpus.unlabelled(corpus.reviews(200, 30), subject="bo")


def marked(name):
    """With the mark in every field that holds a sender's words, but for the names that many examples share."""
    fields = ("id", "text", "text_pair", "prediction", "label", "model_version")
    return {field: f"{MARK} {field} {name}" for field in fields} | {
        "subject": f"{MARK} subject",
        "probabilities": {"positive": 0.3, f"{MARK} class": 0.7},
        "metadata": {"tenant": f"{MARK} tenant"},
        "segment": "web",
    }


@pytest.mark.slow
def test_after_forget_no_route_and_no_file_has_the_mark(profile_path, location, tmp_path, annotator, request):
    if "://" in location:
        redis = request.getfixturevalue("redis_server").client
        redis.config_set("rdbcompression", "no")  # or the mark could hide in a compressed value
        redis.save()

    def holders():
        routes = ("status", "explanation?top=100", "review?count=1000", "export?what=labelled", "history")
        routes += ("reviews", "slices", "incidents", "versions")
        shown = {route: http.get(f"/profiles/films/{route}").raise_for_status().content for route in routes}
        shown |= {path.name: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
        return [name for name, content in shown.items() if MARK.encode() in content.lower()]

    def post(path, **body):
        return http.post(path, json=body).raise_for_status().json()

    rows = [marked(n) if n % 4 == 0 else row for n, row in enumerate(TRAFFIC)]
    with serving(profile_path, location, annotator, policy=Policy(keep_text=True), drain=False) as http:
        queue = http.service.engine.store.queue
        post("/score/batch", examples=rows)
        post("/score/batch", examples=[rows[4] | {"model_version": "v2", "shadow": True}])
        for by in ("person", "model"):
            answer = {"label": f"{MARK} late", "labeller": f"{MARK} {by}", "by": by}
            post("/labels", labels=[{"id": f"{MARK} id {name}"} | answer for name in (0, "early", "queued")])
        drawn = [each["id"] for each in post("/profiles/films/reviews", where=rows[0]["metadata"])["random"]]
        assert post("/profiles/films/claims", holder=f"{MARK} holder", ids=drawn, random=True)["yours"]
        http.service.engine.monitor("films").judge()
        post("/ingest", examples=[marked("set aside"), marked("done"), TRAFFIC[1], marked("queued"), TRAFFIC[2]])
        aside, done = queue.take("test", 2, 60, 0)
        queue.set_aside(aside, "why")
        queue.acknowledge([done])
        half = {"Ce-Id": f"{MARK} call", "Ce-Type": "org.kubeflow.serving.inference.request"}
        http.post("/ingest/kserve", json={"instances": [f"{MARK} said"]}, headers=half).raise_for_status()
        assert len(holders()) >= 3

        whose = {"subjects": [f"{MARK} subject"], "ids": [f"{MARK} call", f"{MARK} id early", f"{MARK} id late"]}
        assert http.post("/forget", json=whose | {"profile": "flims"}).status_code == 404
        assert post("/forget", **whose) == {"examples": 51, "queued": 3, "remaining": []}
        assert holders() == [] and queue.depth()[:2] == (2, 0)

        post("/score/batch", examples=[rows[0], marked("late"), marked("queued")])  # retries, and one that was late
        assert {each["examples"] for each in http.get("/profiles/films/status").json()["windows"].values()} == {150}
        assert post("/forget", **whose) == {"examples": 0, "queued": 0, "remaining": []} and holders() == []


def test_a_replica_that_is_behind_forgets_too(store):
    traffic = Traffic(store)
    ids = traffic.send(replica := traffic.monitor(), 50)
    assert counts(replica)["1h"] == 50
    traffic.send(replica, 10)
    forget(store, ids[:20], [], None, traffic.now)
    assert set(counts(replica).values()) == {40}


def test_an_erased_id_is_refused_for_the_retention_however_many_labels_wait(store):
    traffic = Traffic(store)
    traffic.send(monitor := traffic.monitor(max_examples=1000, retention="1d"), 1)
    forget(store, ["now"], [], None, traffic.now)
    store.monitor("films").label([Revision("by a release", bytes([ERASED]) * ERASED, b"")], traffic.now, force=True)
    traffic.now += 1
    monitor.label([Label(id=f"unmatched {n}", correct=True) for n in range(1100)])
    for expected in (False, True):
        monitor.prune()
        late = [traffic.make(1, id=name)[0] for name in ("now", "by a release")]
        assert [receipt.new for receipt in monitor.record(late)] == [expected] * 2
        traffic.now += 86_400


def test_what_is_left_for_redis_s_operator_is_said(redis_pair):
    redis_pair.primary.client.execute_command("ACL SETUSER default -bgrewriteaof")
    (store := open_store(redis_pair.url)).queue.put([b"{}"] * 10_001, Limit(10**6, 10**6))
    left = json.dumps(forget(store, ["a"], [], None, 0).remaining)
    assert "refused or failed BGREWRITEAOF" in left and "replicas" in left and "drained" in left
