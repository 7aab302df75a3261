import json
import socket
import subprocess
from contextlib import nullcontext, suppress
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from lingdrift import InputError
from lingdrift.service import json_size
from lingdrift.service.settings import ServiceSettings
from tests.support.processes import BIN, serving


def test_binding_beyond_loopback_takes_keys_or_an_explicit_flag():
    with pytest.raises(ValidationError, match="--allow-unauthenticated"):
        ServiceSettings(host="0.0.0.0")
    with pytest.raises(ValidationError, match="both"):
        ServiceSettings(write_key="w")
    assert ServiceSettings(host="0.0.0.0", allow_unauthenticated=True) and ServiceSettings().host == "127.0.0.1"


def test_limits_refuse_before_the_body_is_held(profile_path, tmp_path, annotator):
    with serving(profile_path, tmp_path / "s.db", annotator, max_body_bytes=2000, max_batch=2) as http:
        with socket.create_connection(("127.0.0.1", http.base_url.port), timeout=60) as raw:
            raw.sendall(b"POST /score HTTP/1.1\r\nHost: x\r\nContent-Length: 999999999\r\n\r\n")
            assert raw.recv(100).startswith(b"HTTP/1.1 413")
        assert http.post("/score", content=iter([b" " * 1500] * 2)).status_code == 413
        assert http.post("/ingest", json={"examples": [{"text": "a"}] * 3}).status_code == 413
        assert http.post("/score", json={"text": "a"}, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
        assert http.get("/nowhere").json()["error"] == "not_found"


@pytest.mark.parametrize("sent", [b"", b"GET /healthz HT", b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\nGET /he"])
def test_a_connection_that_sends_no_whole_request_is_closed(profile_path, tmp_path, monkeypatch, sent):
    monkeypatch.setattr("lingdrift.service.server.IDLE_SECONDS", 0.2)
    with (
        serving(profile_path, tmp_path / "s.db", None) as http,
        socket.create_connection(("127.0.0.1", http.base_url.port), timeout=60) as raw,
    ):
        raw.sendall(sent)
        with suppress(ConnectionResetError):
            assert raw.makefile("rb").read().count(b"HTTP/1.1 ") <= sent.count(b"\r\n\r\n")


@given(st.recursive(st.text('[]{},"\\a', max_size=6), lambda inner: st.lists(inner, max_size=5)), st.integers(1, 4))
def test_depth_and_width_are_found_without_parsing(document, limit):
    def depth(value):
        return 1 + max(map(depth, value), default=0) if isinstance(value, list) else 0

    def width(value):
        return max([len(value), *map(width, value)]) if isinstance(value, list) else 0

    for name, measure in (("MAX_NESTING", depth), ("MAX_ITEMS", width)):
        with (
            patch.object(json_size, name, limit),
            pytest.raises(InputError) if measure(document) > limit else nullcontext(),
        ):
            json_size.check_shape(json.dumps(document).encode(), 99)


def test_a_body_in_utf_16_is_read(http):
    assert http.post("/score", content='{"text": "\u2200 film."}'.encode("utf-16")).is_success


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(http, tmp_path):
    # With one profile named, so that the generated calls get past "unknown profile".
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.name" = "films"\n')
    options = ["--checks", "not_a_server_error,response_schema_conformance", "--max-examples", "15", "--seed", "1"]
    command = [BIN / "schemathesis", "run", f"{http.url}/openapi.json", *options, "--phases", "coverage,fuzzing"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stdout[-4000:]
    assert http.get("/profiles/films/status").json()["windows"]["last_1000"]["examples"] > 0
