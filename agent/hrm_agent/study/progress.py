"""The next step of the protocol, in words for the nurse."""

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.chicago.thresholds import BASELINE_S, CROSSING_TRIES, SOLID_SWALLOWS
from hrm_agent.contract.messages import PlannedStep, Progress
from hrm_agent.domain.notes import NoteCode
from hrm_agent.domain.vocabulary import POSITIONS, Bolus, Position
from hrm_agent.study.entry import Entry
from hrm_agent.study.protocol import Protocol
from hrm_agent.study.record import Study

_REPEAT: dict[NoteCode | None, str] = {
    "interrupted": "repeat: swallowed again too soon",
    "rapid_swallows": "repeat: one single swallow",
    "cough": "repeat: cough",
    "no_swallow": "repeat: no swallow seen",
    "too_short": "repeat: record for 20 s after the swallow",
    "too_few_swallows": "repeat: too few swallows in a row",
    "swallowed": "repeat: the patient must not swallow",
    "no_abdominal_rise": "repeat: the leg raise did not press the stomach",
}
"""The next step for each fault that another try can mend."""
_REPEAT_TEST: dict[tuple[Bolus, NoteCode | None], str] = {
    ("rest", "too_short"): f"repeat: record the baseline for {BASELINE_S} s",
    ("rdc", "too_short"): "repeat: record more of the drink",
    ("leg_raise", "too_short"): "repeat: record before and after the leg raise",
}
_MEND: dict[NoteCode | None, str] = {
    "sensors_failed": "check the catheter's sensors",
    "catheter_position": "advance the catheter",
    "sensor_order": "check the sensor order",
}
_ASK: dict[Bolus, str] = {
    "rest": f"a {BASELINE_S} s baseline",
    "mrs": "rapid swallows",
    "rdc": "the rapid drink",
    "leg_raise": "a leg raise",
    "solid": "solid swallows",
}
_FINISH = "finish the study"
_TURN: dict[Position, str] = {"upright": "sit the patient up", "supine": "lay the patient down"}


def progress(study: Study) -> Progress:
    criteria, counts, protocol = study.criteria, study.counts, Protocol(study)
    steps = protocol.steps()
    # Stay in the patient's present position while it still wants swallows.
    left = [each.position for each in steps if each.bolus == "wet" and each.state in ("next", "open")]
    wanted = min(left, key=lambda position: position != protocol.position, default=None)
    stuck = _failed_crossings(protocol.events) >= CROSSING_TRIES

    ready = False
    if study.closed and any(entry.held and not entry.sent_as for entry in study.entries.values()):
        words = "study closed: reopen it, or start a new one"
    elif study.suspects:
        words = "check that this is the same patient"
    elif study.closed:
        words = "study finished"
    elif (step := next((each for each in steps if each.state == "next"), None)) is None:
        words = "protocol complete: finish the study" if study.stage == "final" else _FINISH
    elif stuck:
        words = f"{_MEND['catheter_position']}, or finish the study if it will not pass"
    else:
        words, ready = _instruction(study, protocol, step, steps)
    return Progress(
        study_id=study.study_id,
        counts=counts,
        needed=_needed(criteria),
        next_step=words,
        next_position=None if study.closed else wanted,
        steps=steps,
        ready=ready,
        offer_finish=not study.closed and (wanted is None or stuck),
        closed=study.closed,
    )


def no_study(criteria: Criteria) -> Progress:
    return Progress(
        study_id=None,
        counts=dict.fromkeys(POSITIONS, 0),
        needed=_needed(criteria),
        next_step="start a study",
        next_position=None,
        offer_finish=False,
        closed=True,
    )


def _needed(criteria: Criteria) -> dict[Position, int]:
    return {position: criteria.needed(position) for position in POSITIONS}


def _instruction(
    study: Study, protocol: Protocol, step: PlannedStep, steps: list[PlannedStep]
) -> tuple[str, bool]:
    """The words for the next step, and whether nothing has to come before it."""
    latest = protocol.events[-1] if protocol.events else None
    fault = _fault(latest) if latest else None
    again = latest is not None and (latest.bolus, latest.position) == (step.bolus, step.position)
    if protocol.position not in (None, step.position):
        words = _TURN[step.position] + ("" if step.bolus == "wet" else f", then {_ASK[step.bolus]}")
    elif again and fault in _REPEAT:
        words = _REPEAT_TEST.get((step.bolus, fault), _REPEAT[fault]) + _afterwards(step, steps)
    else:
        words = _asked(study, protocol, step) + _afterwards(step, steps)
    # A fault of the equipment would spoil whatever comes next.
    if fault in _MEND:
        return _MEND[fault] if again else f"{_MEND[fault]}, then {words}", False
    return words, protocol.position in (None, step.position)


def _asked(study: Study, protocol: Protocol, step: PlannedStep) -> str:
    if step.bolus == "wet":
        return f"{study.criteria.needed(step.position) - study.counts[step.position]} more {step.position}"
    if step.bolus == "solid":
        return f"{SOLID_SWALLOWS - protocol.sound('solid')} more solid"
    # Why a run is wanted again is a finding, so it goes unsaid.
    return _ASK[step.bolus] + " again" * (step.bolus == "mrs" and protocol.sound("mrs") > 0)


def _afterwards(step: PlannedStep, steps: list[PlannedStep]) -> str:
    """Once a position has its wet swallows, a nurse who leaves out its tests must see how to go on."""
    left = [each for each in steps if each.state in ("next", "open")]
    if any(each.bolus == "wet" and each.position == step.position for each in left):
        return ""
    here = [_ASK[each.bolus] for each in left if each.position == step.position and each is not step]
    turn = next((_TURN[each.position] for each in left if each.position != step.position), _FINISH)
    return "".join(f", then {words}" for words in (*here, turn))


def _fault(entry: Entry) -> NoteCode | None:
    codes = [note.code for note in entry.faults if note.spoils and not entry.counted]
    # Repeating is no use until the catheter has been moved.
    return min(codes, key=lambda code: code != "catheter_position", default=None)


def _failed_crossings(tries: list[Entry]) -> int:
    """Since the last swallow that showed the junction."""
    failed = 0
    for entry in reversed(tries):
        if any(note.code == "catheter_position" for note in entry.reading.notes):
            failed += 1
        elif entry.reading.landmarks_cm:
            break
    return failed
