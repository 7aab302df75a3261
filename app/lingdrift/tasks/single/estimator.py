"""The posterior as an estimator: how it is fitted, and what it adds up over a window."""

from typing import ClassVar, Self

import numpy as np

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.confusion import ClassUsual
from lingdrift.estimate.estimator import Assessment, stored_as
from lingdrift.estimate.evidence import Evidence, Labelled
from lingdrift.estimate.judges.judge import Judge
from lingdrift.estimate.judges.neighbours import Neighbours
from lingdrift.estimate.judges.novelty import Novelty
from lingdrift.estimate.judges.probe import Probe, SentenceProbe
from lingdrift.tasks.single.confusion import class_terms, fit_usual
from lingdrift.tasks.single.posterior import Beliefs, ClassPosterior
from lingdrift.tasks.single.readings import BELIEF_IN_PREDICTION, Validated, readings
from lingdrift.window.readings import Readings, TaskEstimator, trust_in_judges
from lingdrift.window.situation import Situation


class Posterior(TaskEstimator):
    tag: ClassVar[str] = "posterior"
    judges: ClassVar[tuple[type[Judge], ...]] = (Probe, SentenceProbe, Neighbours)

    model: ClassPosterior
    accuracy: float
    belief: float = stored_as("backing")  # the judges' mean belief in the predicted class, on validation
    trust: float
    usual: dict[str, ClassUsual]
    second_opinion: float = 0.0  # only earlier releases read it

    @classmethod
    def fit(cls, validation: Labelled) -> Self | None:
        rows = validation[validation.evidence.predicted >= 0]
        evidence, count = rows.evidence, len(rows.evidence.classes)
        if Novelty.name not in evidence.judged or count < 2 or not rows.fittable:
            return None
        model = ClassPosterior.fit(rows, [judge.name for judge in cls.judges])
        beliefs = model(evidence)
        accuracy, belief = rows.correct.mean(), _of_predicted(beliefs.of_judges, evidence).mean()
        # What the judges would make of a model that gave the same answers in another order.
        chance = np.bincount(evidence.predicted, minlength=count) @ beliefs.of_judges.mean(0) / len(rows)
        trust = trust_in_judges((belief - chance) / max(accuracy - chance, 0.01))
        usual = fit_usual(validation, model(validation.evidence))
        return cls(model=model, accuracy=accuracy, belief=belief, trust=trust, usual=usual)

    def predict(self, evidence: Evidence) -> Floats:
        return _of_predicted(self.model(evidence).known, evidence)

    def assess(self, evidence: Evidence) -> Assessment:
        beliefs = self.model(evidence)
        rows = class_terms(evidence, beliefs)
        BELIEF_IN_PREDICTION.write(rows, _of_predicted(beliefs.of_judges, evidence))
        return Assessment(_of_predicted(beliefs.known, evidence), rows, self._likely(evidence, beliefs))

    @property
    def classes(self) -> dict[str, ClassUsual]:
        return self.usual

    @property
    def judges_trust(self) -> float:
        return self.trust

    def readings(self, now: Situation, examples: int, mean: float) -> Readings:
        model = self.model
        validated = Validated(self.accuracy, self.belief, self.trust, model.lead, model.topicality, self.usual)
        return readings(validated, now, examples, mean)

    def _likely(self, evidence: Evidence, beliefs: Beliefs) -> list[str | None]:
        """Without judges, text alone says nothing."""
        said = (evidence.predicted >= 0) | bool(self.model.judges)
        return [
            evidence.classes[at] if known else None for at, known in zip(beliefs.known.argmax(1), said, strict=True)
        ]


def _of_predicted(beliefs: Floats, evidence: Evidence) -> Floats:
    own = beliefs[np.arange(len(evidence)), evidence.predicted.clip(min=0)]
    return np.where(evidence.predicted >= 0, own, np.nan)
