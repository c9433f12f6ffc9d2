"""Works out what one message does to the stored studies. It writes nothing."""

import contextlib
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.contract.messages import MAX_SWALLOWS, Command, Move, Refused, Rejected, ReportLost, Start
from hrm_agent.contract.wire import Received
from hrm_agent.service import losses
from hrm_agent.store.shelf import Shelf
from hrm_agent.store.writer import Store
from hrm_agent.study.belongings import Belongings
from hrm_agent.study.clock import Moment
from hrm_agent.study.corrections import apply, check_whose, repeated
from hrm_agent.study.moving import Transfer
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Step, Study
from hrm_agent.study.swallows import take


class Change(NamedTuple):
    stored: Study | None
    """The study as the store has it."""
    step: Step
    causes: Sequence[Received | Command]
    """What its history gains."""
    forgotten: Sequence[int] = ()
    """The rows that its history loses to another study."""


class Intake:
    def __init__(self, store: Store, shelf: Shelf, criteria: Criteria) -> None:
        self._store, self._shelf, self._criteria = store, shelf, criteria
        self.back: Moment | None = None
        """When the agent was last back at work, after an absence in which swallows may have been dropped."""
        self._reading: tuple[str, Reader] | None = None

    def changes(self, message: Received | Command, current: Study | None, now: Moment) -> list[Change]:
        """The first is to the message's own study. Only a `move` makes a second."""
        stored, study = self._load(message.study_id, current)
        if study is None and not isinstance(message, Received | Start):
            raise Refused("unknown_study", "study_id: this station has no such study.")
        if study and not isinstance(message, Received) and not repeated(study, message):
            if isinstance(message, Move):
                return self._move(stored, study, message, current, now)
            check_whose(study, message)

        lost: list[ReportLost] = []
        if study is None:
            study = self._open(message.study_id, self._criteria, now)
            lost = [losses.refused(study, each) for each in self._store.refused_swallows(study.study_id)]
        reader = self._reader_of(study)
        step = (
            take(study, message, reader, now)
            if isinstance(message, Received)
            else apply(study, message, reader, now)
        )
        if len(step.study.entries) > len(study.entries):
            lost += losses.skipped(study, step.study.entries[step.results[0].swallow_id], self.back)
        return [self._and_then(Change(stored, step, [] if step.study is study else [message]), lost, now)]

    def loss(self, rejected: Rejected, payload: bytes, current: Study | None, now: Moment) -> list[Change]:
        """Tells a refused swallow's study, if there is one yet."""
        stored, study = self._load(rejected.study_id, current) if rejected.study_id else (None, None)
        if study is None:
            return []
        change = Change(stored, Step(study, [], None), [])
        return [self._and_then(change, [losses.refused_now(study, rejected, payload)], now)]

    def _and_then(self, change: Change, commands: Iterable[Command], now: Moment) -> Change:
        """Adds the commands that the agent itself gives."""
        step, causes = change.step, list(change.causes)
        for command in commands:
            study = step.study
            known = {*study.entries, *(each.swallow_id for each in study.losses)}
            full = len(study.losses) >= MAX_SWALLOWS
            if isinstance(command, ReportLost) and (full or command.swallow_id in known):
                continue
            # One that cannot be applied must not cost the message that led to it.
            with contextlib.suppress(Refused):
                told = apply(study, command, self._reader_of(study), now)
                if told.study is not study:
                    step = Step(told.study, step.results, told.diagnosis or step.diagnosis, step.refusal)
                    causes.append(command)
        return change._replace(step=step, causes=causes)

    def _move(
        self, stored: Study | None, source: Study, command: Move, current: Study | None, now: Moment
    ) -> list[Change]:
        stored_target, target = self._load(command.to_study_id, current)
        target = target or self._open(command.to_study_id, source.criteria, now)
        transfer = Transfer.plan(source, target, command)
        history = dict(self._store.numbered_history(source.study_id))
        rows = {number: each for number, each in history.items() if transfer.takes(each)}
        carried = [each for each in map(transfer.carried, rows.values()) if each]
        belongings = Belongings(source, transfer, list(history.values()))
        left = Change(stored, transfer.leave(source, self._reader_of(source), now), [command], list(rows))
        left = self._and_then(left, belongings.for_source(), now)
        reader = self._reader_of(target)
        for each in carried:
            if isinstance(each, Received):
                reader.learn(each)
        step, confirmation = transfer.arrive(source, reader, now)
        arrived = Change(stored_target, step, [*carried, confirmation])
        return [left, self._and_then(arrived, belongings.for_target(), now)]

    def _load(self, study_id: str, current: Study | None) -> tuple[Study | None, Study | None]:
        """The study as it is stored, and with its revisions above any that a restore rewound."""
        if current and current.study_id == study_id:
            return current, current
        stored = self._store.study(study_id)
        return stored, stored and stored.above(self._store.revision_floor(study_id))

    def _open(self, study_id: str, criteria: Criteria, now: Moment) -> Study:
        study = Study.open(study_id, criteria, self._shelf.newest.info, now)
        return study.above(self._store.revision_floor(study_id))

    def _reader_of(self, study: Study) -> Reader:
        """Only the last study's is kept. Any other starts again from the stored pressures."""
        bundle = self._shelf.bundle_of(study)
        if not self._reading or self._reading[0] != study.study_id or self._reading[1].bundle is not bundle:
            self._reading = study.study_id, Reader(bundle, partial(self._store.swallow, study.study_id))
        return self._reading[1]
