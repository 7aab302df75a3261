import subprocess
import sys

import numpy as np
import pytest

from lingdrift import Client, InputError
from lingdrift.client.connection import Connection
from lingdrift.errors import UnavailableError
from tests.support.processes import eventually, free_port, gauge, serving


def settled(http):
    eventually(lambda: gauge(http.get("/metrics").text, "queue_depth") == 0)
    return http.get("/profiles/films/status").json()["windows"]["last_1000"]


def test_it_batches_examples_and_labels_and_drops_only_the_bad_ones(http):
    with Client(http.url, batch_size=50) as client:
        for number in range(120):
            identifier = client.log(f"Film {number}.", probabilities={"positive": np.float32(0.8), "negative": 0.2})
            client.label(identifier, "positive")
        client.log(None)
        client.log("a", confidence=float("nan"))
        client.log("a", embedding=object())
        client.log("x" * 200_000)  # only the service knows that this is too long
        client.log("A good one among them.")
        assert client.flush(90)
        assert client.stats == (241, 4, 0)
    window = settled(http)
    assert (window["examples"], window["labelled"], window["observed_accuracy"]) == (121, 120, 1)
    assert gauge(http.get("/metrics").text, "http_requests_total", route="/ingest", status="202") < 30


def test_a_lost_reply_is_retried_and_counts_once(http, monkeypatch):
    once, lost = Connection._once, []

    def lossy(self, path, body):
        reply = once(self, path, body)
        if len(lost) < 2:
            lost.append(reply)
            raise UnavailableError("lost")
        return reply

    monkeypatch.setattr(Connection, "_once", lossy)
    with Client(http.url) as client:
        client.log("Once.")
        assert client.flush(90) and client.stats == (1, 0, 0)
    assert len(lost) == 2 and settled(http)["examples"] == 1


def test_with_no_service_it_never_raises_holds_a_bounded_amount_and_counts_the_rest():
    client = Client(f"http://127.0.0.1:{free_port()}", max_pending=10)
    for number in range(25):
        client.log(f"Text {number}")
    assert client.stats == (0, 15, 10) and not client.flush(0.3)
    client.close(0)
    client.log("After closing.")
    assert client.stats == (0, 26, 0)
    with pytest.raises(InputError):
        Client("localhost:8000")


def test_a_wrong_key_is_not_retried_for_ever(profile_path, tmp_path, caplog):
    with serving(profile_path, tmp_path / "s.db", None, write_key="w", read_key="r") as http:
        for key, stats in [("r", (0, 1, 0)), ("w", (1, 0, 0))]:
            with Client(http.url, key=key) as client:
                client.log("Private words.")
                assert client.flush(90) and client.stats == stats
    assert "write key" in caplog.text and "Private" not in caplog.text


def test_it_works_across_a_fork_and_flushes_at_exit(http):
    script = f"""
import os, lingdrift
client = lingdrift.Client({http.url!r})
client.log("Before the fork.")
if child := os.fork():
    os.waitpid(child, 0)
client.log("After it, in each process.")
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=90)
    assert settled(http)["examples"] == 3
