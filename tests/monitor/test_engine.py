import shutil
import threading

import pytest

import lingdrift
from lingdrift import Example, ModelError
from lingdrift.ingest.calls import Half
from lingdrift.ingest.drain import MOST_DELIVERIES, Drain
from lingdrift.ingest.engine import Engine, sampled
from lingdrift.ingest.pairing import PATIENCE, Pairing
from lingdrift.monitor.policy import Policy, read_policies
from lingdrift.scoring.registry import ProfileRegistry
from tests.support import corpus


@pytest.fixture
def engine(tmp_path, profile_path, annotator, store, clock):
    shutil.copytree(profile_path, tmp_path / "profiles" / "films")
    return Engine(ProfileRegistry(tmp_path / "profiles", lingdrift.Runtime(), annotator), store, Policy(), clock=clock)


def enqueue(engine, *texts):
    engine.enqueue(engine.admit([Example(text=text) for text in texts]), 100)


def drain(engine):
    Drain(engine, engine.process, 0, threading.Event()).handle(engine.store.queue.take("test", 100, 0, 0))
    return engine.monitor("films").status().windows["last_1000"]


def failing_on(word, annotator, monkeypatch):
    encode = annotator.encoder.encode

    def fragile(tokens, requests):
        if any(word in request.text for request in requests):
            raise RuntimeError
        return encode(tokens, requests)

    monkeypatch.setattr(annotator.encoder, "encode", fragile)


def test_poison_is_set_aside_and_its_neighbours_are_counted(engine, annotator, monkeypatch):
    failing_on("poison", annotator, monkeypatch)
    enqueue(engine, "One.", "A poison pill.", "Two.")
    engine.store.queue.put([b"not json"], 100)
    assert drain(engine).examples == 2
    assert engine.store.queue.depth()[:2] == (0, 2)


def test_an_entry_that_kills_every_worker_is_set_aside(engine):
    enqueue(engine, "Fatal.")
    for _ in range(MOST_DELIVERIES):
        assert engine.store.queue.take("doomed", 1, 0, 0)
    assert drain(engine).examples == 0 and engine.store.queue.depth()[:2] == (0, 1)


def test_a_worker_whose_model_is_broken_stops_and_blames_no_entry(engine, annotator, monkeypatch):
    failing_on("", annotator, monkeypatch)
    enqueue(engine, "An innocent text.")
    with pytest.raises(ModelError):
        drain(engine)
    assert engine.store.queue.depth()[:2] == (1, 0)


def test_an_entry_counted_but_never_acknowledged_counts_once(engine):
    enqueue(engine, "One.", "Two.")
    engine.process([Example.model_validate_json(entry.payload) for entry in engine.store.queue.take("dead", 9, 60, 0)])
    assert drain(engine).examples == 2 and engine.store.queue.depth().waiting == 0


def test_a_rebuild_takes_over_the_queue_and_the_old_state_goes_after_the_retention(engine, tmp_path, annotator, clock):
    enqueue(engine, "Before.")
    drain(engine)
    old = engine.monitor("films")
    engine.check_store()
    enqueue(engine, "Across.", "The rebuild.")
    lingdrift.build(corpus.reviews(100, 7), out=tmp_path / "profiles" / "films", annotator=annotator)
    engine.registry.refresh()
    assert drain(engine).examples == 2
    engine.prune()
    assert engine.store.read(old.space).get("head")
    clock.now += 8 * 86_400
    engine.prune()
    assert engine.store.read(old.space).get("head") is None and drain(engine).examples == 2


def test_profiles_come_and_go_and_a_damaged_one_keeps_its_last_good_self(engine, tmp_path, profile_path):
    second = shutil.copytree(profile_path, tmp_path / "profiles" / "second")
    engine.registry.refresh()
    assert engine.scorer("second").annotator is engine.scorer("films").annotator
    (second / "manifest.json").write_text("{")
    engine.registry.refresh()
    assert "damaged" in engine.registry.problems["second"] and engine.scorer("second").score("Still here.")
    shutil.rmtree(second)
    engine.registry.refresh()
    engine.registry.refresh()
    assert list(engine.registry.served) == ["films"] and not engine.registry.problems


def test_halves_of_a_call_meet_in_any_order_on_any_replica(engine, clock):
    one, other = Pairing(engine, 100), Pairing(engine, 100)
    request = Half("a", "request", [{"text": "A great film."}, {"text": "An awful plot."}], "films", None)
    response = Half("a", "response", {"predictions": ["positive", "negative"]}, "films", None)
    for pairing, half in [(one, response), (other, response), (other, request), (one, request)]:
        pairing.receive(half)
    one.receive(request._replace(call="failed", body=request.body[:1]))
    one.receive(response._replace(call="orphan"))
    assert drain(engine).examples == 2
    clock.now += PATIENCE + 1
    other.sweep()
    assert drain(engine).examples == 3
    assert {(c.id, c.prediction) for c in engine.monitor("films").review(9).random} == {
        ("a:0", "positive"), ("a:1", "negative"), ("failed", None),
    }  # fmt: skip
    assert engine.store.read("calls").get("count") == 0


def test_sampling_is_unbiased_and_nested():
    kept = [{n for n in range(20_000) if sampled(str(n), rate)} for rate in (0.1, 0.5, 1)]
    assert [len(each) / 20_000 for each in kept] == pytest.approx([0.1, 0.5, 1], abs=0.01)
    assert kept[0] < kept[1]
    assert sum(n % 2 for n in kept[0]) / len(kept[0]) == pytest.approx(0.5, abs=0.04)


def test_settings_by_profile(tmp_path):
    (path := tmp_path / "s.toml").write_text('[films]\nthreshold = 0.8\nalarm_window = "last_200"\n')
    films = read_policies(path, Policy(stale_after="1h"))["films"]
    assert (films.threshold, films.stale_after, "last_200" in films.spans) == (0.8, "1h", True)
    for content, message in [("treshold = 1", "treshold: unknown field"), ('windows = ["30d"]', "retention")]:
        path.write_text(f"[films]\n{content}\n")
        with pytest.raises(lingdrift.InputError, match=message):
            read_policies(path, Policy())
