"""Turns one message into one commit: the raw swallow, the changed study and the answers to publish."""

import contextlib
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import structlog

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.contract import wire
from hrm_agent.contract.messages import MAX_MESSAGE_BYTES, Command, Refused, Rejected
from hrm_agent.service.intake import Change, Intake
from hrm_agent.service.room import Room
from hrm_agent.store.database import StoreDamaged, StoreUnavailable
from hrm_agent.store.folder import StateFolder
from hrm_agent.store.shelf import Shelf
from hrm_agent.store.writer import Outgoing, Store
from hrm_agent.study.clock import Moment
from hrm_agent.study.record import Step, Study

MOST_CRASHES = 3

log = structlog.get_logger()


@dataclass(frozen=True)
class Handled:
    outgoing: list[Outgoing]
    step: Step | None = None
    """For the message's own study. A refused swallow may have one too, since its study shows the loss."""
    rejected: Rejected | None = None
    changed: bool = False


class Worker:
    def __init__(self, folder: StateFolder, store: Store, shelf: Shelf, criteria: Criteria) -> None:
        self._folder, self._store = folder, store
        self.intake = Intake(store, shelf, criteria)
        self.room = Room()
        self.delivered: list[int] = []
        """Outbox rows that the broker has taken. They go with the next commit."""
        self.refresh()
        self._undo_rewinding()

    @property
    def current(self) -> Study | None:
        return self.room.study

    @current.setter
    def current(self, study: Study | None) -> None:
        self.room = Room(study)

    def refresh(self) -> None:
        if self._store.changed_elsewhere():
            study_id = self._store.fact("current")
            self.current = None if study_id is None else self._store.study(study_id)

    def handle(
        self, topic: str, payload: bytes, *, retained: bool = False, from_screen: bool = False
    ) -> Handled:
        """Raises StoreUnavailable, having changed nothing, if the commit fails."""
        now = Moment.now()
        with self._store.transaction():
            self.refresh()
            room, changes, rejected = self._read(topic, payload, retained, now)
            # The screen shows its own refusals, and the console never sent that message.
            outgoing = [self._refuse(topic, payload, rejected, now)] if rejected and not from_screen else []
            outgoing += self._record(changes, now)
            if room.study and not (self.current and self.current.study_id == room.study.study_id):
                self._store.set_fact("current", room.study.study_id)
            self._store.dequeue(self.delivered)
        self.delivered.clear()
        self.room = room
        own = changes[0] if changes else None
        return Handled(outgoing, own.step if own else None, rejected, bool(own and own.causes))

    def tidy(self) -> None:
        if self.delivered:
            with self._store.transaction():
                self._store.dequeue(self.delivered)
            self.delivered.clear()

    def _read(
        self, topic: str, payload: bytes, retained: bool, now: Moment
    ) -> tuple[Room, list[Change], Rejected | None]:
        try:
            with self._watched(payload):
                message = _decode(topic, payload, retained)
                changes = self.intake.changes(message, self.current, now)
        except Refused as refused:
            rejected, changes = wire.rejection(refused, payload), []
        else:
            step, kept = changes[0].step, None
            if step.refusal:
                kept = wire.rejection(step.refusal, payload, kept_as=step.results[0].swallow_id)
            return self.room.after(message, changes, now), changes, kept
        if topic == "swallow":
            with contextlib.suppress(Refused), _contained():
                changes = self.intake.loss(rejected, payload, self.current, now)
        return self.room.updated(changes), changes, rejected

    def _undo_rewinding(self) -> None:
        """After a restore the consoles hold answers for the room's study that the store has taken back."""
        stored = self.current
        if stored and (study := stored.above(self._store.revision_floor(stored.study_id))) is not stored:
            with self._store.transaction():
                self._record([Change(stored, Step(study, study.results, study.diagnosis), [])], Moment.now())
            self.current = study

    @contextlib.contextmanager
    def _watched(self, payload: bytes) -> Iterator[None]:
        """Counts the times that the agent dies over this message, and in the end refuses it."""
        crashes = self._folder.begin_reading(payload)
        try:
            if crashes >= MOST_CRASHES:
                raise Refused(
                    "set_aside",
                    f"The agent crashed {crashes} times while reading this message, so it was set aside. "
                    "`hrm-agent refused` recovers it.",
                )
            with _contained():
                yield
        finally:
            self._folder.end_reading(payload)

    def _record(self, changes: Sequence[Change], now: Moment) -> list[Outgoing]:
        store, outgoing = self._store, []
        for stored, step, causes, forgotten in changes:
            study_id = step.study.study_id
            if forgotten:
                store.forget(step.study, forgotten)
            if step.study is not stored:
                store.save(step.study, causes, now.time)
            outgoing += [store.enqueue(study_id, "result", each.model_dump_json()) for each in step.results]
            if step.diagnosis:
                outgoing.append(store.enqueue(study_id, "diagnosis", step.diagnosis.model_dump_json()))
        return outgoing

    def _refuse(self, topic: str, payload: bytes, rejected: Rejected, now: Moment) -> Outgoing:
        if len(payload) <= MAX_MESSAGE_BYTES:
            self._store.keep_refused(topic, payload, rejected, now.time)
        return self._store.enqueue(rejected.study_id, "rejected", rejected.model_dump_json(exclude_none=True))


def _decode(topic: str, payload: bytes, retained: bool) -> wire.Received | Command:
    if retained:
        raise Refused(
            "retained",
            f"A retained {topic} would come back for the next patient. "
            "Publish it without the retain flag, and clear the topic with an empty retained message.",
        )
    return wire.decode_swallow(payload) if topic == "swallow" else wire.decode_command(payload)


@contextlib.contextmanager
def _contained() -> Iterator[None]:
    """Turns a fault in the agent into a refusal, so that the next message is served."""
    try:
        yield
    except Refused, StoreDamaged, StoreUnavailable:
        raise
    except Exception as error:
        # An exception's text may quote pressures, so only its kind and place are logged.
        frames = [
            f"{Path(each.filename).name}:{each.lineno}" for each in traceback.extract_tb(error.__traceback__)
        ]
        log.error("message could not be read", error=type(error).__name__, frames=frames)
        raise Refused(
            "internal_error",
            "A fault in the agent kept it from reading this. `hrm-agent refused` recovers it.",
        ) from None
