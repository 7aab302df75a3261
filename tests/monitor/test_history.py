import pytest

from lingdrift import InputError, Label
from lingdrift.store.rows import Index
from tests.support.traffic import START, counts, rebuilt, window

DAY = 86_400


def test_the_history_shows_the_fall_and_marks_a_rebuild(traffic):
    monitor = traffic.monitor(alarm_window="last_200")
    for p in (0.85, 0.85, 0.5):
        if p < 0.8:
            monitor.prune()
            monitor = traffic.monitor(rebuilt("second"), alarm_window="last_200")
        monitor.label(traffic.labels(traffic.send(monitor, 200, p)))
        traffic.now += 60
    history = monitor.history("15m")
    assert [(point.examples, point.arrived) for point in history.points] == [(200, 200)] * 3 + [(200, 0)]
    assert [point.expected_accuracy for point in history.points] == pytest.approx([0.85, 0.85, 0.5, 0.5], abs=0.05)
    assert history.points[2].observed_accuracy < 0.6
    assert [(change.x, change.profile_hash) for change in history.changes] == [(START + 120, "second")]
    assert len(monitor.history(start=START + 30, end=START + 100).points) == 1
    with pytest.raises(InputError, match="before"):
        monitor.history(start=traffic.now + 5)


@pytest.mark.parametrize("a_minute", [0.02, 1, 30, 600])
def test_the_chart_agrees_with_the_gauge_at_any_rate(embedded, a_minute):
    monitor, seen = embedded.monitor(alarm_window="last_200", windows="last_200"), []
    for number in range(100):
        embedded.send(monitor, 5, 0.9 if number < 85 else 0.4)
        embedded.now += 5 * 60 / a_minute
        seen.append((embedded.now - 5 * 60 / a_minute, window(monitor, "last_200").expected_accuracy))
        if number % 10 == 0:
            monitor.prune()
    for span in ("15m", "1h", "24h"):
        *points, last = monitor.history(span).points
        assert (last.x, last.expected_accuracy) == (embedded.now, pytest.approx(seen[-1][1]))
        for point in points:
            if point.arrived <= 200:
                gauge = [value for time, value in seen if time < point.x][-1]
                assert point.expected_accuracy == pytest.approx(gauge, abs=0.02)


def size(state):
    everything = (b"\0" * 16, b"\xff" * 16)
    indexed = sum(len(state.index(index, *everything, 10**6)) for index in Index)
    keys, journal = state.roll_up_keys(b"\0", b"\xff"), state.journal(0, 0)
    labels = sum(map(len, state.labelled_ids()))
    return indexed + len(keys) + labels + journal.last - journal.trimmed + len(state.document_keys("manifest"))


@pytest.mark.slow
def test_thirteen_months_can_be_read_and_then_the_store_levels_off(traffic):
    policy, sizes = {"retention": "8d", "windows": "last_30,24h", "alarm_window": "last_30"}, []
    for day in range(0, 520, 4):
        if day % 40 == 0:
            monitor = traffic.monitor(rebuilt(f"v{day}"), **policy)
        ids = traffic.send(monitor, 30, 0.5 if day == 140 else 0.9, segment=f"release {day // 20}")
        monitor.label([*traffic.labels(ids[:3], random=True), Label(id=f"never {day}", correct=True)])
        monitor.prune()
        if day >= 440:
            sizes.append(size(traffic.store.monitor("films")))
        traffic.now += 4 * DAY
    assert max(sizes[10:]) <= max(sizes[:10])
    assert len(monitor.status().segments) == 2
    for segment in ("all", "release 7"):
        points = monitor.history(segment=segment, start=START + 130 * DAY, end=START + 150 * DAY).points
        assert [round((point.x - START) / DAY) for point in points if point.expected_accuracy < 0.7] == [141]
    year = monitor.history("400d")
    assert sum(point.arrived for point in year.points) == pytest.approx(3000, abs=30) and len(year.changes) == 10
    assert monitor.history(start=START, end=START + 100 * DAY).points == []


def test_retention_spares_the_count_window_of_light_traffic(traffic):
    monitor, scored = traffic.monitor(max_examples=1050), traffic.make(1200)
    monitor.record(scored)
    monitor.prune()
    assert [receipt.new for receipt in monitor.record(scored[150:])] == [False] * 1050
    assert counts(traffic.monitor())["24h"] == 1200
    before = window(monitor)
    traffic.now += 90 * DAY
    monitor.prune()
    assert window(traffic.monitor()) == before
    assert monitor.label(traffic.labels(traffic.right)).matched == 1000


def test_a_store_that_is_short_of_room_sheds_its_oldest_examples_and_keeps_its_windows(traffic, caplog):
    ids = traffic.send(monitor := traffic.monitor(), 2000)
    monitor.prune(short_of_room=True)
    assert monitor.label(traffic.labels(ids[:400])).matched == 0 and "oldest 400 examples" in caplog.text
    assert counts(traffic.monitor()) == {"last_1000": 1000, "5m": 2000, "1h": 2000, "24h": 2000}
