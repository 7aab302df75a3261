"""`lingdrift audit`"""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

from lingdrift.cli.hardware import OfflineHardware
from lingdrift.cli.method import PredictionFlags
from lingdrift.cli.options import FilesArgument, ProfileArgument, ReadFlags
from lingdrift.cli.profiles import Json
from lingdrift.cli.program import option
from lingdrift.cli.run import run_of
from lingdrift.errors import InputError
from lingdrift.examples.result import Interval
from lingdrift.labels.audit.settings import AUDIT_SIZE, AuditSettings

if TYPE_CHECKING:
    from lingdrift.evaluate.audit import FileAudit


def audit(
    profile: ProfileArgument,
    files: FilesArgument,
    audit: AuditSettings,
    predictions: PredictionFlags,
    reading: ReadFlags,
    hardware: OfflineHardware,
    count: Annotated[int, option("count", "How many texts to send.", min=30)] = AUDIT_SIZE,
    json: Json = False,
) -> None:
    """Have an LLM label a random sample of a file. On validation, that tells whether it is good enough."""
    from lingdrift.evaluate import audit as auditing
    from lingdrift.evaluate.check import sample
    from lingdrift.labels.audit.llm import Llm
    from lingdrift.labels.audit.prompt import Prompt

    if not audit.audit_url:
        raise InputError("Name the LLM, with --audit-url and --audit-model.")
    run = run_of(profile, files, predictions, reading, hardware)
    prompt = Prompt.of(run.profile, audit)
    with closing(Llm(audit)) as llm:
        scored = [each for each, _ in run.scored(only=sample(run.rows))]
        found = auditing.audit(run.profile, scored, llm, prompt, min(count, audit.audit_budget))
    print(found.model_dump_json(indent=2) if json else _summary(found, audit.audit_budget))


def _summary(found: "FileAudit", budget: int) -> str:
    def shown(figure: Interval | float) -> str:
        if isinstance(figure, Interval):
            return f"{figure.value:.1%} ({figure.lower:.1%} to {figure.upper:.1%})"
        return f"{figure:.1%}"

    figures = {
        f"{found.metric[0].upper()}{found.metric[1:]}, with the LLM's labels": found.accuracy,
        "Without them": found.expected_accuracy,
        "Agreement with the LLM": found.agreement,
        f"The model, by {found.labelled} true labels": found.model_accuracy,
        "The LLM, by the same": found.llm_accuracy,
    }
    calls = ", ".join(f"{name.replace('_', ' ')} {count}" for name, count in found.calls.items())
    read, written = found.tokens_read, found.tokens_written
    cost = f"A text takes {read:,.0f} tokens in and {written:,.0f} out, so a day's budget of {budget:,} texts takes at "
    cost += f"most {budget * read:,.0f} in and {budget * written:,.0f} out."
    return "\n".join(
        [
            f"{found.sampled} of {found.examples:,} texts were sent: {calls}.",
            *(f"  {name:<36}{shown(figure)}" for name, figure in figures.items() if figure is not None),
            cost if read else "The endpoint does not say how many tokens it used.",
            found.verdict,
        ]
    )
