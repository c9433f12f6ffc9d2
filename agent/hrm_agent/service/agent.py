"""The agent's loop. One thread owns the broker link, the models and the writing connection."""

import contextlib
import os
import queue
import select
import shutil
import socket
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Literal

import structlog

from hrm_agent.broker.hearing import Hearing
from hrm_agent.broker.link import Delivery, Link
from hrm_agent.broker.outflow import Outflow
from hrm_agent.contract.messages import Alarm, Rejected, Status
from hrm_agent.errors import HrmError
from hrm_agent.learned.bundle import Bundle
from hrm_agent.service.alarms import Alarms
from hrm_agent.service.connector import Connector, StationTaken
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
_GOODBYE_S = 2
_RECONNECT_PAUSE_S = 0.2
_RESEND_REFUSED_S = 30
_MOST_UNCONFIRMED = 100
_MOST_WAITING_BYTES = 16 * 2**20

log = structlog.get_logger()


class Agent:
    """`run` is the loop. Everything else that is public is safe from any thread."""

    def __init__(self, settings: Settings, bundle: Bundle, folder: StateFolder, store: Store) -> None:
        self.station, self.criteria, self.model = settings.station, settings.criteria, bundle.info
        self.archive = Archive(folder.path)
        self.connected = False
        self._settings, self._store = settings, store
        self._worker = Worker(folder, store, Shelf(store, bundle, settings.models), self.criteria)
        self._alarms = Alarms(self._publish_status)
        self._notices = Notices(store)
        self._upkeep = Upkeep(store, self._worker, self._alarms, settings.retention_days)
        self._systemd = Notifier()
        self._instance = uuid.uuid4().hex[:12]
        self._listeners: list[Callable[[str | None], None]] = []
        self._calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._waker, self._wake = socket.socketpair()
        self._waker.setblocking(False)
        self._wake.setblocking(False)
        self._stopping = threading.Event()
        self._connector: Connector | None = None
        self._link: Link | None = None
        self._hearing: Hearing | None = None
        self._lost_outflow: Outflow | None = None
        self._waiting: deque[Delivery] = deque()
        self._broker_fault = ""
        self._has_served = False
        self._beat = self._quiet_since = time.monotonic()
        self._retry_at = self._resend_at = 0.0
        self._metrics = metrics = Metrics()
        metrics.gauge("hrm_healthy", "1 while swallows can be served.", lambda: self.healthy)
        metrics.gauge("hrm_broker_connected", "1 while the broker answers.", lambda: self.connected)
        metrics.gauge("hrm_waiting_messages", "Received but not yet handled.", lambda: len(self._waiting))
        metrics.gauge("hrm_store_bytes", "Size of the store.", lambda: store.path.stat().st_size)
        metrics.gauge(
            "hrm_disk_free_bytes", "Room beside the store.", lambda: shutil.disk_usage(store.path).free
        )

    @classmethod
    @contextlib.contextmanager
    def open(cls, settings: Settings) -> Iterator["Agent"]:
        settings.verify()
        with StateFolder(settings.folder) as folder:
            bundle = Bundle.load(settings.models)
            with folder.open_store() as store:
                folder.name_station(store, settings.station)
                agent = cls(settings, bundle, folder, store)
                with agent.archive, agent._waker, agent._wake:
                    yield agent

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
        self._call(partial(self._obey, command, future))
        return future

    def stop(self) -> None:
        self._stopping.set()
        self._call(lambda: None)

    def run(self) -> None:
        self._systemd.notify("READY=1")
        self._review_notices()
        self._connect(0)
        while not self._stopping.is_set():
            self._wait()
            while not self._calls.empty():
                self._calls.get()()
            if self._can_work():
                self._serve_next()
            self._watch()
        self._say_goodbye()

    def _call(self, function: Callable[[], None]) -> None:
        self._calls.put(function)
        with contextlib.suppress(OSError):
            self._wake.send(b"!")

    def _can_work(self) -> bool:
        # Answers that the broker is slow to take hold back the next message, rather than pile up.
        backed_up = self._link is not None and self._link.out.unconfirmed > _MOST_UNCONFIRMED
        return bool(self._waiting) and not backed_up and time.monotonic() >= self._retry_at

    def _wait(self) -> None:
        busy = self._can_work()
        timeout_s = 0 if busy else min(_TICK_S, self._systemd.feed_every_s)
        if link := self._link:
            room = sum(len(each.payload) for each in self._waiting) < (1 if busy else _MOST_WAITING_BYTES)
            link.pump(timeout_s, waker=self._waker, read=room or link.out.unconfirmed > _MOST_UNCONFIRMED)
            self._collect(link)
        else:
            select.select([self._waker], [], [], timeout_s)
        with contextlib.suppress(BlockingIOError):
            self._waker.recv(4096)

    def _collect(self, link: Link) -> None:
        self._waiting += link.inbox
        link.inbox.clear()
        out = link.out
        self._worker.delivered += out.confirmed
        if out.refusal or out.confirmed:
            self._alarms.set("publish_refused", bool(out.refusal))
        out.confirmed.clear()

    def _serve_next(self) -> None:
        delivery = self._waiting[0]
        if not delivery.blank:
            if delivery.topic == "swallow" and self._hearing:
                self._hearing.swallow_came()
            retained = delivery.retained
            if retained is None and self._link:
                retained = self._link.retains(delivery)
            if retained is None or not self._handle(delivery.topic, delivery.payload, retained=retained):
                self._retry_at = time.monotonic() + _TICK_S
                return
        self._waiting.popleft().acknowledge()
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
        if self._link:
            for each in outcome.outgoing:
                self._link.publish(each.topic, each.payload, receipt=each.number)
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
        link = self._link
        if link and not link.alive:
            self._collect(link)
            self._link, self.connected = None, False
            self._lost_outflow = None if link.pulse.silent else link.out
            self._note_fault("The connection to the broker was lost.")
            self._connect(_RECONNECT_PAUSE_S)
        elif link:
            self._watch_link(link, now)
        if now - self._quiet_since >= _TICK_S:
            self._quiet_since = now
            self._do_chores()
        if not self._link and self._connector and not self._connector.is_alive() and self._calls.empty():
            self._connect(_TICK_S)  # It died of something unforeseen, which its thread has logged.
        self._beat = now
        self._systemd.feed_watchdog()

    def _watch_link(self, link: Link, now: float) -> None:
        if self.connected and link.pulse.silent:
            self.connected = False
            self._note_fault("The broker has stopped answering.")
        elif not self.connected and not link.pulse.silent:
            self._go_online()
        if link.probe is not None:
            link.probe = None
            self._publish_status()
            if self._hearing:
                self._hearing.test_soon()  # Someone is running `hrm-agent check`.
        if (link.out.refusal or link.out.too_large) and now >= self._resend_at:
            self._send_outbox(link)
        if self._hearing:
            self._hearing.watch(link, backlog=any(not each.blank for each in self._waiting))
            self._alarms.set("cannot_hear", bool(self._hearing.deaf_to))
        self._alarms.set("answer_too_large", bool(link.out.too_large))

    def _do_chores(self) -> None:
        before, refusal = self.current, self.last_refusal
        try:
            self._upkeep.run()
            self._store.require_writable(prove="disk_full" in self._alarms)
            self._notices.reload()
            if not self._waiting:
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

    def _connect(self, pause_s: float) -> None:
        def report(attempt: tuple[Link, Hearing] | HrmError) -> None:
            self._call(
                partial(self._fail, attempt)
                if isinstance(attempt, HrmError)
                else partial(self._adopt, *attempt)
            )

        self._connector = Connector(self._settings, self._status("offline"), self._stopping, report, pause_s)
        self._connector.start()

    def _fail(self, error: HrmError) -> None:
        taken = isinstance(error, StationTaken)
        # An agent that has been serving may have a study under way, so it stands by instead.
        if taken and not self._has_served:
            raise error
        self._lost_outflow = None  # A broker that is away did not hang up over a message.
        self._alarms.set("station_taken", taken)
        self._note_fault(str(error))

    def _note_fault(self, fault: str) -> None:
        if fault != self._broker_fault:
            self._broker_fault = fault
            log.warning("no broker", cause=fault)
            self._systemd.notify(f"STATUS={fault}")
            self._tell(None)

    def _adopt(self, link: Link, hearing: Hearing) -> None:
        address = self._settings.address
        if link.session_present:
            self._waiting.clear()  # The broker sends them again.
        if self._store.fact("broker") != address:
            with contextlib.suppress(StoreUnavailable), self._store.transaction():
                self._store.set_fact("broker", address)
        else:
            self._worker.intake.back = Moment.now()
            if not link.session_present:
                self._notices.queue_lost(self.current)
                self._review_notices()
        if self._lost_outflow:
            link.out.learn_from(self._lost_outflow)
        self._alarms.set("station_taken", False)
        self._alarms.set("cannot_hear", bool(hearing.deaf_to))
        self._link, self._hearing, self._has_served = link, hearing, True
        self._collect(link)
        self._metrics.connections.inc()
        self._go_online()
        self._send_outbox(link)
        # The `progress` that the broker retains may name a study that has since been deleted.
        if self.current or self._store.has_floors():
            self._publish_progress()
        self._report_loss()

    def _go_online(self) -> None:
        self.connected, self._broker_fault = True, ""
        self._publish_status()
        address = self._settings.address
        log.info("online", broker=address, station=self.station, model=self.model.id)
        self._systemd.notify(f"STATUS=Serving station {self.station} through {address}.")

    def _send_outbox(self, link: Link) -> None:
        self._resend_at = time.monotonic() + _RESEND_REFUSED_S
        link.out.refusal = None
        link.out.too_large.clear()
        on_their_way = {*self._worker.delivered, *link.out.confirmed, *link.out.receipts}
        for each in self._store.outbox():
            if each.number not in on_their_way:
                link.publish(each.topic, each.payload, receipt=each.number)

    def _say_goodbye(self) -> None:
        self._systemd.notify("STOPPING=1")
        self.connected = False
        if link := self._link:
            link.publish("status", self._status("stopped").model_dump_json(), retain=True)
            link.wait(lambda: not link.out.unconfirmed, _GOODBYE_S)
            self._worker.delivered += link.out.confirmed
            link.close()
        with contextlib.suppress(StoreUnavailable):
            self._worker.tidy()
        log.info("stopped")

    def _status(self, state: Literal["online", "stopped", "offline"]) -> Status:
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

    def _publish_status(self) -> None:
        if self._link:
            self._link.publish("status", self._status("online").model_dump_json(), retain=True)
        self._tell(None)

    def _publish_progress(self) -> None:
        if self._link:
            standing = progress(self.current) if self.current else no_study(self.criteria)
            self._link.publish("progress", standing.model_dump_json(), retain=True)

    def _tell(self, study_id: str | None) -> None:
        for listener in self._listeners:
            listener(study_id)
