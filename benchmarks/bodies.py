"""What the costliest request bodies do to a service: `python -m benchmarks.bodies PROFILES`.

A seeded fuzzer fills a field of an example, a label or a logged call with one piece, many times over, up to each
limit. While the service, capped at 2 GB, works on it, /healthz is asked without a pause.
"""

import argparse
import json
import os
import random
import resource
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx

from benchmarks.serving import cpu_seconds, resident_mb, service
from lingdrift.service.settings import DEFAULT_BODY_BYTES

_ITEMS = (
    "0", "0.5", "1e9", "null", "{}", "[]", '""', '"a"', '"0.5"', '"B-PER"', '"[1]"', '"(1 2)"', '["a",0.5]', "[[0]]",
    '{"label":"a","score":0.5}', '{"token":"a","logprob":-1}', '{"start":0,"end":1,"label":"a"}', '[0,1,"a"]',
    "9" * 4000,
)  # fmt: skip
_CHARACTERS = (
    "a",
    " ",
    "a ",
    "a,",
    "1,",
    "1 ",
    "(",
    "[",
    "{},",
    "'",
    "```",
    "<a>",
    "\n",
    "\ufdfa",
    "\U0001f600",
    "1+",
    ".",
)
_FIELDS = (
    "text", "text_pair", "id", "prediction", "probabilities", "logits", "output", "output", "output", "label", "tokens",
    "embedding", "confidence", "timestamp", "unknown",
)  # fmt: skip
_SIZES = (2_000, 30_000, 95_000, 190_000, 990_000, 6_000_000, DEFAULT_BODY_BYTES - 2000)


class Body(NamedTuple):
    name: str
    path: str
    content: bytes
    side: str = "request"


def _value(draw: random.Random, size: int) -> tuple[str, str]:
    """A description, and about `size` bytes of JSON."""
    shape = draw.choice(("list", "list", "lists", "object", "string", "printed"))
    piece = draw.choice(_CHARACTERS if shape == "string" else _ITEMS)
    count = max(1, size // (len(json.dumps(piece, ensure_ascii=False).encode()) - 2 + (shape != "string")))
    if shape == "string":
        text = json.dumps(draw.choice(("", "[", "\U0001f600")) + piece * count, ensure_ascii=False)
    elif shape == "object":
        text = "{" + ",".join(f'"{n}":{piece}' for n in range(max(1, size // (len(piece) + 11)))) + "}"
    elif shape == "lists":
        text = "[" + ",".join(["[" + ",".join([piece] * (count // 40)) + "]"] * 39) + "]"
    else:
        text = "[" + ",".join([piece] * count) + "]"
        text = json.dumps(text.replace(",", draw.choice(", "))) if shape == "printed" else text
    return f"{shape} of {piece[:30]!a}", text


def _tensor(draw: random.Random, size: int, side: str) -> tuple[str, bytes]:
    kind = draw.choice(("UINT8", "FP16", "BF16", "FP32", "BYTES"))
    tensor = {"name": "a", "datatype": kind, "shape": [1], "parameters": {"binary_data_size": size // 4 * 4}}
    head = json.dumps({"inputs" if side == "request" else "outputs": [tensor]})
    return f"a binary {kind} tensor", head.encode() + (b"\0" if kind == "BYTES" else b"\1") * (size // 4 * 4)


def known(profile: str) -> Iterator[Body]:
    """Each is past a limit."""
    for name, field, value in (
        ("8 million numbers", "output", "[" + "0," * 8_000_000 + "0]"),
        ("5 million objects", "output", "[" + "{}," * 5_000_000 + "{}]"),
        ("2 million numbers", "output", "[" + "0," * 2_000_000 + "0]"),
        ("objects inside strings", "output", json.dumps(["[" + "{}," * 300_000 + "{}]"] * 16)),
        ("a label that grows when it is normalised", "label", '"' + "\ufdfa" * 5_000_000 + '"'),
        ("500,000 unknown fields", "unknown", "0," + ",".join(f'"{n}":0' for n in range(500_000))),
    ):
        yield Body(name, "/score", f'{{"text":"A b.","profile":"{profile}","{field}":{value}}}'.encode())
    tensor = {"name": "a", "datatype": "BF16", "parameters": {"binary_data_size": 16_000_000}}
    content = json.dumps({"inputs": [tensor]}).encode() + bytes(16_000_000)
    yield Body("8 million binary numbers", f"/ingest/kserve?profile={profile}", content)


def bodies(profiles: list[str], seed: int, sizes: tuple[int, ...] = _SIZES) -> Iterator[Body]:
    draw = random.Random(seed)
    while True:
        profile, size = draw.choice(profiles), draw.choice(sizes)
        route = draw.choice(("/score", "/ingest", "/ingest", "/labels", "/forget", "/ingest/kserve", "/ingest/kserve"))
        copies = draw.choice((1, 16, 1000)) if route in ("/ingest", "/labels") else 1
        field, side = draw.choice(_FIELDS), draw.choice(("request", "response"))
        what, value = _value(draw, max(10, size // copies - 60))
        if route == "/ingest/kserve":
            field = "instances" if side == "request" else "predictions"
            what, content = (
                _tensor(draw, size, side) if draw.random() < 0.3 else (what, f'{{"{field}":{value}}}'.encode())
            )
            route += f"?profile={profile}"
        else:
            field = {"/labels": draw.choice(("label", "tokens")), "/forget": "ids"}.get(route, field)
            plain = {"/labels": '"id":"a","text":"A b.","label":"a",', "/forget": ""}.get(route, '"text":"A b.",')
            item = f'{{{plain}"profile":"{profile}","{field}":{value}}}'
            if many := {"/ingest": "examples", "/labels": "labels"}.get(route):
                item = f'{{"{many}":[{",".join([item] * copies)}]}}'
            content = item.encode()
        yield Body(f"{route} {profile}: {copies} x {field}, {what}, {len(content):,} bytes", route, content, side)


def send(http: httpx.Client, body: Body, call: str) -> httpx.Response:
    def headers(side: str) -> dict[str, str]:
        return {"Ce-Id": call, "Ce-Type": f"org.kubeflow.serving.inference.{side}"}

    if body.side == "response" and "kserve" in body.path:
        http.post(body.path, json={"instances": ["A b."]}, headers=headers("request"))
    return http.post(body.path, content=body.content, headers=headers(body.side))


class Cost(NamedTuple):
    delay: float  # of /healthz, in seconds
    busy: float  # the service's CPU seconds during one such delay, which a loaded machine does not inflate
    megabytes: float
    seconds: float
    status: int
    name: str


def measure(pid: int, url: str, body: Body, call: str) -> Cost:
    with httpx.Client(base_url=url, timeout=300) as http, ThreadPoolExecutor(1) as pool:
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # which resets the peak
        before, started, delay, busy = resident_mb(pid), time.perf_counter(), 0.0, 0.0
        reply = pool.submit(send, http, body, call)
        while not reply.done():
            asked, used = time.perf_counter(), cpu_seconds(pid)
            http.get("/healthz")
            delay, busy = max(delay, time.perf_counter() - asked), max(busy, cpu_seconds(pid) - used)
            time.sleep(0.01)
        added = resident_mb(pid, "VmHWM") - before
        return Cost(delay, busy, added, time.perf_counter() - started, reply.result().status_code, body.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profiles", type=Path, help="A folder of profiles, best one of each task.")
    parser.add_argument("--bodies", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    arguments, costs = parser.parse_args(), []
    names = sorted(path.name for path in arguments.profiles.iterdir())
    # So that the service gives back what it frees, and no request's cost hides in an earlier one's leftovers.
    os.environ.update(MALLOC_ARENA_MAX="1", MALLOC_MMAP_THRESHOLD_="131072", MALLOC_TRIM_THRESHOLD_="131072")
    with TemporaryDirectory() as scratch:
        shutil.copytree(arguments.profiles, scratch, dirs_exist_ok=True)
        with service(Path(scratch), "--no-drain") as (pid, port):
            resource.prlimit(pid, resource.RLIMIT_DATA, (2 * 10**9,) * 2)
            start, peak = resident_mb(pid), 0.0
            for number, body in enumerate(
                chain(known(names[0]), islice(bodies(names, arguments.seed), arguments.bodies))
            ):
                costs.append(cost := measure(pid, f"http://127.0.0.1:{port}", body, str(number)))
                peak = max(peak, resident_mb(pid, "VmHWM"))
                if cost.delay > 1 or cost.megabytes > 200 or cost.seconds > 5 or cost.status == 500:
                    print(cost, flush=True)
    print(f"The service began with {start:.0f} MB, and had {peak:.0f} MB at the most.")
    for field in Cost._fields[:4]:
        print(f"Most {field}: {max(costs, key=lambda cost: getattr(cost, field))}")


if __name__ == "__main__":
    main()
