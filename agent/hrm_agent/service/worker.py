"""Turns one message into one commit: the raw swallow, the changed study and the answers to publish."""

import traceback
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import structlog

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.contract import wire
from hrm_agent.contract.messages import MAX_MESSAGE_BYTES, Command, Refused, Rejected, Reopen, Start
from hrm_agent.store.database import StoreDamaged, StoreUnavailable
from hrm_agent.store.folder import StateFolder
from hrm_agent.store.shelf import Shelf
from hrm_agent.store.writer import Outgoing, Store
from hrm_agent.study.clock import Moment
from hrm_agent.study.corrections import apply
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Step, Study
from hrm_agent.study.swallows import take

MOST_CRASHES = 3

log = structlog.get_logger()


@dataclass(frozen=True)
class Handled:
    outgoing: list[Outgoing]
    step: Step | None = None
    rejected: Rejected | None = None
    changed: bool = False


class Worker:
    def __init__(self, folder: StateFolder, store: Store, shelf: Shelf, criteria: Criteria) -> None:
        self._folder, self._store, self._shelf, self._criteria = folder, store, shelf, criteria
        self.current: Study | None = None
        """The study that the room is on."""
        self.delivered: list[int] = []
        """Outbox rows that the broker has taken. They go with the next commit."""
        self._reading: tuple[str, Reader] | None = None
        self.refresh()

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
            current = self.current
            try:
                message, before, step = self._read(topic, payload, retained, now)
            except Refused as refused:
                rejected = wire.rejection(refused, payload)
                # The screen shows its own refusals, and the console never sent that message.
                outcome = Handled(
                    [] if from_screen else self._refuse(topic, payload, rejected, now), None, rejected
                )
            else:
                outcome = self._record(message, before, step, now)
                if current and current.study_id == step.study.study_id:
                    current = step.study
                elif _takes_the_room(message, before, step.study, current, now):
                    current = step.study
                    self._store.set_fact("current", current.study_id)
            self._store.dequeue(self.delivered)
        self.delivered.clear()
        self.current = current
        return outcome

    def tidy(self) -> None:
        if self.delivered:
            with self._store.transaction():
                self._store.dequeue(self.delivered)
            self.delivered.clear()

    def _read(
        self, topic: str, payload: bytes, retained: bool, now: Moment
    ) -> tuple[wire.Received | Command, Study | None, Step]:
        if retained:
            raise Refused(
                "retained",
                f"A retained {topic} would come back for the next patient. "
                "Publish it without the retain flag, and clear the topic with an empty retained message.",
            )
        crashes = self._folder.begin_reading(payload)
        try:
            if crashes >= MOST_CRASHES:
                raise Refused(
                    "set_aside",
                    f"The agent crashed {crashes} times while reading this message, so it was set aside. "
                    "`hrm-agent refused` recovers it.",
                )
            message = wire.decode_swallow(payload) if topic == "swallow" else wire.decode_command(payload)
            study_id, current = message.study_id, self.current
            before = current if current and current.study_id == study_id else self._store.study(study_id)
            if before is None and not isinstance(message, wire.Received | Start):
                raise Refused("unknown_study", "study_id: this station has no such study.")
            study = before or Study.open(study_id, self._criteria, self._shelf.newest.info, now)
            reader = self._reader_of(study)
            if isinstance(message, wire.Received):
                return message, before, take(study, message, reader, now)
            return message, before, apply(study, message, reader, now)
        except (Refused, StoreDamaged, StoreUnavailable):
            raise
        except Exception as error:
            # An exception's text may quote pressures, so only its kind and place are logged.
            frames = [
                f"{Path(each.filename).name}:{each.lineno}"
                for each in traceback.extract_tb(error.__traceback__)
            ]
            log.error("message could not be read", error=type(error).__name__, frames=frames)
            raise Refused(
                "internal_error",
                "A fault in the agent kept it from reading this. `hrm-agent refused` recovers it.",
            ) from None
        finally:
            self._folder.end_reading(payload)

    def _reader_of(self, study: Study) -> Reader:
        """Only the last study's is kept. Any other starts again from the stored pressures."""
        bundle = self._shelf.bundle_of(study)
        if not self._reading or self._reading[0] != study.study_id or self._reading[1].bundle is not bundle:
            self._reading = study.study_id, Reader(bundle, partial(self._store.swallow, study.study_id))
        return self._reading[1]

    def _record(
        self, message: wire.Received | Command, before: Study | None, step: Step, now: Moment
    ) -> Handled:
        study, store = step.study, self._store
        if study is not before:
            store.save(study, message, now.time)
        outgoing = [store.enqueue(study.study_id, "result", each.model_dump_json()) for each in step.results]
        if step.diagnosis:
            outgoing.append(store.enqueue(study.study_id, "diagnosis", step.diagnosis.model_dump_json()))
        return Handled(outgoing, step, changed=study is not before)

    def _refuse(self, topic: str, payload: bytes, rejected: Rejected, now: Moment) -> list[Outgoing]:
        if len(payload) <= MAX_MESSAGE_BYTES:
            self._store.keep_refused(topic, payload, rejected, now.time)
        return [
            self._store.enqueue(rejected.study_id, "rejected", rejected.model_dump_json(exclude_none=True))
        ]


def _takes_the_room(
    message: wire.Received | Command, before: Study | None, study: Study, current: Study | None, now: Moment
) -> bool:
    """Whether the screen and `progress` turn to this study. A late message for an earlier one does not."""
    if study is before:
        return False
    if not isinstance(message, wire.Received):
        return isinstance(message, Start) or (current is None and isinstance(message, Reopen))
    if current is None:
        return True
    if before is not None:
        # A reopened study is taken up again, once the room is free.
        return before.reopened is not None and study.reopened is None and current.closed_by(now)
    recorded_at = message.header.recorded_at
    times = [entry.recorded_at for entry in current.entries.values() if entry.recorded_at]
    return not (recorded_at and times and recorded_at < min(times)) or current.closed_by(now)
