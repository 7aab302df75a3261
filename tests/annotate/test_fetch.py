import functools
import http.server
import shutil
import threading

import huggingface_hub
import pytest

from lingdrift import ModelError
from lingdrift.annotate import fetch
from lingdrift.annotate.options import DEFAULT_ENCODER
from lingdrift.annotate.tagger import Tagger


def test_without_conda_the_tagger_comes_from_its_release_once(tmp_path, monkeypatch):
    shutil.copytree(fetch.find_tagger(), tmp_path / "release" / "en_core_web_sm" / "en_core_web_sm-3.8.0")
    shutil.make_archive(tmp_path / "model", "gztar", tmp_path, "release")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("LINGDRIFT_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(fetch.importlib.util, "find_spec", lambda name: None)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("LINGDRIFT_TAGGER_URL", f"http://127.0.0.1:{server.server_port}/absent.tar.gz")
        with pytest.raises(ModelError, match="--tagger"):
            fetch.find_tagger()
        monkeypatch.setenv("LINGDRIFT_TAGGER_URL", f"http://127.0.0.1:{server.server_port}/model.tar.gz")
        folder = fetch.find_tagger()
        server.shutdown()
    assert fetch.find_tagger() == folder
    monkeypatch.undo()
    assert Tagger(folder).identity.version == "3.8.0"


def test_an_encoder_that_is_here_needs_no_network(monkeypatch):
    folder, revision = fetch.find_hub_model(DEFAULT_ENCODER)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", None)
    assert (
        fetch.find_hub_model(DEFAULT_ENCODER) == fetch.find_hub_model(DEFAULT_ENCODER, revision) == (folder, revision)
    )
