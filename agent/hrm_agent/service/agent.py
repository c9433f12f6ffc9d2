"""The agent's loop. One thread owns the broker link, the models and the writing connection."""

import contextlib
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial

import structlog

from hrm_agent.broker.link import Link
from hrm_agent.contract.messages import Alarm, Rejected, Status
from hrm_agent.learned.bundle import Bundle
from hrm_agent.service.alarms import Alarms
from hrm_agent.service.calls import Calls
from hrm_agent.service.connection import Connection, Hooks, State
from hrm_agent.service.metrics import Metrics
from hrm_agent.service.notices import Notices
from hrm_agent.service.room import Stray
from hrm_agent.service.settings import Settings
from hrm_agent.service.systemd import Notifier
from hrm_agent.service.upkeep import Upkeep
from hrm_agent.service.worker import Handled, Worker
from hrm_agent.store.archive import Archive
from hrm_agent.store.database import StoreUnavailable
from hrm_agent.store.folder import StateFolder
from hrm_agent.store.shelf import Shelf
from hrm_agent.store.writer import Store
from hrm_agent.study.clock import Moment
from hrm_agent.study.progress import no_study, progress
from hrm_agent.study.record import VERSION, Study

_TICK_S = 1
_STUCK_S = 30

log = structlog.get_logger()


class Agent:
    """`run` is the loop. Everything else that is public is safe from any thread."""

    def __init__(self, settings: Settings, bundle: Bundle, folder: StateFolder, store: Store) -> None:
        self.station, self.criteria, self.model = settings.station, settings.criteria, bundle.info
        self.archive = Archive(folder.path)
        self._settings, self._store = settings, store
        self._worker = Worker(folder, store, Shelf(store, bundle, settings.models), self.criteria)
        self._alarms = Alarms(lambda: self._broker.publish_status())
        self._notices = Notices(store)
        self._upkeep = Upkeep(store, self._worker, self._alarms, settings.retention_days)
        self._systemd = Notifier()
        self._instance = uuid.uuid4().hex[:12]
        self._listeners: list[Callable[[str | None], None]] = []
        self._calls = Calls()
        hooks = Hooks(self._status, store.outbox, self._check_queue, self._resume, self._broker_changed)
        self._broker: Connection = Connection(
            settings, self._alarms, self._calls, self._worker.delivered, hooks
        )
        self._beat = self._quiet_since = time.monotonic()
        self._retry_at = 0.0
        self._metrics = metrics = Metrics()
        metrics.gauge("hrm_healthy", "1 while swallows can be served.", lambda: self.healthy)
        metrics.gauge("hrm_broker_connected", "1 while the broker answers.", lambda: self.connected)
        metrics.gauge(
            "hrm_waiting_messages", "Received but not yet handled.", lambda: len(self._broker.waiting)
        )
        metrics.gauge("hrm_store_bytes", "Size of the store.", lambda: store.path.stat().st_size)
        metrics.gauge(
            "hrm_disk_free_bytes", "Room beside the store.", lambda: shutil.disk_usage(store.path).free
        )

    @classmethod
    @contextlib.contextmanager
    def open(cls, settings: Settings) -> Iterator[Agent]:
        settings.verify()
        with StateFolder(settings.folder) as folder:
            bundle = Bundle.load(settings.models)
            with folder.open_store() as store:
                folder.name_station(store, settings.station)
                agent = cls(settings, bundle, folder, store)
                with agent.archive, contextlib.closing(agent._calls):
                    yield agent

    @property
    def connected(self) -> bool:
        return self._broker.connected

    @property
    def current(self) -> Study | None:
        return self._worker.current

    @property
    def stray(self) -> Stray | None:
        return self._worker.room.stray

    @property
    def last_refusal(self) -> tuple[Rejected, Moment] | None:
        return self._notices.refusal(self.current)

    @property
    def warnings(self) -> list[Alarm]:
        return self._alarms.raised

    @property
    def healthy(self) -> bool:
        return self.connected and not self._alarms.stop_work and time.monotonic() - self._beat < _STUCK_S

    def health(self) -> dict[str, object]:
        status = self._status("online" if self.connected else "offline")
        return status.model_dump() | {"broker_connected": self.connected}

    def metrics(self) -> bytes:
        return self._metrics.render()

    def study(self, study_id: str) -> Study | None:
        current = self.current
        return current if current and current.study_id == study_id else self.archive.study(study_id)

    def subscribe(self, listener: Callable[[str | None], None]) -> None:
        """It is called on the agent's thread, with the id of the study that changed, if one did."""
        self._listeners = [*self._listeners, listener]

    def submit(self, command: bytes) -> Future[Rejected | None]:
        future: Future[Rejected | None] = Future()
        self._calls.add(partial(self._obey, command, future))
        return future

    def stop(self) -> None:
        self._broker.stopping.set()
        self._calls.add(lambda: None)

    def run(self) -> None:
        self._systemd.notify("READY=1")
        self._review_notices()
        self._broker.connect()
        while not self._broker.stopping.is_set():
            self._broker.wait(0 if self._can_work() else min(_TICK_S, self._systemd.feed_every_s))
            self._calls.run()
            if self._can_work():
                self._serve_next()
            self._watch()
        self._systemd.notify("STOPPING=1")
        self._broker.close()
        with contextlib.suppress(StoreUnavailable):
            self._worker.tidy()
        log.info("stopped")

    def _can_work(self) -> bool:
        return (
            bool(self._broker.waiting) and not self._broker.backed_up and time.monotonic() >= self._retry_at
        )

    def _serve_next(self) -> None:
        delivery = self._broker.waiting[0]
        if not delivery.blank:
            retained = self._broker.was_retained(delivery)
            if retained is None or not self._handle(delivery.topic, delivery.payload, retained=retained):
                self._retry_at = time.monotonic() + _TICK_S
                return
        self._broker.waiting.popleft().acknowledge()
        self._upkeep.keep_room()

    def _obey(self, command: bytes, future: Future[Rejected | None]) -> None:
        if future.set_running_or_notify_cancel():
            outcome = self._handle("command", command, from_screen=True)
            unsaved = Rejected(code="unavailable", message="The disk is full, or cannot be written.")
            future.set_result(outcome.rejected if outcome else unsaved)

    def _handle(
        self, topic: str, payload: bytes, retained: bool = False, from_screen: bool = False
    ) -> Handled | None:
        """Commits, then publishes. None if the store could not be written."""
        started, before = time.monotonic(), self.current
        try:
            self._store.require_room()
            outcome = self._worker.handle(topic, payload, retained=retained, from_screen=from_screen)
        except StoreUnavailable as error:
            self._alarms.set("disk_full", True, cause=str(error))
            self._worker.intake.back = Moment.now()  # The broker's queue is filling meanwhile.
            return None
        if link := self._broker.link:
            for each in outcome.outgoing:
                link.publish(each.topic, each.payload, receipt=each.number)
            os.sched_yield()  # A broker on this box is often woken on this core, behind the chores below.
        study = outcome.step.study if outcome.step else None
        if self.current is not before or (study and study is self.current and not outcome.rejected):
            self._publish_progress()
        self._quiet_since = time.monotonic()

        if rejected := outcome.rejected:
            log.warning("message refused", topic=topic, **rejected.model_dump(exclude_none=True))
            if not from_screen:
                self._notices.refused(topic, rejected, self.current)
        elif outcome.step and study:
            swallow_ids = [result.swallow_id for result in outcome.step.results]
            log.info(
                f"{topic} taken", study_id=study.study_id, swallow_ids=swallow_ids, repeat=not outcome.changed
            )
            if topic == "swallow" and study is self.current:
                self._notices.swallow_taken()
        self._review_notices()
        self._metrics.count(topic, outcome, self._quiet_since - started)
        if not from_screen:
            self._alarms.set("disk_full", False)
        self._tell(study.study_id if study else None)
        return outcome

    def _review_notices(self) -> None:
        self._notices.review(self.current)
        self._alarms.set("session_lost", self._notices.queue_is_lost)

    def _report_loss(self) -> None:
        """Has the study that was under way show that the broker lost its queue."""
        command = self._notices.loss_report(self.current)
        if command and self._handle("command", command, from_screen=True):
            self._notices.loss_reported()

    def _watch(self) -> None:
        now = time.monotonic()
        self._broker.watch()
        if now - self._quiet_since >= _TICK_S:
            self._quiet_since = now
            self._do_chores()
        self._beat = now
        self._systemd.feed_watchdog()

    def _do_chores(self) -> None:
        before, refusal = self.current, self.last_refusal
        try:
            self._upkeep.run()
            self._store.require_writable(prove="disk_full" in self._alarms)
            self._notices.reload()
            if not self._broker.waiting:
                self._alarms.set("disk_full", False)
        except StoreUnavailable as error:
            self._alarms.set("disk_full", True, cause=str(error))
        self._review_notices()
        self._report_loss()
        if self.last_refusal != refusal:
            self._tell(None)
        if self.current != before:
            self._publish_progress()
            self._tell(before.study_id if before else None)

    def _check_queue(self, link: Link) -> None:
        """A broker that the agent has used before should have kept its session."""
        self._metrics.connections.inc()
        address = self._settings.address
        if self._store.fact("broker") != address:
            with contextlib.suppress(StoreUnavailable), self._store.transaction():
                self._store.set_fact("broker", address)
        else:
            self._worker.intake.back = Moment.now()
            if not link.session_present:
                self._notices.queue_lost(self.current)
                self._review_notices()

    def _resume(self) -> None:
        # The `progress` that the broker retains may name a study that has since been deleted.
        if self.current or self._store.has_floors():
            self._publish_progress()
        self._report_loss()

    def _broker_changed(self, words: str | None) -> None:
        if words:
            self._systemd.notify(f"STATUS={words}")
        self._tell(None)

    def _status(self, state: State) -> Status:
        return Status(
            state=state,
            station=self.station,
            system=self.criteria.system,
            version=VERSION,
            model=self.model.id,
            instance=self._instance,
            healthy=state == "online" and self.healthy,
            warnings=self.warnings,
        )

    def _publish_progress(self) -> None:
        if link := self._broker.link:
            standing = progress(self.current) if self.current else no_study(self.criteria)
            link.publish("progress", standing.model_dump_json(), retain=True)

    def _tell(self, study_id: str | None) -> None:
        for listener in self._listeners:
            listener(study_id)
