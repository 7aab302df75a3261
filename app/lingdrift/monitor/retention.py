"""Forgetting, a bounded step at a time. It never removes an example that a count window still holds."""

from lingdrift.examples.example import ALL
from lingdrift.monitor import layout
from lingdrift.monitor.alarms import LANGUAGE_WINDOW
from lingdrift.monitor.policy import Policy, seconds
from lingdrift.store.interface import Space, Store, key

STEP = 1000


def prune(store: Store, name: str, policy: Policy, now: float) -> None:
    """What to delete is found outside the change, which is then too short to lose many races with live traffic."""
    retention = seconds(policy.retention)
    segments = layout.read_head(store.read(name))["segments"]
    ended = {s for s, activity in segments.items() if s != ALL and activity["received"] < now - retention}
    protected = max(LANGUAGE_WINDOW, *(span.examples or 0 for span in policy.spans.values()))
    floors = {s: _nth_newest(store.read(name), "time", s, protected) for s in segments.keys() - ended}
    _prune_records(store, name, floors, layout.instant(now - retention), policy.max_examples)
    for segment in segments:
        limits = {key("marks", segment): _nth_newest(store.read(name), "marks", segment, layout.MARKS_KEPT)}
        for width in layout.BUCKET_WIDTHS:
            limits[key("bucket", width, segment)] = layout.instant(now - layout.bucket_life(width, retention))
        if segment in ended:
            limits = dict.fromkeys([*limits, key("time", segment), key("judged", segment)], "~")
        for prefix, before in limits.items():
            while old := store.read(name).under(prefix, STEP, before=before):
                _delete(store, name, [key(prefix, rest) for rest in old])
    for segment in ended:
        _end_segment(store, name, segment, now - retention)
    while store.change(name, lambda space: _prune_early_labels(space, now - retention, policy.max_examples)):
        pass


def _nth_newest(space: Space, index: str, segment: str, count: int) -> str:
    """Or, where there are fewer, something that sorts before them all."""
    return next(iter(space.under(key(index, segment), 1, reverse=True, skip=count - 1)), "")


def _delete(store: Store, name: str, keys: list[str]) -> None:
    def delete(space: Space) -> None:
        for each in keys:
            space.delete(each)

    store.change(name, delete)


def _prune_records(store: Store, name: str, floors: dict[str, str], cutoff: str, most: int) -> None:
    since = ""
    while True:
        space = store.read(name)
        excess = layout.read_head(space)["records"] - most
        before = floors.get(ALL, "") if excess > 0 else min(cutoff, floors.get(ALL, ""))
        if not (places := space.under(key("time", ALL), STEP, since=since, before=before)):
            return
        free = [
            r["place"] for r in layout.records_at(space, places) if r["place"] < floors.get(r["segment"] or ALL, "~")
        ]
        if doomed := [place for index, place in enumerate(free) if place < cutoff or index < excess]:
            _forget(store, name, doomed)
        since = places[-1] + "\t"


def _forget(store: Store, name: str, places: list[str]) -> None:
    def forget(space: Space) -> None:
        head = layout.read_head(space)
        for record in layout.records_at(space, places):
            head["records"] -= 1
            space.delete(key("record", layout.id_of(record["place"])))
            for segment in layout.segments_of(record):
                for index in ("time", "judged", "marks"):
                    space.delete(key(index, segment, record["place"]))
        layout.touch(head, list(head["segments"]))
        space.put("head", head)

    store.change(name, forget)


def _end_segment(store: Store, name: str, segment: str, cutoff: float) -> None:
    """Its slot is free again, as it must be where segments are model versions."""

    def end(space: Space) -> None:
        head = layout.read_head(space)
        if segment in head["segments"] and head["segments"][segment]["received"] < cutoff:
            del head["segments"][segment]
            space.delete(key("alarms", segment))
            space.put("head", head)

    store.change(name, end)


def _prune_early_labels(space: Space, cutoff: float, most: int) -> bool:
    head = layout.read_head(space)
    excess = min(STEP, head["early_labels"] - most)
    old = space.under("waiting", excess) if excess > 0 else space.under("waiting", STEP, before=layout.instant(cutoff))
    for rest in old:
        space.delete(key("waiting", rest))
        space.delete(key("early", rest.split("\t")[1]))
        head["early_labels"] -= 1
        space.put("head", head)
    return bool(old)
