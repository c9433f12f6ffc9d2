"""The next step of the protocol, in words for the nurse."""

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.chicago.thresholds import CROSSING_TRIES
from hrm_agent.contract.messages import Progress
from hrm_agent.domain.notes import NoteCode
from hrm_agent.domain.vocabulary import POSITIONS, Position
from hrm_agent.study.entry import Entry
from hrm_agent.study.record import Study

_ADVICE: dict[NoteCode, str] = {
    "interrupted": "repeat: swallowed again too soon",
    "rapid_swallows": "repeat: one single swallow",
    "cough": "repeat: cough",
    "no_swallow": "repeat: no swallow seen",
    "too_short": "repeat: record for 20 s after the swallow",
    "sensors_failed": "check the catheter's sensors",
    "catheter_position": "advance the catheter",
    "sensor_order": "check the sensor order",
}
"""The next step for each note that keeps a swallow from counting."""
_TURN: dict[Position, str] = {"upright": "sit the patient up", "supine": "lay the patient down"}


def progress(study: Study) -> Progress:
    criteria, counts = study.criteria, study.counts
    tries = [entry for entry in study.entries.values() if entry.is_wet]
    # Stay in the patient's present position while it still wants swallows.
    order = [*(entry.position for entry in tries[-1:]), criteria.primary, criteria.secondary]
    wanted = next((each for each in order if counts[each] < criteria.needed(each)), None)
    stuck = _failed_crossings(tries) >= CROSSING_TRIES

    if study.closed and any(entry.held and not entry.sent_as for entry in study.entries.values()):
        step = "study closed: reopen it, or start a new one"
    elif study.suspects:
        step = "check that this is the same patient"
    elif study.closed:
        step = "study finished"
    elif wanted is None:
        step = "protocol complete: finish the study"
    elif stuck:
        step = f"{_ADVICE['catheter_position']}, or finish the study if it will not pass"
    elif tries and (advice := _advice(tries[-1])):
        step = advice
    elif tries and tries[-1].position != wanted:
        step = _TURN[wanted]
    else:
        step = f"{criteria.needed(wanted) - counts[wanted]} more {wanted}"
    return Progress(
        study_id=study.study_id,
        counts=counts,
        needed=_needed(criteria),
        next_step=step,
        next_position=None if study.closed else wanted,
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


def _advice(entry: Entry) -> str | None:
    codes = [note.code for note in entry.reading.notes if note.spoils and not entry.counted]
    # Repeating is no use until the catheter has been moved.
    return _ADVICE[min(codes, key=lambda code: code != "catheter_position")] if codes else None


def _failed_crossings(tries: list[Entry]) -> int:
    """Since the last swallow that showed the junction."""
    failed = 0
    for entry in reversed(tries):
        if any(note.code == "catheter_position" for note in entry.reading.notes):
            failed += 1
        elif entry.reading.measured:
            break
    return failed
