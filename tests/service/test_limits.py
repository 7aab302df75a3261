"""No body holds up the service. `python -m benchmarks.bodies` measures the same bodies at full size."""

import json
import tracemalloc
from itertools import islice

import pytest

from benchmarks import bodies
from tests.support.processes import serving


@pytest.mark.slow
def test_a_body_past_a_limit_is_refused_before_it_is_parsed(profile_path, tmp_path):
    with serving(profile_path, tmp_path / "s.db", None) as http:
        for body in bodies.known("films"):
            tracemalloc.start()
            try:
                assert bodies.send(http, body, "call").status_code == 413, body.name
                assert tracemalloc.get_traced_memory()[1] < 150e6, body.name
            finally:
                tracemalloc.stop()
        full = {"text": "A film.", "embedding": [0.1234] * 1024}
        assert http.post("/ingest", content=json.dumps({"examples": [full] * 1000})).status_code == 202


@pytest.mark.slow
def test_no_fuzzed_body_is_a_server_error(profile_path, set_model, tmp_path):
    (tmp_path / "profiles").mkdir()
    for path in (profile_path, set_model.path):
        (tmp_path / "profiles" / path.name).symlink_to(path)
    with serving(tmp_path / "profiles", tmp_path / "s.db", None) as http:
        for number, body in enumerate(islice(bodies.bodies(["films", set_model.task], 1, (100, 2000)), 150)):
            assert bodies.send(http, body, str(number)).status_code != 500, body.name
        blank = {"text": "A film.", "profile": set_model.task, "output": " " * 20}
        assert http.post("/ingest", json={"examples": [blank]}).status_code != 500
