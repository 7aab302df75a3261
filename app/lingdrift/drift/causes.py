"""Why a window drifted: which words and constructions rose, and which words changed sense.

Each example leaves a small bag of marks. A window's marks are tested against training's, and ranked by
how unlikely chance is to have produced them, so that a rare word seen twice does not top the list.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import TypedDict

import numpy as np
from pydantic import BaseModel, Field
from scipy.special import betainc, log_ndtr

from lingdrift.annotate.annotation import TAGS, Annotation
from lingdrift.drift.semantic import Semantic
from lingdrift.drift.structural import SEP, five_grams
from lingdrift.drift.vocabulary import content_words
from lingdrift.stats.tally import Table

FALSE_FINDING_RATE = 0.001  # for each list, after allowing for the number of candidates
_FEWEST_EXAMPLES = 5
_FEWEST_TRAINING_USES = 5
_LEAST_RISE = 2.0
_LEAST_MOVE = 0.75  # standard deviations of one use's distance
_LONGEST_WORD = 40
_SPACE = TAGS.index("SPACE")


class Marks(TypedDict):
    words: list[str]  # sorted and distinct, so the text cannot be read back
    constructions: list[int]  # three tags, as a number in base 19
    senses: dict[str, float]  # how much further from its training uses a word is than they are from each other


class Finding(BaseModel):
    name: str = Field(description="A word, or three parts of speech (SEP is a sentence boundary).")
    examples: int = Field(description="Distinct texts that have it.")
    share: float
    training_share: float | None = None
    new: bool = False
    distance: float | None = Field(None, description="For a sense: cosine distance beyond the word's usual.")
    strength: float = Field(description="-log10 of the chance of so large a change.")
    confident: bool = Field(description="Too large to be chance, given how many candidates were tested.")
    texts: list[str] = Field(default_factory=list, description="Only where the operator keeps texts.")


def observe(annotations: Sequence[Annotation]) -> dict[str, Table]:
    """In how many training examples each word and construction occurs."""
    return {
        "word_examples": Table.ones([word for annotation in annotations for word in _words(annotation)]),
        "construction_examples": Table.ones([code for a in annotations for code in _constructions(a)]),
    }


def _words(annotation: Annotation) -> list[str]:
    return sorted({word for word in content_words(annotation, keep_case=False) if len(word) <= _LONGEST_WORD})


def _constructions(annotation: Annotation) -> list[int]:
    triples = five_grams(annotation.words)[0][:, -3:]
    triples = triples[(triples[:, 1] != SEP) & (triples != _SPACE).all(1)]
    return sorted(set((triples @ [len(TAGS) ** 2, len(TAGS), 1]).tolist()))


def construction_name(code: int) -> str:
    return " ".join(TAGS[code // len(TAGS) ** place % len(TAGS)] for place in (2, 1, 0))


class Causes:
    def __init__(self, training: Mapping[str, Table], rows: int, semantic: Semantic) -> None:
        self._words = training["word_examples"].counts()
        self._constructions = {construction_name(k): n for k, n in training["construction_examples"].counts().items()}
        self._rows, self._semantic = rows, semantic

    def marks(self, annotation: Annotation, text: str) -> Marks:
        positions, distances = self._semantic.distances(annotation)
        rows = self._semantic.rows(annotation.tokens.ids[positions])
        known = self._semantic.counts[rows] >= _FEWEST_TRAINING_USES
        excess = (distances - self._semantic.usual_distance[rows])[known].round(4).tolist()
        senses: dict[str, float] = {}
        for (start, end), value in zip(annotation.tokens.spans[positions[known]].tolist(), excess, strict=True):
            if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):  # not a piece of a word
                senses.setdefault(text[start:end].lower(), value)
        return Marks(
            words=_words(annotation), constructions=_constructions(annotation), senses=dict(sorted(senses.items()))
        )

    def findings(self, window: Sequence[Marks]) -> dict[str, list[Finding]]:
        """By dimension, strongest first. `window` holds each distinct text once."""
        words = Counter(word for marks in window for word in marks["words"])
        codes = Counter(code for marks in window for code in marks["constructions"])
        constructions = {construction_name(code): count for code, count in codes.items()}
        found = {
            "vocabulary": self._risen(words, self._words, len(window)),
            "structural": self._risen(constructions, self._constructions, len(window)),
            "semantic": self._moved(window),
        }
        return {
            name: sorted(rows, key=lambda f: (not f.confident, -f.strength, -f.examples, f.name))
            for name, rows in found.items()
        }

    def _risen(self, now: Mapping[str, int], training: Mapping[str, float], examples: int) -> list[Finding]:
        """Shares of all marks are compared, not of examples, so that longer texts do not raise everything."""
        if not now or not training:
            return []
        total, training_total = sum(now.values()), sum(training.values())
        part = total / (total + training_total)
        findings = []
        for name, count in now.items():
            before = training.get(name, 0)
            rise = count / total * training_total / before if before else math.inf
            if count >= 3 and rise > 1 and count / examples > before / self._rows:
                # If nothing changed, each occurrence is in the window with probability `part`.
                chance = betainc(count, before + 1, part)
                strength = -math.log10(chance) if chance > 1e-300 else _binomial_strength(count, before, part)
                sure = strength > math.log10(len(now) / FALSE_FINDING_RATE)
                findings.append(
                    Finding(
                        name=name,
                        examples=count,
                        share=count / examples,
                        training_share=before / self._rows,
                        new=not before,
                        strength=strength,
                        confident=sure and count >= _FEWEST_EXAMPLES and rise >= _LEAST_RISE,
                    )
                )
        return findings

    def _moved(self, window: Sequence[Marks]) -> list[Finding]:
        uses = defaultdict(list)
        for marks in window:
            for word, excess in marks["senses"].items():
                uses[word].append(excess)
        everything = [excess for values in uses.values() for excess in values]
        if len(everything) < 2:
            return []
        # A new register moves every word a little; a new sense moves one word beyond that.
        typical = max(0.0, float(np.median([np.mean(values) for values in uses.values()])))
        spread = max(float(np.std(everything)), 1e-4)
        findings = []
        for word, values in uses.items():
            before = self._words.get(word, 0)  # texts: the uses within one text are too alike to show a word's range
            if len(values) >= 3 and before >= _FEWEST_TRAINING_USES and (move := float(np.mean(values)) - typical) > 0:
                error = max(spread, float(np.std(values, ddof=1))) * math.sqrt(1 / len(values) + 1 / before)
                strength = float(-log_ndtr(-move / error) / math.log(10))
                sure = strength > math.log10(len(uses) / FALSE_FINDING_RATE)
                findings.append(
                    Finding(
                        name=word,
                        examples=len(values),
                        share=len(values) / len(window),
                        distance=move,
                        strength=strength,
                        confident=sure and len(values) >= _FEWEST_EXAMPLES and move >= _LEAST_MOVE * spread,
                    )
                )
        return findings


def _binomial_strength(count: float, before: float, part: float) -> float:
    """Where the tail underflows, its first term is nearly all of it."""
    ways = math.lgamma(count + before + 1) - math.lgamma(count + 1) - math.lgamma(before + 1)
    return -(ways + count * math.log(part) + before * math.log1p(-part)) / math.log(10)


def has_mark(marks: Marks, dimension: str, name: str) -> bool:
    if dimension == "structural":
        return name in map(construction_name, marks["constructions"])
    return name in (marks["words"] if dimension == "vocabulary" else marks["senses"])
