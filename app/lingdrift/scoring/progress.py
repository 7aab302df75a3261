"""Chunks of work, and a bar on stderr that follows them."""

import logging
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

log = logging.getLogger(__name__)

T = TypeVar("T")
CHUNK = 128  # examples
_LOG_EVERY = 15.0  # seconds, where stderr is not a terminal


def chunks(items: Iterable[T], size: int = CHUNK) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def tracked(batches: Iterable[list[T]], total: int, description: str) -> Iterator[list[T]]:
    """Shown only where lingdrift's logger reports INFO, as it does on the command line."""
    console = Console(stderr=True)
    drawn = console.is_terminal and log.isEnabledFor(logging.INFO)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, disable=not drawn, redirect_stdout=False) as bar:
        task, done, logged = bar.add_task(description, total=total), 0, time.monotonic()
        for batch in batches:
            yield batch
            done += len(batch)
            bar.update(task, completed=done)
            if not drawn and (done >= total or time.monotonic() - logged > _LOG_EVERY):
                log.info("%s: %d/%d (%d%%)", description, done, total, 100 * done // max(total, 1))
                logged = time.monotonic()
