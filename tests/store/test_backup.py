import gzip
import threading
from contextlib import closing

import pytest

from lingdrift import Label
from lingdrift.ingest.forgetting import forget
from lingdrift.monitor.state.focus import Focus
from lingdrift.monitor.state.shadows import Models
from lingdrift.store import copying
from lingdrift.store.backup import backup, restore
from lingdrift.store.interface import Limit
from lingdrift.store.opening import open_store
from lingdrift.store.records import Records
from tests.support.traffic import Traffic, counts

ROOM = Limit(99, 10**6)


@pytest.fixture
def other(location, tmp_path, request):
    """A store of the other kind."""
    return str(tmp_path / "other.db") if "://" in location else request.getfixturevalue("redis_server").url


def answers(traffic, store):
    traffic.store = store
    monitor = traffic.monitor(keep_text=True)
    found = [monitor.status(segment) for segment in ("all", "web")] + [monitor.history("2d"), monitor.explanation()]
    found += [monitor.window(Focus(where={"tenant": "acme"}).name), *monitor.reviews()]
    return rounded([each.model_dump(mode="json") for each in found])


def contents(store, ids):
    state = store.monitor("films")
    return sorted(state.rows(ids)), {kind: kept for kind in state.document_kinds() if (kept := state.documents(kind))}


def rounded(value):
    if isinstance(value, dict | list):
        return {key: rounded(item) for key, item in (value.items() if isinstance(value, dict) else enumerate(value))}
    return round(value, 7) if isinstance(value, float) else value


@pytest.mark.slow
def test_all_of_the_state_moves_to_the_other_kind_of_store(store, location, other, tmp_path, cli):
    traffic = Traffic(store)
    monitor = traffic.monitor(keep_text=True)
    ids = traffic.send(monitor, 1100, 0.5, segment="web", metadata={"tenant": "acme"})
    forget(store, [ids.pop(), "not yet sent"], [], None, traffic.now)
    traffic.now += 7200
    traffic.send(monitor, 1, id=ids[0], model_version="v2")
    traffic.answer(monitor, monitor.review(40).random)
    monitor.label([Label(id="early", correct=True), *traffic.labels(ids[:9], labeller="an LLM", by="model")])
    monitor.draw_audit("all", 40)
    Models(Records(store.monitor("films"))).promote("v2", traffic.now)
    assert monitor.judge() and monitor.status().incidents
    store.queue.put([b"set aside", b"waiting"], ROOM)
    store.queue.set_aside(store.queue.take("x", 1, 60, 0)[0], "why")
    store.calls.add("call", {"envelope": b"half"}, 5, ROOM)
    store.check({"films": 123.0})

    assert "1,100 examples and 2 queued" in cli("backup", file := tmp_path / "backup.gz", "--store", location).err
    assert file.stat().st_mode & 0o77 == 0 and not list(tmp_path.glob(".lingdrift*"))
    assert cli("restore", file, "--store", other).code == 0
    assert "--replace" in cli("restore", file, "--store", other).err
    assert cli("restore", file, "--store", other, "--replace").code == 0
    with closing(open_store(other)) as copy:
        assert answers(traffic, store) == answers(traffic, copy) and copy.monitors() == {"films": 123.0}
        assert contents(store, ids) == contents(copy, ids)
        assert [list(copy.queue.payloads(set_aside=aside)) for aside in (False, True)] == [
            [[b"waiting"]],
            [[b"set aside"]],
        ]
        assert copy.calls.oldest(float("inf"), 9) == {"call": {"envelope": b"half"}}
        for traffic.store in (store, copy):  # and it goes on in the same way
            monitor, traffic.random = traffic.monitor(keep_text=True), type(traffic.random)(1)
            for identifier in ("early", "not yet sent", ids[5]):
                traffic.send(monitor, 1, id=identifier, text="Late.")
            monitor.prune()
        assert answers(traffic, store) == answers(traffic, copy) and counts(monitor)["24h"] == 1100


def test_a_backup_under_traffic_is_the_store_as_it_was_at_one_moment(store, location, other, tmp_path, monkeypatch):
    """A second store gets the same traffic, up to the change at which the backup ends."""
    monkeypatch.setattr(copying, "_STEP", 20)

    def steps(traffic):
        monitor, ids = traffic.monitor(keep_text=True), []
        for turn in range(10**6):
            traffic.now += 0.5
            ids += traffic.send(monitor, 5 if turn else 300, segment="web", timestamp=traffic.now - 600 * (turn % 3))
            yield
            monitor.label(traffic.labels(traffic.random.sample(ids, 3), random=bool(turn % 2)))
            yield
            if turn % 5 == 0:
                monitor.roll_up()

    live, done = steps(Traffic(store)), threading.Event()
    next(live)
    sender = threading.Thread(target=lambda: any(done.wait(0.002) for _ in live))
    sender.start()
    try:
        backup(location, tmp_path / "backup.gz")
    finally:
        done.set()
        sender.join()
    restore(tmp_path / "backup.gz", other)
    with closing(open_store(other)) as copy, closing(open_store(str(tmp_path / "twin.db"))) as twin:
        moment = copy.monitor("films").journal(0, 0).last
        traffic = Traffic(twin)
        next(_ for _ in steps(traffic) if twin.monitor("films").journal(0, 0).last >= moment)
        assert moment > 300 and answers(traffic, copy) == answers(traffic, twin)


def test_a_damaged_backup_and_a_mistyped_store_are_refused_and_nothing_is_lost(cli, tmp_path):
    with closing(open_store(location := str(tmp_path / "state.db"))) as store:
        traffic = Traffic(store)
        traffic.send(monitor := traffic.monitor(), 50)
        cli("backup", file := tmp_path / "backup.gz", "--store", location)
        whole = file.read_bytes()
        assert "no store at" in cli("backup", file, "--store", tmp_path / "stat.db").err and file.read_bytes() == whole
        assert "the store itself" in cli("backup", location, "--store", location).err
        assert "No such file" in cli("backup", tmp_path / "nowhere/backup.gz", "--store", location).err
        assert "No such file" in cli("restore", tmp_path / "none.gz", "--store", location).err
        for content in (whole[:-100], b"text", gzip.compress(b"")):
            file.write_bytes(content)
            assert "damaged" in cli("restore", file, "--store", location, "--replace").err
        assert counts(monitor)["1h"] == 50
