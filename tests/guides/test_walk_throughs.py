"""Each walk-through's commands, run as they are written, on made-up files."""

import csv
import itertools
import json
import os
import random
import re
import shlex
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import uvicorn

from lingdrift.service import server
from tests.support import corpus, languages, prompted, sets
from tests.support.processes import ROOT, eventually, free_port, gauge, web

pytestmark = pytest.mark.slow

INTENTS = {
    "refund": "refund reimbursement repayment",
    "delivery": "parcel shipment courier",
    "password": "password login passcode",
    "invoice": "invoice receipt bill",
    "address": "address postcode street",
    "booking": "reservation appointment booking",
    "battery": "battery charger cable",
    "voucher": "voucher coupon discount",
}
OPENINGS = ["Please check", "I need help with", "What happened to", "Can you look at", "Tell me about", "Sort out"]
ENDINGS = ["today", "for me", "right now", "again", "this week", "before Friday", "when you can", "please"]
INSULTS = ["idiot", "moron", "fool", "liar", "loser", "clown"]


def save(name, rows, *without):
    with open(name, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, [key for key in rows[0] if key not in without], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture
def serve_in_a_thread(monkeypatch):
    """`lingdrift serve` then returns once it is up, which spares a second process its imports."""
    started = []

    def run(service, listener):
        running = uvicorn.Server(server.configuration(service))
        started.append((running, thread := threading.Thread(target=running.run, args=([listener.dup()],), daemon=True)))
        thread.start()
        eventually(lambda: running.started)

    monkeypatch.setattr(server, "run", run)
    monkeypatch.setattr("lingdrift.cli.serving.stop_signal", threading.Event)
    yield
    for running, thread in started:
        running.should_exit = True
        thread.join(60)


@pytest.fixture
def follow(cli, serve_in_a_thread, tmp_path, monkeypatch, tiny_encoder):
    """Runs a guide, and fills in `labels` where it asks the reader to. Returns each command's results, in order."""
    port, folder = free_port(), tmp_path / "work"
    url = f"http://127.0.0.1:{port}"
    folder.mkdir()
    monkeypatch.chdir(folder)
    for name, value in {"ENCODER": tiny_encoder, "PORT": port, "URL": url}.items():
        monkeypatch.setenv(f"LINGDRIFT_{name}", str(value))

    def run(guide, labels=None, after=lambda command, url: None):
        blocks = re.findall(
            r"^```sh\n(.*?)^```", (ROOT / "docs/tutorials" / guide).read_text(), re.MULTILINE | re.DOTALL
        )
        results = {}
        for line in "".join(blocks).replace("\\\n", "").splitlines():
            program, command, *arguments = shlex.split(os.path.expandvars(line))
            assert program == "lingdrift"
            for name in arguments if command == "labels" else ():
                save(name, [row | {"label": labels[row["id"]]} for row in corpus.read_csv(name)])
            results.setdefault(command, []).append(done := cli(command, *arguments))
            assert done.code == 0 or (command, done.code) == ("check", 1), f"{line}\n{done.err}"
            after(command, url)
        return results

    return run


def request(draw, words):
    return f"{draw.choice(OPENINGS)} my {' and the '.join(draw.sample(words.split(), 2))} {draw.choice(ENDINGS)}."


def routed(count, seed, new=0.0):
    draw, rows = random.Random(seed), []
    for number in range(count):
        label = "credit_score" if draw.random() < new else draw.choice(list(INTENTS))
        right = label in INTENTS and draw.random() < 0.85
        rows.append(
            {
                "id": f"{seed}-{number}",
                "text": request(draw, INTENTS.get(label, "creditworthiness rating mortgage")),
                "label": label,
                "prediction": label if right else draw.choice([name for name in INTENTS if name != label]),
                "confidence": round(draw.uniform(0.6 if right else 0.3, 0.99), 3),
            }
        )
    return rows


@pytest.fixture
def real_encoder(follow, monkeypatch):
    """For what is a matter of meaning, which random weights lack."""
    monkeypatch.delenv("LINGDRIFT_ENCODER")
    monkeypatch.setenv("LINGDRIFT_PRESET", "small")


def test_the_router(follow, real_encoder):
    save("train.csv", routed(400, 1), "id", "prediction", "confidence")
    save("validation.csv", routed(400, 2), "id")
    save("traffic.csv", traffic := routed(500, 3, new=0.1), "label")
    labels = {row["id"]: row["label"] for row in traffic}
    follow("router.md", labels)
    assert all(labels[row["id"]] != "refund" == row["prediction"] for row in corpus.read_csv("sent-to-refund.csv")[:3])
    assert [labels[row["id"]] for row in corpus.read_csv("missed-refunds.csv")[:3]] == ["refund"] * 3
    found = [row["label"] for row in corpus.read_csv("labelled.csv") if row["text"]]
    assert found.count("credit_score") >= max(20, 0.8 * len(found))


def test_the_prompted_model(follow):
    save("labelled.csv", prompted.answers(300, 1), "id", "confidence")
    traffic = prompted.answers(400, 2, invalid=0.25)
    written = [row | {"prediction": f"**{row['prediction'].title()}**"} for row in traffic]
    save("traffic.csv", written, "label", "confidence")
    readings = {}

    def after(command, url):
        if command == "replay":
            total = {"segment": "all", "window": "last_1000"}
            eventually(lambda: gauge(web.get(f"{url}/metrics").text, "window_examples", **total) == len(traffic))
            text = web.get(f"{url}/metrics").text
            readings.update({k: gauge(text, f"{k}_ratio", **total) for k in ("invalid_answer", "expected_accuracy")})

    results = follow("prompted.md", {row["id"]: row["label"] for row in traffic}, after)
    assert "no training set" in results["build"][0].out and "legal (0)" in results["build"][0].err
    assert readings["invalid_answer"] == pytest.approx(prompted.invalid_share(traffic))
    assert readings["expected_accuracy"] == pytest.approx(prompted.accuracy_of(traffic), abs=0.05)
    errors = corpus.read_csv("errors.csv")
    assert len(errors) == 20 and not {row["prediction"] for row in errors} & {*prompted.QUEUES}
    assert "like training, so it says nothing of the model elsewhere" in results["calibrate"][0].err


def scored_tickets(rows):
    scores = ({f"prob_{name}": p for name, p in row.get("probabilities", {}).items()} for row in rows)
    return [
        {"id": row["id"], "text": row["text"], "labels": ", ".join(row["label"])} | own
        for row, own in zip(rows, scores, strict=True)
    ]


def test_the_multi_label_model(follow, real_encoder):
    save("train.csv", scored_tickets(sets.tickets(400, 1, predictions=False)), "id")
    save("validation.csv", scored_tickets(sets.tickets(400, 2)), "id")
    save("monday.csv", scored_tickets(sets.tickets(300, 3)), "labels")
    save("tuesday.csv", scored_tickets(tuesday := sets.tickets(300, 4, silent=["billing"])), "labels")
    results = follow("multi-label.md")
    assert [done.code for done in results["check"]] == [0, 1]
    assert "Micro F1 has fallen" in (summary := Path("summary.md").read_text()) and "billing: recall 0%" in summary
    labels = {row["id"]: row["label"] for row in tuesday}
    assert len(missed := corpus.read_csv("missed.csv")) == 20 and all("billing" in labels[row["id"]] for row in missed)


def tagged_words(row):
    for word in re.finditer(r"\w+|\.", row["text"]):
        span = next((each for each in row["label"] if each["start"] <= word.start() < each["end"]), None)
        yield f"{word[0]} {'BI'[word.start() > span['start']]}-{span['label']}\n" if span else f"{word[0]} O\n"


def test_the_tagger(follow, real_encoder):
    Path("train.conll").write_text("\n".join("".join(tagged_words(row)) for row in sets.news(400, 1)))
    other = {"start": 0, "end": 4, "label": "MISC", "score": 0.9}
    validation, traffic = (
        [row | {"prediction": [other, *row["prediction"]]} for row in sets.news(400, seed)] for seed in (2, 3)
    )
    for name, rows in {"validation": validation, "traffic": corpus.unlabelled(traffic)}.items():
        Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    readings = []

    def after(command, url):
        if command == "replay":
            total = {"segment": "all", "window": "last_1000"}
            eventually(lambda: gauge(web.get(f"{url}/metrics").text, "window_examples", **total) == len(traffic))
            readings.append(gauge(web.get(f"{url}/metrics").text, "expected_accuracy_ratio", **total))

    follow("entities.md", after=after)
    assert readings == [pytest.approx(sets.micro(sets.news(400, 3))[2], abs=0.04)]
    items = {row["id"]: sets.items_of(row) for row in traffic}
    missed = [items[json.loads(line)["id"]] for line in Path("missed.jsonl").read_text().splitlines()]
    assert len(missed) == 20 and sum(any(s[2] == "per" for s in true - given) for given, true in missed) >= 16
    assert len(json.loads(Path("sample.json").read_text())) == 60


def test_the_other_languages(follow, monkeypatch):
    monkeypatch.delenv("LINGDRIFT_ENCODER")  # random weights carry nothing over to another language
    save("train.csv", languages.requests(120, 1), "id", "prediction", "confidence")
    save("validation.csv", validation := languages.requests(200, 2), "id")
    save("validation-de.csv", validation + languages.requests(50, 3, "de"), "id")
    traffic = {"en": languages.requests(150, 4), "de": languages.requests(150, 5, "de", accuracy=0.55)}
    save("traffic.csv", rows := [*traffic["en"], *traffic["de"]], "label")

    def after(command, url):
        def reading(name, segment="all", **more):
            return gauge(web.get(f"{url}/metrics").text, name, segment=segment, **more)

        def alarm():
            return web.get(f"{url}/profiles/tickets/status").json()["alarms"]["new_language"]["firing"]

        if command == "replay":
            eventually(lambda: reading("window_examples", window="last_1000") == len(rows))
            assert reading("language_ratio", language="de") == pytest.approx(0.5, abs=0.02)
            assert alarm() is True and reading("alarm", kind="new_language") == 1
            for code, own in traffic.items():
                expected = reading("expected_accuracy_ratio", code, window="last_1000")
                assert expected == pytest.approx(prompted.accuracy_of(own), abs=0.06)
        if command == "calibrate":
            seeds = itertools.count(6)

            def cleared_by_more_german():
                web.post(f"{url}/score/batch", json={"examples": languages.requests(20, next(seeds), "de")}, timeout=60)
                return alarm() is False

            eventually(cleared_by_more_german)

    results = follow("languages.md", {row["id"]: row["label"] for row in rows}, after)
    assert "en 100%" in results["build"][0].out and "de 20%" in results["calibrate"][0].out
    assert {row["id"][:2] for row in corpus.read_csv("sample.csv")} == {"de"}


def messages(count, seed, shrunk=1.0):
    draw, rows = random.Random(seed), []
    for row in corpus.reviews(count, seed):
        abusive = draw.random() < 0.12
        text = f"You {draw.choice(INSULTS)}, shut up about the {draw.choice(corpus.FILMS)}, {draw.choice(INSULTS)}!"
        flagged = draw.random() < (0.85 if abusive else 0.04)
        risk = shrunk * (draw.uniform(0.31, 0.95) if flagged else draw.uniform(0.01, 0.29))
        label = "abuse" if abusive else "ok"
        rows.append({"ticket": row["id"], "text": text if abusive else row["text"], "label": label, "risk": risk})
    return rows


def test_the_flagger(follow):
    save("train.csv", messages(300, 1), "ticket", "risk")
    save("validation.csv", messages(500, 2), "ticket")
    save("monday.csv", messages(300, 3), "label")
    save("tuesday.csv", tuesday := messages(300, 4, shrunk=0.33), "label")
    save("mended.csv", messages(300, 4), "label")
    results = follow("flagger.md")
    assert [done.code for done in results["check"]] == [0, 1]
    assert "the recall of abuse" in Path("summary.md").read_text()
    labels = {row["ticket"]: row["label"] for row in tuesday}
    passed = sorted(
        (row for row in corpus.read_csv("scored.csv") if row["prediction"] == "ok"), key=lambda r: float(r["p_correct"])
    )
    assert {labels[row["ticket"]] for row in passed[:15]} == {"abuse"}
    assert re.search(r"abuse +\d+ +\d+ +\+", results["compare"][0].out)


@pytest.fixture
def webhook(monkeypatch):
    received = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        monkeypatch.setenv("WEBHOOK_URL", f"http://127.0.0.1:{receiver.server_port}/")
        yield received
        receiver.shutdown()


def reviews(count, seed, accuracy=0.85, **more):
    rows = corpus.reviews(count, seed, accuracy=accuracy)
    return [{f"prob_{name}": p for name, p in row.pop("probabilities").items()} | row | more for row in rows]


def test_the_incident(follow, real_encoder, webhook):
    save("train.csv", corpus.reviews(300, 1, predictions=False))
    save("validation.csv", reviews(400, 2))
    save("validation-v2.csv", reviews(400, 2, 0.88))
    traffic = reviews(550, 3, segment="web", model_version="v1")
    traffic += reviews(500, 4, 0.4, segment="mobile", model_version="v1")
    shadow = reviews(150, 5, 0.6, model_version="v1") + reviews(150, 5, 0.88, model_version="v2")
    save("traffic.csv", traffic, "label")
    save("shadow.csv", shadow, "label")

    def after(command, url):
        if command == "replay":
            eventually(lambda: any("expected_accuracy" in json.dumps(message) for message in webhook))
        if command == "labels":
            assert web.get(f"{url}/profiles/reviews/status").json()["reviews"][0]["random_labels"] >= 40

    results = follow("incident.md", {row["id"]: row["label"] for row in traffic + shadow}, after)
    assert {row["segment"] for row in corpus.read_csv("errors.csv")} == {"mobile"}
    assert len(corpus.read_csv("labelled.csv")) >= 80
    assert "v2 is better than v1" in results["compare"][1].out and "30 have a label" in results["compare"][1].out
    assert f"{300 + len(corpus.read_csv('labelled.csv'))} texts" in results["build"][1].out
