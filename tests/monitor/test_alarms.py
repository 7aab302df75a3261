import pytest

from lingdrift import Label
from lingdrift.monitor.alarms import kinds
from lingdrift.monitor.alarms.verdict import Verdict
from tests.support.traffic import firing, window
from tests.support.worlds import World

PAGING = {"expected_accuracy", "observed_accuracy"}
USUAL = {"skill": 1.35, "judges": 1.0}  # right about 83% of the time
FALLEN = {"skill": 0.5}  # about 64%, and its confidence shows it


@pytest.fixture
def world(embedded):
    """Traffic through the shipped estimator."""
    return World(embedded.store, **USUAL)


def detail(monitor, kind):
    return monitor.status().alarms[kind].detail


def test_nothing_is_judged_on_too_little(world):
    monitor = world.monitor()
    assert {alarm.firing for alarm in monitor.status().alarms.values()} == {None}
    world.send(monitor, 999, **FALLEN)
    assert monitor.status().alarms["expected_accuracy"].firing is None
    world.send(monitor, 1, **FALLEN)
    assert "expected_accuracy" in firing(monitor)


def test_an_alarm_survives_a_restart_holds_near_its_threshold_and_clears(store):
    world = World(store, **USUAL)
    monitor = world.monitor()
    world.send(monitor, 1000)
    assert firing(monitor) == set()
    world.send(monitor, 1000, **FALLEN)
    assert firing(monitor) & PAGING == {"expected_accuracy"}
    before = monitor.status()
    world.now += 60
    restarted = world.monitor()
    assert restarted.status().alarms["expected_accuracy"] == before.alarms["expected_accuracy"]
    just_under = before.windows["last_1000"].expected_accuracy - 0.01
    assert "expected_accuracy" in firing(world.monitor(threshold=just_under))
    world.send(restarted, 1000)
    assert firing(restarted) == set()


def test_the_same_figure_starts_no_alarm(world):
    world.send(monitor := world.monitor(threshold=0), 1000, **FALLEN)
    assert not firing(world.monitor(threshold=window(monitor).expected_accuracy - 0.01)) & PAGING


def test_reading_changes_nothing_and_one_replica_is_told_of_each_change(store):
    world = World(store, **USUAL)
    one, other = world.monitor(), world.monitor()
    world.send(one, 1000, **FALLEN)
    since = one.status().alarms["expected_accuracy"].since
    world.now += 5
    assert world.store.monitor("films").documents("alarm") == {}
    changes = [(c.kind, c.alarm.firing, c.alarm.since) for c in one.judge() + other.judge() + one.judge()]
    assert [change for change in changes if change[0] in PAGING] == [("expected_accuracy", True, since)]
    world.send(one, 1000)
    assert [c.alarm.firing for c in other.judge() + one.judge() if c.kind in PAGING] == [False]


@pytest.mark.parametrize("name", ["last_100", "1h"])
def test_light_traffic_can_have_its_own_window_and_threshold(world, name):
    world.send(monitor := world.monitor(alarm_window=name, threshold=0.75), 100, skill=0.2)
    assert "expected_accuracy" in firing(monitor)
    world.now += 4000
    world.send(monitor, 100)
    assert firing(monitor) == set()


def test_a_repeated_text_neither_raises_an_alarm_nor_hides_one(world):
    world.send(monitor := world.monitor(), 1000)
    for count in (150, 600, 250):
        world.send(monitor, count, text="An odd one.", skill=0.0)
        assert not firing(monitor) - {"unverified"}
    for _ in range(4):
        world.send(monitor, 150, text="A fine one.", skill=4.0)
        world.send(monitor, 100, **FALLEN)
    assert "expected_accuracy" in firing(monitor)


def test_language_names_its_dimension_and_class_mix_is_its_own_alarm(world):
    world.send(monitor := world.monitor(), 200, vocabulary=2)
    assert firing(monitor) == {"language"} and "most in the words used" in detail(monitor, "language")
    assert "length" not in detail(monitor, "language")
    world.send(monitor, 1000, mix=[0.1, 0.9])
    assert firing(monitor) & {"language", "class_mix"} == {"class_mix"}
    assert detail(monitor, "class_mix").startswith("c1")


@pytest.mark.parametrize(
    ("length", "vocabulary", "named"), [(1.3, 0, False), (1.3, 2, True), (3, 0, True), (0.3, 0, True)]
)
def test_a_change_of_length_is_named_and_fires_alone_only_if_large(embedded, length, vocabulary, named):
    embedded.send(monitor := embedded.monitor(), 200, length=length, vocabulary=vocabulary)
    assert ("language" in firing(monitor), "words on average" in detail(monitor, "language")) == (named, named)


def test_a_flood_of_blank_texts_is_a_change_of_language(embedded):
    embedded.send(monitor := embedded.monitor(), 200, text="", blank=True)
    assert firing(monitor) == {"language"}


def test_late_labels_raise_the_observed_alarm_and_complaints_neither_raise_nor_silence_it(store):
    world = World(store, **USUAL)
    ids = world.send(monitor := world.monitor(), 1400)
    monitor.label([Label(id=each, correct=False, random=False) for each in ids[200:300]])
    assert monitor.status().alarms["observed_accuracy"].firing is None
    monitor.label([Label(id=each, correct=n % 4 > 0) for n, each in enumerate(ids[:40])])
    assert "could be chance" in detail(monitor, "observed_accuracy") and not firing(monitor)
    monitor.label([Label(id=each, correct=n % 2 > 0) for n, each in enumerate(ids[40:200])])
    assert firing(monitor) == {"observed_accuracy"}
    before = detail(monitor, "observed_accuracy")
    monitor.label([Label(id=each, correct=False) for each in ids[300:]])  # and then said to be complaints
    monitor.status()
    monitor.label([Label(id=each, correct=False, random=False) for each in ids[300:]])
    assert detail(monitor, "observed_accuracy") == detail(world.monitor(), "observed_accuracy") == before


def test_stale_traffic_says_how_old_it_is(world):
    world.send(monitor := world.monitor(), 3)
    assert firing(monitor) == set()
    world.now += 1200
    assert firing(monitor) == {"stale"} and "20 min" in detail(monitor, "stale")
    world.send(monitor, 1)
    assert firing(monitor) == set()


def test_random_labels_clear_a_false_page_though_the_window_moves_on_until_the_headline_falls_further(world):
    world.send(monitor := world.monitor(), 1000, truth=0.9, skill=0.7)
    assert "expected_accuracy" in firing(monitor)
    review = monitor.review(150)
    world.send(monitor, 1500, truth=0.9, skill=0.7)
    world.answer(monitor, review.random)
    assert not firing(monitor) & PAGING and f"But 150 random labels of the review {review.id}" in detail(
        monitor, "expected_accuracy"
    )
    world.send(monitor, 1000, skill=0.0)
    assert "expected_accuracy" in firing(monitor)


def test_random_labels_raise_a_page_that_the_headline_missed(world):
    world.send(monitor := world.monitor(), 1000, truth=0.4)
    assert not firing(monitor)
    world.answer(monitor, monitor.review(30).random)
    assert "expected_accuracy" in firing(monitor)


def test_a_band_too_wide_to_tell_asks_for_labels_until_they_settle_it(world):
    world.send(monitor := world.monitor(), 1000, truth=0.95, abroad=True, mix=[0.2, 0.8])
    wanted = window(monitor).labels_wanted
    assert "unverified" in firing(monitor) and wanted >= 30
    assert f"Label {wanted} random" in detail(monitor, "unverified")
    world.answer(monitor, monitor.review(wanted).random)
    assert "unverified" not in firing(monitor) and window(monitor).labels_wanted == 0


def test_a_rebuild_neither_silences_a_true_alarm_nor_raises_a_false_one(store):
    world = World(store, **USUAL)
    world.send(old := world.monitor(), 1000, vocabulary=2, **FALLEN)
    assert {"expected_accuracy", "language"} <= firing(old)
    since = old.status().alarms["expected_accuracy"].since
    new = world.monitor(world.rebuilt("second"))
    for _ in range(12):
        world.now += 10
        assert {"expected_accuracy", "language"} <= firing(new)
        world.send(new, 90, vocabulary=2, **FALLEN)
    assert new.status().alarms["expected_accuracy"].since == since
    world.send(new, 1000)
    better = world.monitor(world.rebuilt("third", world.rows(1500, skill=2.4)))
    assert better.policy.limit.at(better.profile.validation_accuracy) > window(new).expected_accuracy
    for _ in range(4):
        assert not firing(better) & PAGING
        world.send(better, 300, skill=2.4)


def test_a_new_kind_is_one_line(world, monkeypatch):
    monkeypatch.setitem(kinds.KINDS, "crowded", lambda now, _: Verdict(now.window.examples > 2, "Many."))
    world.send(monitor := world.monitor(), 3)
    assert firing(monitor) == {"crowded"}


def test_watching_a_class_that_the_profile_lacks_warns(world, caplog):
    world.monitor(watch_class=["c1"])
    assert not caplog.text
    world.monitor(watch_class=["c1", "negatve"])
    assert "films has no class named 'negatve', so it watches c1." in caplog.text
