"""The posterior as an estimator: what it adds up over a window, and how it reads those sums."""

import math
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from lingdrift.annotate.annotation import Floats
from lingdrift.estimate.band import Allowance, Doubt, Situation
from lingdrift.estimate.confusion import CLAIMED, ClassUsual, Matrix
from lingdrift.estimate.estimator import Assessment, Estimate, Estimator
from lingdrift.estimate.evidence import Evidence, Labelled
from lingdrift.estimate.judges.judge import Judge
from lingdrift.estimate.judges.neighbours import Neighbours
from lingdrift.estimate.judges.novelty import Novelty
from lingdrift.estimate.judges.probe import Probe, SentenceProbe
from lingdrift.estimate.no_training import NoTraining
from lingdrift.estimate.posterior.confusion import class_terms, fit_usual, matrix_of, new_mix_change
from lingdrift.estimate.posterior.headline import CONSTANTS, Constants, Discounts, Doubts, Signals
from lingdrift.estimate.posterior.model import Beliefs, ClassPosterior
from lingdrift.estimate.second_opinion import SecondOpinion
from lingdrift.stats.intervals import Z90, clip
from lingdrift.stats.sums import Sum

BACKING = Sum("backing")  # the judges' own belief in the predicted class
_SECOND_OPINION = 0.7  # its part in a two-class estimate, for it alone tells a slide of the scores from a new mix
_MIX_ERROR = 0.5  # as a part of the change that a new mix makes
_UNJUDGED = Allowance(0.02, 0.75, 0.3, 0.12)  # where the judges are no help


class Posterior(Estimator):
    tag: ClassVar[str] = "posterior"
    judges: ClassVar[tuple[type[Judge], ...]] = (Probe, SentenceProbe, Neighbours)

    model: ClassPosterior
    accuracy: float
    backing: float
    trust: float  # in the judges, from 0 to 1
    second_opinion: float  # its part in a window's estimate
    usual: dict[str, ClassUsual]  # in the order of the profile's classes
    constants: Constants = Field(CONSTANTS, exclude=True)

    @classmethod
    def fit(cls, validation: Labelled) -> Self | None:
        rows = validation[validation.evidence.predicted >= 0]
        evidence, count = rows.evidence, len(rows.evidence.classes)
        if Novelty.name not in evidence.judged or count < 2 or not rows.fittable:
            return None
        model = ClassPosterior.fit(rows, [judge.name for judge in cls.judges])
        beliefs = model(evidence)
        accuracy, backing = rows.correct.mean(), _of_predicted(beliefs.of_judges, evidence).mean()
        # What the judges would make of a model that gave the same answers in another order.
        chance = np.bincount(evidence.predicted, minlength=count) @ beliefs.of_judges.mean(0) / len(rows)
        seen = (backing - chance) / max(accuracy - chance, 0.01)
        opinion = SecondOpinion.fit(rows) if count == 2 else None
        return cls(
            model=model,
            accuracy=accuracy,
            backing=backing,
            trust=_ramp(seen, 0.2, 0.7),
            second_opinion=_SECOND_OPINION * _ramp(opinion.correlation, 0.15, 0.4) if opinion else 0.0,
            usual=fit_usual(validation, model(validation.evidence)),
        )

    def predict(self, evidence: Evidence) -> Floats:
        return _of_predicted(self.model(evidence).known, evidence)

    def assess(self, evidence: Evidence) -> Assessment:
        beliefs = self.model(evidence)
        rows = class_terms(evidence, beliefs)
        BACKING.write(rows, _of_predicted(beliefs.of_judges, evidence))
        return Assessment(_of_predicted(beliefs.known, evidence), rows, self._likely(evidence, beliefs))

    def estimate(self, now: Situation, examples: int, mean: float) -> Estimate:
        signals, moved = self.signals(now, examples, mean), 0.0
        if now.new_text.read or now.new_text.unread:
            signals, moved = _in_new_language(signals, now, examples, mean)
        own = self.constants.doubt(signals)
        unjudged = _UNJUDGED.doubt(now, signals.start - self.accuracy)
        doubt = Doubt(
            *(self.trust * a + (1 - self.trust) * math.hypot(a, b) for a, b in zip(own, unjudged, strict=True))
        )
        strangers = self.constants.discounts.strangers * signals.discounts.strangers
        accuracy, doubt = self.constants.accuracy(signals), doubt.plus(max(0.0, moved) / Z90, 0.0)
        if now.no_training:
            part = self._part_of_confidence(now, now.no_training, examples)
            move = part * (now.estimates.get("cbpe", accuracy) - accuracy)
            accuracy, strangers = accuracy + move, (1 - part) * strangers
            # The band still reaches the judges' reading, since a model can be confidently wrong.
            rise = max(-move, now.no_training.rise * now.drift * (1 - accuracy))
            doubt = doubt.plus(max(0.0, move) / Z90, rise / Z90)
        return Estimate(accuracy, doubt, reasons=_reasons(signals, now), strangers=strangers)

    def signals(self, now: Situation, examples: int, mean: float) -> Signals:
        # Were the model's answers replaced by chance ones, accuracy and the judges' backing would fall in step.
        chance = 1 / len(self.usual)
        slope = (self.accuracy - chance) / (self.backing - chance) if self.trust and self.backing > chance else 0.0
        by_backing = self.accuracy + min(2.0, slope) * (BACKING.read(now.sums) / examples - self.backing)
        own = mean + self.trust * (by_backing - mean)
        opinion = now.estimates.get("second_opinion")
        weight = 1.0 if opinion is None else 1 - self.second_opinion
        abroad, two = now.novel_beyond(0.5), len(self.usual) == 2
        strangers = 0.0 if two else (novel := now.novel_beyond(0.75)) * (1 - novel)
        claimed = {name: CLAIMED[name].read(now.sums) / examples for name in self.usual}
        mix = sum(abs(claimed[name] - usual.claimed) for name, usual in self.usual.items()) / 2
        start, exposed = weight * own + (1 - weight) * (opinion or 0.0), abroad * self.model.topicality
        lacking, new_mix = new_mix_change(now.sums, self.usual, start) if two else (0.0, 0.0)
        start += (1 - abroad) * lacking  # elsewhere, the new domain could have moved the judges as well
        return Signals(
            usual=self.accuracy,
            start=start,
            weight=weight,
            # A model with no training set did not learn from the subjects that the traffic has left.
            discounts=Discounts(strangers, 0.0 if now.no_training else exposed * max(0.0, start - chance)),
            doubts=Doubts(strangers, exposed * start, exposed * mix, abroad * (not two)),
            new_mix=abroad * lacking + _MIX_ERROR * new_mix,
        )

    @property
    def window_noise(self) -> float:
        """The judges' backing varies more than `p_correct`, unless the second opinion is averaged with it."""
        return 0.05 if len(self.usual) == 2 else 0.15

    @property
    def classes(self) -> dict[str, ClassUsual]:
        return self.usual

    def matrix(self, now: Situation, estimate: Estimate) -> Matrix:
        return matrix_of(now.sums, self.usual, estimate.accuracy, estimate.strangers, 1 - now.novel_beyond(0.5))

    def _part_of_confidence(self, now: Situation, constants: NoTraining, examples: int) -> float:
        """Two classes have the second opinion, which adapts to a new domain better than the confidence does."""
        confident = now.judged.get("cbpe", 0)
        overlap = min(confident, examples) / max(confident, examples)  # under 1 if the two judged different examples
        return constants.confidence * now.drift * overlap * (len(self.usual) > 2)

    def _likely(self, evidence: Evidence, beliefs: Beliefs) -> list[str | None]:
        """Without judges, text alone says nothing."""
        said = (evidence.predicted >= 0) | bool(self.model.judges)
        return [
            evidence.classes[at] if known else None for at, known in zip(beliefs.known.argmax(1), said, strict=True)
        ]


def _of_predicted(beliefs: Floats, evidence: Evidence) -> Floats:
    own = beliefs[np.arange(len(evidence)), evidence.predicted.clip(min=0)]
    return np.where(evidence.predicted >= 0, own, np.nan)


def _ramp(value: float, start: float, end: float) -> float:
    return clip(float(value - start) / (end - start))


def _within(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))


def _in_new_language(signals: Signals, now: Situation, examples: int, mean: float) -> tuple[Signals, float]:
    """The signals for text that is novel whatever its subject, and how far they moved from the judges' reading.

    That novelty costs no discount. Its doubts stay, since the subject may be new as well, and the band still
    reaches the judges' reading, since a model can be confidently wrong.
    """
    new, start = now.new_text, signals.start
    share = new.read + new.unread
    kept = 1 - share / max(share, now.novel_beyond(0.5), now.novel_beyond(0.75))
    # The judges err more there, so up to a limit their disagreement is not blamed on the model.
    start += new.read * signals.weight * _within(mean - start, new.constants.excused)
    # Where they are blind, only the model's confidence is left.
    confident = now.estimates["cbpe"] if now.judged.get("cbpe") == examples else mean
    start += _within(confident - start, new.unread)
    discounts = Discounts(*(kept * sign for sign in signals.discounts))
    return signals._replace(start=start, discounts=discounts), start - signals.start


def _reasons(signals: Signals, now: Situation) -> list[str]:
    found = {
        "much of the text is on other subjects than training": not now.no_training and now.novel_beyond(0.5) > 0.5,
        "the text is unlike the profile's labelled rows": bool(now.no_training) and now.drift > 0.3,
        "some of the text may be of classes that training lacked": signals.doubts.strangers > 0.08,
        "the mix of classes seems to have changed": abs(signals.new_mix) > 0.04 or signals.doubts.exposed_mix > 0.05,
    }
    return [reason for reason, holds in found.items() if holds]
