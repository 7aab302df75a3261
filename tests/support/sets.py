"""Made-up tickets with several topics, made-up news with entities, and models of them that err at a given rate."""

import random

TOPICS = {
    "billing": ["invoice", "refund", "payment"],
    "delivery": ["parcel", "courier", "shipment"],
    "login": ["password", "username", "account"],
    "battery": ["battery", "charger", "cable"],
    "legal": ["lawyer", "lawsuit", "court"],
}
_TOPIC_SHARES = {"billing": 0.45, "delivery": 0.35, "login": 0.3, "battery": 0.2, "legal": 0.1}
_OPENINGS = ["Please check", "I need help with", "Can you look at", "Tell me about", "Sort out", "I wrote about"]
_FILLERS = ["matter", "issue", "question", "thing", "case", "request", "problem", "message", "note", "letter"]
_ENDINGS = ["today", "for me", "right now", "again", "this week", "before Friday", "when you can", "please"]

NAMES = {
    "PER": ["Alice", "Maria", "Peter", "Susan", "David Jones", "Laura Brown", "Frank Miller"],
    "LOC": ["Paris", "Berlin", "Kenya", "Chile", "Oslo", "New Zealand"],
    "ORG": ["Reuters", "Toyota", "Boeing", "Siemens", "General Motors"],
}
_VERBS = ["praised", "visited", "ignored", "mentioned", "criticized", "supported"]
_NOUNS = ["the report", "a farmer", "the market", "the crowd", "a plan", "the weather", "a teacher", "the law"]


def tickets(count, seed, *, errors=0.06, silent=(), predictions=True):
    """Each label's score is on the wrong side of 0.5 at the rate `errors`. The `silent` labels score nearly 0."""
    draw, model, rows = random.Random(seed), random.Random(-seed), []
    for number in range(count):
        label = sorted(name for name, share in _TOPIC_SHARES.items() if draw.random() < share)
        words = [draw.choice(TOPICS[name]) for name in label] + draw.sample(_FILLERS, 2)
        draw.shuffle(words)
        text = f"{draw.choice(_OPENINGS)} my {' and the '.join(words)} {draw.choice(_ENDINGS)}."
        rows.append({"id": f"{seed}-{number}", "text": text, "label": label})
        scores = {}
        for name in TOPICS:
            right = model.random() > errors
            confidence = 0.5 + 0.49 * model.random() ** (0.4 if right else 1.5)
            scores[name] = round(confidence if right == (name in label) else 1 - confidence, 4)
        if predictions:
            rows[-1]["probabilities"] = scores | dict.fromkeys(silent, 0.01)
    return rows


def news(count, seed, *, errors=0.15, silent=(), predictions=True):
    """At the rate `errors`, an entity is missed or given another type. A `silent` type ("per") is never tagged."""
    draw, model, rows = random.Random(seed), random.Random(-seed), []
    for number in range(count):
        text, label, prediction = "Then", [], []
        for after in (draw.choice(_VERBS), draw.choice(["with", "near", "before", "despite"]), "again."):
            kind = draw.choice([*NAMES, None, None, None])
            phrase = draw.choice(NAMES[kind] if kind else _NOUNS)
            span = {"start": len(text) + 1, "end": len(text) + 1 + len(phrase), "label": kind}
            text += f" {phrase} {after}"
            if kind:
                label.append(span)
                right = model.random() > errors
                tagged = kind if right else model.choice([None, *(name for name in NAMES if name != kind)])
                score = round(0.5 + 0.49 * model.random() ** (0.4 if right else 1.5), 4)
                if tagged and tagged.lower() not in silent:
                    prediction.append(span | {"label": tagged, "score": score})
        rows.append({"id": f"{seed}-{number}", "text": text, "label": label})
        if predictions:
            rows[-1]["prediction"] = prediction
    return rows


def document(rows):
    """Rows of news as one long text."""
    joined = {"text": "", "label": [], "prediction": []}
    for row in rows:
        at = len(joined["text"])
        for key in ("label", "prediction"):
            joined[key] += [span | {"start": span["start"] + at, "end": span["end"] + at} for span in row[key]]
        joined["text"] += row["text"] + " "
    return joined


MAKERS = {"multi-label": tickets, "spans": news}


def items_of(row):
    """Its predicted items and its true ones. Each is a label, or a span as (start, end, type)."""
    if "probabilities" in row:
        return {name for name, p in row["probabilities"].items() if p >= 0.5}, set(row["label"])
    return tuple({(s["start"], s["end"], s["label"].lower()) for s in row[key]} for key in ("prediction", "label"))


def micro(rows):
    """Precision, recall and F1."""
    pairs = list(map(items_of, rows))
    right, predicted, true = (sum(map(len, each)) for each in ([a & b for a, b in pairs], *zip(*pairs, strict=True)))
    return right / max(predicted, 1), right / true, 2 * right / (predicted + true)
