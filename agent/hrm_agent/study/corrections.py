"""Applies a command to a study, and keeps what is needed to take it back."""

from typing import Any

from hrm_agent.contract import messages
from hrm_agent.contract.messages import Command, Refused
from hrm_agent.study.answers import answer, reread
from hrm_agent.study.clock import Moment
from hrm_agent.study.landmarks import check_landmark, nothing_measured
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Correction, Entry, Step, Study

MAX_CORRECTIONS = 2000


def apply(study: Study, command: Command, reader: Reader, now: Moment | None = None) -> Step:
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
        correction = Correction(command=command, at=now.time, old={})
        target = study if correction.swallow_id is None else _entry(study, correction.swallow_id)
        changes = _of_swallow(target, command) if isinstance(target, Entry) else _of_study(study, command)
        held = [entry.swallow_id for entry in study.entries.values() if entry.held]
        subject = correction = correction.but(
            old={name: getattr(target, name) for name in changes},
            released=held if isinstance(command, messages.Reopen) else [],
            anchor=check_landmark(study, reader, command)
            if isinstance(command, messages.SetLandmark)
            else None,
        )
        log = study.corrections
    study = study.but(corrections=[*log, correction])
    if not subject.subjects:
        return Step(study, [], None)

    if subject.swallow_id is not None:
        old = study.entries[subject.swallow_id]
        entries = [old.but(**changes)]
        announce = old.counted or entries[0].counted
    else:
        entries = [
            study.entries[each].but(held=isinstance(command, messages.Undo)) for each in subject.released
        ]
        if "finished" in changes:
            study = study.but(reopened=None if changes["finished"] else now)
        study, announce = study.but(**changes), not isinstance(subject.command, messages.Start)
    study = study.with_entries(*(each.but(revision=each.revision + 1) for each in entries))
    changed = [each.swallow_id for each in entries]
    if subject.released or isinstance(
        subject.command, messages.SetLandmark | messages.SetPosition | messages.Choose
    ):
        return reread(study, reader, changed, announce=announce)
    return answer(study, reader, changed, announce=announce)


def _find(study: Study, command_id: str) -> Correction | None:
    return next((each for each in study.corrections if each.command.command_id == command_id), None)


def _entry(study: Study, swallow_id: str) -> Entry:
    if swallow_id not in study.entries:
        raise Refused("unknown_swallow", "swallow_id: the study has no such swallow.")
    return study.entries[swallow_id]


def _undoable(study: Study, command: messages.Undo) -> Correction:
    subject = _find(study, command.undoes)
    if subject is None:
        raise Refused("unknown_command", "undoes: the study has no correction with this command_id.")
    if subject.undone_at or not subject.subjects:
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
        raise nothing_measured()
    if isinstance(command, messages.SetType):
        return {"clinician_type": command.type}
    if isinstance(command, messages.SetLandmark):
        return {}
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
