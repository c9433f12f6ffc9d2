"""Which of a study's warnings, losses and history concern the swallows that are moved out of it.

Where that is unclear, both studies keep a warning, and a person can withdraw it. Neither keeps a history that
could make a diagnosis conclusive, and a person can give it again.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hrm_agent.contract.messages import Command, Finish, NoteSymptom, ReportLost, SetContext, Start
from hrm_agent.contract.wire import Received
from hrm_agent.study.moving import Transfer
from hrm_agent.study.record import Correction, Study

_HISTORY = ("dysphagia", "chest_pain", "opioids", "confirmed_by")


class _Said(NamedTuple):
    """A standing command, and where it came among the swallows."""

    correction: Correction
    moved_before: list[bool]
    """For each swallow that came before it, whether that one is moved."""
    moved_after: list[bool]


class Belongings:
    def __init__(self, source: Study, transfer: Transfer, history: Sequence[Received | Command]) -> None:
        self._source, self._transfer = source, transfer
        self._moved = [source.entries[swallow_id] for swallow_id in transfer.swallow_ids]
        self._whole = len(self._moved) == len(source.entries)
        standing = {each.command.command_id: each for each in source.corrections if each.undone_at is None}
        moves = [transfer.takes(each) for each in history if isinstance(each, Received)]
        self._said, swallows = [], 0
        for message in history:
            if isinstance(message, Received):
                swallows += 1
            elif correction := standing.get(message.command_id):
                self._said.append(_Said(correction, moves[:swallows], moves[swallows:]))

    def for_target(self) -> Iterator[Command]:
        if self._source.prior_surgery and (self._whole or any(map(_warns_of_surgery, self._said))):
            yield self._transfer.made("context", action="set_context", prior_surgery=True)
        yield from self._history_for_target()
        sent = {each.sent_id for each in self._moved}
        # Where both studies used the same ids, the target's swallow of that name is not the lost one.
        renamed = any(
            self._transfer.swallow_ids[each.swallow_id] not in (None, each.sent_id) for each in self._moved
        )
        for number, (lost_id, reason) in enumerate(self._losses()):
            if lost_id not in sent:
                name = self._transfer.target.free_id(lost_id) if lost_id and renamed else lost_id
                yield self._transfer.made(
                    f"lost {number}", action="report_lost", swallow_id=name, reason=reason
                )

    def _history_for_target(self) -> Iterator[Command]:
        source, transfer = self._source, self._transfer
        lacking = {name: getattr(source, name) for name in _HISTORY if getattr(transfer.target, name) is None}
        if self._whole and any(value is not None for value in lacking.values()):
            yield transfer.made("history", action="set_context", **lacking)
        for noted in self._symptoms():
            swallow_id = transfer.swallow_ids.get(noted.swallow_id or "")
            when = {"at_s": noted.at_s, "recorded_at": noted.recorded_at, "swallow_id": swallow_id}
            yield transfer.made(noted.command_id, action="note_symptom", symptom=noted.symptom, **when)

    def _symptoms(self) -> list[NoteSymptom]:
        """Those that go with the moved swallows."""
        noted = (each for said in self._said if isinstance(each := said.correction.command, NoteSymptom))
        return [each for each in noted if self._whole or each.swallow_id in self._transfer.swallow_ids]

    def for_source(self) -> Iterator[Command]:
        yield from map(self._undo, self._symptoms())
        if not self._whole:
            yield from self._doubtful_history()
            yield from self._second_consoles()

    def _doubtful_history(self) -> Iterator[Command]:
        """What was said next to a moved swallow may be either patient's."""
        later: set[tuple[str | None, ...]] = set()
        for said in reversed(self._said):
            command, subjects = said.correction.command, said.correction.subjects
            told = isinstance(command, SetContext) and not said.correction.old.keys().isdisjoint(_HISTORY)
            if told and any(said.moved_before[-1:] + said.moved_after[:1]) and later.isdisjoint(subjects):
                yield self._undo(command)
                if "prior_surgery" in said.correction.old and self._source.prior_surgery:
                    yield self._for_source(
                        f"keep {command.command_id}", action="set_context", prior_surgery=True
                    )
                    later.add((None, "prior_surgery"))
            else:
                later |= subjects

    def _undo(self, command: Command) -> Command:
        return self._for_source(f"undo {command.command_id}", action="undo", undoes=command.command_id)

    def _for_source(self, name: str, **fields: object) -> Command:
        return self._transfer.made(name, **fields).model_copy(update={"study_id": self._source.study_id})

    def _second_consoles(self) -> Iterator[Command]:
        """Takes back what a second patient's console said to a study that held that patient's swallows."""
        if not all(each.held for each in self._moved):
            return
        for said in reversed(self._said):
            command, old = said.correction.command, said.correction.old
            warned = isinstance(command, Start) and old and _warns_of_surgery(said) and said.moved_before
            if warned or (old.get("finished") and self._lists_them(said)):
                yield self._undo(command)

    def _losses(self) -> Iterator[tuple[str | None, str | None]]:
        source = self._source
        # Unless the ids were used twice, a listed swallow that stays behind has come.
        come = set() if any(each.sent_as for each in self._moved) else source.entries.keys()
        come = {*come, *(each.result.swallow_id for each in source.moved)}
        for said in self._said:
            command = said.correction.command
            if isinstance(command, Finish) and (self._whole or self._lists_them(said)):
                yield from (
                    (each, "listed by finish") for each in command.swallow_ids or () if each not in come
                )
            elif isinstance(command, ReportLost) and any(said.moved_before[-1:] + said.moved_after[:1]):
                settled = command.swallow_id in come if command.swallow_id else source.announced
                if not settled:
                    yield command.swallow_id, command.reason

    def _lists_them(self, said: _Said) -> bool:
        """Whether it is a `finish` that came after moved swallows, and whose list is mostly of them."""
        command = said.correction.command
        if not (isinstance(command, Finish) and command.swallow_ids and any(said.moved_before)):
            return False
        listed = set(command.swallow_ids)
        return 2 * len(listed & {each.sent_id for each in self._moved}) > len(listed)


def _warns_of_surgery(said: _Said) -> bool:
    """A `start` speaks of the swallows to come. Context may be given before them or after."""
    command = said.correction.command
    beside = said.moved_after[:1] + (said.moved_before[-1:] if isinstance(command, SetContext) else [])
    return isinstance(command, Start | SetContext) and bool(command.prior_surgery) and any(beside)
