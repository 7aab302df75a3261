"""Streaming a file to a service."""

import time
import uuid
from collections.abc import Iterable, Iterator
from itertools import islice

from lingdrift.client.connection import Connection
from lingdrift.errors import NoModelError
from lingdrift.examples.example import Example

PATIENCE = 120.0  # seconds of overload or outage to sit through


def replay(
    connection: Connection,
    examples: Iterable[Example],
    *,
    rate: float | None = None,
    batch_size: int = 32,
    ingest: bool = False,
) -> Iterator[list[Example]]:
    """Yields each batch once the service has it. `rate` is in examples a second."""
    size = min(batch_size, max(1, round(rate / 4))) if rate else batch_size
    remaining, started, sent = iter(examples), time.monotonic(), 0
    while batch := list(islice(remaining, size)):
        if rate:
            time.sleep(max(0.0, started + sent / rate - time.monotonic()))
        # Ids are made here, so that a retry cannot count twice.
        body = {
            "examples": [{"id": uuid.uuid4().hex} | e.model_dump(mode="json", exclude_defaults=True) for e in batch]
        }
        try:
            connection.call("/ingest" if ingest else "/score/batch", body, patience=PATIENCE)
        except NoModelError:
            ingest = True
            connection.call("/ingest", body, patience=PATIENCE)
        sent += len(batch)
        yield batch
