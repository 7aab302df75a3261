"""The two families of texts, and where the models' outputs on them are kept."""

from pathlib import Path

from benchmarks.common import Row, domains_in

# By family: the English file, and the split that is trained on. The intents have no training split.
SOURCES = {"intents": ("en", "dev"), "sentiment": ("english", "train")}
TRANSFORMERS = {
    "minilm": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "mbert": "google-bert/bert-base-multilingual-cased",
    "xlmr": "FacebookAI/xlm-roberta-base",
}
MODELS = (*TRANSFORMERS, "tfidf")
TARGET_ROWS = 500  # of each other language


def splits(data: Path, family: str) -> tuple[list[Row], dict[str, list[Row]]]:
    """The English training rows, and each language's test rows. The English ones are the validation set."""
    languages, (english, split) = domains_in(data / "languages" / family), SOURCES[family]
    tests = {name: [row for row in rows if row["split"] == "test"] for name, rows in languages.items()}
    train = [row for row in languages[english] if row["split"] == split]
    return train, {name: rows if name == english else rows[:TARGET_ROWS] for name, rows in tests.items()}


def frozen_path(work: Path, model: str, family: str) -> Path:
    return work / "languages" / f"{model}@{family}.json.gz"
