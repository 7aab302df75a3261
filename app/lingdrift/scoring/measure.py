"""One annotated example against the training text."""

from dataclasses import dataclass

from lingdrift.annotate.annotation import TAGS, Annotation
from lingdrift.annotate.language import identify
from lingdrift.drift.baselines import FINE_TUNED
from lingdrift.drift.dimension import ScoreTerms
from lingdrift.drift.dimensions import NEED_TAGS
from lingdrift.estimate.judges.words import WordScores
from lingdrift.examples.example import Example
from lingdrift.examples.result import Flag
from lingdrift.examples.task import Task
from lingdrift.profile.profile import Reference

_SPACE = TAGS.index("SPACE")


@dataclass(frozen=True)
class Measurement:
    terms: dict[str, ScoreTerms]
    drift: dict[str, float | None]
    baselines: dict[str, float | None]
    flags: list[str]
    words: int
    word_scores: WordScores | None  # for spans
    language: str


def measure(
    reference: Reference, task: Task, example: Example, annotation: Annotation, *, baselines: bool
) -> Measurement:
    terms = {name: dimension.terms(annotation) for name, dimension in reference.dimensions.items()}
    drift = {name: own.score for name, own in terms.items()}
    others = reference.baselines.model_agnostic(annotation) if baselines else {}
    words = int((annotation.words.tags != _SPACE).sum())
    language = identify(example.joined)
    conditions = {
        Flag.EMPTY: not example.text.strip() and not (example.text_pair or "").strip(),
        Flag.TRUNCATED: annotation.words.truncated or annotation.tokens.truncated,
        Flag.NON_ENGLISH: language.non_english,
        Flag.NO_TAGGER: annotation.words.untagged,
        Flag.OFF_THRESHOLD: task.thresholded and task.overruled(example),
        Flag.EMBEDDING_MISMATCH: reference.baselines.mismatch(example),
    }
    flags = [flag.value for flag, raised in conditions.items() if raised]
    absent = NEED_TAGS if annotation.words.untagged else ()
    flags += [f"{name}_undefined" for name, score in drift.items() if score is None and name not in absent]
    others[FINE_TUNED] = reference.baselines.fine_tuned(example)
    word_scores = reference.word_probe(annotation) if reference.word_probe else None
    return Measurement(terms, drift, others, flags, words, word_scores, language.code)
