"""How well short texts in other languages are told from English."""

from collections.abc import Iterable

import numpy as np

from benchmarks.common import Row, arguments, domains_in, table
from benchmarks.languages.data import SOURCES
from lingdrift.annotate.annotation import Floats
from lingdrift.annotate.language import identify

ROWS = 1500  # of each English domain
NOISY = ("spam", "offensive", "tweets")


def odds_of(rows: Iterable[Row]) -> Floats:
    return np.array([identify(row["text"]).against_english for row in rows])


def main() -> None:
    data = arguments(__doc__).parse_args().data
    for family, (english, _) in SOURCES.items():
        odds = {name: odds_of(rows) for name, rows in domains_in(data / "languages" / family).items()}
        odds["All but English"] = np.concatenate([own for name, own in odds.items() if name != english])
        table(
            f"{family}: flagged non_english, %",
            list(odds),
            [[f"{100 * np.mean(own > 0):.1f}" for own in odds.values()]],
        )
    noisy = {name: own for family in NOISY for name, own in domains_in(data / "tasks" / family / "texts").items()}
    shares = [f"{100 * np.mean(odds_of(own[:ROWS]) > 0):.1f}" for own in noisy.values()]
    table("Noisy English: flagged non_english, %", list(noisy), [shares])


if __name__ == "__main__":
    main()
