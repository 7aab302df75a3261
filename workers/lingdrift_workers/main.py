"""`lingdrift-worker`"""

import logging as logs
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

import lingdrift
from lingdrift.cli.hardware import Hardware
from lingdrift.cli.method import BuildFlags
from lingdrift.cli.options import Logging, ReadFlags
from lingdrift.cli.printing import print_summary
from lingdrift.cli.profiles import Out, Train, ValidationOption
from lingdrift.cli.program import Program, option
from lingdrift.cli.serving import Destination, stop_signal
from lingdrift.ingest.settings import DEFAULT_STORE, EngineSettings
from lingdrift.monitor.policy import Policy, seconds

log = logs.getLogger(__name__)


class Metrics(BaseModel):
    metrics_port: int | None = Field(None, ge=1, le=65_535, description="Serve this worker's /metrics here.")
    metrics_host: str = Field(
        "127.0.0.1", description="Its address. The metrics need no key, and hold only counts and timings."
    )


def score(state: EngineSettings, windows: Policy, hardware: Hardware, metrics: Metrics, logging: Logging) -> None:
    """Score what /ingest has queued. Give it the service's profiles, store and window settings."""
    from prometheus_client import start_http_server

    from lingdrift.ingest.drain import Drain
    from lingdrift.ingest.scheduler import start_scheduler
    from lingdrift.ingest.upkeep import Upkeep
    from lingdrift.scoring.batcher import Batcher
    from lingdrift.service.metrics import ServiceMetrics

    logging.start()
    observer = ServiceMetrics()
    if metrics.metrics_port:
        try:
            start_http_server(metrics.metrics_port, metrics.metrics_host, observer.registry)
        except OSError as error:
            raise lingdrift.InputError(
                f"Cannot serve metrics: {error.strerror}. Pass another --metrics-port."
            ) from error
    engine = state.open(windows, hardware.runtime())
    engine.observer, stop = observer, stop_signal()
    scheduler = start_scheduler({engine.registry.refresh: 2.0, Upkeep(engine).roll_up: 60.0}, stop)
    tokens = max(annotator.encoder.batch_tokens for annotator in engine.registry.annotators)
    log.info("Scoring queued examples.")
    with closing(engine.store), closing(engine.registry), closing(Batcher(engine.score, tokens, 1, 1)) as batcher:
        try:
            Drain(engine, partial(batcher.submit, patient=True), seconds(state.reclaim_after), stop).run()
        finally:
            stop.set()
            scheduler.join()


def requeue(
    store: Annotated[str, option("store", "A SQLite file, or a redis:// URL.")] = DEFAULT_STORE,
    discard: Annotated[bool, option("discard", "Delete them instead.")] = False,
) -> None:
    """Queue again the examples that were set aside."""
    from lingdrift.store.opening import open_store

    with closing(open_store(store)) as opened:
        count = opened.queue.clear_set_aside(requeue=not discard)
    print(f"{'Discarded' if discard else 'Queued'} {count} examples.")


class Kafka(BaseModel):
    brokers: str = Field("127.0.0.1:9092", description="Kafka's bootstrap servers, with commas between.")
    topic: tuple[str, ...] = Field((), description="A topic of examples, one JSON object each. Repeat for each.")
    label_topic: tuple[str, ...] = Field((), description="A topic of labels. Repeat for each.")
    dead_letter_topic: str = Field("lingdrift-dead-letters", description="For messages that cannot be read.")
    group: str = Field("lingdrift", description="The consumer group. Run several workers in one to share the work.")
    kafka_config: Path | None = Field(None, description="A file of librdkafka's NAME=VALUE lines, as for TLS or SASL.")

    def settings(self) -> dict[str, str]:
        try:
            lines = self.kafka_config.read_text("utf-8-sig").splitlines() if self.kafka_config else []
        except (OSError, ValueError) as error:
            raise lingdrift.InputError(f"--kafka-config cannot be read: {error}.") from error
        pairs = (line.partition("=") for line in map(str.strip, lines) if line and not line.startswith("#"))
        given = {name.strip(): value.strip() for name, _, value in pairs}
        return {"bootstrap.servers": self.brokers, "group.id": self.group} | given


def kafka(kafka: Kafka, destination: Destination, logging: Logging) -> None:
    """Pass examples and labels from Kafka's topics on to a service."""
    from lingdrift.client.connection import Connection

    try:
        from lingdrift_workers.kafka import Bridge, Topics
    except ModuleNotFoundError as error:
        raise lingdrift.InputError("This needs confluent-kafka. In a clone: pip install '.[kafka]'") from error
    topics = [*kafka.topic, *kafka.label_topic, kafka.dead_letter_topic]
    if len(topics) == 1 or len(set(topics)) < len(topics):
        raise lingdrift.InputError("Name a --topic or a --label-topic, and each topic only once.")
    logging.start()
    with closing(Connection(destination.url, destination.key, timeout=30)) as service:
        named = Topics(kafka.topic, kafka.label_topic, kafka.dead_letter_topic)
        Bridge(kafka.settings(), named, service, destination.profile).run(stop_signal())


def build(
    train: Train,
    out: Out,
    method: BuildFlags,
    reading: ReadFlags,
    hardware: Hardware,
    validation: ValidationOption = None,
    address: Annotated[str | None, option("address", "A Ray cluster. Default: a local one, for this build.")] = None,
    workers: Annotated[int, option("workers", "Encoders to run at once.", min=1)] = 2,
    shards: Annotated[int | None, option("shards", "Pieces, each saved when done. Default: 4 a worker.", min=1)] = None,
    gpus: Annotated[float, option("gpus", "GPUs for each worker.", min=0)] = 0,
) -> None:
    """Build a profile on Ray. Every node must see the training files at the same path."""
    from lingdrift_workers.ray_build import Cluster, build_on_ray

    cluster = Cluster(address, workers, shards or 4 * workers, gpus)
    profile = build_on_ray(train, validation or None, out, method.options(reading), hardware.runtime(), cluster)
    print_summary(lingdrift.inspect(profile), warnings=False)


program = Program("lingdrift's processes that scale out.")
program.add(score, requeue, kafka, build)


def main() -> None:
    program.run()
