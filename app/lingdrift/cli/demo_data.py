"""The demo's texts, classifier and story.

The texts are the rated sentences that come with VADER (Hutto and Gilbert, ICWSM 2014; MIT licence). They are
fetched once, by pip, from the package index that the user has configured.
"""

import hashlib
import importlib.util
import io
import logging
import random
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from lingdrift.annotate.fetch import cache_folder
from lingdrift.errors import InputError

log = logging.getLogger(__name__)

DemoRow = dict[str, Any]
_PACKAGE = "vaderSentiment==3.3.2"
_SHA256 = "5d7c06e027fc8b99238edb0d53d970cf97066ef97654009890b83703849632f9"
_FILES = {
    "movies": "movieReviewSnippets",
    "products": "amazonReviewSnippets",
    "tweets": "tweets",
    "editorials": "nytEditorialSnippets",
}
_CLEAR_RATING = 0.8  # of -4 to 4; milder sentences have no clear class


def load_domains(archive: Path | None = None) -> dict[str, list[DemoRow]]:
    """Each domain's distinct, clearly rated texts, in a fixed random order."""
    archive = archive or _fetched()
    try:
        content = archive.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {archive}: {error.strerror}.") from error
    if hashlib.sha256(content).hexdigest() != _SHA256:
        raise InputError(f"{archive} is not the source distribution of {_PACKAGE}. Delete it and try again.")
    inner = _member(content, "hutto_ICWSM_2014.tar.gz")
    domains = {}
    for domain, name in _FILES.items():
        cells = (line.split("\t") for line in _member(inner, f"/{name}_GroundTruth.txt").decode().split("\r\n"))
        rated = {row[2].strip(): float(row[1]) for row in cells if len(row) == 3}
        rows = [
            {"text": text, "label": "positive" if rating > 0 else "negative"}
            for text, rating in rated.items()
            if abs(rating) >= _CLEAR_RATING
        ]
        domains[domain] = random.Random(0).sample(rows, len(rows))
    return domains


class Sentiment:
    """Logistic regression on TF-IDF: small, quick and easily thrown by a new domain."""

    def __init__(self, rows: Sequence[DemoRow]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline

        self._model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression(C=20))
        self._model.fit([row["text"] for row in rows], [row["label"] for row in rows])

    def predict(self, rows: Sequence[DemoRow]) -> list[DemoRow]:
        outputs = self._model.predict_proba([row["text"] for row in rows]).tolist()
        spread = [dict(zip(self._model.classes_.tolist(), output, strict=True)) for output in outputs]
        return [
            row | {"prediction": max(p, key=p.__getitem__), "probabilities": p}
            for row, p in zip(rows, spread, strict=True)
        ]


class Act(NamedTuple):
    name: str
    story: str
    rows: list[DemoRow]


def story(model: Sentiment, films: Sequence[DemoRow], products: Sequence[DemoRow]) -> list[Act]:
    """A thousand examples each: the usual traffic, a shift that does no harm, and a fault in one app."""
    draw, unused = random.Random(0), {"films": iter(films), "products": iter(products)}

    def rows(kind: str, count: int, *apps: str) -> list[DemoRow]:
        return [row | {"metadata": {"app": draw.choice(apps)}} for row in model.predict([*islice(unused[kind], count)])]

    def swapped(row: DemoRow) -> DemoRow:
        p = dict(zip(row["probabilities"], reversed(row["probabilities"].values()), strict=True))
        return row | {"prediction": max(p, key=p.__getitem__), "probabilities": p}

    sound, every = ("web", "ios 5.1"), ("web", "ios 5.1", "android 5.1")
    usual, shop = rows("films", 1000, *every), rows("films", 850, *every) + rows("products", 150, *every)
    fault = [
        *rows("films", 550, *sound),
        *rows("products", 150, *sound),
        *map(swapped, rows("films", 300, "android 5.2")),
    ]
    return [
        Act("usual", "Film reviews arrive, like those that the model was trained on.", usual),
        Act("shop", "A shop opens, and some reviews are now of gadgets.", draw.sample(shop, len(shop))),
        Act("release", "Android 5.2 ships with its two classes swapped.", draw.sample(fault, len(fault))),
    ]


def _member(archive: bytes, ending: str) -> bytes:
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        file = tar.extractfile(next(name for name in tar.getnames() if name.endswith(ending)))
        assert file is not None
        return file.read()


def _fetched() -> Path:
    target = cache_folder() / "vaderSentiment-3.3.2.tar.gz"
    if target.exists():
        return target
    log.info("Downloading the demo's texts, once.")
    pip = [sys.executable, "-m", "pip"] if importlib.util.find_spec("pip") else [shutil.which("pip3") or "pip"]
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            wanted = Path(scratch, "wanted.txt")
            wanted.write_text(f"{_PACKAGE} --hash=sha256:{_SHA256}\n")
            options = ["--no-deps", "--no-binary", "vaderSentiment", "--dest", scratch, "--requirement", str(wanted)]
            subprocess.run([*pip, "download", *options], check=True, capture_output=True, timeout=300)
            next(Path(scratch).glob("*.tar.gz")).replace(target)
    except (OSError, subprocess.SubprocessError, StopIteration) as error:
        raise InputError(
            f"Cannot get the demo's texts. Run `pip download --no-deps --no-binary vaderSentiment {_PACKAGE}` "
            "where it works, and pass that file as --archive."
        ) from error
    return target
