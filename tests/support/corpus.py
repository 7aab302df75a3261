"""Made-up reviews that even a tiny random encoder can tell apart, and a classifier that is right 85% of the time."""

import csv
import json
import random

GOOD = ["great", "wonderful", "excellent", "lovely"]
BAD = ["awful", "terrible", "boring", "poor"]
FILMS = [
    "film", "story", "actor", "script", "scene", "director", "music", "ending", "plot",
    "cast", "dialogue", "camera", "hero", "villain", "sequel", "comedy", "drama", "audience",
    "theater", "screen", "costume", "score", "pace", "humor",
]  # fmt: skip
GADGETS = [
    "router", "battery", "cable", "charger", "printer", "keyboard", "modem", "firmware", "adapter",
    "socket", "monitor", "processor",
]  # fmt: skip
FRAMES = [
    "The {a} was {x} and the {b} seemed {y} in that {c}.",
    "I thought the {a} looked {x}, with a {y} {b} near the {c}.",
    "A {x} {a}. My friend found the {b} {y} after the {c}.",
    "That {x} {a} gave the {b} a really {y} {c}.",
]


def reviews(count, seed, *, accuracy=0.85, nouns=FILMS, positive=0.5, predictions=True):
    draw, rows = random.Random(seed), []
    for number in range(count):
        label = "positive" if draw.random() < positive else "negative"
        x, y = draw.choices(GOOD if label == "positive" else BAD, k=2)
        a, b, c = draw.sample(nouns, 3)
        row = {"id": f"{seed}-{number}", "text": draw.choice(FRAMES).format(a=a, b=b, c=c, x=x, y=y), "label": label}
        right = draw.random() < accuracy
        confidence = round(0.5 + 0.49 * draw.random() ** (0.5 if right else 1.2), 4)
        if predictions:
            p = confidence if right == (label == "positive") else 1 - confidence
            row["probabilities"] = {"negative": round(1 - p, 4), "positive": round(p, 4)}
        rows.append(row)
    return rows


def unlabelled(rows, **more):
    return [{key: value for key, value in row.items() if key != "label"} | more for row in rows]


def accuracy_of(rows):
    return sum(max(row["probabilities"], key=row["probabilities"].get) == row["label"] for row in rows) / len(rows)


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
