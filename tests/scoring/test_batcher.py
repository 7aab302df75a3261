import threading
from concurrent.futures import wait
from types import SimpleNamespace

import pytest

from lingdrift import Example
from lingdrift.errors import OverloadedError, UnavailableError
from lingdrift.scoring.batcher import Batcher


def examples(*names):
    return [Example(text=name * 24) for name in names]  # ten tokens each


@pytest.fixture
def busy():
    """A batcher whose model is held up on its first example."""
    batches, started, free = [], threading.Event(), threading.Event()

    def process(batch):
        started.set()
        free.wait(60)
        batches.append("".join(example.text[0] for example in batch))
        if batches[-1] == "!":
            raise RuntimeError
        return list(batches[-1])

    batcher = Batcher(process, batch_tokens=30, backlog_tokens=60, backlog_seconds=1e9)
    first = batcher.submit(examples("!"))
    started.wait(60)
    yield batcher, batches, free, first
    free.set()
    batcher.close()


def test_what_waits_is_batched_to_the_budget_in_turns_and_answered_in_order(busy):
    batcher, batches, free, failed = busy
    large, small = batcher.submit(examples(*"abcde")), batcher.submit(examples("z"))
    free.set()
    assert (large.result(60), small.result(60)) == (list("abcde"), ["z"])
    assert batches == ["!", "azb", "cde"]
    assert isinstance(failed.result()[0], RuntimeError)


def test_a_full_backlog_refuses_and_closing_finishes_what_was_accepted(busy):
    batcher, _, free, _ = busy
    accepted = batcher.submit(examples(*"abcdefg"))
    with pytest.raises(OverloadedError):
        batcher.submit(examples("z"))
    free.set()
    batcher.close()
    assert accepted.result(0) == list("abcdefg") and batcher.backlog == 0
    with pytest.raises(UnavailableError):
        batcher.submit(examples("z"))


def test_the_queues_work_is_never_refused_and_crowds_no_one_out(busy):
    batcher, _, free, _ = busy
    queued = [batcher.submit(examples(*"abcdefg"), patient=True) for _ in range(2)]
    live = batcher.submit(examples("z"))
    assert batcher.backlog == 10
    free.set()
    assert [future.result(60) for future in (*queued, live)] == [list("abcdefg"), list("abcdefg"), ["z"]]
    assert batcher.backlog == 0


def test_a_slow_model_refuses_by_the_wait_long_before_the_token_limit(monkeypatch):
    now, turns = [0.0], threading.Semaphore(1)
    monkeypatch.setattr("lingdrift.scoring.batcher.time", SimpleNamespace(monotonic=lambda: now[0]))

    def process(batch):
        turns.acquire(timeout=60)
        now[0] += len(batch)  # a second for each
        return batch

    batcher = Batcher(process, batch_tokens=30, backlog_tokens=10_000, backlog_seconds=8)
    batcher.submit(examples(*"abc")).result(60)
    batcher.submit(examples(*"abcdefg"))
    batcher.submit(examples(*"hijkl"))
    with pytest.raises(OverloadedError):
        batcher.submit(examples("z"))
    turns.release(10)
    batcher.close()


def test_callers_that_come_straight_back_share_a_batch_with_those_waiting(busy, monkeypatch):
    monkeypatch.setattr("lingdrift.scoring.batcher._LINGER", 1e9)
    batcher, batches, free, _ = busy
    answered = [batcher.submit(examples(name)) for name in "abc"]
    waiting = batcher.submit(examples("z"))
    free.set()
    assert [future.result(60) for future in answered] == [["a"], ["b"], ["c"]]
    assert not wait([waiting], 0.2).done
    batcher.submit(examples("d", "e")).result(60)
    assert batches == ["!", "abc", "zde"]
