"""The agent's hold on the broker, through every outage: what has come in, what is owed, and what is wrong."""

import select
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import structlog

from hrm_agent.broker.hearing import Hearing
from hrm_agent.broker.link import Delivery, Link
from hrm_agent.broker.outflow import Outflow
from hrm_agent.broker.settings import BrokerSettings
from hrm_agent.contract.messages import Status
from hrm_agent.errors import HrmError
from hrm_agent.service.alarms import Alarms
from hrm_agent.service.calls import Calls
from hrm_agent.service.connector import Connector, StationTaken
from hrm_agent.store.writer import Outgoing

State = Literal["online", "stopped", "offline"]

_GOODBYE_S = 2
_RECONNECT_PAUSE_S = 0.2
_RESTART_PAUSE_S = 1
_RESEND_REFUSED_S = 30
_MOST_UNCONFIRMED = 100
_MOST_WAITING_BYTES = 16 * 2**20

log = structlog.get_logger()


class Hooks(NamedTuple):
    """What the connection needs of the agent."""

    status: Callable[[State], Status]
    outbox: Callable[[], list[Outgoing]]
    linked: Callable[[Link], None]
    """Called with each new link, before anything is published on it."""
    resumed: Callable[[], None]
    """Called once the outbox has been sent on a new link."""
    changed: Callable[[str | None], None]
    """Called with a sentence for the operator when the broker comes or goes, and with None for a status."""


class Connection:
    """Only `connected` may be read from another thread than the agent's."""

    def __init__(
        self, settings: BrokerSettings, alarms: Alarms, calls: Calls, delivered: list[int], hooks: Hooks
    ) -> None:
        """The outbox rows that the broker confirms are added to `delivered`."""
        self.connected = False
        self.link: Link | None = None
        self.waiting: deque[Delivery] = deque()
        self.stopping = threading.Event()
        self._settings, self._alarms, self._calls = settings, alarms, calls
        self._delivered, self._hooks = delivered, hooks
        self._connector: Connector | None = None
        self._hearing: Hearing | None = None
        self._lost_outflow: Outflow | None = None
        self._fault = ""
        self._resend_at = 0.0

    @property
    def backed_up(self) -> bool:
        """Answers that the broker is slow to take hold back the next message, rather than pile up."""
        return self.link is not None and self.link.out.unconfirmed > _MOST_UNCONFIRMED

    def connect(self, pause_s: float = 0) -> None:
        def report(attempt: tuple[Link, Hearing] | HrmError) -> None:
            if isinstance(attempt, HrmError):
                self._calls.add(partial(self._fail, attempt))
            else:
                self._calls.add(partial(self._adopt, *attempt))

        last_will = self._hooks.status("offline")
        self._connector = Connector(self._settings, last_will, self.stopping, report, pause_s)
        self._connector.start()

    def wait(self, timeout_s: float) -> None:
        """Until a message or a call comes. With no time to wait, it reads only what there is room for."""
        if link := self.link:
            room = sum(len(each.payload) for each in self.waiting) < (_MOST_WAITING_BYTES if timeout_s else 1)
            link.pump(timeout_s, waker=self._calls.waker, read=room or self.backed_up)
            self._collect(link)
        else:
            select.select([self._calls.waker], [], [], timeout_s)

    def was_retained(self, delivery: Delivery) -> bool | None:
        """Notes that the message came. None while the broker cannot be asked."""
        if delivery.topic == "swallow" and self._hearing:
            self._hearing.swallow_came()
        return self.link.retains(delivery) if delivery.retained is None and self.link else delivery.retained

    def watch(self) -> None:
        link = self.link
        if link and not link.alive:
            self._collect(link)
            self.link, self.connected = None, False
            self._lost_outflow = None if link.pulse.silent else link.out
            self._note_fault("The connection to the broker was lost.")
            self.connect(_RECONNECT_PAUSE_S)
        elif link:
            self._watch_link(link)
        elif self._connector and not self._connector.is_alive() and not self._calls.pending:
            self.connect(_RESTART_PAUSE_S)  # It died of something unforeseen, which its thread has logged.

    def publish_status(self) -> None:
        if self.link:
            self.link.publish("status", self._hooks.status("online").model_dump_json(), retain=True)
        self._hooks.changed(None)

    def close(self) -> None:
        self.connected = False
        if link := self.link:
            link.publish("status", self._hooks.status("stopped").model_dump_json(), retain=True)
            link.wait(lambda: not link.out.unconfirmed, _GOODBYE_S)
            self._delivered += link.out.confirmed
            link.close()

    def _collect(self, link: Link) -> None:
        self.waiting += link.inbox
        link.inbox.clear()
        out = link.out
        self._delivered += out.confirmed
        if out.refusal or out.confirmed:
            self._alarms.set("publish_refused", bool(out.refusal))
        out.confirmed.clear()

    def _watch_link(self, link: Link) -> None:
        if self.connected and link.pulse.silent:
            self.connected = False
            self._note_fault("The broker has stopped answering.")
        elif not self.connected and not link.pulse.silent:
            self._go_online()
        if link.probe is not None:
            link.probe = None
            self.publish_status()
            if self._hearing:
                self._hearing.test_soon()  # Someone is running `hrm-agent check`.
        if (link.out.refusal or link.out.too_large) and time.monotonic() >= self._resend_at:
            self._send_outbox(link)
        if self._hearing:
            self._hearing.watch(link, backlog=any(not each.blank for each in self.waiting))
            self._alarms.set("cannot_hear", bool(self._hearing.deaf_to))
        self._alarms.set("answer_too_large", bool(link.out.too_large))

    def _fail(self, error: HrmError) -> None:
        taken = isinstance(error, StationTaken)
        # An agent that has had a link may have a study under way, so it stands by instead.
        if taken and self._hearing is None:
            raise error
        self._lost_outflow = None  # A broker that is away did not hang up over a message.
        self._alarms.set("station_taken", taken)
        self._note_fault(str(error))

    def _note_fault(self, fault: str) -> None:
        if fault != self._fault:
            self._fault = fault
            log.warning("no broker", cause=fault)
            self._hooks.changed(fault)

    def _adopt(self, link: Link, hearing: Hearing) -> None:
        if link.session_present:
            self.waiting.clear()  # The broker sends them again.
        self._hooks.linked(link)
        if self._lost_outflow:
            link.out.learn_from(self._lost_outflow)
        self._alarms.set("station_taken", False)
        self._alarms.set("cannot_hear", bool(hearing.deaf_to))
        self.link, self._hearing = link, hearing
        self._collect(link)
        self._go_online()
        self._send_outbox(link)
        self._hooks.resumed()

    def _go_online(self) -> None:
        self.connected, self._fault = True, ""
        self.publish_status()
        address, station = self._settings.address, self._settings.station
        log.info("online", broker=address, station=station, model=self._hooks.status("online").model)
        self._hooks.changed(f"Serving station {station} through {address}.")

    def _send_outbox(self, link: Link) -> None:
        self._resend_at = time.monotonic() + _RESEND_REFUSED_S
        link.out.refusal = None
        link.out.too_large.clear()
        on_their_way = {*self._delivered, *link.out.confirmed, *link.out.receipts}
        for each in self._hooks.outbox():
            if each.number not in on_their_way:
                link.publish(each.topic, each.payload, receipt=each.number)
