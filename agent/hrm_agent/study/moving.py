"""Moves swallows to another study, to part two patients or to join the two studies of one."""

from dataclasses import dataclass

import xxhash

from hrm_agent.contract.messages import (
    MAX_SWALLOWS,
    Command,
    Move,
    Refused,
    Result,
    Undo,
)
from hrm_agent.contract.wire import Received, check_command, readdressed
from hrm_agent.domain.notes import Note
from hrm_agent.study.answers import reread
from hrm_agent.study.clock import Moment
from hrm_agent.study.corrections import check_room
from hrm_agent.study.entry import Departed, Entry
from hrm_agent.study.identity import plainly_two
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Correction, Step, Study
from hrm_agent.study.swallows import original


@dataclass(frozen=True)
class Transfer:
    """What leaves one study, and what it is called in the other."""

    command: Move
    target: Study
    """As it was before the move."""
    swallow_ids: dict[str, str | None]
    """The new id by the old. It is None where the target has the swallow already."""
    versions: list[Entry]
    """The swallows, each after those that it superseded."""
    corrections: list[Correction]

    @classmethod
    def plan(cls, source: Study, target: Study, command: Move) -> Transfer:
        """Raises Refused for a move that cannot be made."""
        named = set(command.swallow_ids)
        if not named <= source.entries.keys():
            raise Refused("unknown_swallow", "swallow_ids: the study does not have all of these swallows.")
        if target.criteria.system != source.criteria.system:
            raise Refused("not_possible", "to_study_id: that study was recorded on another system.")
        check_room(source)
        there = {each.digest for each in target.entries.values()}
        swallow_ids: dict[str, str | None] = {}
        for entry in (each for each in source.entries.values() if each.swallow_id in named):
            new_id = target.free_id(entry.sent_id, swallow_ids.values())
            swallow_ids[entry.swallow_id] = None if entry.digest in there else new_id
        if len(target.entries) + sum(map(bool, swallow_ids.values())) > MAX_SWALLOWS:
            raise Refused("study_full", f"to_study_id: a study holds at most {MAX_SWALLOWS} swallows.")
        versions = [
            each for each in (*source.superseded, *source.entries.values()) if each.swallow_id in named
        ]
        made = {each.command.command_id for each in source.corrections if each.swallow_id in named}
        corrections = [each for each in source.corrections if _subject_id(each.command) in made]
        return cls(command, target, swallow_ids, versions, corrections)

    def takes(self, message: Received | Command) -> bool:
        """Whether this part of the source's history leaves it."""
        if isinstance(message, Received):
            return self._version(message) is not None
        return any(each.command.command_id == message.command_id for each in self.corrections)

    def carried(self, message: Received | Command) -> Received | Command | None:
        """What it `takes`, as the target would have got it. None where the target has no use for it."""
        if not isinstance(message, Received):
            return self._carried_command(message)
        version = self._version(message)
        new_id = version and self.swallow_ids[version.swallow_id]
        return readdressed(message, study_id=self.command.to_study_id, swallow_id=new_id) if new_id else None

    def _carried_command(self, command: Command) -> Command | None:
        subject = next(each for each in self.corrections if each.command.command_id == _subject_id(command))
        if not (new_id := self.swallow_ids[subject.swallow_id or ""]):
            return None
        about = (
            {"undoes": self._command_id(command.undoes)}
            if isinstance(command, Undo)
            else {"swallow_id": new_id}
        )
        return command.model_copy(update=self._address(command.command_id) | about)

    def _version(self, received: Received) -> Entry | None:
        sent = received.header.swallow_id
        same = (each for each in self.versions if each.digest == received.digest)
        return next((each for each in same if sent in (each.swallow_id, each.sent_as)), None)

    def _command_id(self, old_id: str) -> str:
        """The target's console knows nothing of these commands, and may use any of their ids."""
        origin = (self.command.study_id, self.command.command_id, old_id)
        return f"moved-{xxhash.xxh3_64_hexdigest(repr(origin).encode())}"

    def _address(self, old_id: str) -> dict[str, str]:
        return {"study_id": self.command.to_study_id, "command_id": self._command_id(old_id)}

    def leave(self, source: Study, reader: Reader, now: Moment) -> Step:
        gone = [self._departed(source.entries[swallow_id]) for swallow_id in self.swallow_ids]
        superseded = [each for each in source.superseded if each.swallow_id not in self.swallow_ids]
        entries: dict[str, Entry] = {}
        orphans = []
        for entry in (each for each in source.entries.values() if each.swallow_id not in self.swallow_ids):
            if entry.duplicate_of in self.swallow_ids:
                duplicate_of = original(entry.pressure_digest, list(entries.values()))
                entry = entry.but(duplicate_of=duplicate_of, revision=entry.revision + 1)
                orphans.append(entry.swallow_id)
            entries[entry.swallow_id] = entry
        kept = [each.without(self.swallow_ids) for each in source.corrections if each not in self.corrections]
        study = source.but(
            entries=entries,
            superseded=superseded,
            corrections=[*kept, Correction(command=self.command, at=now.time, old={})],
            moved=[*source.moved, *gone],
            timed_out=source.timed_out and any(each.held and not each.sent_as for each in entries.values()),
        )
        step = reread(study, reader, orphans, announce=source.diagnosis is not None)
        return Step(step.study, [*(each.result for each in gone), *step.results], step.diagnosis)

    def _departed(self, entry: Entry) -> Departed:
        result = Result(
            study_id=self.command.study_id,
            swallow_id=entry.swallow_id,
            revision=entry.revision + 1,
            position=entry.position,
            bolus=entry.bolus,
            counted=False,
            notes=[Note(code="moved", message=f"Moved to study {self.command.to_study_id}.")],
            learned=None,
            measured=None,
            clinician_type=None,
            moved_cm={},
        )
        return Departed(result=result, sent_id=entry.sent_id, digest=entry.digest, awaited=entry.awaited)

    def arrive(self, source: Study, reader: Reader, now: Moment) -> tuple[Step, Command]:
        """Also returns the command that, after the carried messages, completes the target's history."""
        target = self.target
        new_ids, waits_s = [each for each in self.swallow_ids.values() if each], source.waits_s
        for old in self.versions:
            if new_id := self.swallow_ids[old.swallow_id]:
                entry = old.but(
                    swallow_id=new_id,
                    sent_as=None if new_id == old.sent_id else old.sent_id,
                    waited_s=waits_s[old.swallow_id],
                    held=False,
                    awaited=False,
                    duplicate_of=original(old.pressure_digest, list(target.entries.values())),
                    revision=target.first_revision(new_id),
                )
                current = old is source.entries[old.swallow_id]
                target = (
                    target.with_entries(entry)
                    if current
                    else target.but(superseded=[*target.superseded, entry])
                )

        carried = [(each, self._carried_command(each.command)) for each in self.corrections]
        log = [each.but(command=command) for each, command in carried if command]
        digests = {each.digest for each in target.entries.values()}
        target = target.but(
            corrections=[*target.corrections, *log],
            moved=[each for each in target.moved if each.digest not in digests],
        )
        # The id of the target may be a slip, so a move does not vouch for what is plainly another patient.
        vouched = [] if self.target.entries and plainly_two(target, reader) else new_ids
        reason = f"moved from {self.command.study_id}"
        command = self.made(self.command.command_id, action="confirm", swallow_ids=vouched, reason=reason)
        confirmation = Correction(
            command=command, at=now.time, old={}, confirmed=vouched, moved_from=source.study_id
        )
        return reread(target.but(corrections=[*target.corrections, confirmation]), reader, new_ids), command

    def made(self, name: str, **fields: object) -> Command:
        """A command that the move itself gives the target. `name` tells it from the move's others."""
        return check_command(self._address(name) | fields)


def _subject_id(command: Command) -> str:
    """An `undo` goes wherever the correction that it took back does."""
    return command.undoes if isinstance(command, Undo) else command.command_id
