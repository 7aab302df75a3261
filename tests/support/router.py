"""Made-up requests to a bank, a router for them, and one kind of request that it was never taught."""

import random

from lingdrift.cli.demo_data import Sentiment

OPENINGS = ["", "Hi, ", "Hello. ", "Quick question: ", "Please help, ", "Good morning, ", "Sorry to bother you, "]
ENDINGS = ["", " Thanks.", " It is urgent.", " Can you check?", " What should I do?", " I am a new customer."]
REQUESTS = {
    "lost_card": (["I lost my card {}.", "my card was stolen {}.", "I cannot find my card since I was {}."],
                  ["on the train", "at the airport", "in a taxi", "at the gym", "in town", "at a party"]),
    "transfer": (["my transfer to {} has not arrived.", "how do I send money to {}?", "cancel the transfer to {}."],
                 ["my landlord", "my sister", "a friend", "my savings", "Spain", "the plumber"]),
    "refund": (["I want a refund for {}.", "where is my money back for {}?", "the shop never refunded {}."],
               ["the shoes", "a ticket", "my order", "the hotel", "a broken lamp", "the subscription"]),
    "pin": (["I forgot my PIN {}.", "how do I change my PIN {}?", "my PIN got blocked {}."],
            ["today", "again", "in the app", "at the machine", "while abroad", "this morning"]),
    "exchange": (["what is the exchange rate for {}?", "can I convert pounds to {}?", "is there a fee to buy {}?"],
                 ["euros", "dollars", "yen", "francs", "pesos", "rupees"]),
}  # fmt: skip
UNSEEN = {
    "credit_score": (["why did my credit score {}?", "will my credit score {} soon?", "what makes a credit score {}?"],
                     ["drop", "fall", "improve", "go up", "change", "recover"]),
}  # fmt: skip


def requests(count, seed, kinds=REQUESTS, noise=0.08):
    """A few are labelled as another kind, so that the router makes errors in domain too."""
    draw, rows = random.Random(seed), []
    for number in range(count):
        frames, fillings = kinds[label := draw.choice(list(kinds))]
        text = draw.choice(OPENINGS) + draw.choice(frames).format(draw.choice(fillings)) + draw.choice(ENDINGS)
        label = draw.choice(list(kinds)) if draw.random() < noise else label
        rows.append({"id": f"{seed}-{number}", "text": f"{text} Ref {draw.randrange(1000)}.", "label": label})
    return rows


def trained(rows):
    return Sentiment(rows)  # TF-IDF and logistic regression, for any classes
