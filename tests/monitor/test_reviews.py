import random
from dataclasses import replace
from statistics import mean, stdev

import pytest

from lingdrift import Label
from lingdrift.labels import population
from lingdrift.labels.review import DOCUMENT, Sample
from lingdrift.monitor import reviewing
from tests.support.traffic import Traffic, firing, profile, rebuilt, window


def ids_of(candidates):
    return [candidate.id for candidate in candidates]


@pytest.mark.parametrize("said", [None, True])
def test_a_segments_review_counts_for_that_segment_alone(traffic, said):
    monitor = traffic.monitor()
    traffic.send(monitor, 800, truth=0.9, segment="web")
    app = traffic.send(monitor, 200, truth=0.3, segment="app")
    traffic.answer(monitor, monitor.review(100, segment="app").random, random=said)
    for found in monitor.status().windows.values():
        assert (found.labelled, found.random_labels, found.corrected, found.combined) == (100, 0, None, None)
    assert window(monitor, segment="app").corrected.value == pytest.approx(traffic.accuracy(app), abs=0.08)
    assert not firing(monitor) and "observed_accuracy" in firing(monitor, "app")


def test_the_totals_review_counts_for_its_segments_too(embedded):
    monitor = embedded.monitor()
    for name in ("web", "app"):
        embedded.send(monitor, 500, segment=name)
    embedded.answer(monitor, monitor.review(200).random)
    assert sum(window(monitor, segment=name).random_labels for name in ("web", "app")) == 200


def test_asking_again_harms_nothing_and_a_second_sample_adds_to_the_first(traffic):
    traffic.send(monitor := traffic.monitor(), 1000)
    first = monitor.review(50)
    assert traffic.monitor().review(50) == first and not set(ids_of(first.random)) & set(ids_of(first.likely_errors))
    traffic.answer(monitor, first.random[:1], random=True)
    assert window(monitor).combined and not window(monitor).corrected
    assert monitor.review(50).random == first.random[1:]
    traffic.answer(monitor, first.random)
    corrected, second = window(monitor).corrected, monitor.review(50)
    assert (
        corrected
        and window(monitor).corrected == corrected
        and not set(ids_of(second.random)) & set(ids_of(first.random))
    )
    traffic.answer(monitor, second.random)
    assert {found.random_labels for found in monitor.status().windows.values()} == {100}


def test_a_sample_outlives_its_window_and_its_examples_retention(traffic):
    ids = traffic.send(monitor := traffic.monitor(max_examples=1000, keep_text=True), 1000, truth=0.6)
    review = monitor.review(100)
    traffic.send(monitor, 1500, truth=0.95)
    monitor.prune()
    monitor = traffic.monitor(rebuilt("second"), keep_text=True)
    assert monitor.review(100).random == review.random and all(candidate.text for candidate in review.random)
    assert traffic.answer(monitor, review.random).matched == 100
    done = monitor.review_by_id(review.id, 100)
    assert done.corrected.value == pytest.approx(traffic.accuracy(ids), abs=0.1) and (done.answered, done.random) == (
        100,
        [],
    )
    assert [found.corrected for found in monitor.status().windows.values()] == [None] * 4
    assert monitor.status().reviews[0].corrected == done.corrected


def test_a_long_time_window_is_sampled_whole(embedded):
    monitor = embedded.monitor()
    old = set(embedded.send(monitor, 1500, timestamp=embedded.now - 7200))
    embedded.send(monitor, 1500)
    review = monitor.review(200, "24h")
    assert len(old & set(ids_of(review.random))) == pytest.approx(100, abs=25)
    assert review.random[0].chance == pytest.approx(200 / 3000, rel=0.2)


@pytest.mark.parametrize("by_class", [False, True])
def test_a_window_too_large_to_read_gives_the_sample_that_reading_it_would(embedded, monkeypatch, by_class):
    monitor = embedded.monitor()
    embedded.send(monitor, 500, segment="web", positive=0.05)
    monitor.record([replace(each, weight=8.0) for each in embedded.make(100, positive=0.05)])
    monkeypatch.setattr(population, "_FIRST_READ", 5)
    for most in (10_000, 100):
        monkeypatch.setattr(reviewing, "MOST_READ", most)
        monitor.review(20, "24h", by_class=by_class, fresh=True)
    stored = embedded.store.monitor("films").documents(DOCUMENT).values()
    one, other = (Sample.model_validate_json(each) for each in stored)
    assert one.mean_p == pytest.approx(other.mean_p) and len(one.members) == 20
    assert one.model_dump(exclude={"id", "mean_p"}) == other.model_dump(exclude={"id", "mean_p"})


@pytest.mark.parametrize("said", [None, False])
def test_complaints_never_pass_for_answers(embedded, said):
    ids = embedded.send(monitor := embedded.monitor(), 1000, truth=0.7)
    review = monitor.review(300)
    monitor.label(embedded.labels([each for each in ids if not embedded.right[each]], random=said))
    assert (window(monitor).observed_accuracy, window(monitor).random_labels) == (0, 0)
    embedded.answer(monitor, review.random[:240])
    assert window(monitor).random_labels in range(240, 245)
    embedded.answer(monitor, review.random)
    assert window(monitor).random_labels == 300
    assert window(monitor).corrected.value == pytest.approx(embedded.accuracy(ids), abs=0.05)


def test_a_sample_drawn_after_the_complaints_includes_them(embedded):
    ids = embedded.send(monitor := embedded.monitor(), 400)
    monitor.label([Label(id=each, label="other", random=False) for each in ids if not embedded.right[each]])
    assert 0.08 < mean(candidate.label is not None for candidate in monitor.review(200).random) < 0.25


def test_a_few_examples_may_be_skipped(embedded):
    embedded.send(monitor := embedded.monitor(), 1000)
    embedded.answer(monitor, [each for n, each in enumerate(monitor.review(100).random) if n % 10 != 1])
    assert window(monitor).random_labels == 90


def test_labels_sent_as_random_count_unless_they_cannot_be_of_all_the_traffic(embedded):
    monitor = embedded.monitor()
    web, app = (embedded.send(monitor, 500, segment=name) for name in ("web", "app"))
    monitor.label(embedded.labels(web[:40], random=True) + embedded.labels(web[40:80]))
    assert (window(monitor, segment="web").random_labels, window(monitor).random_labels) == (40, 0)
    assert "web has too many" in window(monitor).notes[-1]
    monitor.label(embedded.labels(app[:40], random=True))
    assert window(monitor).random_labels == 80 and window(monitor).corrected
    embedded.answer(monitor, monitor.review(30).random)
    assert window(monitor).random_labels == 110


def test_a_stratified_sample_reaches_a_rare_class_and_is_weighted_back(embedded):
    monitor = embedded.monitor()
    ids = embedded.send(monitor, 960, truth=0.96, prediction="negative")
    rare = embedded.send(monitor, 40, truth=0.5, prediction="positive")
    review = monitor.review(240, by_class=True)
    assert set(rare) <= set(ids_of(review.random))
    other = {"negative": "positive", "positive": "negative"}
    monitor.label(
        [Label(id=c.id, label=c.prediction if embedded.right[c.id] else other[c.prediction]) for c in review.random]
    )
    assert window(monitor).corrected.value == pytest.approx(embedded.accuracy(ids + rare), abs=0.025)
    assert not firing(monitor) & {"observed_accuracy", "expected_accuracy"}
    found, missed = sum(embedded.right[each] for each in rare), sum(not embedded.right[each] for each in ids)
    positive = monitor.review_by_id(review.id, 1).classes["positive"]
    assert positive.precision.value == pytest.approx(found / 40)
    assert positive.recall.lower < found / (found + missed) < positive.recall.upper < 0.7


def errors_of_one_history(store, seed):
    """(corrected - truth, whether its interval holds) for each window that has one, as things happen at random."""
    traffic, draw = Traffic(store, seed), random.Random(seed)
    policy = {"windows": "last_200,1h", "alarm_window": "last_200"}
    monitor, sent, open_samples = traffic.monitor(replace(profile(), name=str(seed)), **policy), [], []
    for step in range(24):
        action = draw.choice(["traffic", "draw", "draw", "answer", "answer", "answer", "complain", "rebuild"])
        if action == "traffic" or step < 2:
            segment, truth = ("ab"[step] if step < 2 else draw.choice("ab")), draw.choice([0.3, 0.6, 0.95])
            ids = traffic.send(
                monitor, draw.choice([20, 100]) if step > 1 else 100, truth=truth, segment=segment, positive=truth
            )
            sent += [(each, segment) for each in ids]
        elif action == "draw":
            scope = draw.choice(["last_200", "1h"]), draw.choice(["all", "a", "b"])
            review = monitor.review(
                draw.choice([40, 60]), *scope, by_class=draw.random() < 0.3, fresh=draw.random() < 0.5
            )
            open_samples.append(review.random)
        elif action == "answer" and open_samples:
            sample = draw.choice(open_samples[-2:])
            count = draw.choice([len(sample), draw.randint(0, len(sample))])
            part = sample[:count] if draw.random() < 0.5 else draw.sample(sample, count)
            traffic.answer(monitor, part, random=draw.choice([None, True]))
        elif action == "complain":
            monitor.label(
                traffic.labels([i for i, _ in sent if not traffic.right[i]], random=draw.choice([None, False]))
            )
        elif action == "rebuild":
            monitor = traffic.monitor(replace(rebuilt(f"v{step}"), name=str(seed)), **policy)
        traffic.now += 1
        for status in monitor.statuses() if step % 2 else ():
            own = [each for each, segment in sent if status.segment in ("all", segment)]
            for name, ids in (("last_200", own[-200:]), ("1h", own)):
                if found := status.windows[name].corrected:
                    truth = traffic.accuracy(ids)
                    yield found.value - truth, found.lower - 1e-6 <= truth <= found.upper + 1e-6


@pytest.mark.slow
def test_whatever_happens_the_corrected_estimate_is_absent_or_unbiased(embedded):
    histories = [found for seed in range(40) if (found := list(errors_of_one_history(embedded.store, seed)))]
    biases = [mean(error for error, _ in found) for found in histories]
    assert len(histories) > 33 and abs(mean(biases)) < min(0.01, 3 * stdev(biases) / len(biases) ** 0.5)
    assert mean(held for found in histories for _, held in found) > 0.85
    assert max(abs(error) for found in histories for error, _ in found) < 0.25


def test_one_number_of_labels_is_asked_for_everywhere(embedded):
    embedded.send(monitor := embedded.monitor(), 1000, 0.8, vocabulary=4, positive=0.8)
    twelve = enumerate(monitor.review(100).random[:12])
    monitor.label([Label(id=each.id, correct=n < 9) for n, each in twelve])
    status = monitor.status()
    assert window(monitor).labels_wanted == status.reviews[0].labels_wanted == 18
    asking = [
        said for said in (*window(monitor).notes, status.alarms["unverified"].detail) if "random examples" in said
    ]
    assert asking and all("abel 18 random" in said for said in asking)


def test_a_verdict_outlasts_its_sample_and_six_examples_give_none(traffic):
    traffic.send(monitor := traffic.monitor(), 100, truth=0.3)
    traffic.send(monitor, 6, truth=0.0, segment="tiny")
    for segment in ("all", "tiny"):
        traffic.now += 1
        traffic.answer(monitor, monitor.review(40, segment=segment).random)
    tiny, total = monitor.reviews()
    assert (tiny.verdict, tiny.combined, tiny.labels_wanted, total.verdict) == (None, None, 0, "below")
    traffic.now += 8 * 86_400
    monitor.prune()
    assert monitor.reviews()[-1] == total.model_copy(update={"closed": True})
