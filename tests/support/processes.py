"""Real servers on free loopback ports. Each is ended by its own process id."""

import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
import redis
import uvicorn
from prometheus_client.parser import text_string_to_metric_families

from lingdrift.ingest.settings import EngineSettings
from lingdrift.monitor.policy import Policy
from lingdrift.service import server
from lingdrift.service.service import Service
from lingdrift.service.settings import ServiceSettings

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}, which is not installed")


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or missing(names[0])


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, timeout=90):
    """The first true value of `check`. The time-out only guards against a hang."""
    deadline, failure = time.monotonic() + timeout, None
    while time.monotonic() < deadline:
        try:
            if value := check():
                return value
        except (httpx.TransportError, redis.RedisError, KeyError) as error:
            failure = error
        time.sleep(0.1)
    raise AssertionError(f"never came true (last error: {failure!r})")


class Process:
    def __init__(self, command, log, env=None, **options):
        self.command, self.log = [str(part) for part in command], log
        self._options = {"env": os.environ | {"OMP_NUM_THREADS": "1"} | (env or {})} | options
        self.start()

    def start(self):
        with self.log.open("a") as output:
            self.popen = subprocess.Popen(self.command, stdout=output, stderr=subprocess.STDOUT, **self._options)

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def until(self, check, timeout=90):
        def alive_and_checked():
            assert self.popen.poll() is None, self.log.read_text()[-3000:]
            return check()

        return eventually(alive_and_checked, timeout)

    def ready(self, url):
        self.until(lambda: httpx.get(url).status_code == 200)
        return self


class Redis(Process):
    def __init__(self, folder, arguments=("--appendonly", "yes", "--appendfsync", "always")):
        self.port = free_port()
        self.url, self.client = f"redis://127.0.0.1:{self.port}/0", redis.Redis("127.0.0.1", self.port)
        place = ["--port", self.port, "--bind", "127.0.0.1", "--dir", folder, "--save", ""]
        super().__init__([program("redis-server"), *arguments, *place], folder / "redis.log")

    def start(self):
        super().start()
        self.until(self.client.ping)


@contextmanager
def serving(profiles, store, annotator, *, policy=None, **settings):
    """The service in a thread of this process, which spares loading the models again."""
    from lingdrift import Runtime

    state = EngineSettings(profiles=profiles, store=str(store), reclaim_after="1s")
    engine = state.open(policy or Policy(), Runtime() if annotator else None, annotator)
    service = Service(engine, ServiceSettings(**settings), state)
    with server.bind("127.0.0.1", 0) as listener:
        running = uvicorn.Server(server.configuration(service))
        url = server.url_of(listener)
        thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
        thread.start()
        eventually(lambda: running.started)
        try:
            with httpx.Client(base_url=url, timeout=90) as http:
                http.service, http.url = service, url
                yield http
        finally:
            running.should_exit = True
            thread.join(60)


def gauges(text):
    families = text_string_to_metric_families(text)
    return {(s.name, *sorted(s.labels.items())): s.value for family in families for s in family.samples}


def gauge(text, name, **labels):
    """The one series with these labels, or None."""
    found = [
        v
        for (own, *pairs), v in gauges(text).items()
        if own == f"lingdrift_{name}" and set(labels.items()) <= set(pairs)
    ]
    assert len(found) <= 1, found
    return found[0] if found else None
