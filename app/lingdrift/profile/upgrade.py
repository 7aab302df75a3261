"""Reading the manifests of earlier formats. Nothing on disk is changed."""

from typing import Any

_FORMAT_1_KINDS = {name: name for name in ("linguistic", "cbpe", "second_opinion", "atc", "doc")}


def upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew an estimator's kind by its name, and kept the one for text alone apart from the rest."""
    if manifest["format"] > 1 or not (calibration := manifest.get("calibration")):
        return manifest
    estimators = {
        name: fields | {"kind": _FORMAT_1_KINDS.get(name, "drift_regression")}
        for name, fields in calibration["estimators"].items()
    }
    estimators["from_text"] = calibration["from_text"] | {"kind": "from_text"}
    return manifest | {"calibration": calibration | {"estimators": estimators}}
