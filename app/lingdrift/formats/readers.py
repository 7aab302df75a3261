"""How each task's answers are read. The rest of `formats` asks a reader, and not which task it is."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

from lingdrift.errors import InputError
from lingdrift.examples import answers, values
from lingdrift.examples.task import TaskKind
from lingdrift.formats.cells import Fields, number, require_narrow, unpacked
from lingdrift.formats.outputs import replies
from lingdrift.formats.outputs.decode import OUTPUT_FIELDS, NumberKind, Output, decode, is_output_key, merged
from lingdrift.formats.outputs.multilabel import Notation, tick
from lingdrift.formats.outputs.numbers import IndependentMeaning, Meaning
from lingdrift.formats.outputs.replies import Reply, reply_in, written
from lingdrift.formats.outputs.spans import Passage, are_spans, refuse_spans
from lingdrift.formats.outputs.structured import Structured
from lingdrift.formats.outputs.tags import tokens_in
from lingdrift.formats.prompts import may_be_a_request, unwrapped, user_text
from lingdrift.formats.tables.columns import Columns
from lingdrift.formats.tables.set_columns import LabelSetColumns, SpanColumns


@dataclass(frozen=True)
class AnswerReader:
    """An answer is one class."""

    columns: ClassVar[type[Columns]] = Columns
    meaning: ClassVar[type[Meaning]] = Meaning
    nothing: ClassVar[tuple[()] | None] = None  # the label of a text that was looked at and got no mark
    of_sets: ClassVar[bool] = False  # a list is one example's answer, and not several examples'
    of_tokens: ClassVar[bool] = False  # a file may have a line, or a list's item, for each token

    classes: Sequence[str] = ()  # the profile's, if there is one yet
    aliases: Sequence[str] = ()  # their other names
    answer_key: str | None = None
    template: str | None = None
    numbered: Sequence[str] = ()  # the names of what is given by index
    sample: Sequence[Fields] = field(default=(), repr=False)  # of the table's rows

    def is_plain(self, fields: Mapping[str, Any]) -> bool:
        """Whether the fields are already an `Example`'s, as most are. Decoding would triple the cost of reading."""
        text, given = fields.get("text"), fields.get("probabilities")
        if self.of_sets or self.template or "output" in fields or "logits" in fields or may_be_a_request(text):
            return False
        for answer in map(fields.get, _ANSWERS):
            if not isinstance(answer, _SCALAR) or (isinstance(answer, str) and re.search(r"[<\[{(`]|final", answer)):
                return False
        numbers = given.items() if isinstance(given, dict) else () if given is None else [("", None)]
        return all((p := number(each)) is not None and 0 <= p <= 1 and not is_output_key(key) for key, each in numbers)

    def output_in(self, fields: Mapping[str, Any]) -> tuple[Output, Fields]:
        """The model's output among an example's fields, and the other fields."""
        rest, output = _with_named_scores(self.labelled(self.unwrapped(fields)), self.of_sets), Output()
        for name, kind in OUTPUT_FIELDS.items():
            if (value := rest.pop(name, None)) is not None:
                with _naming(name):
                    require_narrow(value)
                    output = merged(output, self._output(value, kind))
        with _naming("prediction"):
            sent = self._prediction(rest.pop("prediction", None))
        if sent.chosen is not None and _bare(sent.chosen) != _bare(output.chosen) and reply_in(fields.get("output")):
            output = replace(output, confidence=None)  # those tokens spell something else
        output = merged(output, sent)
        return (output if sent.chosen is None else replace(output, chosen=sent.chosen)), rest

    def unwrapped(self, fields: Mapping[str, Any]) -> Fields:
        """With the user's own text, where the text is a whole request or a filled template."""
        text = user_text(fields.get("text")) or fields.get("text")
        found = unwrapped(text, self.template) if self.template and isinstance(text, str) else {}
        return {**fields, **({} if text is None else {"text": text}), **found}

    def labelled(self, fields: Mapping[str, Any]) -> Fields:
        """Labelling tools write a list of the classes that were ticked, or a 0 or 1 for each class."""
        label = unpacked(given := fields.get("label"))
        if not isinstance(label, Mapping | list | tuple) or (isinstance(given, str) and given[:1] not in "[{"):
            return dict(fields)
        refuse_spans(label)
        lone = isinstance(label, list | tuple) and len(label) == 1
        ticked = list(label) if lone else Notation().labels(label, values.class_name) or ()
        if len(ticked) > 1:
            raise InputError(
                f"{len(ticked)} labels for one text; keep one, give a `correct` column in their place, "
                "or build with --task multi-label"
            )
        return {**fields, "label": ticked[0] if ticked else None}

    def fits(self, answer: Any) -> bool:
        """Whether an annotator's answer to some question is of this task's kind."""
        return not are_spans(answer)

    @cached_property
    def structured(self) -> Structured:
        return Structured((*self.classes, *self.aliases), self.answer_key)

    def _output(self, value: Any, kind: NumberKind | None) -> Output:
        if isinstance(value, Output):
            return value
        if reply := reply_in(value):
            return self._answer(reply)
        if isinstance(value, str) and (replies.has_thinking(value) or "```" in value or "<tool_call>" in value):
            return self._answer(written(value))
        content = unpacked(value)
        try:
            return self._decoded(value, kind)
        except InputError:
            refuse_spans(value)
            path, found = self._under_any_key(content) if (self.classes or self.answer_key) and not kind else ("", [])
            named = all(self.structured.is_class(each) and number(each) is None for each in found)
            if not (path and (named or self.answer_key)):
                raise
        return self._answer(Reply("", content))

    def _under_any_key(self, content: Any) -> tuple[str, list[Any]]:
        return self.structured.under_any_key(content, may_be_empty=self.of_sets)

    def _decoded(self, value: Any, kind: NumberKind | None) -> Output:
        return decode(value, kind)

    def _prediction(self, value: Any) -> Output:
        """A string is what a model wrote, so whatever it holds is an answer, if perhaps an invalid one."""
        if isinstance(value, str):
            return self._answer(reply_in(value) or written(value)) if value.strip() else Output()
        return self._output(value, None) if isinstance(value := unpacked(value), _NESTED) else Output(value)

    def _answer(self, reply: Reply) -> Output:
        """The reply's own text decides the class. Its tokens' probabilities are surer than any that it wrote out."""
        stated, key = self.structured.one_class(reply.content, reply.tools)
        if stated.chosen is None and not stated.by_class and stated.lone is None:
            stated, key = Output(reply.text), None
        by_class = stated.by_class or {}
        chosen = max(by_class, key=by_class.__getitem__) if stated.chosen is None and by_class else stated.chosen
        spelt = str(chosen) if key else _bare(chosen)
        if reply.tokens and (probability := reply.probability_of(spelt, key)) is not None:
            return Output(chosen, confidence=probability)
        with suppress(ValueError):  # refusing a confidence that was written badly would hide the answer
            return replace(stated, confidence=answers.confidence(stated.confidence))
        return replace(stated, confidence=None)


@dataclass(frozen=True)
class LabelSetReader(AnswerReader):
    columns = LabelSetColumns
    meaning = IndependentMeaning
    nothing = ()
    of_sets = True

    @cached_property
    def _notations(self) -> dict[str, Notation]:
        return {name: Notation.of([row.get(name) for row in self.sample], self.classes) for name in _ANSWERS}

    def labelled(self, fields: Mapping[str, Any]) -> Fields:
        with _naming("label"):
            return {**fields, "label": self._notations["label"].labels(fields.get("label"), values.class_name)}

    def _decoded(self, value: Any, kind: NumberKind | None) -> Output:
        return self._notations["prediction"].output(value, kind)

    def _prediction(self, value: Any) -> Output:
        """Here, unlike in an output, numbers that are all 0.0 or 1.0 are decisions and not scores."""
        numbers = list(found.values()) if isinstance(found := unpacked(value), Mapping) else found
        if isinstance(numbers, list | tuple) and all(tick(each) in (0, 1) for each in numbers):
            return Output(self._notations["prediction"].labels(found))
        if isinstance(value, str) and isinstance(found, Mapping):
            return super()._prediction(value)
        return self._output(int(value) if isinstance(value, float) and value.is_integer() else value, None)

    def _answer(self, reply: Reply) -> Output:
        content, stated, is_class = reply.content, Output((reply.text,)), self.structured.is_class
        if isinstance(content, Mapping):  # a true or a false for each label may stand beside a reason
            content = {k: v for k, v in content.items() if is_class(k) or not isinstance(v, str)} or content
        with suppress(InputError):
            stated = self._decoded(reply.text if content is None else content, None)
            if not self.answer_key and (not stated.chosen or not self.classes or any(map(is_class, stated.chosen))):
                return stated
        path, found = self._under_any_key(reply.content)
        found = found if any(map(is_class, found)) else [*filter(is_class, reply.tools)] or found
        with suppress(InputError):
            return self._decoded(found[0] if len(found) == 1 else found, None) if path or found else stated
        return stated


@dataclass(frozen=True)
class SpanReader(AnswerReader):
    columns = SpanColumns
    nothing = ()
    of_sets = of_tokens = True

    def output_in(self, fields: Mapping[str, Any]) -> tuple[Output, Fields]:
        """Spans hold their own scores, so nothing is left for `numbers.py` to settle."""
        passage = self._passage(rest := self.unwrapped(fields))
        rest.pop("tokens", None)
        if passage.text is not None:
            rest["text"] = passage.text
        if rest.pop("logits", None) is not None:
            raise InputError("logits: give a tagger's spans or tags, with their probabilities if it has any")
        scores, output = rest.pop("probabilities", None), rest.pop("output", None)
        name, given = ("output", output) if rest.get("prediction") is None else ("prediction", rest["prediction"])
        if reply := reply_in(given) or (isinstance(given, str) and replies.has_thinking(given) and written(given)):
            given = [] if reply.text in (answers.NO_ANSWER, replies.FAILED) else reply.content or reply.text
        with _naming(name):
            rest["prediction"] = passage.spans(given, scores)
        with _naming("label"):
            return Output(), rest | {"label": passage.spans(rest.get("label"))}

    def labelled(self, fields: Mapping[str, Any]) -> Fields:
        """A late label. The text or the tokens that it comes with serve only to place its spans."""
        passage = self._passage(self.unwrapped({**fields, "text": fields.get("text") or None}))
        with _naming("label"):
            label = passage.spans(fields.get("label"))
        return {name: value for name, value in fields.items() if name not in ("text", "tokens")} | {"label": label}

    def fits(self, answer: Any) -> bool:
        return are_spans(answer)

    def _passage(self, fields: Mapping[str, Any]) -> Passage:
        text, tokens = fields.get("text"), fields.get("tokens")
        if isinstance(text, list) and tokens is None:
            text, tokens = None, text
        if text is None and tokens is not None:
            with _naming("tokens"):
                text = " ".join(tokens := tokens_in(tokens))
        return Passage(text if isinstance(text, str) else None, tokens, self.numbered)


READERS: dict[TaskKind, type[AnswerReader]] = {
    "single_label": AnswerReader,
    "multi_label": LabelSetReader,
    "spans": SpanReader,
}
_ANSWERS = ("label", "prediction")
_SCALAR, _NESTED = str | int | float | None, Mapping | list | tuple


def _bare(answer: Any) -> str:
    return answers.bare(str(answer)[:999].casefold())


def _with_named_scores(fields: Fields, of_sets: bool) -> Fields:
    """A list with one score for each predicted label belongs to those labels, and not to the indices 0, 1 and so on."""
    chosen = unpacked(fields.get("prediction"))
    chosen = re.split(" *[|;,] *", chosen[:9999]) if isinstance(chosen, str) and of_sets else chosen
    match chosen, unpacked(fields.get("probabilities")):
        case [str(), *_] as names, [int() | float(), *_] as scores if len(names) == len(scores):
            return fields | {"probabilities": {"labels": names, "probabilities": scores}}
    return fields


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise (type(error) if isinstance(error, InputError) else InputError)(f"{name}: {error}") from None
