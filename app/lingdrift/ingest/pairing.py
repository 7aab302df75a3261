"""Joining the request and the response of one model call, which come apart, in either order, to any replica."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from lingdrift.errors import InputError, OverloadedError, UnknownProfileError
from lingdrift.ingest.calls import Half, examples_of
from lingdrift.ingest.engine import Engine
from lingdrift.monitor.layout import instant
from lingdrift.store.interface import Space, key

SPACE = "calls"
PATIENCE = 120  # seconds to wait for the other half
_STEP = 200


class Pairing:
    def __init__(self, engine: Engine, limit: int) -> None:
        self._engine, self._limit = engine, limit

    def receive(self, half: Half) -> None:
        name, now = key("call", half.profile, half.call), self._engine.clock()

        def keep(space: Space) -> dict[str, Any]:
            if (call := space.get(name)) is None:
                if (count := space.get("count") or 0) >= self._limit:
                    raise OverloadedError("Too many calls wait for their other half or for room in the queue.")
                call = {"id": half.call, "profile": half.profile, "segment": half.segment, "time": now}
                space.put("count", count + 1)
                space.put(key("since", instant(now), name))
            whole: dict[str, Any] = {half.side: half.body} | call
            space.put(name, whole)
            return whole

        with self._engine.store_in_use():
            call = self._engine.store.change(SPACE, keep)
            if "request" in call and "response" in call:
                with suppress(OverloadedError):  # the sender never retries, so it stays for `sweep`
                    self._forward(name, call)

    def sweep(self) -> None:
        """A request with no response is scored on its text alone. A response with no request is counted and dropped."""
        before = instant(self._engine.clock() - PATIENCE)
        with suppress(OverloadedError):
            while old := (space := self._engine.store.read(SPACE)).under("since", _STEP, before=before):
                names = [rest.partition("\t")[2] for rest in old]
                for name, call in zip(names, space.get_many(names), strict=True):
                    if call:
                        with suppress(InputError):
                            self._forward(name, call)

    def _forward(self, name: str, call: dict[str, Any]) -> None:
        try:
            profile = self._engine.registry.get(call["profile"]).profile
        except UnknownProfileError:
            return self._engine.store.change(SPACE, _forgetting(name))
        problem = None
        outcome = "unpaired" if not ("request" in call and "response" in call) else None
        try:
            examples = examples_of(call, profile, answered="response" in call)
        except InputError as error:
            examples, problem, outcome = examples_of(call, profile, answered=False), error, "unreadable_response"
        with suppress(UnknownProfileError):
            self._engine.enqueue(self._engine.admit(examples), self._limit)
        if outcome:
            self._engine.observer.examples(call["profile"], outcome, max(1, len(examples)))
        self._engine.store.change(SPACE, _forgetting(name))
        if problem:
            raise InputError(f"The response cannot be read, so the text is scored alone: {problem}")
        return None


def _forgetting(name: str) -> Callable[[Space], None]:
    def forget(space: Space) -> None:
        if call := space.get(name):
            space.delete(name)
            space.delete(key("since", instant(call["time"]), name))
            space.put("count", space.get("count") - 1)

    return forget
