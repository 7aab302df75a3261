"""What earlier releases stored still opens, whole. The samples beside this file must never be regenerated."""

import gzip
from contextlib import closing
from pathlib import Path

import pytest

from lingdrift import Example, Profile
from lingdrift.monitor.monitor import Monitor
from lingdrift.monitor.policy import Policy
from lingdrift.store.interface import open_store

SAMPLE = Path(__file__).parent / "format-1"
WRITTEN = 1_800_000_000


def test_format_1(tmp_path, observe):
    profile = Profile.load(SAMPLE / "films")
    assert profile.validation_accuracy == pytest.approx(0.835)
    assert profile.manifest.calibration.tiers == ["linguistic", "cbpe", "second_opinion"]

    (tmp_path / "state.db").write_bytes(gzip.decompress((SAMPLE / "state.db.gz").read_bytes()))
    with closing(open_store(str(tmp_path / "state.db"))) as store:
        monitor = Monitor(profile, store, Policy(alarm_window="last_40"), lambda: WRITTEN + 60)
        status = monitor.status("web")
        for window in status.windows.values():
            assert (window.examples, window.random_labels, window.observed_accuracy) == (40, 35, pytest.approx(17 / 35))
            assert window.expected_accuracy == pytest.approx(0.5, abs=0.02)
            assert window.drift["vocabulary"] == pytest.approx(3.567877)
        assert status.alarms["expected_accuracy"].since.timestamp() == WRITTEN
        assert monitor.explanation().texts_examined == 40

        (entry,) = store.queue.take("test", 9, 60, 0)
        queued = Example.model_validate_json(entry.payload)
        receipts = monitor.record(observe([dict(queued), {"text": "Counted before.", "id": "3-0"}]))
        assert [receipt.new for receipt in receipts] == [True, False]
        assert monitor.status().windows["1h"].labelled == 36  # the label that had come early
