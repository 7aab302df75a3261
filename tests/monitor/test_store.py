"""The contract that both stores keep."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from lingdrift import InputError
from lingdrift.store.interface import key, open_store


def test_keys_are_ordered_by_their_bytes_within_their_space_and_prefix(store):
    names = ["a", "a b", "b", "{c}", "é", "😀"]
    store.change("one", lambda space: [space.put(key(prefix, name), name) for name in names for prefix in ("k", "kk")])
    space = store.read("one")
    assert space.under("k", 10) == names
    assert space.under("k", 2, reverse=True, skip=1) == ["é", "{c}"]
    assert space.under("k", 10, since="a b", before="é") == names[1:4]
    assert space.get_many([key("k", "é"), "absent"]) == ["é", None]
    assert store.read("two").under("k", 10) == []
    store.change("one", lambda space: space.delete(key("k", "a")))
    assert store.read("one").under("k", 1) == ["a b"]
    store.drop("one")
    assert store.read("one").under("k", 10) == []


def test_a_change_that_fails_leaves_nothing(store):
    with pytest.raises(ZeroDivisionError):
        store.change("s", lambda space: (space.put("a"), 1 / 0))
    assert store.read("s").get("a") is None


def test_changes_from_many_connections_never_lose_an_update(location):
    def increment(_):
        with closing(open_store(location)) as store:
            for _ in range(40):
                store.change("s", lambda space: space.put("n", (space.get("n") or 0) + 1))

    with closing(open_store(location)) as store, ThreadPoolExecutor(4) as pool:
        list(pool.map(increment, range(4)))
        assert store.read("s").get("n") == 160


def test_the_queue_takes_all_or_none_and_forgets_what_is_acknowledged(store):
    queue = store.queue
    assert queue.put([b"a", b"b"], 3) and not queue.put([b"c", b"d"], 3)
    first, second = queue.take("x", 1, 60, 0), queue.take("y", 5, 60, 0)
    assert [entry.payload for entry in first + second] == [b"a", b"b"]
    assert queue.take("x", 5, 60, 0.01) == [] and queue.depth().waiting == 2
    for _ in range(2):
        queue.acknowledge(first + second)
    assert queue.depth() == (0, 0, None)


def test_an_abandoned_entry_comes_again_and_can_be_set_aside_and_restored(store):
    queue = store.queue
    queue.put([b"a"], 1)
    assert [queue.take(name, 5, 0, 0)[0].deliveries for name in "xy"] == [1, 2]
    (entry,) = queue.take("z", 5, 0, 0)
    for _ in range(2):
        queue.set_aside(entry, "why")
    assert queue.depth()[:2] == (0, 1) and queue.take("z", 5, 0, 0) == [] and not queue.put([b"b"], 1)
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
