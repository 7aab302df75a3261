"""Which column of a table holds which field of an example."""

import ast
import json
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from lingdrift.errors import InputError

# For each field, groups of names from the surest down. Two names of one group are ambiguous.
_NAMES = {
    "text": (
        "text",
        "sentence review premise sentence1 sentence_1 text_a text1 question1 review_text review_body "
        "tweet tweet_text utterance comment_text",
        "content body message comment document input inputs query question prompt",
    ),
    "text_pair": ("text_pair", "hypothesis sentence2 sentence_2 text_b text2 question2"),
    "id": ("id", "example_id request_id event_id uuid"),
    "label": (
        "label",
        "y_true true_label gold_label gold ground_truth truth actual actual_label true_class labels",
        "target y class",
        "sentiment intent category",
    ),
    "prediction": (
        "prediction",
        "y_pred pred predicted predicted_label predicted_class pred_label predictions y_hat",
    ),
    "probabilities": ("probabilities", "probs probas y_pred_proba y_proba predict_proba scores"),
    "confidence": ("confidence", "conf confidence_score"),
    "score": (),  # a column called `score` could as well be the chosen class's probability
    "embedding": ("embedding", "embeddings"),
    "correct": ("correct", "is_correct"),
    "segment": ("segment",),
    "profile": ("profile",),
    "model_version": ("model_version",),
    "subject": ("subject",),
    "random": ("random",),
    "timestamp": ("timestamp", "datetime date_time event_time created_at", "date", "time"),
    "record": ("record",),
    "explain": ("explain",),
    "baselines": ("baselines",),
}
FIELDS = tuple(_NAMES)
_KNOWN = {name for groups in _NAMES.values() for group in groups for name in group.split()}
_PROBABILITY = re.compile(
    r"(?:y_pred_proba|probabilities|probability|proba|probs|prob)[\s_.:(\[-](.+?)[)\]]?", re.IGNORECASE
)
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "<na>", "nat", "-"}
_MISSING_CLASS = _MISSING - {"none", "-"}  # both are usual class names


def plain(header: str) -> str:
    """`Review Text`, `review-text` and `reviewText` are one name."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "_", header.strip())
    return re.sub(r"[\W_]+", "_", spaced.casefold()).strip("_")


def recognised(cells: Iterable[str], named: Mapping[str, str]) -> int:
    """How many of a row's cells look like column names."""
    chosen = {plain(name) for name in named.values()}
    return sum(
        len(cell) < 300
        and (plain(cell) in _KNOWN or plain(cell) in chosen or bool(_PROBABILITY.fullmatch(cell.strip())))
        for cell in cells
    )


@dataclass(frozen=True)
class Columns:
    fields: Mapping[str, str]  # field -> header
    probabilities: Mapping[str, str]  # class -> header

    @classmethod
    def find(cls, headers: Iterable[str], named: Mapping[str, str], ignored: Iterable[str] = ()) -> "Columns":
        headers = list(headers)
        fields = {}
        for field, name in named.items():
            matches = [h for h in headers if h == name] or [h for h in headers if plain(h) == plain(name)]
            if matches:
                fields[field] = _the_only(field, matches)
        free = [header for header in headers if header not in fields.values()]
        for field, groups in _NAMES.items():
            if field in named or field in ignored:
                continue
            for group in groups:
                if matches := [header for header in free if plain(header) in group.split()]:
                    fields[field] = _the_only(field, matches)
                    break
        if "text_pair" not in fields and plain(fields.get("text", "")) == "sentence":
            # GLUE's QNLI: the question comes first and the sentence second.
            for header in free:
                if plain(header) == "question":
                    fields["text"], fields["text_pair"] = header, fields["text"]
        classes = {m[1]: header for header in free if (m := _PROBABILITY.fullmatch(header.strip()))}
        return cls(fields, classes)

    def extract(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """The fields of one row, with the spellings of "nothing" left out."""
        found: dict[str, Any] = {}
        for field, header in self.fields.items():
            value = row[header]
            value = value.tolist() if hasattr(value, "tolist") else value
            if field in ("text", "text_pair"):
                if not _absent(value, set()):
                    found[field] = _text(value)
            elif field in ("id", "segment", "profile", "model_version", "subject"):
                if not _absent(value, {""}):
                    found[field] = value
            elif not _absent(value, _MISSING_CLASS if field in ("label", "prediction") else _MISSING):
                found[field] = _structure(value) if field in ("probabilities", "embedding") else value
        if found.get("text_pair") == "":
            del found["text_pair"]
        cells = {name: row[header] for name, header in self.probabilities.items()}
        if given := {name: p for name, p in cells.items() if not _absent(p, _MISSING)}:
            found.setdefault("probabilities", given)
        return found


def _the_only(field: str, matches: list[str]) -> str:
    if len(matches) > 1:
        flag = "--" + field.replace("_", "-") + "-column"
        raise InputError(
            f"the columns {' and '.join(map(repr, matches))} could each be the {field}; "
            f"name one with {flag}, or rename the other"
        )
    return matches[0]


def _absent(value: object, spellings: set[str]) -> bool:
    if isinstance(value, str):
        return len(value) < 12 and value.strip().casefold() in spellings
    return value is None or (isinstance(value, float) and math.isnan(value))


def _text(value: object) -> object:
    if isinstance(value, str):
        return value.replace("\r\n", "\n").replace("\r", "\n")
    return str(value) if isinstance(value, int | float) else value  # a spreadsheet types "42" as a number


def _structure(value: object) -> object:
    """A list or mapping that was written into one cell, as JSON or as Python or numpy prints it."""
    if not isinstance(value, str):
        return value
    for parse in (json.loads, ast.literal_eval, lambda v: [float(x) for x in v.strip("[] \n").split()]):
        try:
            return parse(value.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return value
