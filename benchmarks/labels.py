"""What labels are worth: an LLM's as an audit, and people's until "You can stop".

    python -m benchmarks.labels DATA --preset small audit
    python -m benchmarks.labels DATA stopping

The audit's LLM is each model whose answers are recorded in DATA/strong and DATA/llm_labels. The monitored model is
TF-IDF with logistic regression, trained on a task's source domain. A file of DATA/llm_labels is one domain, so it is
cut in two by its wording.
"""

import argparse
import pickle
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import lingdrift
from benchmarks import strong
from benchmarks.cases import Case, Figures, verdicts
from benchmarks.common import Row, caching_annotator, domains_in, labelled, read, table
from benchmarks.suites import Suite, suite_arguments
from lingdrift.annotate.annotation import Floats, Ints
from lingdrift.estimate.evidence import class_indices
from lingdrift.examples import values
from lingdrift.examples.result import Accuracy, Window
from lingdrift.labels.audit.reading import Agreement, audited, trust
from lingdrift.labels.audit.settings import AUDIT_SIZE
from lingdrift.labels.combined import combined
from lingdrift.labels.corrected import RandomLabels, moments
from lingdrift.labels.stopping import ABOUT, side_of
from lingdrift.stats.sums import Joint
from lingdrift.window.constants import CONSTANTS

DRAWS, PEOPLE, RUNS, WINDOW, THRESHOLD = 40, 30, 200, 1000, 0.8
TRAIN_ROWS, VALIDATION_ROWS, TARGETS, TARGET_ROWS = 600, 300, 3, 400  # at most, of a task that has domains


class Task(NamedTuple):
    name: str
    train: list[Row]
    validation: list[Row]
    targets: dict[str, list[Row]]


def with_domains(data: Path) -> Iterator[Task]:
    for name in strong.TASKS:
        domains, source = domains_in(data / "strong" / name), strong.source_of(data / "strong" / name)
        tests = {domain: [row for row in rows if row["split"] == "test"] for domain, rows in domains.items()}
        train, own = [row for row in domains[source] if row["split"] == "train"], tests.pop(source)
        train, validation = (train, own) if train else (own[1::2], own[::2])
        targets = {domain: _some(tests[domain], TARGET_ROWS) for domain in list(tests)[:TARGETS]}
        yield Task(name, _some(train, TRAIN_ROWS), _some(validation, VALIDATION_ROWS), targets)


def _some(rows: Sequence[Row], count: int) -> list[Row]:
    return [rows[at] for at in np.random.default_rng(0).permutation(len(rows))[:count]]


def cut_in_two(data: Path) -> Iterator[Task]:
    """Along the direction in which the texts' words differ most."""
    for path in sorted((data / "llm_labels").glob("*.jsonl.gz")):
        words = TfidfVectorizer().fit_transform(row["text"] for row in read(path))
        place = TruncatedSVD(2, random_state=0).fit_transform(words)[:, 1]
        rows = list(zip(read(path), place > np.quantile(place, 0.6), strict=True))
        near, far = ([row for row, beyond in rows if beyond == side] for side in (False, True))
        yield Task(path.name.split(".")[0], near[1::2], near[::2], {"far": far})


def windows_of(task: Task, args: argparse.Namespace) -> list[tuple[Case, dict[str, Ints]]]:
    """Each new domain, and the class that each LLM gave its rows."""
    if (kept := args.work / f"audit-{task.name}-{args.preset}.pickle").exists() and args.reuse:
        return [(case.using(CONSTANTS), llms) for case, llms in pickle.loads(kept.read_bytes())]
    model = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression(C=10, max_iter=300)
    )
    model.fit([row["text"] for row in task.train], [values.class_name(row["label"]) for row in task.train])

    def predicted(rows: Sequence[Row]) -> list[Row]:
        each = (dict(zip(model.classes_, p, strict=True)) for p in model.predict_proba([r["text"] for r in rows]))
        return [strong.example(row) | {"probabilities": p} for row, p in zip(rows, each, strict=True)]

    annotator, train, found = caching_annotator(args.work, args.preset), list(map(strong.example, task.train)), []
    profile = lingdrift.build(train, predicted(task.validation), out=args.work / "suites/audit", annotator=annotator)
    for name, rows in task.targets.items():
        measured = labelled(profile, annotator, predicted(rows))
        said = {llm: [values.prediction(row["models"][llm]["prediction"]) for row in rows] for llm in rows[0]["models"]}
        case = Case.of(Suite("tfidf", task.name, measured, {}), name, profile.reader, measured)
        found.append((case, {llm: class_indices(own, profile.task.classes) for llm, own in said.items()}))
    kept.write_bytes(pickle.dumps(found))
    return found


def agreement_of(grades: Floats) -> Agreement:
    count = len(grades)
    return Agreement(count, moments(grades.tolist(), [0.0] * count, [1.0] * count, range(count)))


def severity(window: Window, case: Case) -> str | None:
    """Of the alarms on accuracy. An audit says nothing of single classes."""
    found = {verdicts(window, case.reader)[kind].severity for kind in ("expected_accuracy", "unverified")}
    return next((name for name in ("page", "ticket") if name in found), None)


def audit(title: str, tasks: Iterable[Task], args: argparse.Namespace) -> None:
    figures, tickets, random = Figures(), [], np.random.default_rng(0)
    for each in tasks:
        task = each.name
        for case, llms in windows_of(each, args):
            band, rows, p, window = case.band, case.rows, case.trial.p["headline"], case.window
            ticket = severity(window, case) == "ticket"
            for llm in llms.values():
                agrees = (llm == rows.evidence.predicted) * 1.0
                for _ in range(DRAWS):
                    sample = random.permutation(len(rows))[:AUDIT_SIZE]
                    few, agreement = sample[:PEOPLE], agreement_of(agrees[sample])
                    labels = RandomLabels.of(rows.correct[few].tolist(), p[few].tolist(), p.mean(), len(p))
                    guesses = (
                        random.integers(len(rows.evidence.classes), size=len(rows)) == rows.evidence.predicted
                    ) * 1.0
                    found = {
                        "Estimate": band,
                        "With the audit": audited(band, agreement),
                        "With 30 labels": combined(band, labels),
                    }
                    for name, said in (("With both", agrees), ("With 30 labels and a useless LLM", guesses)):
                        trusted = trust(list(zip(rows.correct[few].tolist(), said[few].tolist(), strict=True)))
                        found[name] = combined(audited(band, agreement_of(said[sample]), trusted), labels)
                    figures.add(task, {"LLM alone: error": abs(agreement.value - case.truth)})
                    for name, interval in found.items():
                        assert interval
                        figures.add_interval(task, name, interval, case.truth)
                    if ticket and (llm == rows.labels).mean() > case.truth and window.threshold:
                        known = Accuracy(**dict(audited(band, agreement)), basis="llm")
                        after = severity(window.model_copy(update={"accuracy": known}), case)
                        tickets.append((after != "ticket", (after == "page") == (case.truth < window.threshold)))
    figures.show(title)
    settled, right = np.array(tickets).T
    row = [str(len(tickets) // DRAWS), f"{(settled & right).mean():.0%}", f"{(settled & ~right).mean():.1%}"]
    table("Tickets, where the LLM is the stronger", ["Windows and LLMs", "Settled rightly", "Settled wrongly"], [row])


def stopping() -> None:
    random, rows = np.random.default_rng(0), []
    for gap in (-0.2, -0.1, -0.06, -0.02, -0.005, 0.005, 0.02, 0.06, 0.1, 0.15):
        counts, wrong = [], 0
        for _ in range(RUNS):
            right = random.permutation(WINDOW) < round((THRESHOLD + gap) * WINDOW)
            p = (0.7 + 0.15 * right + random.normal(0, 0.12, WINDOW)).clip(0, 1)  # it tells a little of each example
            sums = np.column_stack([np.ones(WINDOW), right, p, right, p * p, right * p]).cumsum(0).tolist()
            looks = (RandomLabels(n, Joint(*own), float(p.mean()), WINDOW) for n, own in enumerate(sums, 1))
            count, side = next((each.labels, found) for each in looks if (found := side_of(each, THRESHOLD)))
            counts.append(count)
            wrong += abs(gap) > ABOUT if side == "about" else (side == "above") != (gap > 0)
        rows.append([f"{100 * gap:+.1f}", f"{wrong / RUNS:.1%}", f"{np.mean(counts):.0f}"])
    table("Labelling until it says to stop", ["Points from the threshold", "Wrong", "Mean labels"], rows)


def main() -> None:
    parser = suite_arguments(__doc__)
    parser.add_argument("part", choices=["audit", "stopping"])
    args = parser.parse_args()
    if args.part == "audit":
        audit("The audit, on the tasks that its constants were chosen on", with_domains(args.data), args)
        audit("The audit, on other tasks", cut_in_two(args.data), args)
    else:
        stopping()


if __name__ == "__main__":
    main()
