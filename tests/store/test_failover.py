from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
import redis

from lingdrift.errors import StoreError
from lingdrift.store.interface import Limit, WritesRefusedError
from lingdrift.store.opening import open_store
from tests.support.processes import eventually

ROOM = Limit(999, 10**6)


def test_when_the_address_moves_to_the_new_primary_no_write_goes_to_the_old(redis_pair, monkeypatch):
    """As with a managed Redis, whose name leads elsewhere after a failover, while open connections stay."""
    old, new, connect = redis_pair.primary, redis_pair.replica, redis.Connection._connect
    redis_pair.sentinel.kill()

    def moved(connection):
        connection.port = new.port
        return connect(connection)

    with closing(open_store(old.url)) as store, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: store.queue.take(name, 1, 60, 0.2), "abcd"))  # so that several are open
        new.client.replicaof("no", "one")
        old.client.replicaof("127.0.0.1", new.port)
        monkeypatch.setattr(redis.Connection, "_connect", moved)
        assert all(pool.map(lambda _: store.queue.put([b"a"], ROOM), range(20)))
    assert new.client.xlen("lingdrift:{queue}:waiting") == 20


@pytest.mark.slow
def test_a_planned_failover_is_followed_and_loses_nothing_that_was_acknowledged(redis_pair):
    acknowledged = []
    with closing(open_store(f"{redis_pair.url}?replicas=1")) as store:

        def put():
            with suppress(StoreError):
                store.check()
            with suppress(StoreError):
                store.queue.put([payload := b"%d" % len(acknowledged)], ROOM)
                acknowledged.append(payload)
                return True

        assert eventually(put)
        redis_pair.sentinel.client.execute_command("SENTINEL FAILOVER main")
        eventually(lambda: (put(), redis_pair.primary.client.info("replication")["role"] == "slave")[1])
        assert eventually(put)
        assert {payload for batch in store.queue.payloads(set_aside=False) for payload in batch} >= set(acknowledged)


@pytest.mark.slow
def test_a_write_that_no_replica_has_is_not_acknowledged_even_when_it_is_sent_again(redis_server):
    with closing(open_store(f"{redis_server.url}?replicas=1")) as store:
        for _ in range(2):
            with pytest.raises(WritesRefusedError, match="replicas"):
                store.monitor("a").add_document("kind", "key", b"value")


def test_sentinels_that_know_no_such_primary_are_named(redis_pair):
    with pytest.raises(StoreError, match="primary's name"):
        open_store(redis_pair.url.replace("main", "mian")).check()
