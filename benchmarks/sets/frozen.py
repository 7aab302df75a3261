"""A monitored model's output on every split, computed once and kept."""

import gzip
import json
import random
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from benchmarks.common import Row

Splits = dict[str, list[Row]]  # "train", "validation", then the targets
Model = Callable[[Sequence[str]], list[Row]]  # from texts to the fields of its output


def frozen(work: Path, name: str, splits: Mapping[str, list[Row]], make: Callable[[list[Row]], Model]) -> Splits:
    """`make` trains the model, and is called only if its output is not in `work` yet."""
    path = work / "sets" / f"{name}.json.gz"
    if not path.exists():
        model = make(splits["train"])
        outputs = {split: model([row["text"] for row in rows]) for split, rows in splits.items() if split != "train"}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(json.dumps(outputs).encode()))
    outputs = json.loads(gzip.decompress(path.read_bytes()))
    answered = {split: [a | b for a, b in zip(splits[split], own, strict=True)] for split, own in outputs.items()}
    return {"train": splits["train"]} | answered


def respelt(text: str, share: float, draw: random.Random) -> str:
    """With a typing mistake in this share of the longer words. The length stays, and so do the offsets of spans."""
    words = text.split(" ")
    for index, word in enumerate(words):
        if len(word) > 3 and word.isalpha() and draw.random() < share:
            at = draw.randrange(1, len(word) - 1)
            swapped, replaced = word[at + 1] + word[at], draw.choice("aeiousxz") + word[at + 1]
            words[index] = word[:at] + draw.choice([swapped, replaced]) + word[at + 2 :]
    return " ".join(words)
