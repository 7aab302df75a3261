"""Whether window explanations find planted causes, and stay quiet on in-domain traffic."""

import random
import re
from collections.abc import Sequence

import lingdrift
from benchmarks.common import arguments, caching_annotator, domains_in, table
from benchmarks.suites import FAR, TRAIN_ROWS
from lingdrift.drift.causes import Finding

_LAND = (
    "They bought a small plot of land {}.",
    "We grow beans on a garden plot {}.",
    "The family owns a burial plot {}.",
    "A vacant plot {} is for sale.",
)
_PLACES = ("near the river", "behind the church", "by the old mill", "outside town", "on the hill", "beside the road")


def with_product(texts: Sequence[str], draw: random.Random) -> list[str]:
    """A new name in a tenth of the texts."""
    return [f"{text} I got it on Zephyra." if draw.random() < 0.1 else text for text in texts]


def with_questions(texts: Sequence[str], draw: random.Random) -> list[str]:
    """Each text that starts with a short subject and an auxiliary, turned round."""
    statement = re.compile(r"^(\w+(?: \w+){0,2}?) (is|was|are|were|has|can|will) (.*?)\s*(?:[.!]|$)", re.IGNORECASE)
    return [statement.sub(lambda m: f"{m[2]} {m[1].lower()} {m[3]}?", text) for text in texts]


def with_sense(texts: Sequence[str], draw: random.Random) -> list[str]:
    """In a twentieth of the texts, "plot" is a piece of ground."""
    return [f"{draw.choice(_LAND).format(draw.choice(_PLACES))} {t}" if draw.random() < 0.05 else t for t in texts]


def findings_in(scorer: lingdrift.Scorer, texts: Sequence[str]) -> dict[str, list[Finding]]:
    scored = scorer.observe([lingdrift.Example(text=text) for text in dict.fromkeys(texts)], marks=True)
    return scorer.profile.reference.causes.findings([each.marks for each in scored if each.marks])


def main() -> None:
    args = arguments(__doc__).parse_args()
    annotator, rows = caching_annotator(args.work), []
    for name, domain in domains_in(args.data / "frozen" / "texts").items():
        if name in FAR:
            continue
        texts = [row["text"] for row in domain]
        profile = lingdrift.build(texts[:TRAIN_ROWS], out=args.work / "causes", annotator=annotator)
        scorer, traffic = lingdrift.Scorer(profile, annotator), texts[TRAIN_ROWS:][:1000]
        false = [f.name for found in findings_in(scorer, traffic).values() for f in found if f.confident]
        ranks = []
        plants = [(with_product, "vocabulary", "zephyra"), (with_questions, "structural", "SEP AUX")]
        for plant, dimension, wanted in plants + [(with_sense, "semantic", "plot")] * (name in ("MR", "sst2", "books")):
            found = findings_in(scorer, plant(traffic, random.Random(0)))[dimension]
            ranks.append(
                next((n for n, f in enumerate(found, 1) if f.confident and f.name.startswith(wanted)), "missed")
            )
        rows.append([name, ", ".join(false) or "none", *ranks])
    table("Rank of each planted cause", ["Source", "In-domain findings", "Product", "Questions", "Sense"], rows)


if __name__ == "__main__":
    main()
