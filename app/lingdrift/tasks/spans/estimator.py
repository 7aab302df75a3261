"""The estimator for a tagger."""

from typing import Self

import numpy as np

from lingdrift.estimate.evidence import Evidence, Labelled
from lingdrift.stats.softmax import Pool
from lingdrift.tasks.sets.candidates import Candidates
from lingdrift.tasks.sets.estimator import SetEstimator
from lingdrift.tasks.sets.readings import ItemCounts
from lingdrift.tasks.spans.candidates import fit_tagging, span_candidates
from lingdrift.window.readings import JUDGES, MODEL, RIGHT, TRUE, ByClass, Readings


class SpanEstimator(SetEstimator):
    tagging: Pool | None  # from the word probe's scores to the tags' chances

    @classmethod
    def fit(cls, validation: Labelled) -> Self | None:
        if (rows := cls.answered(validation)) is None:
            return None
        tagging = fit_tagging(rows)
        return cls(**cls.fitted(rows, span_candidates(rows.evidence, tagging), by_chance=False), tagging=tagging)

    def candidates(self, evidence: Evidence) -> Candidates:
        return span_candidates(evidence, self.tagging)

    def extended(self, counts: ItemCounts, found: Readings) -> Readings:
        """In another domain the judge miscounts the true spans, so recall may be higher or lower than it seems."""

        def by_class() -> ByClass:
            own, now = counts.by_class, counts.now
            limits = [own[MODEL] + counts.judges_weight * (own[JUDGES] - own[MODEL]) for _ in range(2)]
            for limit, power in zip(limits, (now.out_of_domain, -now.out_of_domain), strict=True):
                limit[:, TRUE] = np.maximum(limit[:, RIGHT], limit[:, TRUE] * now.constants.unseen_spans**power)
            return ByClass(own, limits)

        return found._replace(by_class=by_class)
