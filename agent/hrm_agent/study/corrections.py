"""Applies a command to a study, and keeps what is needed to take it back."""

from collections.abc import Callable
from typing import Any

from hrm_agent.contract import messages
from hrm_agent.contract.messages import Command, Refused
from hrm_agent.domain.pressures import Pressures
from hrm_agent.errors import HrmError
from hrm_agent.learned.bundle import Bundle
from hrm_agent.study.answers import settle
from hrm_agent.study.clock import Moment
from hrm_agent.study.reading import read_swallow
from hrm_agent.study.record import Correction, Entry, Step, Study

MAX_CORRECTIONS = 2000

Fetch = Callable[[str], Pressures]
"""Gives the present pressures of a swallow id, to measure it again."""


def apply(
    study: Study, command: Command, bundle: Bundle, pressures: Fetch, now: Moment | None = None
) -> Step:
    """Raises Refused for an unknown target, or for what cannot be done."""
    now = now or Moment.now()
    if earlier := _find(study, command.command_id):
        if earlier.command != command:
            raise Refused("conflict", "command_id: another command in this study had this id. Use a new one.")
        results = [study.result(earlier.swallow_id)] if earlier.swallow_id else []
        return Step(study, results, study.diagnosis)
    if isinstance(command, messages.Sync):
        return Step(study, study.results, study.diagnosis)
    if len(study.corrections) >= MAX_CORRECTIONS:
        raise Refused("study_full", f"study_id: a study takes at most {MAX_CORRECTIONS} commands.")

    if isinstance(command, messages.Undo):
        subject = _undoable(study, command)
        changes, correction = subject.old, Correction(command=command, at=now.time, old={})
        log = [each.but(undone_at=now.time) if each is subject else each for each in study.corrections]
    else:
        target = _entry(study, command) if isinstance(command, messages.SwallowCommand) else study
        changes = _of_swallow(target, command) if isinstance(target, Entry) else _of_study(study, command)
        held = [entry.swallow_id for entry in study.entries.values() if entry.held]
        subject = correction = Correction(
            command=command,
            at=now.time,
            old={name: getattr(target, name) for name in changes},
            released=held if isinstance(command, messages.Reopen) else [],
        )
        log = study.corrections
    study = study.but(corrections=[*log, correction])

    if subject.swallow_id is not None:
        return _change_swallow(study, study.entries[subject.swallow_id], changes, bundle, pressures)
    reopening = isinstance(command, messages.Reopen)
    moved = [study.entries[swallow_id] for swallow_id in subject.released]
    study = study.with_entries(*(each.but(held=not reopening, revision=each.revision + 1) for each in moved))
    if "finished" in changes:
        study = study.but(reopened=None if changes["finished"] else now)
    announce = not isinstance(subject.command, messages.Start)
    return settle(study.but(**changes), bundle, subject.released, announce=announce)


def _find(study: Study, command_id: str) -> Correction | None:
    return next((each for each in study.corrections if each.command.command_id == command_id), None)


def _entry(study: Study, command: messages.SwallowCommand) -> Entry:
    if command.swallow_id not in study.entries:
        raise Refused("unknown_swallow", "swallow_id: the study has no such swallow.")
    return study.entries[command.swallow_id]


def _undoable(study: Study, command: messages.Undo) -> Correction:
    subject = _find(study, command.undoes)
    if subject is None:
        raise Refused("unknown_command", "undoes: the study has no correction with this command_id.")
    if subject.undone_at or not subject.old:
        raise Refused("not_possible", "undoes: that command has nothing left to take back.")
    if not study.can_undo(subject):
        raise Refused(
            "not_possible", "undoes: a later correction changed the same thing. Undo that one first."
        )
    return subject


def _of_swallow(entry: Entry, command: Command) -> dict[str, Any]:
    if isinstance(command, messages.SetPosition):
        return {"clinician_position": command.position}
    if command.action == "exclude":
        return {"choice": "exclude"}
    if entry.reading.measured is None:
        # Including it again lifts an exclusion, but can never count it.
        if command.action == "include" and entry.choice == "exclude":
            return {"choice": None}
        raise Refused("not_possible", "swallow_id: nothing could be measured in this swallow. Repeat it.")
    if isinstance(command, messages.SetType):
        return {"clinician_type": command.type}
    if isinstance(command, messages.SetLandmark):
        return {"moved_cm": entry.moved_cm | {command.landmark: command.cm}}
    return {"choice": None if entry.countable else "include"}


def _of_study(study: Study, command: Command) -> dict[str, Any]:
    if isinstance(command, messages.Finish):
        announced = study.announced if command.swallow_ids is None else [*dict.fromkeys(command.swallow_ids)]
        return {"finished": True, "finish_reason": command.reason, "announced": announced}
    if isinstance(command, messages.Reopen):
        return {"finished": False, "finish_reason": None, "timed_out": False}
    if isinstance(command, messages.Conclude):
        return {"conclusion": command.text}
    if isinstance(command, messages.Start) and command.prior_surgery not in (None, study.prior_surgery):
        return {"prior_surgery": command.prior_surgery}
    return {}


def _change_swallow(
    study: Study, old: Entry, changes: dict[str, Any], bundle: Bundle, pressures: Fetch
) -> Step:
    entry = old.but(**changes, revision=old.revision + 1)
    if "moved_cm" in changes:
        entry = entry.but(remeasured=None)
        if entry.moved_cm:
            swallow = pressures(entry.swallow_id)
            try:
                entry = entry.but(remeasured=read_swallow(swallow, bundle, entry.moved_cm))
            except HrmError as error:
                raise Refused("not_possible", f"cm: {error}") from None
    return settle(
        study.with_entries(entry), bundle, [entry.swallow_id], announce=old.counted or entry.counted
    )
