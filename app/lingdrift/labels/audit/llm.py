"""Calls to an OpenAI-compatible endpoint. Nothing that it says is logged, since that may quote a text or the key."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

import httpx

from lingdrift.errors import InputError
from lingdrift.examples.targets import Target
from lingdrift.labels.audit.prompt import AuditText, Prompt
from lingdrift.labels.audit.settings import AuditSettings

CallOutcome = Literal["labelled", "refused", "nonsense", "timeout", "failed", "rate_limited", "unavailable"]
ATTEMPTS = 3  # for one text
_IN_A_ROW = 3  # failures, after which the fault is probably not the texts'
_MOST_TOKENS, _LONGEST_WAIT = 1000, 3600


class LlmReply(NamedTuple):
    outcome: CallOutcome
    label: Target | None = None
    tokens: tuple[int, int] = (0, 0)  # read and written
    problem: str = ""
    wait: float = 0.0  # seconds, as the endpoint asked

    @property
    def final(self) -> bool:
        """Asking again would give the same."""
        return self.outcome in ("labelled", "refused", "nonsense")

    @property
    def reached(self) -> bool:
        """The model may have read the text, so it may be paid for, and the text may be the cause of a failure."""
        return self.outcome not in ("rate_limited", "unavailable")


class Llm:
    def __init__(self, settings: AuditSettings) -> None:
        assert settings.audit_url and settings.audit_model
        key = settings.audit_key.get_secret_value().strip() if settings.audit_key else ""
        try:
            url = httpx.URL(settings.audit_url)
        except httpx.InvalidURL:
            raise InputError("--audit-url is not a URL.") from None
        self._url = url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=settings.audit_timeout
        )
        self.name, self._plain = settings.audit_model, False

    def close(self) -> None:
        self._http.close()

    def label(
        self,
        prompt: Prompt,
        texts: Mapping[str, AuditText],
        failures: Counter[str],
        kept: Callable[[str], bool] = lambda _: True,
    ) -> Iterator[tuple[str, LlmReply]]:
        """Each text in order, but those that have failed before last. It ends early when the caller should wait.

        No text is given up for another, which would bias the sample: it stays unanswered. `failures` is updated.
        """
        in_a_row = 0
        for key in sorted((key for key in texts if failures[key] < ATTEMPTS), key=failures.__getitem__):
            if not kept(key):
                continue
            reply = self._ask(prompt, texts[key])
            in_a_row = 0 if reply.final else in_a_row + 1
            failures[key] += reply.reached and not reply.final
            yield key, reply
            if not reply.reached or in_a_row >= _IN_A_ROW:
                return

    def _ask(self, prompt: Prompt, text: AuditText) -> LlmReply:
        plain = {"model": self.name, "messages": prompt.messages(text)}
        schema = {"type": "json_schema", "json_schema": {"name": "label", "strict": True, "schema": prompt.schema}}
        held = plain | {"temperature": 0, "max_tokens": _MOST_TOKENS, "response_format": schema}
        try:
            response = self._http.post(self._url, json=plain if self._plain else held)
            if response.status_code in (400, 422) and not self._plain:  # not every model takes those settings
                response = self._http.post(self._url, json=plain)
                self._plain = response.is_success
        except httpx.ReadTimeout:
            return LlmReply("timeout", problem="It did not answer in time. See --audit-timeout.")
        except httpx.HTTPError as error:
            return LlmReply("unavailable", problem=f"It cannot be reached ({type(error).__name__}). Check --audit-url.")
        return _read(response, prompt, text)


def _read(response: httpx.Response, prompt: Prompt, text: AuditText) -> LlmReply:
    status, after = response.status_code, response.headers.get("Retry-After", "")
    said, wait = f"It answered {status}.", min(int(after[:9]), _LONGEST_WAIT) if after.isdecimal() else 0
    if status == 429:
        return LlmReply("rate_limited", problem=said, wait=wait)
    if status in (401, 402, 403, 404, 405) or 300 <= status < 400:
        return LlmReply("unavailable", problem=f"{said} Check --audit-url, --audit-model and --audit-key.")
    if not response.is_success:
        return LlmReply("unavailable" if status in (502, 503) else "failed", problem=said, wait=wait)
    try:
        body: Any = response.json()
        choice, usage = body["choices"][0], body.get("usage") or {}
        tokens = int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
        if choice.get("finish_reason") == "content_filter" or choice["message"].get("refusal"):
            return LlmReply("refused", tokens=tokens)
        label = prompt.read(choice["message"].get("content") or "", text)
    except (ValueError, LookupError, TypeError, AttributeError):
        return LlmReply("failed", problem="Its answer is no chat completion. Check --audit-url.")
    return LlmReply("nonsense" if label is None else "labelled", label, tokens)
