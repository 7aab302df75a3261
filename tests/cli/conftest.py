import pytest

from tests.support import corpus


@pytest.fixture
def models_loaded_once(monkeypatch, annotator):
    for module in ("scoring.scorer", "evaluate.backtest"):
        monkeypatch.setattr(f"lingdrift.{module}.annotator_for", lambda *_: annotator)
    monkeypatch.setattr(annotator, "close", lambda: None)


@pytest.fixture
def saved(tmp_path):
    return lambda name, rows: corpus.write_jsonl(tmp_path / f"{name}.jsonl", rows)
