"""SageMaker's data-capture and ground-truth lines."""

import base64
import csv
import io
import json
from collections.abc import Mapping
from typing import Any

from lingdrift.errors import InputError
from lingdrift.formats import payloads


def is_capture(row: Mapping[str, Any]) -> bool:
    return "captureData" in row


def is_ground_truth(row: Mapping[str, Any]) -> bool:
    return "groundTruthData" in row


def captured(row: Mapping[str, Any]) -> list[payloads.Fields]:
    """The fields of each example in one captured call."""
    try:
        event, capture = row["eventMetadata"], row["captureData"]
        examples = payloads.inputs(_body(capture["endpointInput"], numbers=False))
        if "endpointOutput" in capture:
            answers = payloads.outputs(_body(capture["endpointOutput"], numbers=True), len(examples))
            examples = [example | answer for example, answer in zip(examples, answers, strict=True)]
        ids = payloads.instance_ids(event.get("inferenceId") or event["eventId"], len(examples))
        return [
            example | {"id": key, "timestamp": event.get("inferenceTime")}
            for example, key in zip(examples, ids, strict=True)
        ]
    except (KeyError, TypeError, AttributeError, ValueError, csv.Error) as error:
        raise InputError(f"not a readable SageMaker capture line ({error})") from error


def ground_truth(row: Mapping[str, Any]) -> list[payloads.Fields]:
    """The `id` and `label` of each example that one line is about."""
    try:
        truth = row["groundTruthData"]
        body = _body({"encoding": "CSV"} | truth, numbers=False)
        labels = [
            item[0] if isinstance(item, list) else item["label"] if isinstance(item, Mapping) else item
            for item in (body if isinstance(body, list) else [body])
        ]
        ids = payloads.instance_ids(row["eventMetadata"]["eventId"], len(labels))
        return [{"id": key, "label": label} for key, label in zip(ids, labels, strict=True)]
    except (LookupError, TypeError, AttributeError, ValueError, csv.Error) as error:
        raise InputError(f"not a readable SageMaker ground-truth line ({error})") from error


def _body(side: Mapping[str, Any], *, numbers: bool) -> Any:
    data, encoding = str(side["data"]), side["encoding"].upper()
    content_type = side.get("observedContentType", "").lower()
    if encoding == "BASE64":
        data = base64.b64decode(data, validate=True).decode()
    if "jsonlines" in content_type:
        return [json.loads(line) for line in data.split("\n") if line.strip()]
    if encoding == "JSON" or "json" in content_type or (not content_type and data.startswith(("{", "["))):
        return json.loads(data)
    if encoding == "BASE64" and "csv" not in content_type and not numbers:
        return data
    rows = [row for row in csv.reader(io.StringIO(data)) if row]
    if not numbers:
        # A bare text is often sent unquoted; a pair's first text would then not end at ", ".
        return [[",".join(row)] if any(cell.startswith(" ") for cell in row[1:]) else row for row in rows]
    return [_csv_output([_number(cell) for cell in row]) for row in rows]


def _csv_output(cells: list[Any]) -> Any:
    """A class, a class and its probability, or every class's probability."""
    if len(cells) == 2 and not isinstance(cells[0], float) and isinstance(cells[1], float):
        return {"prediction": cells[0], "confidence": cells[1]}
    return cells


def _number(cell: str) -> Any:
    for kind in (int, float):
        try:
            return kind(cell)
        except ValueError:
            continue
    return cell
