"""Applies a command to a study, and keeps what is needed to take it back."""

from typing import Any

from hrm_agent.chicago.thresholds import MIN_PRIMARY_SWALLOWS
from hrm_agent.contract import messages
from hrm_agent.contract.messages import Command, Refused
from hrm_agent.study.answers import answer, readings_digest, reread
from hrm_agent.study.clock import Moment
from hrm_agent.study.entry import Entry
from hrm_agent.study.landmarks import check_landmark, nothing_measured
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Correction, Step, Study

MAX_CORRECTIONS = 2000
_QUIET = (messages.Start, messages.SetContext, messages.ReportLost, messages.NoteSymptom, messages.Skip)
"""These publish a diagnosis only where they change one."""


def apply(study: Study, command: Command, reader: Reader, now: Moment | None = None) -> Step:
    """Raises Refused for an unknown target, or for what cannot be done. A `move` is for `moving.py`."""
    now = now or Moment.now()
    if step := repeated(study, command):
        return step
    if isinstance(command, messages.Sync):
        gone = [each.result for each in study.moved if each.result.swallow_id not in study.entries]
        return Step(study, [*study.results, *gone], study.diagnosis)
    if isinstance(command, messages.Move):
        raise Refused("not_possible", "action: a move concerns two studies, so only an agent can make it.")
    check_room(study)

    correction = Correction(command=command, at=now.time, old={})
    if isinstance(command, messages.Undo):
        subject = _undoable(study, command)
        changes = subject.old
        log = [each.but(undone_at=now.time) if each is subject else each for each in study.corrections]
    else:
        target = study if correction.swallow_id is None else _entry(study, correction.swallow_id)
        changes = (
            _of_swallow(target, command) if isinstance(target, Entry) else _of_study(study, command, reader)
        )
        released, confirmed = _vouched_for(study, command)
        subject = correction = correction.but(
            old={name: getattr(target, name) for name in changes},
            released=released,
            confirmed=confirmed,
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
        study = study.but(**changes)
        announce = not isinstance(subject.command, _QUIET)
    study = study.with_entries(*(each.but(revision=each.revision + 1) for each in entries))
    changed = [each.swallow_id for each in entries]
    if subject.released or isinstance(
        subject.command, messages.SetLandmark | messages.SetPosition | messages.Choose
    ):
        return reread(study, reader, changed, announce=announce)
    return answer(study, reader, changed, announce=announce)


def repeated(study: Study, command: Command) -> Step | None:
    """The answer to a command that the study has had before."""
    if (earlier := _find(study, command.command_id)) is None:
        return None
    if earlier.command != command:
        raise Refused("conflict", "command_id: another command in this study had this id. Use a new one.")
    return Step(study, [study.result(earlier.swallow_id)] if earlier.swallow_id else [], study.diagnosis)


def check_room(study: Study) -> None:
    if len(study.corrections) >= MAX_CORRECTIONS:
        raise Refused("study_full", f"study_id: a study takes at most {MAX_CORRECTIONS} commands.")


def check_whose(study: Study, command: Command) -> None:
    """What is meant for the patient whose swallows are held must not change the first patient's record.

    It is for new commands alone, since a saved study holds only those that were applied.
    """
    held = [each for each in study.entries.values() if each.held and not (each.choice or each.duplicate_of)]
    advice = "First confirm or exclude the held swallows, or move them to a study of their own."
    # With fewer held swallows, a new conclusion can only be an amendment for the first patient.
    if isinstance(command, messages.Conclude) and study.conclusion and len(held) >= MIN_PRIMARY_SWALLOWS:
        raise Refused(
            "not_possible", f"text: the study is concluded, and may now hold two patients. {advice}"
        )
    if isinstance(command, messages.SwallowCommand | messages.SetLandmark):
        reused = {each.sent_as for each in held if each.sent_as}
        if command.swallow_id in reused and (study.closed or len(reused) > 1):
            raise Refused("conflict", f"swallow_id: two swallows came under this id. {advice}")


def _vouched_for(study: Study, command: Command) -> tuple[list[str], list[str]]:
    """The held swallows that the command lets in, and all those that it declares to be this patient's."""
    if isinstance(command, messages.Confirm):
        named = [_entry(study, swallow_id) for swallow_id in dict.fromkeys(command.swallow_ids)]
        return [each.swallow_id for each in named if each.held], [each.swallow_id for each in named]
    if isinstance(command, messages.Reopen):
        # The console was told that those under another's id were refused, so they count only by name.
        held = [each.swallow_id for each in study.entries.values() if each.held and not each.sent_as]
        return held, list(study.entries)
    return [], []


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
    if isinstance(command, messages.SetLandmark):
        return {}
    if entry.reading.measured is None or entry.is_further_test:
        # Including it again lifts an exclusion, but can never count it.
        if command.action == "include" and entry.choice == "exclude":
            return {"choice": None}
        if entry.is_further_test:
            raise Refused("not_possible", "swallow_id: a further test is neither counted nor given a type.")
        raise nothing_measured()
    if isinstance(command, messages.SetType):
        return {"clinician_type": command.type}
    return {"choice": None if entry.countable else "include"}


def _of_study(study: Study, command: Command, reader: Reader) -> dict[str, Any]:
    held = [each for each in study.entries.values() if each.held]
    match command:
        case messages.Finish(swallow_ids=None):
            return {"finished": True, "finish_reason": command.reason, "announced": study.announced}
        case messages.Finish(swallow_ids=list(sent)):
            # A list that is partial, or may be a second patient's, must not hide what an earlier one lost.
            whole = not held and {each.sent_id for each in study.entries.values()} <= set(sent)
            announced = [*dict.fromkeys([*(() if whole else study.announced), *sent])]
            return {"finished": True, "finish_reason": command.reason, "announced": announced}
        case messages.Reopen():
            return {"finished": False, "finish_reason": None, "timed_out": False}
        case messages.Confirm(swallow_ids=named):
            waiting = any(not each.sent_as and each.swallow_id not in named for each in held)
            return {"timed_out": study.timed_out and waiting}
        case messages.Conclude(text=text):
            return {"conclusion": text, "concluded_on": readings_digest(study, reader)}
        case messages.SetContext():
            return {name: value for name, value in command.context.items() if value != getattr(study, name)}
        case messages.Skip(step=step) if step not in study.skipped:
            return {"skipped": [*study.skipped, step]}
        case messages.Start(prior_surgery=True) if not study.prior_surgery:
            return {"prior_surgery": True}
    return {}
