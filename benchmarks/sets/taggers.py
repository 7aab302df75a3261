"""The entity data, and three taggers of it."""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path

from benchmarks.common import Row, domains_in
from benchmarks.sets.frozen import Model, Splits, frozen, respelt

DOMAINS = ("wikigold", "wnut17", "crossner_politics", "crossner_science", "sec_filings")
HOME = "conll"
_TRAIN, _VALIDATION, _TARGET, _ALTERED = 5000, 1500, 600, 400
_SPACY_TYPES = {"PERSON": "PER", "ORG": "ORG", "GPE": "LOC", "LOC": "LOC", "FAC": "LOC"}


def spans_of(words: Sequence[str], tags: Sequence[str], scores: Sequence[float] | None = None) -> list[Row]:
    """In the words joined by spaces. A span's score is that of its least certain word."""
    spans: list[Row] = []
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    for index, (word, tag, start) in enumerate(zip(words, tags, starts, strict=False)):
        if tag == "O":
            continue
        if not (tag[0] == "I" and spans and spans[-1]["end"] == start - 1 and spans[-1]["label"] == tag[2:]):
            spans.append({"start": start, "label": tag[2:]})
        spans[-1]["end"] = start + len(word)
        if scores is not None:
            spans[-1]["score"] = min(spans[-1].get("score", 1.0), float(scores[index]))
    return spans


def splits(data: Path) -> Splits:
    """CoNLL to learn from and to validate on, the other domains, and CoNLL altered in three ways."""
    files, draw = domains_in(data / "ner"), random.Random(0)
    rows: Splits = {}
    for name, own in files.items():
        distinct = {" ".join(row["tokens"]): spans_of(row["tokens"], row["tags"]) for row in own}
        rows[name] = draw.sample([{"text": text, "label": spans} for text, spans in distinct.items()], len(distinct))
    seen = {row["text"] for row in rows["conll2003_train"]}
    test = [row for row in rows["conll2003_test"] if row["text"] not in seen]
    found = {"train": rows["conll2003_train"][:_TRAIN], "validation": test[:_VALIDATION]}
    found |= {HOME: test[_VALIDATION : _VALIDATION + _TARGET]} | {name: rows[name][:_TARGET] for name in DOMAINS}
    changes: dict[str, Callable[[str], str]] = {
        "lower": str.lower,
        "title": lambda text: " ".join(word[:1].upper() + word[1:] for word in text.split(" ")),
        "respelt": lambda text: respelt(text, 0.5, draw),
    }
    rest = iter(test[_VALIDATION + _TARGET :])
    for name, change in changes.items():
        chosen = [next(rest) for _ in range(_ALTERED)]
        found[f"{HOME}_{name}"] = [row | {"text": change(row["text"])} for row in chosen]
    return found


def _bert(train: list[Row]) -> Model:
    """dslim/bert-base-NER, which its author trained on all of CoNLL. The data has no MISC, so those are left out."""
    from transformers import pipeline

    tagger = pipeline("token-classification", "dslim/bert-base-NER", aggregation_strategy="first", device="cpu")

    def spans(found: list[Row]) -> list[Row]:
        kept = (each for each in found if each["entity_group"] != "MISC")
        return [
            {"start": e["start"], "end": e["end"], "label": e["entity_group"], "score": float(e["score"])} for e in kept
        ]

    def tag(texts: Sequence[str]) -> list[Row]:
        by_length = sorted(set(texts), key=len)
        found = dict(zip(by_length, tagger(by_length, batch_size=16), strict=True))
        return [{"prediction": spans(found[text])} for text in texts]

    return tag


def _features(words: Sequence[str]) -> Iterator[list[str]]:
    padded = ["<s>", "<s>", *words, "</s>", "</s>"]
    shapes = ["X" if w.isupper() else "Xx" if w[:1].isupper() else "x" if w.isalpha() else "." for w in padded]
    for at, word in enumerate(words, 2):
        around = [f"{step}:{padded[at + step].lower()}" for step in range(-2, 3)]
        forms = [f"shape{step}:{shapes[at + step]}" for step in range(-1, 2)]
        yield [*around, *forms, "".join(shapes[at - 1 : at + 2]), f"end:{word[-3:]}", f"start:{word[:3]}"]


def _linear(train: list[Row]) -> Model:
    """Logistic regression on each word, its neighbours and their shapes."""
    from sklearn.feature_extraction import FeatureHasher
    from sklearn.linear_model import LogisticRegression

    hasher, features, tags = FeatureHasher(2**16, input_type="string"), list[list[str]](), []
    for row in train:
        features += _features(words := row["text"].split(" "))
        for start in list(accumulate((len(word) + 1 for word in words), initial=0))[:-1]:
            span = next((each for each in row["label"] if each["start"] <= start < each["end"]), None)
            tags.append("O" if span is None else f"{'BI'[start > span['start']]}-{span['label']}")
    model = LogisticRegression(C=10, max_iter=200).fit(hasher.transform(features), tags)

    def tag(text: str) -> Row:
        p = model.predict_proba(hasher.transform(_features(words := text.split(" "))))
        return {"prediction": spans_of(words, model.classes_[p.argmax(1)].tolist(), p.max(1))}

    return lambda texts: list(map(tag, texts))


def _spacy(train: list[Row]) -> Model:
    """spaCy's small English model. It learnt other rules than CoNLL's, and gives no score."""
    import spacy

    from lingdrift.annotate.fetch import find_tagger

    nlp = spacy.load(find_tagger(None), enable=["ner"])

    def spans(doc: spacy.tokens.Doc) -> list[Row]:
        kept = (each for each in doc.ents if each.label_ in _SPACY_TYPES)
        return [{"start": e.start_char, "end": e.end_char, "label": _SPACY_TYPES[e.label_]} for e in kept]

    return lambda texts: [{"prediction": spans(doc)} for doc in nlp.pipe(texts)]


def suites(data: Path, work: Path) -> Iterator[tuple[str, Splits]]:
    rows = splits(data)
    for name, make in {"linear": _linear, "spacy": _spacy, "bert": _bert}.items():
        yield name, frozen(work, f"entities-{name}", rows, make)
