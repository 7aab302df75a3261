"""What runs behind the routes: the model's thread, the queue's draining and the periodic upkeep."""

import asyncio
import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from starlette.concurrency import run_in_threadpool

from lingdrift.errors import ModelError, StoreError, TooLargeError, UnavailableError
from lingdrift.examples.example import Example
from lingdrift.examples.result import Result
from lingdrift.ingest.drain import Drain
from lingdrift.ingest.engine import Engine
from lingdrift.ingest.pairing import Pairing
from lingdrift.ingest.scheduler import start_scheduler
from lingdrift.ingest.settings import EngineSettings
from lingdrift.ingest.upkeep import Upkeep
from lingdrift.labels.audit.settings import AuditSettings
from lingdrift.monitor.policy import seconds
from lingdrift.profile.profile import Profile
from lingdrift.scoring.batcher import Batcher
from lingdrift.service.auditing import Audits
from lingdrift.service.gauges import StoreGauges
from lingdrift.service.keys import Keys
from lingdrift.service.metrics import ServiceMetrics
from lingdrift.service.rights import CALLER, Right
from lingdrift.service.settings import ServiceSettings
from lingdrift.service.webhook import Webhook
from lingdrift.store.records import Records

log = logging.getLogger(__name__)


class Service:
    def __init__(
        self, engine: Engine, settings: ServiceSettings, shared: EngineSettings, audit: AuditSettings | None = None
    ) -> None:
        self.engine, self.settings = engine, settings
        self.keys = Keys(settings)
        self.metrics = engine.observer = ServiceMetrics()
        self.pairing = Pairing(engine, settings.queue_limit)
        self._stop = threading.Event()
        self.webhook = Webhook(engine, settings, self._stop) if settings.webhook else None
        self.audits = Audits(engine, audit, self.metrics, self._stop) if audit and audit.audit_url else None
        self.gauges = StoreGauges(engine)
        self._upkeep = Upkeep(engine, self.webhook.watching) if self.webhook else Upkeep(engine)
        tokens = max([1, *(annotator.encoder.batch_tokens for annotator in engine.registry.annotators)])
        self._batcher = Batcher(engine.score, tokens, settings.max_backlog_tokens, settings.max_backlog_seconds)
        self.metrics.backlog.set_function(lambda: self._batcher.backlog)
        self._drains = engine.registry.has_models and (
            "://" not in shared.store if settings.drain is None else settings.drain
        )
        self._reclaim_after = seconds(shared.reclaim_after)
        self._threads: list[threading.Thread] = []
        self._store_problem: str | None = None
        self._store_vetted = False
        self.fault: str | None = None  # something that only a restart mends

    def start(self) -> None:
        # A thread for each, so that loading a profile, a migration or a long prune holds up none of the others.
        schedules: list[dict[Callable[[], None], float]] = [
            {self.check_store: 2.0},
            {self._upkeep.judge_alarms: 10.0},
            {self.engine.registry.refresh: 2.0},
            {self.keys.reload: 2.0},
            {self.engine.follow_sampling: 0.5},
            {self._upkeep.prune: 15.0, self.pairing.sweep: 15.0},
        ]
        if self.webhook:
            schedules.append({self.webhook.send_notifications: 2.0})
        if self.audits:
            schedules.append({self.audits.audit: 5.0})
        self._threads = [start_scheduler(schedule, self._stop) for schedule in schedules]
        if self._drains:
            self._threads.append(threading.Thread(target=self._drain, name="drain", daemon=True))
            self._threads[-1].start()

    def stop(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join(timeout=20)
        self._batcher.close()
        with suppress(StoreError):
            self.engine.follow_sampling()
        if self.audits:
            self.audits.llm.close()
        self.engine.registry.close()
        self.engine.store.close()

    def check_count(self, count: int) -> None:
        if count > self.settings.max_batch:
            raise TooLargeError(f"A request holds {self.settings.max_batch} at most, and this has {count}. Split it.")

    def profile(self, name: str | None) -> Profile:
        """One that a request names, if its key is for it."""
        if name:
            CALLER.get().require_profile(name)  # first, so that the refusal names no other team's profile
        CALLER.get().require_profile((profile := self.engine.registry.get(name).profile).name)
        return profile

    def records(self, name: str) -> Records:
        return Records(self.engine.store.monitor(self.profile(name).name))

    def served(self) -> dict[str, Profile]:
        """Those that the request's key is for."""
        return {name: each.profile for name, each in self.engine.registry.served.items() if CALLER.get().sees(name)}

    def admit(self, examples: Sequence[Example]) -> list[Example]:
        self.check_count(len(examples))
        limit = self.settings.max_text_chars
        for index, example in enumerate(examples):
            if max(len(example.text), len(example.text_pair or "")) > limit:
                raise TooLargeError(f"The text of example {index} is over {limit} characters. Send its beginning.")
            self.profile(example.profile)
            if example.record and (example.label is not None or example.correct is not None):
                CALLER.get().require(Right.LABEL)
        return self.engine.admit(examples)

    async def score(self, read: Callable[[], Sequence[Example]]) -> list[Result]:
        """`read` decodes the request, in a thread, since even a small one can hold much work."""
        results = []
        for outcome in await asyncio.wrap_future(
            await run_in_threadpool(lambda: self._batcher.submit(self.admit(read())))
        ):
            if isinstance(outcome, Exception):
                raise outcome
            results.append(outcome)
        return results

    def require_ready(self) -> None:
        if self.fault or not self.engine.registry.served:
            raise UnavailableError(self.fault or "No profile is served.")
        if self._store_problem:
            raise StoreError(self._store_problem)
        with self.engine.store_in_use():
            self.engine.store.queue.depth()

    def check_store(self) -> None:
        try:
            for warning in () if self._store_vetted else self.engine.store.warnings():
                log.warning("%s", warning)
            self._store_vetted = True
            self._upkeep.check_store()
        except StoreError as error:
            self._store_problem, self.gauges.writable = str(error), False
            raise
        if self._store_problem:
            log.info("The store is back.")
        self._store_problem, self.gauges.writable = None, True

    def _drain(self) -> None:
        try:
            Drain(self.engine, partial(self._batcher.submit, patient=True), self._reclaim_after, self._stop).run()
        except Exception as error:
            self.fault = str(error) if isinstance(error, ModelError) else "The queue is no longer being drained."
            log.exception("%s", self.fault)
