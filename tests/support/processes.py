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
# `httpx.get` loads every root certificate each time, which makes polling cost more than what is polled.
web = httpx.Client(limits=httpx.Limits(max_keepalive_connections=0))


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
        self.until(lambda: web.get(url).status_code == 200)
        return self


class Redis(Process):
    def __init__(self, folder, arguments=("--appendonly", "yes", "--appendfsync", "always"), *, keeps_data=True):
        self.port = free_port()
        self.url, self.client = f"redis://127.0.0.1:{self.port}/0", redis.Redis("127.0.0.1", self.port)
        place = ["--port", self.port, "--bind", "127.0.0.1", "--dir", folder, *["--save", ""] * keeps_data]
        super().__init__([program("redis-server"), *arguments, *place], folder / "redis.log")

    def start(self):
        super().start()
        self.until(self.client.ping)


class RedisPair:
    """A primary and its replica, with a sentinel that promotes the replica if the primary dies."""

    def __init__(self, folder):
        durable = ("--appendonly", "yes", "--appendfsync", "always", "--repl-diskless-sync-delay", "0")
        for name in "ab":
            (folder / name).mkdir()
        self.primary = Redis(folder / "a", durable)
        self.replica = Redis(folder / "b", (*durable, "--replicaof", "127.0.0.1", self.primary.port))
        self.replica.until(lambda: self.replica.client.info("replication")["master_link_status"] == "up")
        settings = (f"monitor main 127.0.0.1 {self.primary.port} 1", "down-after-milliseconds main 2000")
        (folder / "sentinel.conf").write_text("".join(f"sentinel {line}\n" for line in settings))
        self.sentinel = Redis(folder, (folder / "sentinel.conf", "--sentinel"), keeps_data=False)
        self.sentinel.until(lambda: [r for r in self.sentinel.client.sentinel_slaves("main") if r["master-port"]])
        self.url = f"redis+sentinel://127.0.0.1:{free_port()},127.0.0.1:{self.sentinel.port}/main/0"  # one is down

    def fail_over(self):
        """Kills the primary, and brings it back as the new one's replica."""
        self.primary.kill()
        self.primary, self.replica = self.replica, self.primary
        self.primary.until(lambda: self.primary.client.info("replication")["role"] == "master")
        at = self.primary.command.index("--replicaof")
        del self.primary.command[at : at + 3]
        self.replica.command += ["--replicaof", "127.0.0.1", str(self.primary.port)]
        self.replica.start()

    def kill(self):
        for each in (self.sentinel, self.primary, self.replica):
            each.kill()


@contextmanager
def serving(profiles, store, annotator, *, policy=None, audit=None, **settings):
    """The service in a thread of this process, which spares loading the models again."""
    from lingdrift import Runtime

    state = EngineSettings(profiles=profiles, store=str(store), reclaim_after="1s")
    engine = state.open(policy or Policy(), Runtime() if annotator else None, annotator)
    service = Service(engine, ServiceSettings(**settings), state, audit)
    with server.bind("127.0.0.1", 0) as listener:
        running = uvicorn.Server(server.configuration(service))
        url = server.url_of(listener)
        thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
        thread.start()
        eventually(lambda: running.started)
        try:
            with httpx.Client(base_url=url, timeout=90, verify=False) as http:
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
