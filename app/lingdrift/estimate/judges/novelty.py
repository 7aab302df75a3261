"""How unlike anything in training a text is.

A text is novel if it is far from its nearest training texts, and if no class claims it. Each of those measures is
standardised on held-out in-domain text, and the novelty is the share of that text whose sum of them is lower.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.judges.judge import Judge
from lingdrift.estimate.judges.neighbours import Neighbours
from lingdrift.estimate.judges.probe import Probe, SentenceProbe
from lingdrift.stats.tally import EMPTY, Table

_QUANTILES = 201
_FEWEST_ROWS = 2
WEIGHTS = {Neighbours.name: 1.0, SentenceProbe.name: 0.7, Probe.name: 0.3}


@dataclass(frozen=True)
class Novelty:
    name: ClassVar[str] = "novelty"
    judges: ClassVar[tuple[type[Judge], ...]] = (Probe, SentenceProbe, Neighbours)

    weights: Mapping[str, float]  # by judge, on its highest score
    quantiles: Floats  # of the weighted sum on held-out text

    @classmethod
    def fit(cls, held_out: Mapping[str, Floats]) -> dict[str, Table]:
        """From what the other judges say of held-out in-domain text."""
        if len(held_out.get(Neighbours.name, ())) < _FEWEST_ROWS:
            return {}
        # With two classes a low best score means an unclear case, not a new kind of text.
        names = [name for name in WEIGHTS if name in held_out and held_out[name].shape[1] != 2]
        weights = {name: -WEIGHTS[name] / max(float(held_out[name].max(1).std()), 1e-6) for name in names}
        sums = cls(weights, np.empty(0))._sums(held_out)
        quantiles = np.quantile(sums, np.linspace(0, 1, min(len(sums), _QUANTILES)))
        return {
            "novelty_weights": Table(list(weights), np.array([[weight] for weight in weights.values()])),
            "novelty_quantiles": Table(range(len(quantiles)), quantiles[:, None]),
        }

    @classmethod
    def load(cls, tables: Mapping[str, Table]) -> Self | None:
        weights = tables.get("novelty_weights", EMPTY).counts()
        return cls(weights, tables["novelty_quantiles"].values[:, 0]) if weights else None

    def __call__(self, judged: Mapping[str, Floats]) -> Floats:
        """From 0 to 1. Beyond the most novel held-out text it goes on rising, so that such texts still rank."""
        sums, steps = self._sums(judged), len(self.quantiles)
        below = np.interp(sums, self.quantiles, (np.arange(steps) + 0.5) / steps)
        novelty: Floats = 1 - (1 - below) * np.exp(-np.maximum(sums - self.quantiles[-1], 0))
        return novelty

    def _sums(self, judged: Mapping[str, Floats]) -> Floats:
        sums: Floats = np.sum([weight * judged[name].max(1) for name, weight in self.weights.items()], axis=0)
        return sums
