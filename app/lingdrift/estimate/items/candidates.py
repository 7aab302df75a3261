"""The items that may be true of some examples: those that were predicted, and those that the judges put forward."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_softmax, logit

from lingdrift.annotate.annotation import Bools, Floats, Ints
from lingdrift.estimate.evidence import OTHER_CLASS, Evidence, Labelled
from lingdrift.estimate.items.chain import Chain
from lingdrift.estimate.judges.probe import LabelProbe, LabelSentenceProbe
from lingdrift.estimate.judges.words import WordScores, covered
from lingdrift.examples.targets import Item, Span, class_of, items_in
from lingdrift.stats.softmax import Pool

LABEL_JUDGES = (LabelProbe, LabelSentenceProbe)
_MOST_LABELS = 40  # of one example, besides those predicted
_LEAST_SPAN = 0.01
_MOST_WORDS = 40_000  # to fit the tags' chances on


@dataclass(frozen=True)
class Candidates:
    """One entry for each item, of the examples that have a prediction."""

    items: Sequence[Item]
    rows: Ints  # which example it is of
    classes: Ints  # an index into the profile's classes, or OTHER_CLASS
    predicted: Bools
    stated: Floats  # the log-odds that the model gave it, or NaN
    judged: Floats  # (items, features); NaN where the judges did not read that part of the text
    rivalled: Floats  # 1 where a predicted span overlaps this other one

    @property
    def unread(self) -> Bools:
        """The predicted spans of a known type that the judges cannot speak of, as in a text that was cut."""
        unread: Bools = np.isnan(self.judged).any(1) & (self.classes >= 0)
        return unread

    def truth(self, rows: Labelled) -> Bools:
        assert rows.truth is not None
        true = [set(items_in(label)) for label in rows.truth]
        return np.array([item in true[row] for item, row in zip(self.items, self.rows.tolist(), strict=True)], bool)

    @classmethod
    def of(cls, evidence: Evidence, tagging: Pool | None) -> Self:
        """`tagging` turns the word probe's scores into chances."""
        return cls._of_spans(evidence, tagging) if evidence.kind == "spans" else cls._of_labels(evidence)

    @classmethod
    def _of_labels(cls, evidence: Evidence) -> Self:
        count, predictions = len(evidence.classes), evidence.predicted_sets()
        index = {name: at for at, name in enumerate(evidence.classes)}
        predicted = np.zeros((len(evidence), count), bool)
        strays: list[tuple[int, Item]] = []
        for row, items in predictions.items():
            predicted[row, [index[name] for name in map(class_of, items) if name in index]] = True
            strays += [(row, item) for item in items if item not in index]
        scores = [evidence.judged[judge.name] for judge in LABEL_JUDGES if judge.name in evidence.judged]
        scores = [np.pad(own, [(0, 0), (0, count - own.shape[1])]) for own in scores]  # for labels that training lacked
        promise = np.nan_to_num(evidence.probabilities) + sum(scores)
        chosen = predicted | (promise.argsort(1).argsort(1) >= count - _MOST_LABELS)
        chosen[np.setdiff1d(np.arange(len(evidence)), list(predictions))] = False
        rows, classes = np.nonzero(chosen)
        features = [form(own[chosen]) for own in scores for form in (np.positive, _log_score)]
        judged = np.array(features).reshape(len(features), len(rows)).T
        return cls(
            items=[*(evidence.classes[at] for at in classes.tolist()), *(item for _, item in strays)],
            rows=np.append(rows, [row for row, _ in strays]).astype(int),
            classes=np.append(classes, [OTHER_CLASS] * len(strays)).astype(int),
            predicted=np.append(predicted[chosen], [True] * len(strays)).astype(bool),
            stated=np.append(_log_odds(evidence.probabilities[chosen]), [np.nan] * len(strays)),
            judged=np.pad(judged, [(0, len(strays)), (0, 0)]),
            rivalled=np.zeros(len(rows) + len(strays)),
        )

    @classmethod
    def _of_spans(cls, evidence: Evidence, tagging: Pool | None) -> Self:
        assert evidence.sets is not None
        index = {name: at for at, name in enumerate(evidence.classes)}
        entries: list[tuple[Span, int, bool, float, bool]] = []
        for row, items in evidence.predicted_sets().items():
            spans = [span for span in items if isinstance(span, Span)]
            words = evidence.sets[row].words
            chances = _span_chances(spans, words, tagging) if words and tagging else dict.fromkeys(spans, np.nan)
            for at, (span, chance) in enumerate(chances.items()):
                predicted = at < len(spans)
                rivalled = not predicted and any(span.start < own.end and own.start < span.end for own in spans)
                entries.append((span, row, predicted, chance, rivalled))
        found, rows, predicted_, judged, rivals = zip(*entries, strict=True) if entries else ((),) * 5
        beliefs = np.array(judged, float)
        return cls(
            items=found,
            rows=np.array(rows, int),
            classes=np.array([index.get(span.label, OTHER_CLASS) for span in found], int),
            predicted=np.array(predicted_, bool),
            stated=_log_odds(np.array([span.score for span in found], float)),
            judged=np.column_stack([beliefs, _log_odds(beliefs)])[:, : 2 * bool(tagging)],
            rivalled=np.array(rivals, float),
        )


def fit_tagging(rows: Labelled) -> Pool | None:
    """None without a word probe."""
    assert rows.evidence.sets is not None and rows.truth is not None
    read = [(case.words, label) for case, label in zip(rows.evidence.sets, rows.truth, strict=True) if case.words]
    if not any(len(words.spans) for words, _ in read):
        return None
    scores = np.concatenate([words.scores for words, _ in read])
    tags = np.concatenate([words.tags_of(label) for words, label in read])
    some = slice(None, None, 1 + len(tags) // _MOST_WORDS)
    return Pool.fit(_tag_features(scores[some]), tags[some], np.ones(len(tags[some])))


def _span_chances(predicted: Sequence[Span], words: WordScores, tagging: Pool) -> dict[Span, float]:
    """The predicted spans come first."""
    chain, places = Chain(log_softmax(tagging.logits(_tag_features(words.scores)), axis=1)), words.spans
    others, chances = chain.likely(_LEAST_SPAN), {}
    for span in predicted:
        first, after = covered(places, span)
        if first >= after or span.label not in words.types:
            chances[span] = np.nan
        elif span.start > places[first, 0] or (span.end < places[after - 1, 1] - 1):
            chances[span] = 0.0  # a part of a word, unless all that it leaves out is a last mark, as in "Inc."
        else:
            others.pop(key := (first, after, words.types.index(span.label)), None)
            chances[span] = chain.chance(*key)
    for (first, after, kind), chance in others.items():
        chances.setdefault(Span(int(places[first, 0]), int(places[after - 1, 1]), words.types[kind]), chance)
    return chances


def _tag_features(scores: Floats) -> Floats:
    return np.stack([scores, _log_score(scores)], axis=-1)


def _log_score(scores: Floats) -> Floats:
    """A ridge score is roughly a probability, but may be under 0."""
    logs: Floats = np.log(np.logaddexp(0, 30 * scores.clip(min=-0.2)) / 30)
    return logs


def _log_odds(chances: Floats) -> Floats:
    odds: Floats = logit(chances.clip(1e-4, 1 - 1e-4))
    return odds
