"""The records of labelling tools, of batch APIs, of Rasa and of lingdrift's own exports, as plain rows."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

from lingdrift.errors import InputError
from lingdrift.examples.targets import read_target
from lingdrift.formats.cells import AmbiguousError, Cells, absent, at, filled, leaves, mostly, number, plain, unpacked
from lingdrift.formats.outputs.offsets import from_utf16
from lingdrift.formats.prompts import user_text
from lingdrift.formats.readers import AnswerReader
from lingdrift.formats.rows import Row, Vote
from lingdrift.formats.tables.columns import LOOKS_LIKE, field_of, overlap

OWN_ID = "lingdrift_id"  # an example's id, where a labelling tool has its own `id`
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*(?![+-]\d[\d.]*(?:e-?\d+)?\Z)[=+@-])")  # a number such as -1 is none
_OF_LABEL_STUDIO = ("annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement")
_OF_ARGILLA = ("id", "status", "_server_id", "inserted_at", "updated_at")
_OF_A_BATCH = ("body", "params", "request", "response", "result", "error")
_PENDING = (
    "Records with `status: pending` give no label, since this form of export does not say which answers are drafts. "
    "Export with flatten=True to use the submitted ones."
)
_UNREAD = "Some annotations have no Choices, Taxonomy or Labels. Their other answers are not read."
_REJECTED = "Rejected suggestions give no label unless a profile has two classes, so the labels are not a fair sample."


class ToolRecord(NamedTuple):
    cells: Cells  # all that is not an answer
    answers: Sequence[Cells] | None = None  # each annotator's, by question
    suggestions: Cells = MappingProxyType({})  # a model's answer and its score, by question
    task: Hashable = None  # where other rows may have other annotators' answers to it
    annotator: Any = None
    note: str | None = None


def guarded(cell: str) -> str:
    """Text that begins like a formula stays text in a spreadsheet."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def agreed(answers: Sequence[Hashable]) -> int:
    """The index of the answer that most annotators gave. None is no answer."""
    ranked = Counter(answer for answer in answers if answer is not None).most_common(2)
    if len(ranked) == 2 and ranked[0][1] == ranked[1][1]:
        raise InputError("the annotators disagree, and none of their answers has a majority")
    return answers.index(ranked[0][0]) if ranked else 0


@dataclass
class Export:
    """One file. Its first rows show which questions its project asks."""

    reader: AnswerReader
    named: Mapping[str, str]
    sample: Sequence[Cells]
    _columns: dict[tuple[str, ...], list[str]] = field(default_factory=dict)

    def flattened(self, row: Row) -> Row:
        if (read := tool_of(row.cells)) is None:
            return row
        try:
            record = read(self, row.cells)
            flat = self._row(row.place, record) if record.answers is not None else Row(row.place, record.cells)
        except (TypeError, AttributeError, LookupError) as error:
            raise InputError("this looks like a labelling tool's record, but is not laid out as one") from error
        # A path among the columns that the user chose still leads into the record.
        found = {path: at(row.cells, path) for path in self.named.values() if path not in flat.cells}
        return flat._replace(cells={**flat.cells, **{path: v for path, v in found.items() if v is not None}})

    def _row(self, place: str, record: ToolRecord) -> Row:
        given, cells = record.answers or (), dict(record.cells)
        asked = self._asked | _questions(record)
        fitting = [name for name, answer in asked.items() if self.reader.fits(answer)]
        if "label" not in self.named and len(fitting) > 1:
            raise AmbiguousError(
                f"the questions {', '.join(fitting)} could each be the label; name one with --label-column"
            )
        question = self.named.get("label") or next(iter(fitting), None)
        unasked = question not in asked and bool(asked)  # then a blank says nothing
        answers = [each.get(question or "", None if unasked else self.reader.nothing) for each in given]
        labels = [self.reader.labelled({"text": cells.get("text"), "label": each})["label"] for each in answers]
        votes = [None if label is None else read_target(label) for label in labels]
        cells |= {name: answer for each in given for name, answer in each.items()}  # so that each is seen to be unused
        if not (unasked and "label" in self.named):
            cells[question or "label"] = answers[agreed(votes)] if answers else None
        if record.suggestions and "prediction" not in self.named:
            made, score = record.suggestions.get(question or "", (None if unasked else self.reader.nothing, None))
            score = [score] if self.reader.of_sets and number(score) is not None else unpacked(score)
            several = isinstance(score, list)
            cells |= {"prediction": made, "probabilities" if several else "confidence": score}
        vote = Vote(record.task, record.annotator, votes[0] if votes else None) if record.task else None
        return Row(place, cells, label=question or "label", vote=vote, note=record.note)

    @cached_property
    def _asked(self) -> dict[str, Any]:
        asked: dict[str, Any] = {}
        for cells in self.sample:
            with suppress(ValueError, TypeError, AttributeError, LookupError):  # reported when its turn comes
                asked |= _questions(read(self, cells)) if (read := tool_of(cells)) else {}
        return asked

    def label_studio(self, task: Cells) -> ToolRecord:
        inputs = _inputs(task["data"], task.get("id"), self.named)
        entries = task.get("annotations") or task.get("completions") or ()
        done = [entry for entry in entries if not (entry.get("was_cancelled") or entry.get("skipped"))]
        made = [entry for entry in task.get("predictions") or () if isinstance(entry, Mapping)]  # or only their ids
        if len({entry.get("model_version") for entry in made}) > 1 and "prediction" not in self.named:
            path = "predictions.0.result.0.value.choices"
            raise AmbiguousError(f"several models have made predictions; name one with --prediction-column {path}")
        score = None if self.reader.of_sets or not made else made[-1].get("score") or None
        suggested = {"": ((), None)} | _results(made[-1], inputs, score, scored=True) if made else {}
        truest = [entry for entry in done if entry.get("ground_truth")] or done
        answers = [{question: answer for question, (answer, _) in _results(each, inputs).items()} for each in truest]
        unread = not any(answers) and any(each.get("result") for each in truest)
        return ToolRecord(inputs, answers, suggested, note=_UNREAD if unread else None)

    def label_studio_table(self, cells: Cells) -> ToolRecord:
        """CSV and JSON-MIN have a row for each annotation. An empty answer is a blank in one, no key in the other."""
        if (headers := tuple(cells)) not in self._columns:
            self._columns[headers] = self._answer_columns([*self.sample, cells])
        questions = self._columns[headers]
        inputs = _inputs(_without(cells, *_OF_LABEL_STUDIO, *questions), cells.get("id"), self.named)
        answers = {name: _choices(cells[name], inputs) for name in questions if not absent(cells.get(name), ("",))}
        task = (str(inputs["id"]), str(inputs.get("text"))) if inputs["id"] is not None else object()
        given = [] if absent(cells["annotation_id"]) else [answers]
        return ToolRecord(inputs, given, task=task, annotator=str(cells["annotation_id"]))

    def _answer_columns(self, rows: Sequence[Cells]) -> list[str]:
        """Nothing marks an answer off from the columns that were imported with its task, so go by what they hold."""
        held = {name: filled(rows, name) for row in rows for name in row if name not in (*_OF_LABEL_STUDIO, OWN_ID)}
        if (chosen := self.named.get("label", "label" if OWN_ID in rows[-1] else None)) is not None:
            return [chosen]
        if not any(field_of(name) == "text" for name in held) and "text" not in self.named:
            held.pop(max(held, key=lambda name: sum(len(c) for c in held[name] if unpacked(c) is c and type(c) is str)))
        free = [name for name in held if field_of(name) in (None, "label") and name not in self.named.values()]
        free = [name for name in free if held[name] and not LOOKS_LIKE["prediction"].search(plain(name))]
        free = [name for name in free if mostly(map(self.reader.fits, held[name]))]
        if marked := [name for name in free if any(at(cell, "choices") or at(cell, "0.labels") for cell in held[name])]:
            return marked
        named = [name for name in free if LOOKS_LIKE["label"].search(plain(name))]
        likely = [
            name
            for name in free
            if name in named
            or mostly(self.reader.structured.is_class(leaf) for _, leaf in leaves(held[name]))
            or any(overlap(held[name], held[other]) for other in named)
        ]
        tasks = len({str(row.get("id")) for row in rows})
        varied = [name for name in likely if len({(str(r.get("id")), str(r.get(name))) for r in rows}) > tasks]
        return varied or likely or [name for name in free if isinstance(held[name][0], str) or self.reader.of_tokens]

    def argilla(self, record: Cells) -> ToolRecord:
        responses = {name: each for name, each in (record.get("responses") or {}).items() if each}
        unsure = record.get("status") == "pending" and any(not r.get("status") for e in responses.values() for r in e)
        answers: dict[Any, dict[str, Any]] = {}
        for name, each in () if unsure else responses.items():
            for index, response in enumerate(each):
                if response.get("status") not in ("discarded", "draft") and response["value"] is not None:
                    answers.setdefault(response.get("user_id") or index, {})[name] = response["value"]
        made = {q: (s.get("value"), s.get("score")) for q, s in (record.get("suggestions") or {}).items() if s}
        inputs = _inputs(record["fields"], record.get("id"), self.named)
        return ToolRecord(inputs, list(answers.values()), made, note=_PENDING if unsure else None)

    def argilla_table(self, cells: Cells) -> ToolRecord:
        questions = {key.rpartition(".")[0] for key in cells if key.endswith((".responses", ".suggestion"))}
        responses, suggestions = {}, {}
        for name in sorted(questions):
            given = [] if absent(cell := unpacked(cells.get(f"{name}.responses"))) else cell
            states, users = (cells.get(f"{name}.responses.{part}") for part in ("status", "users"))
            responses[name] = [
                {"value": v, "status": at(states, str(i)), "user_id": at(users, str(i))} for i, v in enumerate(given)
            ]
            if not absent(value := cells.get(f"{name}.suggestion")):
                suggestions[name] = {"value": value, "score": cells.get(f"{name}.suggestion.score")}
        fields = {k: v for k, v in _without(cells, *_OF_ARGILLA).items() if k.partition(".")[0] not in questions}
        return self.argilla(
            {"id": cells.get("id"), "fields": fields, "responses": responses, "suggestions": suggestions}
        )

    def argilla_1(self, record: Cells) -> ToolRecord:
        inputs = {"text": record["text"]} if not absent(record.get("text"), ("",)) else unpacked(record["inputs"])
        label = None if record.get("status") in ("Discarded", "Edited") else record["annotation"]
        more = {"label": label, "prediction": record.get("prediction"), "timestamp": record.get("event_timestamp")}
        return ToolRecord(_inputs(inputs, record.get("id"), self.named) | more)

    def prodigy(self, task: Cells) -> ToolRecord:
        """A verdict on one suggested label or span says nothing of the others, unless there is just one other."""
        spans = [span for span in task.get("spans") or () if span.get("answer", "accept") == "accept"]
        marked = [each for each in (task.get("accept"), spans) if each and self.reader.fits(each)]
        label = marked[0] if marked else self.reader.nothing
        suggested = task.get("label") if "accept" not in task and task.get("_view_id") != "ner_manual" else None
        if task.get("_view_id") == "ner" or (suggested is not None and not marked):
            label = None if self.reader.of_sets else suggested
        others = [name for name in self.reader.classes if name != str(label).casefold()]
        refuted = task["answer"] == "reject" and label is not None and label == suggested
        if task["answer"] != "accept":
            label = others[0] if refuted and len(others) == 1 and len(self.reader.classes) == 2 else None
        who = task.get("_annotator_id", task.get("_session_id"))
        key = (str(task["_task_hash"]), str(task.get("text"))) if who else object()
        cells, note = (
            _without(task, "label", "answer", "spans", "accept", "_task_hash", "_input_hash"),
            _REJECTED if refuted and not label else None,
        )
        return ToolRecord(cells, [] if label is None else [{"label": label}], {}, key, str(who), note)

    def doccano(self, record: Cells) -> ToolRecord:
        """Each member's file has every text, so an empty answer counts only where nobody gave another."""
        text = record.get("text", record.get("data"))
        name = next((key for key in ("label", "entities", "cats") if key in record), "label")
        name = "entities" if self.reader.fits(record.get("entities") or None) and record.get("entities") else name
        label = unpacked(record.get(name))
        if self.reader.of_sets and isinstance(label, str) and "#" in label:
            label = re.split("#(?=[^#])", label)  # as its CSV joins them
        if isinstance(label, list) and isinstance(text, str):
            label = [from_utf16(each, text) for each in label]
        task = (str(record["id"]), str(text)) if "id" in record else object()
        answers = [] if absent(label, ("",)) else [{"label": label}]
        return ToolRecord(_without(record, "data", "Comments", name) | {"text": text}, answers, task=task)

    def batch(self, line: Cells) -> ToolRecord:
        """A request or its result, in the batch files of OpenAI, Anthropic and Gemini."""
        nested = [key for key in _OF_A_BATCH if not isinstance(line.get(key), str)]
        result = {key: line[key] for key in ("response", "result", "error") if line.get(key)}
        cells = _without(line, "custom_id", "key", "method", "url", *result, *nested) | (
            {"output": result} if result else {}
        )
        request = {"text": line} if user_text(line) is not None else {}
        return ToolRecord(request | cells | {"id": line.get("custom_id", line.get("key"))})

    def rasa_parse(self, message: Cells) -> ToolRecord:
        if self.reader.of_tokens:
            return ToolRecord(_without(message, "entities", "intent") | {"prediction": message.get("entities")})
        ranking = {"probabilities": message["intent_ranking"]} if message.get("intent_ranking") else {}
        return ToolRecord(_without(message, "intent", "intent_ranking") | {"prediction": message["intent"]} | ranking)

    def own_export(self, cells: Cells) -> ToolRecord:
        """Undo `guarded`. JSON Lines and Parquet have no guards, but a workbook may have been saved from the CSV."""
        exact = () if isinstance(cells.get("random", cells.get("p_correct")), str) else ("text", "text_pair")
        guards = [n for n, cell in cells.items() if isinstance(cell, str) and cell[:1] == "'" and _FORMULA.match(cell)]
        return ToolRecord({**cells, **{name: cells[name][1:] for name in guards if name not in exact}})


def tool_of(cells: Cells) -> Callable[[Export, Cells], ToolRecord] | None:
    keys = cells.keys()
    match cells:
        case {"data": dict()} if keys & {"annotations", "completions", "predictions"}:
            return Export.label_studio
        case {"annotation_id": _, "lead_time": _}:
            return Export.label_studio_table
        case {"fields": dict()} if keys & {"responses", "suggestions"}:
            return Export.argilla
        case _ if any(key.endswith((".responses", ".suggestion")) for key in keys):
            return Export.argilla_table
        case {"annotation": _} if keys & {"annotation_agent", "multi_label"}:
            return Export.argilla_1
        case {"_task_hash": _, "answer": _}:
            return Export.prodigy
        case {"id": _, "text": _, "Comments": list()} | {"id": _, "data": str()} if "Comments" in keys or keys <= {
            "id",
            "data",
            "label",
        }:
            return Export.doccano
        case _ if keys == {"id", "text", "label", "Comments"}:
            return Export.doccano
        case {"custom_id": _} | {"key": str()} if "custom_id" in keys or keys <= {"key", *_OF_A_BATCH}:
            return Export.batch if any(isinstance(cells.get(key), dict) for key in _OF_A_BATCH) else None
        case {"intent": {"confidence": _}}:
            return Export.rasa_parse
        case {"likely_class": _} if keys & {"random", "p_correct"}:
            return Export.own_export
    return None


def _without(cells: Cells, *keys: str) -> dict[str, Any]:
    return {key: value for key, value in cells.items() if key not in keys}


def _questions(record: ToolRecord) -> dict[str, Any]:
    """With one answer to each, which shows its kind."""
    pairs: Iterable[tuple[str, Any]] = (pair for each in record.answers or () for pair in each.items())
    suggested = ((name, answer) for name, (answer, _) in record.suggestions.items())
    return {name: answer for name, answer in (*suggested, *pairs) if answer not in (None, [], ())}


def _inputs(inputs: Cells, identifier: Any, named: Mapping[str, str]) -> dict[str, Any]:
    """A project may call its one text anything."""
    texts = [key for key, value in inputs.items() if isinstance(value, str) and key not in ("id", OWN_ID)]
    if len(texts) == 1 and "text" not in named:
        inputs = _without(inputs, texts[0]) | {"text": inputs[texts[0]]}
    return {"id": identifier, **_without(inputs, OWN_ID)} | ({"id": inputs[OWN_ID]} if OWN_ID in inputs else {})


def _results(entry: Cells, inputs: Cells, score: Any = None, scored: bool = False) -> dict[str, tuple[Any, Any]]:
    """The answers in one of Label Studio's annotations or predictions, by question."""
    found: dict[str, list[Any]] = {}
    for result in entry.get("result") or ():
        value = result.get("value", {})
        if value.keys() & {"choices", "taxonomy", "labels"}:
            value = _without(value, "score") | ({"score": result.get("score", value.get("score"))} if scored else {})
            found.setdefault(result["from_name"], []).extend(_choices([value], inputs))
    return {name: (answer, score) for name, answer in found.items()}


def _choices(cell: Any, inputs: Cells) -> Any:
    """Label Studio's values, each of which may have several choices or labels, as a flat list."""
    items: list[Any] = []
    for value in values if isinstance(values := unpacked(cell), list) else [values]:
        match value:
            case {"choices": list(choices)}:
                items += choices
            case {"taxonomy": list(paths)}:
                items += [path[-1] for path in paths]
            case {"labels": list(labels)}:
                span = from_utf16(_without(value, "labels"), str(inputs.get("text", "")), only_if_quoted=True)
                items += [span | {"label": label} for label in labels]
            case _:
                return cell
    return items
