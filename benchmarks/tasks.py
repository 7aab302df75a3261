"""The headline against CBPE beyond two-class sentiment: MultiNLI's genres, and Banking77 with out-of-scope queries."""

import json
import random
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import lingdrift
from benchmarks.common import Row, arguments, caching_annotator, domains_in, labelled, read, table
from benchmarks.paper import SMALL_SOURCES, predicted
from lingdrift.annotate.annotator import Annotator
from lingdrift.annotate.classifier import Classifier
from lingdrift.evaluate.trial import Trial
from lingdrift.stats.resampling import rmse

NLI_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
OUT_OF_SCOPE_SHARES = (0.0, 0.05, 0.1, 0.2, 0.3)
WINDOW = 1000


def mnli(data: Path, work: Path, annotator: Annotator) -> list[Trial]:
    genres, kept = domains_in(data / "mnli"), work / "nli-predictions.json"
    if not kept.exists():
        classifier = Classifier(NLI_MODEL, lingdrift.Runtime())
        dev = {name: predicted(classifier, [r for r in rows if r["split"] == "dev"]) for name, rows in genres.items()}
        kept.write_text(json.dumps({name: [row | {"embedding": None} for row in rows] for name, rows in dev.items()}))
    dev, trials = json.loads(kept.read_text()), []
    for source in SMALL_SOURCES["mnli"]:
        train = [row for row in genres[source] if row["split"] == "train"]
        profile = lingdrift.build(train, dev[source], out=work / "mnli", annotator=annotator)
        trials += [Trial(profile.gauge, labelled(profile, annotator, dev[name])) for name in dev if name != source]
    return trials


def banking(data: Path, work: Path, annotator: Annotator) -> list[Trial]:
    rows = read(data / "intents" / "banking77.jsonl.gz")
    train, test = ([row for row in rows if row["split"] == part] for part in ("train", "test"))
    model = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression(C=10, max_iter=300)
    )
    model.fit([row["text"] for row in train], [row["label"] for row in train])

    def classified(rows: list[Row]) -> list[Row]:
        outputs = model.predict_proba([row["text"] for row in rows]).tolist()
        return [
            r | {"probabilities": dict(zip(model.classes_, p, strict=True))} for r, p in zip(rows, outputs, strict=True)
        ]

    test, strays = classified(test), classified(read(data / "intents" / "clinc_out_of_scope.jsonl.gz"))
    trials = []
    for seed in range(3):
        draw = random.Random(seed)
        shuffled, half = draw.sample(test, len(test)), len(test) // 2
        profile = lingdrift.build(train, shuffled[:half], out=work / "banking", annotator=annotator)
        for share in OUT_OF_SCOPE_SHARES:
            count = round(share * WINDOW)
            traffic = draw.sample(shuffled[half:], WINDOW - count) + draw.sample(strays, count)
            trials.append(Trial(profile.gauge, labelled(profile, annotator, traffic)))
    return trials


def summary(trials: list[Trial]) -> list[str]:
    truth = np.array([trial.rows.correct.mean() for trial in trials])
    windows = [trial.window() for trial in trials]
    calibrations = [trial.gauge.calibration for trial in trials if trial.gauge.calibration]
    estimates = (
        [c.accuracy for c in calibrations],
        [w.estimates["cbpe"] for w in windows],
        [w.expected_accuracy for w in windows],
    )
    lower, upper = np.array([(window.lower, window.upper) for window in windows]).T
    return [
        str(len(trials)),
        *(f"{100 * rmse(np.array(values) - truth):.1f}" for values in estimates),
        f"{np.mean((lower <= truth) & (truth <= upper)):.0%} at ±{50 * np.mean(upper - lower):.1f}",
        ", ".join(sorted({calibration.tiers[-1] for calibration in calibrations})),
    ]


def main() -> None:
    args = arguments(__doc__).parse_args()
    annotator = caching_annotator(args.work)
    rows = [[task.__name__, *summary(task(args.data, args.work, annotator))] for task in (banking, mnli)]
    table("RMSE in points", ["", "Windows", '"No drop"', "CBPE", "Headline", "Band holds", "Headline from"], rows)


if __name__ == "__main__":
    main()
