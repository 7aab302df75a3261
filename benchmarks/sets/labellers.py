"""The multi-label data, and the models of it.

GoEmotions is the only such set at hand, so it is kept for reporting. Constants are chosen on sets that are made by
joining up to three texts of a single-label source.
"""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.common import Row, read
from benchmarks.sets.frozen import Model, Splits, frozen, respelt

REPORTED = "goemotions"
HOME = "home"
RESPELT = (0.2, 0.5, 0.8)  # shares of the longer words
_MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def _splits(train: list[Row], rest: list[Row], validation: int, home: int, altered: int) -> Splits:
    draw = random.Random(0)
    seen = {row["text"] for row in train}
    rest = [row for text, row in {row["text"]: row for row in rest}.items() if text not in seen]
    found = {"train": train, "validation": rest[:validation], HOME: rest[validation : validation + home]}
    for index, share in enumerate(RESPELT):
        chosen = rest[validation + home + index * altered :][:altered]
        found[f"respelt {share:.0%}"] = [row | {"text": respelt(row["text"], share, draw)} for row in chosen]
    return found


def _goemotions(data: Path) -> Splits:
    train, test = (
        [{"text": row["text"], "label": row["labels"]} for row in read(data / f"multilabel/goemotions_{part}.jsonl.gz")]
        for part in ("train", "test")
    )
    return _splits(train[:8000], random.Random(0).sample(test, len(test)), 2000, 3000, 800)


def _joined(rows: list[Row], count: int, draw: random.Random) -> list[Row]:
    groups = [draw.sample(rows, draw.choice([1, 1, 1, 2, 2, 3])) for _ in range(count)]
    return [{"text": " ".join(r["text"] for r in own), "label": sorted({r["label"] for r in own})} for own in groups]


def _made_from(path: Path, *other_domains: str) -> Splits:
    draw, rows = random.Random(0), read(path)
    draw.shuffle(rows)
    half = len(rows) // 2
    found = _splits(_joined(rows[:half], 2500, draw), _joined(rows[half:], 5000, draw), 1000, 1500, 500)
    return found | {name: _joined(read(path.with_name(f"{name}.jsonl.gz")), 400, draw) for name in other_domains}


def _with_catch_all(splits: Splits) -> Splits:
    """Every third label becomes "other", which a model then falls back on when it cannot read a text."""
    merged = dict.fromkeys(sorted({name for row in splits["train"] for name in row["label"]})[::3], "other")
    return {
        split: [row | {"label": sorted({merged.get(name, name) for name in row["label"]})} for row in rows]
        for split, rows in splits.items()
    }


def _outputs(labels: Sequence[str], p: np.ndarray, threshold: float) -> list[Row]:
    scores = [dict(zip(labels, row, strict=True)) for row in p.astype(float).round(5).tolist()]
    return [{"probabilities": own, "prediction": [k for k, v in own.items() if v >= threshold]} for own in scores]


def _truth(train: list[Row]) -> tuple[list[str], np.ndarray]:
    labels = sorted({label for row in train for label in row["label"]})
    return labels, np.array([[label in row["label"] for label in labels] for row in train], np.float32)


def _tfidf(train: list[Row]) -> Model:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import make_pipeline

    labels, truth = _truth(train)
    classifier = OneVsRestClassifier(LogisticRegression(C=10, solver="liblinear"))
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True), classifier).fit([row["text"] for row in train], truth)
    return lambda texts: _outputs(labels, model.predict_proba(texts), 0.3)


def _minilm(train: list[Row]) -> Model:
    """all-MiniLM-L6-v2, fine-tuned for two epochs."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    torch.manual_seed(0)
    labels, truth = _truth(train)
    tokenizer, encoder = AutoTokenizer.from_pretrained(_MINILM), AutoModel.from_pretrained(_MINILM)
    encoder.embeddings.requires_grad_(False)
    head = torch.nn.Linear(encoder.config.hidden_size, len(labels))
    head.bias.data = torch.logit(torch.from_numpy(truth.mean(0)))

    def logits(texts: Sequence[str]) -> torch.Tensor:
        batch = tokenizer(list(texts), padding=True, truncation=True, max_length=64, return_tensors="pt")
        mask = batch["attention_mask"][..., None]
        scores: torch.Tensor = head((encoder(**batch).last_hidden_state * mask).sum(1) / mask.sum(1))
        return scores

    def batches(texts: Sequence[str]) -> list[list[int]]:
        order = sorted(range(len(texts)), key=lambda index: len(tokenizer.tokenize(texts[index])))
        return [order[start : start + 32] for start in range(0, len(order), 32)]

    texts, draw = [row["text"] for row in train], random.Random(0)
    epoch = batches(texts)
    steps = [step for _ in range(2) for step in draw.sample(epoch, len(epoch))]
    groups = [{"params": encoder.encoder.parameters()}, {"params": head.parameters()}]
    optimizer = torch.optim.AdamW(groups)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, [2e-4, 5e-3], len(steps), pct_start=0.1)
    for step in steps:
        wanted = torch.from_numpy(truth[step])
        torch.nn.functional.binary_cross_entropy_with_logits(logits([texts[i] for i in step]), wanted).backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()

    @torch.inference_mode()
    def answer(texts: Sequence[str]) -> list[Row]:
        p = np.empty((len(texts), len(labels)))
        for step in batches(texts):
            p[step] = logits([texts[i] for i in step]).sigmoid().numpy()
        return _outputs(labels, p, 0.3)

    return answer


def sources(data: Path) -> dict[str, Splits]:
    return {
        "assistant": (assistant := _made_from(data / "raw/home_assistant.jsonl.gz")),
        "catch_all": _with_catch_all(assistant),
        "dialogue": _made_from(data / "emotion/meld.jsonl.gz", "isear", "tweeteval"),
        REPORTED: _goemotions(data),
    }


def suites(data: Path, work: Path) -> Iterator[tuple[str, Splits]]:
    """Named as model@source."""
    for source, rows in sources(data).items():
        for name, make in {"tfidf": _tfidf, "minilm": _minilm}.items():
            yield f"{name}@{source}", frozen(work, f"labels-{name}-{source}", rows, make)
