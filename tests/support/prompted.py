"""A made-up prompted model, which sorts requests into three queues and sometimes answers in other words."""

import random

from tests.support import corpus

QUEUES = {
    "billing": ["invoice", "refund", "payment", "receipt"],
    "delivery": ["parcel", "courier", "shipment", "address"],
    "account": ["password", "login", "email", "profile"],
}
FRAMES = [
    "Please check my {a} and the {b} for the {c}.",
    "I need help with the {a}, since my {c} {b} is late.",
    "What happened to my {a}? The {b} for that {c} looks wrong.",
    "My {c} arrived, but the {a} and the {b} are missing.",
]
RAMBLES = ["I'm sorry, I can't help with that.", "The customer is asking about", "Sure! The queue is", "none"]


def answers(count, seed, *, accuracy=0.85, invalid=0.04):
    """`accuracy` is that of the answers that name a queue."""
    draw, rows = random.Random(seed), []
    for number in range(count):
        label = draw.choice(list(QUEUES))
        a, b = draw.sample(QUEUES[label], 2)
        text = draw.choice(FRAMES).format(a=a, b=b, c=draw.choice(corpus.FILMS + corpus.GADGETS))
        right = draw.random() < accuracy
        answer = label if right else draw.choice([name for name in QUEUES if name != label])
        if draw.random() < invalid:
            right, answer = False, draw.choice(RAMBLES)
        confidence = round(draw.uniform(0.6 if right else 0.3, 0.99), 3)
        rows.append(
            {"id": f"{seed}-{number}", "text": text, "label": label, "prediction": answer, "confidence": confidence}
        )
    return rows


def accuracy_of(rows):
    return sum(row["prediction"] == row["label"] for row in rows) / len(rows)


def invalid_share(rows):
    return sum(row["prediction"] not in QUEUES for row in rows) / len(rows)
