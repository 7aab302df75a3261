"""A real service process under load from this one, on loopback."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import lingdrift
from benchmarks.common import Row
from benchmarks.timing import Race
from lingdrift.scoring.progress import chunks
from lingdrift.store.opening import open_store

CLIENTS, SINGLES, OVERLOAD_SECONDS = 32, 100, 25


class Link:
    """The barest HTTP client, because it shares the service's cores."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def call(self, path: str, body: object = None) -> int:
        reader, writer = self._streams = self._streams or await asyncio.open_connection("127.0.0.1", self._port)
        content = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        head = f"{'POST' if content else 'GET'} {path} HTTP/1.1\r\nHost: x\r\nContent-Length: {len(content)}\r\n\r\n"
        writer.write(head.encode() + content)
        reply = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(re.findall(rb"content-length: (\d+)", reply)[0]))
        return int(reply[9:12])

    async def timed(self, path: str, body: object = None) -> float:
        started = time.perf_counter()
        if (status := await self.call(path, body)) >= 300:
            raise RuntimeError(f"{path} answered {status}")
        return time.perf_counter() - started

    def close(self) -> None:
        if self._streams:
            self._streams[1].close()


def resident_mb(pid: int | str = "self", field: str = "VmRSS") -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def service(profiles: Path, *flags: str) -> Iterator[tuple[int, int]]:
    command = [sys.executable, "-m", "lingdrift", "serve", "--port", "0", "--profiles", str(profiles)]
    command += ["--store", f"{profiles}/state.db", "--device", "cpu"]
    with subprocess.Popen([*command, *flags], stderr=subprocess.PIPE, text=True) as process:
        try:
            port = next(int(m[1]) for line in process.stderr or () if (m := re.search(r"Listening on \S+:(\d+)", line)))
            threading.Thread(target=list, args=(process.stderr,), daemon=True).start()  # a full pipe would stop it
            time.sleep(1)
            yield process.pid, port
        finally:
            process.kill()


async def _post_all(port: int, path: str, bodies: Sequence[object], clients: int) -> None:
    waiting = iter(bodies)

    async def client() -> None:
        link = Link(port)
        for body in waiting:
            await link.timed(path, body)
        link.close()

    await asyncio.gather(*(client() for _ in range(clients)))


async def _latencies(port: int, scorer: lingdrift.Scorer, rows: Sequence[Row]) -> float:
    link, served, direct = Link(port), [], []
    for row in rows:
        time.sleep(0.03)  # the other process's threads stop spinning
        served.append(await link.timed("/score", row))
        time.sleep(0.03)
        started = time.perf_counter()
        scorer.score(row)
        direct.append(time.perf_counter() - started)
    link.close()
    return median(served) / median(direct)


async def _overload(port: int, rows: Sequence[Row], rate: float) -> tuple[Counter[int], dict[str, float]]:
    async def post(number: int, row: Row) -> int:
        await asyncio.sleep(number / rate)
        status = await (link := Link(port)).call("/score", row)
        link.close()
        return status

    posts = asyncio.gather(*(post(number, row) for number, row in enumerate(rows)))
    link, slowest = Link(port), {"/healthz": 0.0, "/metrics": 0.0}
    while not posts.done():
        for path in slowest:
            slowest[path] = max(slowest[path], await link.timed(path))
        await asyncio.sleep(1)
    link.close()
    return Counter(await posts), slowest


def _fresh(rows: Sequence[Row]) -> Callable[[int], list[Row]]:
    """Each text is made unique, so that the service's cache of repeated texts is no help."""
    unique = (row | {"text": f"{row['text']} {number}"} for number, row in enumerate(cycle(rows)))
    return lambda amount: list(islice(unique, amount))


def throughput(
    profiles: Path, scorer: lingdrift.Scorer, rows: Sequence[Row], size: int, rounds: int, *, cpu_time: bool
) -> dict[str, str]:
    fresh, threads = _fresh(rows), ["--threads", "1"] * cpu_time
    with service(profiles, *threads) as (pid, port), closing(open_store(f"{profiles}/state.db")) as store:
        batches = [fresh(size) for _ in range(rounds + 1)]

        def ingest(number: int) -> None:
            """Until the last example is scored and counted."""
            again = [row | {"text": f"{row['text']}."} for row in batches[number]]
            asyncio.run(_post_all(port, "/ingest", [{"examples": chunk} for chunk in chunks(again, 100)], 1))
            while store.queue.depth().waiting:
                time.sleep(0.05)

        race = Race(
            {
                "offline": lambda number: list(scorer.pipe(batches[number])),
                "score": lambda number: asyncio.run(_post_all(port, "/score", batches[number], CLIENTS)),
                "ingest": ingest,
            },
            rounds,
            (lambda: cpu_seconds(pid) + time.process_time()) if cpu_time else time.perf_counter,  # with the clients'
        )
        resident, peak = resident_mb(pid), resident_mb(pid, "VmHWM")
    return {
        "Offline, examples a second": f"{race.rate('offline', size):.0f}",
        f"`/score` from {CLIENTS} clients / offline": f"{race.ratio('score', 'offline'):.2f}",
        "`/ingest` in batches of 100, until all are counted / offline": f"{race.ratio('ingest', 'offline'):.2f}",
        "Resident MB": f"{resident:.0f}",
        "Peak resident MB": f"{peak:.0f}",
    }


def under_load(profiles: Path, scorer: lingdrift.Scorer, rows: Sequence[Row], size: int) -> dict[str, str]:
    fresh = _fresh(rows)
    with service(profiles) as (pid, port):
        race = Race({"score": lambda _: asyncio.run(_post_all(port, "/score", fresh(size), CLIENTS))}, 3)
        capacity = race.rate("score", size)
        latency = asyncio.run(_latencies(port, scorer, fresh(SINGLES)))
        statuses, slowest = asyncio.run(_overload(port, fresh(round(2 * capacity * OVERLOAD_SECONDS)), 2 * capacity))
        queued = [{"examples": fresh(100)} for _ in range(100)]
        started = time.perf_counter()
        asyncio.run(_post_all(port, "/ingest", queued, 4))
        accepting = 100 * len(queued) / (time.perf_counter() - started)
        time.sleep(3)
        one, peak = resident_mb(pid), resident_mb(pid, "VmHWM")
        for name in ("second", "third", "fourth"):
            shutil.copytree(profiles / "first", profiles / name)
        time.sleep(8)
        asyncio.run(_post_all(port, "/score", [row | {"profile": "fourth"} for row in fresh(8)], 1))
        further = (resident_mb(pid) - one) / 3
    return {
        "One client's median latency / an in-process call": f"{latency:.2f}",
        "`/ingest` accepts, examples a second": f"{accepting:,.0f}",
        "At twice capacity: answers": ", ".join(f"{n} x {status}" for status, n in sorted(statuses.items())),
        "At twice capacity: slowest `/healthz`, `/metrics`": ", ".join(f"{1000 * s:.0f} ms" for s in slowest.values()),
        "Peak resident MB, one profile": f"{peak:.0f}",
        "MB for each further profile": f"{further:.0f}",
    }
