import json
from dataclasses import replace

import pytest

from lingdrift import Label
from lingdrift.errors import StoreError, UnknownSegmentError
from lingdrift.monitor.monitor import Monitor
from lingdrift.monitor.policy import Policy
from tests.support import corpus

ROWS = corpus.reviews(1200, 20)
TRAFFIC = corpus.unlabelled(ROWS)


def counts(monitor, segment="all"):
    return {name: window.examples for name, window in monitor.status(segment).windows.items()}


def last(monitor):
    return monitor.status().windows["last_1000"]


def labels(rows, **more):
    return [Label(id=row["id"], label=row["label"], **more) for row in rows]


@pytest.mark.parametrize("count", [0, 1, 29, 30])
def test_estimates_start_at_30_examples(monitor, observe, count):
    monitor.record(observe(TRAFFIC[:30])[:count])
    window = last(monitor)
    assert window.examples == count
    figures = [window.expected_accuracy, window.lower, window.upper, *window.estimates.values()]
    assert [figure is not None for figure in figures] == [count >= 30] * 6


def test_windows_are_what_offline_scoring_gives_and_an_id_counts_once(monitor, observe, scorer):
    scored = observe(TRAFFIC)
    for start in range(0, 1200, 100):
        monitor.record(scored[max(0, start - 50) : start + 100] + scored[start : start + 5])
    windows = monitor.status().windows
    for name, rows in [("last_1000", TRAFFIC[200:]), ("5m", TRAFFIC), ("24h", TRAFFIC)]:
        offline = scorer.summarize(rows)
        assert windows[name].examples == len(rows)
        assert windows[name].expected_accuracy == pytest.approx(offline.expected_accuracy, abs=1e-4)
        assert windows[name].drift == pytest.approx(offline.drift, abs=1e-4)


def test_a_window_of_one_predicted_class(monitor, observe):
    monitor.record(observe(corpus.unlabelled(corpus.reviews(200, 1, positive=1, accuracy=1))))
    assert 0.85 < last(monitor).expected_accuracy <= 1 and not last(monitor).model_suspect


def test_event_time_decides_the_window(monitor_with, observe, clock):
    monitor, ages = monitor_with(windows="last_2,5m,1h,24h"), [-86_400, 100, 1000, 50_000, 10**8]
    receipts = monitor.record(
        observe([row | {"timestamp": clock.now - age} for row, age in zip(TRAFFIC, ages, strict=False)])
    )
    assert [receipt.flags for receipt in receipts] == [["future_timestamp"], [], [], [], []]
    assert counts(monitor) == {"last_2": 2, "5m": 2, "1h": 3, "24h": 4, "last_1000": 5}
    window = monitor.status().windows["last_2"]
    assert (window.oldest.timestamp(), window.newest.timestamp()) == (clock.now - 100, clock.now)
    clock.now += 4000
    assert counts(monitor) == {"last_2": 2, "5m": 0, "1h": 0, "24h": 4, "last_1000": 5}


def test_segments_are_bounded_and_none_of_their_examples_is_lost(monitor_with, observe):
    monitor = monitor_with(max_segments=2)
    receipts = monitor.record(
        observe([row | {"segment": name} for row, name in zip(TRAFFIC, ["a", "{b}", "c", "a"], strict=False)])
    )
    assert [receipt.flags for receipt in receipts] == [[], [], ["segment_limit"], []]
    assert [counts(monitor, name)["1h"] for name in monitor.status().segments] == [4, 2, 1]
    with pytest.raises(UnknownSegmentError):
        monitor.status("c")


def test_labels_before_after_twice_and_corrected(monitor, observe):
    scored = observe(TRAFFIC[:100])
    truth = [
        Label(id=each.result.id, label=each.example.prediction if n < 83 else "other") for n, each in enumerate(scored)
    ]
    assert monitor.label(truth[:50]).early == 50
    monitor.record(scored)
    expected = last(monitor).expected_accuracy
    monitor.label([Label(id=label.id, correct=False) for label in truth[40:]])
    assert monitor.label(truth[40:] + truth[40:]).matched == 120
    monitor.record(scored)
    for window in monitor.status().windows.values():
        assert (window.labelled, window.observed_accuracy) == (100, pytest.approx(0.83))
        assert window.expected_accuracy == pytest.approx(expected)
        assert window.bias == pytest.approx(expected - 0.83)


def test_a_retry_does_not_undo_a_correction(monitor, observe):
    scored = observe([TRAFFIC[0] | {"correct": True}])
    monitor.record(scored)
    monitor.label([Label(id=TRAFFIC[0]["id"], correct=0.25)])
    monitor.record(scored)
    assert last(monitor).observed_accuracy == 0.25


def test_complaints_do_not_bias_the_corrected_estimate(monitor, observe):
    rows = ROWS[:1000]
    monitor.record(observe(TRAFFIC[:1000]))
    wrong = [row for row in rows if not corpus.accuracy_of([row])]
    review = monitor.review(300)
    drawn = {candidate.id for candidate in review.random}
    assert len(drawn) == 300 and not drawn & {candidate.id for candidate in review.likely_errors}
    assert monitor.review(300) == review
    assert {candidate.id for candidate in review.likely_errors[:30]} <= {row["id"] for row in wrong}

    monitor.label(labels(wrong))  # some of these happen to be in the sample, which nobody has labelled yet
    assert (last(monitor).observed_accuracy, last(monitor).corrected) == (0, None)
    monitor.label(labels([row for row in rows if row["id"] in drawn]))
    for window in monitor.status().windows.values():
        assert window.random_labels == 300 and window.observed_accuracy < 0.7
        assert window.corrected.value == pytest.approx(corpus.accuracy_of(rows), abs=0.02)
    assert not drawn & {candidate.id for candidate in monitor.review(50).random}


def test_a_sample_drawn_after_the_complaints_includes_them(monitor, observe):
    monitor.record(observe(TRAFFIC[:400]))
    monitor.label(labels([row for row in ROWS[:400] if not corpus.accuracy_of([row])], random=False))
    assert 0.08 < sum(candidate.label is not None for candidate in monitor.review(200).random) / 200 < 0.25
    assert last(monitor).corrected is None


def test_labels_marked_random_count_without_a_review(monitor, observe):
    monitor.record(observe(TRAFFIC[:200]))
    monitor.label(labels(ROWS[:40], random=True) + labels(ROWS[40:80]))
    assert (last(monitor).labelled, last(monitor).random_labels) == (80, 40) and last(monitor).corrected


def test_a_rebuilt_profile_starts_fresh(monitor, observe, store, clock):
    monitor.record(observe(TRAFFIC[:5]))
    assert counts(Monitor(replace(monitor.profile, hash="other"), store, Policy(), clock))["1h"] == 0


def test_newer_state_is_refused(monitor, store):
    store.change(monitor.space, lambda space: space.put("head", {"format": 99}))
    with pytest.raises(StoreError, match="Upgrade"):
        monitor.status()


@pytest.mark.parametrize(("keep_text", "keep_words"), [(False, False), (False, True), (True, True)])
def test_the_explanation_and_the_store_keep_only_what_the_operator_allows(
    monitor_with, observe, store, keep_text, keep_words
):
    monitor = monitor_with(keep_text=keep_text, keep_words=keep_words)
    monitor.record(
        observe(
            [row | {"text": row["text"] + " Is it on Zephyra?" * (n % 5 == 0)} for n, row in enumerate(TRAFFIC[:300])]
        )
    )
    why, space = monitor.explanation(), store.read(monitor.space)
    stored = json.dumps(
        [space.get(f"{kind}\t{rest}") for kind in ("marks", "record") for rest in space.under(kind, 999)]
    )
    assert ("zephyra" in stored, "Is it on" in stored) == (keep_words, keep_text)
    assert [(f.name, f.new, bool(f.texts)) for f in why.vocabulary if f.confident] == [
        ("zephyra", True, keep_text)
    ] * keep_words
    assert "SEP AUX PRON" in [finding.name for finding in why.structural[:5]]
    assert why.change == pytest.approx(sum(why.attribution.values()))
    assert (monitor.review(1).random[0].text is not None) == keep_text


def test_the_history_shows_the_fall(monitor_with, observe, clock):
    monitor = monitor_with(alarm_window="last_200")
    for seed, accuracy in enumerate([0.85, 0.85, 0.6]):
        monitor.record(observe(corpus.reviews(200, seed, accuracy=accuracy)))
        clock.now += 60
    points = monitor.history("15m").points
    assert [point.examples for point in points] == [200] * 3
    assert points[-1].upper < points[0].lower and points[-1].observed_accuracy < 0.7
    assert len(monitor.history("90s").points) == 1


def stored_keys(monitor, store):
    space = store.read(monitor.space)
    return sum(
        len(space.under(kind, 10**6)) for kind in ("record", "time", "judged", "marks", "bucket", "early", "waiting")
    )


def test_the_store_levels_off_over_thirty_days_of_rotating_segments(monitor_with, observe, store, clock):
    monitor, scored, sizes = (
        monitor_with(retention="3d", windows="last_100,24h", alarm_window="last_100"),
        observe(ROWS[:40]),
        [],
    )
    for step in range(30 * 4):
        fresh = [
            replace(each, result=each.result.model_copy(update={"id": f"{step} {n}"})) for n, each in enumerate(scored)
        ]
        monitor.record(
            [replace(each, example=each.example.model_copy(update={"segment": f"v{step // 8}"})) for each in fresh]
        )
        monitor.label([Label(id=f"never {step}", correct=True)])
        monitor.prune()
        sizes.append(stored_keys(monitor, store))
        clock.now += 6 * 3600
    assert max(sizes[80:]) <= max(sizes[40:80])
    assert counts(monitor) == {"last_100": 100, "24h": 160}
    assert len(monitor.status().segments) <= 4


def test_retention_spares_the_count_window_of_light_traffic(monitor_with, observe, clock):
    monitor = monitor_with(max_examples=1050)
    scored = observe(TRAFFIC)
    monitor.record(scored)
    monitor.prune()
    assert [receipt.new for receipt in monitor.record(scored[150:])] == [False] * 1050
    before = last(monitor)
    clock.now += 90 * 86_400
    monitor.prune()
    assert last(monitor) == before
    assert monitor.label(labels(ROWS)).matched == 1000
