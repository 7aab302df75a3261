"""The words behind one example's scores."""

import math

import numpy as np

from lingdrift.annotate.annotation import TAGS
from lingdrift.drift.dimension import ScoreTerms
from lingdrift.drift.dimensions import DIMENSIONS
from lingdrift.estimate.distribution import ReferenceDistribution
from lingdrift.examples.example import Example
from lingdrift.examples.result import Contribution, DimensionExplanation


def explain(
    example: Example, terms: dict[str, ScoreTerms], normal: ReferenceDistribution
) -> dict[str, DimensionExplanation]:
    explanation = {}
    for name, own in terms.items():
        high = normal.drift[name].high_term if name in normal.drift else math.inf
        score = own.score
        explanation[name] = DimensionExplanation(
            score=score,
            perplexity=math.exp(score) if score is not None and DIMENSIONS[name].cross_entropy else None,
            contributions=[_contribution(example, own, i, high) for i in np.argsort(-own.values, kind="stable")],
        )
    return explanation


def _contribution(example: Example, terms: ScoreTerms, index: int, high: float) -> Contribution:
    start, end = terms.spans[index].tolist()
    value, second = float(terms.values[index]), len(example.text) + 1
    in_pair = bool(example.text_pair) and end > second
    text = (example.text_pair or "") if in_pair else example.text
    if in_pair:  # a sequence that crosses from one text to the other is shown in the second
        start, end = max(0, start - second), end - second
    start, end = min(start, len(text)), min(end, len(text))
    return Contribution(
        text=text[start:end],
        field="text_pair" if in_pair else "text",
        start=start,
        end=end,
        value=value,
        contribution=value / len(terms.values),
        unusual=value >= high - 1e-6,
        tags=None if terms.tags is None else [TAGS[tag] for tag in terms.tags[index]],
    )
