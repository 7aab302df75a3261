import itertools

import pytest

from lingdrift import Label
from tests.support import corpus


@pytest.fixture
def send(observe):
    seeds = itertools.count(100)

    def send(monitor, count, **change):
        monitor.record(observe(corpus.unlabelled(corpus.reviews(count, next(seeds), **change))))
        return firing(monitor)

    return send


def firing(monitor):
    return {kind for kind, alarm in monitor.status().alarms.items() if alarm.firing}


def test_nothing_is_judged_on_too_little(monitor, send):
    assert [alarm.firing for alarm in monitor.status().alarms.values()] == [None] * 5
    send(monitor, 999, accuracy=0.5)
    assert monitor.status().alarms["expected_accuracy"].firing is None
    assert send(monitor, 1, accuracy=0.5) == {"expected_accuracy"}


def test_an_alarm_survives_a_restart_holds_near_its_threshold_and_clears(monitor_with, send, clock):
    monitor = monitor_with()
    assert send(monitor, 1000) == set()
    assert send(monitor, 1000, accuracy=0.7) == {"expected_accuracy"}
    before = monitor.status()
    clock.now += 60
    restarted = monitor_with()
    assert restarted.status().windows == before.windows
    assert restarted.status().alarms["expected_accuracy"] == before.alarms["expected_accuracy"]
    just_under = before.windows["last_1000"].expected_accuracy - 0.01
    assert firing(monitor_with(threshold=just_under)) == {"expected_accuracy"}
    assert send(restarted, 1000) == set()


def test_the_same_figure_starts_no_alarm(monitor_with, send, store):
    monitor = monitor_with(threshold=0)
    send(monitor, 1000, accuracy=0.7)
    assert firing(monitor_with(threshold=monitor.status().windows["last_1000"].expected_accuracy - 0.01)) == set()


@pytest.mark.parametrize("window", ["last_100", "1h"])
def test_light_traffic_can_have_its_own_window_and_threshold(monitor_with, send, window):
    assert "expected_accuracy" in send(monitor_with(alarm_window=window, threshold=0.75), 100, accuracy=0.55)


def test_a_repeated_text_neither_raises_an_alarm_nor_hides_one(monitor, observe, send):
    odd = {"text": "The router was awful and the plot seemed poor in that scene.", "prediction": "positive"}
    fine = {"text": "The film was great and the plot seemed lovely in that scene.", "prediction": "positive"}
    send(monitor, 1000)
    for count in (150, 600, 250):
        monitor.record(observe([odd] * count))
        assert firing(monitor) == set()
    for _ in range(4):
        monitor.record(observe([fine] * 150))
        found = send(monitor, 100, accuracy=0.55)
    assert found == {"expected_accuracy"}


def test_language_names_its_dimension_and_class_mix_is_its_own_alarm(monitor, send):
    assert send(monitor, 200, nouns=corpus.GADGETS) == {"language"}
    assert "vocabulary +" in monitor.status().alarms["language"].detail
    assert send(monitor, 1000, positive=0.9) == {"class_mix"}
    assert monitor.status().alarms["class_mix"].detail.startswith("positive")


def test_a_flood_of_blank_texts_is_a_change_of_language(monitor, observe):
    monitor.record(observe([{"text": ""}] * 200))
    assert firing(monitor) == {"language"}


def test_late_labels_raise_the_observed_alarm_but_marked_complaints_do_not(monitor, send):
    send(monitor, 200)
    send(monitor, 1000)
    monitor.label([Label(id=f"101-{n}", correct=False, random=False) for n in range(100)])
    assert monitor.status().alarms["observed_accuracy"].firing is None
    monitor.label([Label(id=f"100-{n}", correct=n % 4 > 0) for n in range(40)])
    assert "could be luck" in monitor.status().alarms["observed_accuracy"].detail and not firing(monitor)
    monitor.label([Label(id=f"100-{n}", correct=n % 2 > 0) for n in range(40, 200)])
    assert firing(monitor) == {"observed_accuracy"}


def test_stale_traffic_says_how_old_it_is(monitor, send, clock):
    assert send(monitor, 3) == set()
    clock.now += 1200
    assert firing(monitor) == {"stale"} and "20 min" in monitor.status().alarms["stale"].detail
    assert send(monitor, 1) == set()
