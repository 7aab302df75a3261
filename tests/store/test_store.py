"""The contract that both stores keep."""

import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from tempfile import TemporaryDirectory
from unittest.mock import Mock

import pytest

from lingdrift import InputError, Label, LingdriftError
from lingdrift.errors import StoreError
from lingdrift.labels.truth import labelling
from lingdrift.store.interface import Document, Limit, StoreFullError, WritesRefusedError
from lingdrift.store.opening import open_store
from lingdrift.store.redis.link import RedisLink
from lingdrift.store.sqlite.writer import Writer
from tests.support.processes import Redis
from tests.support.traffic import Traffic, counts


def room(entries, size=1000):
    return Limit(entries, size)


def test_writers_and_pruners_on_many_connections_count_everything_once(location):
    def work(seed):
        with closing(open_store(location)) as store:
            traffic = Traffic(store, seed // 2)  # so that two of them send each id
            monitor = traffic.monitor()
            for step in range(20):
                monitor.label(traffic.labels(traffic.send(monitor, 5, segment=f"s{step}")[:2]))
                monitor.prune()

    with closing(open_store(location)) as store, ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
        windows = Traffic(store).monitor().status().windows.values()
        assert {(window.examples, window.labelled) for window in windows} == {(200, 80)}


def test_the_queue_is_bounded_in_bytes_and_gets_them_back(store):
    queue, limit = store.queue, room(100, 10)
    assert queue.put([b"aaaa", b"bbbb"], limit) and not queue.put([b"ccc"], limit)
    first, second = queue.take("x", 5, 60, 0)
    queue.set_aside(second, "why")
    queue.acknowledge([first, first])
    assert queue.depth().size == 4 and queue.put([b"cccccc"], limit)
    assert queue.erase(lambda payloads: [payload != b"kept" for payload in payloads]) == 2
    assert queue.depth() == (0, 0, None, 0)


def test_a_postponed_delivery_does_not_count(store):
    store.queue.put([b"a"], room(1))
    for _ in range(3):
        store.queue.postpone("x", entries := store.queue.take("x", 1, 0, 0))
        assert [entry.deliveries for entry in entries] == [1] and store.queue.take("x", 1, 60, 0) == []


def test_calls_join_their_parts_within_their_limits(store):
    calls, first = store.calls, {"envelope": b"1", "request": b"\xff text"}
    assert calls.add("a", first, 5, room(1)) == first and calls.add("b", first, 6, room(1)) is None
    assert calls.add("b", {"envelope": b"", "request": b"x" * 999}, 6, room(9)) is None
    whole = first | {"response": b"r"}
    assert calls.add("a", {"envelope": b"2", "response": b"r"}, 9, room(1)) == whole
    assert (calls.oldest(5, 9), calls.oldest(6, 9), calls.oldest(6, 9, skip=1)) == ({}, {"a": whole}, {})
    calls.remove("a")
    assert calls.add("b", first, 6, room(1))


def test_acknowledged_text_is_in_none_of_sqlites_files(tmp_path):
    with closing(open_store(str(tmp_path / "s.db"))) as store:
        store.queue.put([b"a secret %d" % n * (1 + n % 90) for n in range(300)], room(999, 10**7))
        assert any(b"a secret" in path.read_bytes() for path in tmp_path.iterdir())
        while entries := store.queue.take("x", 32, 60, 0):
            store.queue.acknowledge(entries)
        assert [path.name for path in tmp_path.iterdir() if b"a secret" in path.read_bytes()] == []


def test_a_full_redis_still_reads_drains_and_prunes(redis_server):
    with closing(open_store(redis_server.url)) as store:
        traffic = Traffic(store)
        traffic.send(monitor := traffic.monitor(), 2000)
        store.queue.put([b"a"], room(9))
        redis_server.client.config_set("maxmemory", 1)
        for write in (store.check, lambda: traffic.send(monitor, 1), lambda: store.queue.put([b"b"], room(9))):
            with pytest.raises(StoreFullError):
                write()
        entries = store.queue.take("x", 9, 60, 0)
        monitor.record(traffic.make(1, segment="new"), force=True)
        store.queue.acknowledge(entries)
        monitor.prune(short_of_room=store.short_of_room())
        assert (counts(monitor)["1h"], store.monitor("films").count(), store.queue.depth().waiting) == (2001, 1600, 0)


def test_a_newer_redis_store_is_refused(redis_server):
    redis_server.client.set("lingdrift:format", 99)
    with closing(open_store(redis_server.url)) as store, pytest.raises(StoreError, match="Upgrade"):
        store.check()


def test_the_queue_takes_all_or_none_and_forgets_what_is_acknowledged(store):
    queue = store.queue
    assert queue.put([b"a", b"b"], room(3)) and not queue.put([b"c", b"d"], room(3))
    first, second = queue.take("x", 1, 60, 0), queue.take("y", 5, 60, 0)
    assert [entry.payload for entry in first + second] == [b"a", b"b"]
    assert queue.take("x", 5, 60, 0.01) == [] and queue.depth().waiting == 2
    for _ in range(2):
        queue.acknowledge(first + second)
    assert queue.depth() == (0, 0, None, 0)


def test_an_abandoned_entry_comes_again_and_can_be_set_aside_and_restored(store):
    queue = store.queue
    queue.put([b"a"], room(1))
    assert [queue.take(name, 5, 0, 0)[0].deliveries for name in "xy"] == [1, 2]
    (entry,) = queue.take("z", 5, 0, 0)
    for _ in range(2):
        queue.set_aside(entry, "why")
    assert queue.depth()[:2] == (0, 1) and queue.take("z", 5, 0, 0) == [] and not queue.put([b"b"], room(1))
    assert queue.clear_set_aside(requeue=True) == 1
    assert [(entry.payload, entry.deliveries) for entry in queue.take("z", 5, 60, 0)] == [(b"a", 1)]


def test_a_foreign_or_newer_database_is_left_alone(tmp_path):
    sqlite3.connect(tmp_path / "theirs.db").execute("CREATE TABLE orders (id)")
    open_store(str(tmp_path / "newer.db")).close()
    sqlite3.connect(tmp_path / "newer.db").execute("PRAGMA user_version = 99")
    (tmp_path / "notes.txt").write_text("not a database, but long enough to be taken for one " * 9)
    for name, message in [("theirs.db", "another program"), ("newer.db", "Upgrade"), ("notes.txt", "not a database")]:
        with pytest.raises(InputError, match=message):
            open_store(str(tmp_path / name))


def test_a_redis_that_could_lose_data_is_warned_of(redis_server):
    store = open_store(redis_server.url)
    assert store.warnings() == []
    redis_server.client.config_set("appendfsync", "everysec")
    assert "appendfsync everysec" in store.warnings()[0]


def test_a_managed_redis_without_config_is_warned_of_too(tmp_path):
    server = Redis(tmp_path, ("--rename-command", "CONFIG", "", "--maxmemory-policy", "allkeys-lru"))
    try:
        appendonly, appendfsync, policy = open_store(server.url).warnings()
    finally:
        server.kill()
    assert "appendonly no" in appendonly and "does not say" in appendfsync and "allkeys-lru" in policy


def test_labels_for_two_monitors_are_stored_in_both_or_in_neither(store, location, request, monkeypatch):
    revisions = {name: [labelling(Label(id=name, correct=True))] for name in "ab"}
    with monkeypatch.context() as patch:
        if "://" in location:
            request.getfixturevalue("redis_server").client.config_set("maxmemory", 1)
        else:
            patch.setattr(Writer, "finish", Mock(side_effect=[None, sqlite3.OperationalError("disk I/O error")]))
        with pytest.raises(WritesRefusedError):
            store.label(revisions, 5)
    assert not any(any(store.monitor(name).waiting_labels()) for name in "ab")
    if "://" in location:
        request.getfixturevalue("redis_server").client.config_set("maxmemory", 0)
    assert store.label(revisions, 5) == {"a": [[]], "b": [[]]}
    assert [[each.id for each in next(store.monitor(name).waiting_labels())] for name in "ab"] == [["a"], ["b"]]


def test_a_document_is_swapped_by_one_caller_together_with_others(store):
    state, also = store.monitor("a"), [Document("note", "n", b"first")]
    assert state.swap_document("alarm", "k", None, b"1", also)
    assert not state.swap_document("alarm", "k", None, b"2", [Document("note", "n", b"second")])
    assert (state.documents("alarm"), state.documents("note")) == ({"k": b"1"}, {"n": b"first"})
    assert state.swap_document("alarm", "k", b"1", None) and state.document_kinds() == ["note"]


def test_rewriting_keeps_the_queue_and_its_deliveries(store):
    store.queue.put([b"%d" % n for n in range(500)], room(999, 10**6))
    done, held = store.queue.take("x", 3, 60, 0), store.queue.take("x", 2, 60, 0)
    store.queue.acknowledge(done)
    assert store.rewrite() == []
    assert [entry.payload for entry in store.queue.take("y", 999, 60, 0)] == [b"%d" % n for n in range(5, 500)]
    assert [(e.id, e.deliveries) for e in store.queue.take("y", 2, 0, 0)] == [(entry.id, 2) for entry in held]


@pytest.mark.parametrize(
    ("location", "named"),
    [
        ("postgres://ann:secret@127.0.0.1/db", "postgres:// is not Redis"),
        ("sqlite:///state.db", "a SQLite file's path"),
        ("redis://:secret@127.0.0.1:port/0", "cannot be read"),
        ("redis://:secret/more@127.0.0.1/0", "Percent-encode"),
        ("redis://:secret@127.0.0.1/0?sll=true", "sll"),
        ("redis+sentinel://:secret@127.0.0.1", "primary/0"),
        ("redis:/127.0.0.1", "no URL"),
        ("localhost:6379", "no URL"),
    ],
)
def test_a_bad_address_is_named_and_not_quoted(location, named, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=named) as refused:
        open_store(location)
    assert "secret" not in str(refused.value)


def test_a_wrong_password_and_an_old_redis_are_named(redis_server, monkeypatch):
    monkeypatch.setattr(RedisLink, "info", lambda self, section: {"redis_version": "6.2.14"})
    with pytest.raises(StoreError, match=r"version 6\.2\.14, and lingdrift needs 7"):
        open_store(redis_server.url).check()
    redis_server.client.config_set("requirepass", "right")
    with pytest.raises(StoreError, match="password"):
        open_store(redis_server.url.replace("//", "//:wrong@")).check()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")
@pytest.mark.parametrize("folder_mode", [0o755, 0o777])
def test_a_store_that_another_user_owns_is_named(folder_mode):
    with TemporaryDirectory() as folder:
        open_store(f"{folder}/s.db").close()
        os.chmod(folder, folder_mode)
        os.seteuid(54321)
        try:
            with pytest.raises(LingdriftError, match="belongs to user 0, and this is user 54321"):
                open_store(f"{folder}/s.db").check()
        finally:
            os.seteuid(0)
