"""How unlike anything in training a text is.

A text is novel if it is far from the nearest texts of every class, and if the probes agree on no class for it. The two
measures are standardised on held-out in-domain text and added. The novelty is the share of that text that scores lower.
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


@dataclass(frozen=True)
class Novelty:
    name: ClassVar[str] = "novelty"
    judges: ClassVar[tuple[type[Judge], ...]] = (Probe, SentenceProbe, Neighbours)

    deviations: Floats  # of each measure on held-out text
    quantiles: Floats  # of their standardised sum

    @classmethod
    def fit(cls, held_out: Mapping[str, Floats]) -> dict[str, Table]:
        """From what the other judges say of held-out in-domain text."""
        if len(held_out.get(Neighbours.name, ())) < 2:
            return {}
        measures = _measures(held_out)
        deviations = measures.std(0).clip(min=1e-6)
        quantiles = np.quantile((measures / deviations).sum(1), np.linspace(0, 1, min(len(measures), _QUANTILES)))
        fitted = {"novelty_deviations": deviations, "novelty_quantiles": quantiles}
        return {name: Table(range(len(values)), values[:, None]) for name, values in fitted.items()}

    @classmethod
    def load(cls, tables: Mapping[str, Table]) -> Self | None:
        quantiles = tables.get("novelty_quantiles", EMPTY).values[:, 0]
        return cls(tables["novelty_deviations"].values[:, 0], quantiles) if len(quantiles) else None

    def __call__(self, judged: Mapping[str, Floats]) -> Floats:
        """From 0 to 1. Beyond the most novel held-out text it goes on rising, so that such texts still rank."""
        sums, steps = (_measures(judged) / self.deviations).sum(1), len(self.quantiles)
        below = np.interp(sums, self.quantiles, (np.arange(steps) + 0.5) / steps)
        novelty: Floats = 1 - (1 - below) * np.exp(-np.maximum(sums - self.quantiles[-1], 0))
        return novelty


def _measures(judged: Mapping[str, Floats]) -> Floats:
    """The higher, the more novel."""
    measures = [-judged[Neighbours.name].max(1)]
    # With two classes, low scores mean an unclear case and not a new kind of text.
    if probes := [judged[j.name] for j in (Probe, SentenceProbe) if j.name in judged and judged[j.name].shape[1] > 2]:
        measures.append(-np.sum(probes, axis=0).max(1))
    return np.column_stack(measures)
