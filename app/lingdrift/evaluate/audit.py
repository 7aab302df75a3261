"""An LLM labels a random sample of a file. Where the file has labels, that also tests the LLM."""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from pydantic import BaseModel, Field

from lingdrift.errors import InputError
from lingdrift.examples.result import Interval
from lingdrift.examples.targets import Grade, grade
from lingdrift.examples.task import Metric
from lingdrift.labels.audit.llm import ATTEMPTS, Llm, LlmReply
from lingdrift.labels.audit.prompt import AuditText, Prompt
from lingdrift.labels.audit.reading import LLM_ERROR, Agreement, audited
from lingdrift.labels.corrected import FEWEST_LABELS, moments
from lingdrift.profile.profile import Profile
from lingdrift.scoring.scorer import Scored
from lingdrift.stats.sums import summed, weighted_mean

_MOST_PAUSES = 4  # in a row


class FileAudit(BaseModel):
    metric: Metric
    examples: int
    sampled: int
    calls: dict[str, int] = Field(description="By outcome.")
    tokens_read: float = Field(description="For each text.")
    tokens_written: float
    expected_accuracy: Interval | None
    agreement: float = Field(description="The monitored model's `metric`, were the LLM always right.")
    accuracy: Interval = Field(description="The two together.")
    labelled: int = Field(description="Sampled rows that have a true label, on which the rest is measured.")
    llm_accuracy: float | None = None
    model_accuracy: float | None = None
    error: float | None = Field(None, description="Agreement less the monitored model's accuracy.")
    good_enough: bool | None = None
    verdict: str


def audit(
    profile: Profile, scored: Sequence[Scored], llm: Llm, prompt: Prompt, count: int,
    sleep: Callable[[float], None] = time.sleep,
) -> FileAudit:  # fmt: skip
    predicted = [each.example for each in scored if each.example.prediction is not None]
    if len(predicted) < FEWEST_LABELS:
        raise InputError(f"An audit takes {FEWEST_LABELS} rows with a prediction, and the file has {len(predicted)}.")
    sample = dict(enumerate(random.Random(0).sample(predicted, min(count, len(predicted)))))
    replies = list(_replies(llm, prompt, {str(n): AuditText(e.text, e.text_pair) for n, e in sample.items()}, sleep))
    answered = [(sample[int(key)], reply.label) for key, reply in replies if reply.label is not None]
    calls = Counter[str](reply.outcome for _, reply in replies)
    grades = [graded for each, label in answered if (graded := grade(each.prediction, label, None))]
    if len(grades) < min(FEWEST_LABELS, len(sample)) / 2 or not any(each.weight for each in grades):
        ended = ", ".join(f"{name} {number}" for name, number in calls.items())
        raise InputError(f"The LLM gave too few usable labels. Its calls ended so: {ended}.")
    values, weights = zip(*grades, strict=True)
    sums = moments(values, [0.0] * len(values), weights, range(len(values)))
    agreement = Agreement(len(grades), sums, len(sample) - len(grades))
    band = profile.reader.window(summed(each.terms for each in scored)).band
    known = [(each, label) for each, label in answered if each.label is not None]
    read, written = (sum(reply.tokens[side] for _, reply in replies) / len(sample) for side in (0, 1))
    found = FileAudit(
        metric=profile.task.metric, examples=len(scored), sampled=len(sample), calls=calls, tokens_read=read,
        tokens_written=written, expected_accuracy=band, agreement=agreement.value, accuracy=audited(band, agreement),
        labelled=len(known), verdict="To learn whether this LLM is good enough, run it on a file that has labels.",
    )  # fmt: skip
    if len(known) >= FEWEST_LABELS:
        own = found.llm_accuracy = _mean([grade(label, each.label, None) for each, label in known])
        model = found.model_accuracy = _mean([each.grade for each, _ in known])
        error = found.error = _mean([grade(each.prediction, label, None) for each, label in known]) - model
        faults = {
            f"it left {agreement.unanswered} texts unanswered": agreement.unanswered > len(sample) / 5,
            "it is less often right than the model that it would judge": own < model,
            f"its figure is {100 * abs(error):.0f} points off": abs(error) > LLM_ERROR,
        }
        found.good_enough = not any(faults.values())
        found.verdict = (
            "This LLM is good enough on these texts. It may do worse on others, so label a few when it matters."
            if found.good_enough
            else f"This LLM is not good enough: {', and '.join(name for name, holds in faults.items() if holds)}. "
            "Try --audit-guidelines, --audit-examples or a stronger model."
        )
    return found


def _mean(grades: Sequence[Grade | None]) -> float:
    return weighted_mean(filter(None, grades)) or 0.0


def _replies(
    llm: Llm, prompt: Prompt, texts: Mapping[str, AuditText], sleep: Callable[[float], None]
) -> Iterator[tuple[str, LlmReply]]:
    left, failures, pauses = dict(texts), Counter[str](), 0
    while any(failures[key] < ATTEMPTS for key in left):
        for key, reply in llm.label(prompt, left, failures):
            if reply.final:
                pauses = 0
                del left[key]
            yield key, reply
        if not reply.final:
            if (pauses := pauses + 1) > _MOST_PAUSES + ATTEMPTS * (len(left) < len(texts)):
                raise InputError(f"The LLM keeps failing. {reply.problem}")
            sleep(max(reply.wait, 2.0 ** (pauses - 1)))
