"""Real processes, killed. Nothing acknowledged is lost, and nothing counts twice."""

import json
import resource
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from lingdrift.store.interface import Limit, StoreFullError
from lingdrift.store.opening import open_store
from tests.support import corpus
from tests.support.processes import BIN, eventually, free_port, gauge, gauges, serving, web
from tests.support.traffic import Traffic

TRAFFIC = corpus.unlabelled(corpus.reviews(3000, 40))
DAY = {"segment": "all", "window": "24h"}


@pytest.fixture
def serve(spawn, profile_path):
    def start(store, *flags, **options):
        port = free_port()
        process = spawn(
            BIN / "lingdrift", "serve", "--profiles", profile_path, "--store", store, "--port", port, *flags, **options
        )
        process.url = f"http://127.0.0.1:{port}"
        return process

    return start


def ready(process):
    return process.ready(f"{process.url}/readyz")


def metric(url, name, **labels):
    return gauge(web.get(f"{url}/metrics", timeout=30).text, name, **labels)


class Load:
    """Sends every batch until some replica acknowledges it. `let` releases the next stretch of the stream."""

    def __init__(self, routes):
        self.acknowledged, self._routes, self._allowed = 0, routes, threading.Semaphore(0)
        self._lock, self._pool = threading.Lock(), ThreadPoolExecutor(4)
        self._sends = [self._pool.submit(self._send, start) for start in range(0, len(TRAFFIC), 20)]

    def let(self, examples):
        """Returns in mid-stretch, so that what happens next meets requests in flight."""
        goal = self.acknowledged + examples // 3
        self._allowed.release(examples // 20)
        eventually(lambda: self.acknowledged >= goal)

    def finish(self):
        self._allowed.release(len(TRAFFIC))
        for send in self._sends:
            send.result(200)

    def _send(self, start):
        assert self._allowed.acquire(timeout=200)
        attempts = iter(range(start // 20, 10**6))

        def post():
            route = self._routes[next(attempts) % len(self._routes)]
            response = web.post(route, json={"examples": TRAFFIC[start : start + 20]}, timeout=30)
            assert response.status_code in (200, 202, 429, 503)
            return response.is_success

        eventually(post, 180)
        with self._lock:
            self.acknowledged += 20


def assert_counted_once(url, scorer):
    eventually(lambda: metric(url, "queue_depth") == 0)
    assert metric(url, "window_examples", **DAY) == len(TRAFFIC) and metric(url, "queue_set_aside") == 0
    expected = scorer.summarize(TRAFFIC).drift["vocabulary"]
    assert metric(url, "drift_score", dimension="vocabulary", **DAY) == pytest.approx(expected, abs=1e-7)


@pytest.mark.slow
def test_two_replicas_and_two_workers_with_one_of_each_killed_and_redis_restarted_and_failed_over(
    serve, spawn, redis_pair, profile_path, scorer
):
    store = f"{redis_pair.url}?replicas=1"
    replicas = [serve(store), serve(store, "--no-load-model")]
    worker = [BIN / "lingdrift-worker", "score", "--profiles", profile_path, "--store", store]
    ports = [free_port(), free_port()]
    workers = [spawn(*worker, "--reclaim-after", "2s", "--metrics-port", port) for port in ports]
    for each in workers:
        each.until(lambda each=each: "Scoring queued" in each.log.read_text(), timeout=300)
    first, second = (ready(replica).url for replica in replicas)
    load = Load([f"{first}/ingest", f"{second}/ingest", f"{first}/score/batch"])
    load.let(600)
    workers[0].kill()
    load.let(600)
    replicas[1].kill()
    replicas[1].start()
    load.let(600)
    redis_pair.fail_over()
    load.let(600)
    redis_pair.sentinel.popen.send_signal(signal.SIGSTOP)  # so that this one is a restart, however slow
    redis_pair.primary.kill()
    redis_pair.primary.start()
    redis_pair.sentinel.popen.send_signal(signal.SIGCONT)
    load.finish()
    for replica in replicas:
        assert_counted_once(ready(replica).url, scorer)
    shared = [
        {k: v for k, v in gauges(web.get(f"{url}/metrics").text).items() if ("window", "24h") in k}
        for url in (first, second)
    ]
    assert shared[0] == pytest.approx(shared[1], abs=1e-9)
    assert metric(f"http://127.0.0.1:{ports[1]}", "examples_total", outcome="counted") > 0
    workers[1].popen.terminate()
    assert workers[1].popen.wait(60) == 0


@pytest.mark.slow
def test_the_embedded_store_after_kill_9_and_a_graceful_stop(serve, tmp_path, scorer):
    service = ready(serve(tmp_path / "state.db"))
    load = Load([f"{service.url}/ingest", f"{service.url}/score/batch"])
    load.let(1500)
    service.kill()
    service.start()
    load.finish()
    assert_counted_once(service.url, scorer)

    with ThreadPoolExecutor(1) as pool:
        long = [{"text": f"Secret words {number}. " * 80} for number in range(400)]
        in_flight = pool.submit(httpx.post, f"{service.url}/score/batch", json={"examples": long}, timeout=90)
        eventually(lambda: metric(service.url, "backlog_tokens"))
        service.popen.terminate()
        assert len(in_flight.result().json()["results"]) == 400
    assert service.popen.wait(60) == 0
    lines = service.log.read_text().splitlines()
    assert all({"time", "level", "message"} <= set(json.loads(line)) and "Secret" not in line for line in lines)


def assert_away(http):
    for path, body in [
        ("/score", TRAFFIC[1]),
        ("/ingest", {"examples": TRAFFIC[1:2]}),
        ("/labels", {"labels": [{"id": 1, "correct": 1}]}),
    ]:
        response = http.post(path, json=body)
        assert (response.status_code, response.json()["error"]) == (503, "store_unavailable")
    eventually(lambda: http.get("/readyz").status_code == 503 and gauge(http.get("/metrics").text, "store_up") == 0)
    assert http.get("/healthz").status_code == 200


def assert_back(http, examples):
    eventually(lambda: http.get("/readyz").is_success and http.post("/score", json=TRAFFIC[1]).is_success)
    assert gauge(http.get("/metrics").text, "window_examples", **DAY) == examples


@pytest.mark.parametrize("fault", ["killed", "frozen"])
def test_while_redis_is_away_requests_get_503_and_then_it_recovers(profile_path, redis_server, annotator, fault):
    begin, end = {
        "killed": (redis_server.kill, redis_server.start),
        "frozen": [lambda s=s: redis_server.popen.send_signal(s) for s in (signal.SIGSTOP, signal.SIGCONT)],
    }[fault]
    with serving(profile_path, redis_server.url, annotator) as http:
        http.post("/score", json=TRAFFIC[0])
        begin()
        assert_away(http)
        assert http.post("/score", json={"text": "Needs no store.", "record": False}).is_success
        assert gauge(http.get("/metrics").text, "window_examples", **DAY) is None
        end()
        assert_back(http, 2)


@pytest.mark.slow
@pytest.mark.parametrize(("refusal", "named"), [("min-replicas-to-write", "fewer replicas"), ("replica", "a replica")])
def test_reads_work_while_redis_refuses_writes(profile_path, redis_server, annotator, refusal, named):
    with serving(profile_path, redis_server.url, annotator) as http:
        http.post("/score", json=TRAFFIC[0])
        if refusal == "replica":
            redis_server.client.replicaof("127.0.0.1", free_port())
        else:
            redis_server.client.config_set(refusal, 1)
        assert_away(http)
        assert named in http.post("/score", json=TRAFFIC[1]).json()["detail"]
        for route in ("status", "history", "explanation", "likely-errors"):
            assert http.get(f"/profiles/films/{route}").is_success
        assert gauge(http.get("/metrics").text, "window_examples", **DAY) == 1
        redis_server.client.replicaof("no", "one")
        redis_server.client.config_set("min-replicas-to-write", 0)
        assert_back(http, 2)


@pytest.mark.slow
def test_a_full_redis_drains_and_makes_room_by_itself(profile_path, redis_server, annotator, scorer):
    with closing(open_store(redis_server.url)) as store:
        traffic = Traffic(store)
        traffic.now = time.time()
        traffic.send(monitor := traffic.monitor(scorer.profile), 8000)
        store.queue.put([json.dumps(row | {"profile": "films"}).encode() for row in TRAFFIC[2:52]], Limit(99, 10**6))
        redis_server.client.config_set("maxmemory", int(0.9 * redis_server.client.info("memory")["used_memory"]))
        with pytest.raises(StoreFullError):
            traffic.send(monitor, 1)
    with serving(profile_path, redis_server.url, annotator, drain=True) as http:
        eventually(lambda: gauge(http.get("/metrics").text, "queue_depth") == 0)
        assert_back(http, 8051)


@pytest.mark.slow
def test_the_service_starts_and_prunes_though_its_file_cannot_grow(serve, tmp_path, scorer):
    with closing(open_store(str(path := tmp_path / "state.db"))) as store:
        traffic = Traffic(store)
        traffic.now = time.time()
        traffic.send(monitor := traffic.monitor(scorer.profile), 3000)
        monitor.roll_up()
    limit = (path.stat().st_size,) * 2
    flags = ("--no-load-model", "--max-examples", 1000)
    service = ready(serve(path, *flags, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)))
    with closing(open_store(str(path))) as store:
        service.until(lambda: store.monitor("films").count() == 1000)
    assert metric(service.url, "window_examples", **DAY) == 3000


@pytest.mark.slow
def test_a_service_may_start_before_its_store(profile_path, redis_server, annotator):
    redis_server.kill()
    with serving(profile_path, redis_server.url, annotator) as http:
        assert_away(http)
        redis_server.start()
        assert_back(http, 1)


@pytest.mark.slow
def test_a_full_disk_is_a_503(serve, tmp_path):
    service = ready(serve(tmp_path / "state.db"))
    with httpx.Client(base_url=service.url, timeout=30) as http:
        http.post("/score", json=TRAFFIC[0])
        resource.prlimit(service.popen.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))  # no file can grow
        assert_away(http)
        resource.prlimit(service.popen.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert_back(http, 2)


@pytest.mark.slow
def test_two_replicas_both_say_100_after_100_posts(profile_path, location, annotator):
    with serving(profile_path, location, annotator) as one, serving(profile_path, location, annotator) as other:
        for number, row in enumerate(TRAFFIC[:100], 1):
            (one, other)[number % 2].post("/score", json=row)
            if number % 25 == 0:
                assert [gauge(each.get("/metrics").text, "window_examples", **DAY) for each in (one, other)] == [
                    number
                ] * 2
