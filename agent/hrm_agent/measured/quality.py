"""Decides whether a swallow counts, and tells the nurse what to do when it does not.

No check here looks at the strength of the contraction, or a study would select for health.
"""

from itertools import pairwise

from hrm_agent.anatomy.event import Event
from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.anatomy.signals import during
from hrm_agent.anatomy.timing import Timing
from hrm_agent.anatomy.window import Window
from hrm_agent.chicago.thresholds import (
    BASELINE_S,
    DRINK_IRP_S,
    INTERRUPTED_S,
    INTERVAL_S,
    IRP_WINDOW_S,
    RAPID_SWALLOWS,
    SHORTEST_AFTER_S,
    STRAIN_MMHG,
)
from hrm_agent.domain.notes import Note
from hrm_agent.domain.pressures import RATE_HZ
from hrm_agent.domain.vocabulary import Bolus
from hrm_agent.measured.bridging import sensors_failed
from hrm_agent.measured.strain import strain_mmhg

AGAIN = f"Repeat once {INTERVAL_S} s have passed since the last swallow"
NO_SWALLOW = Note(
    code="no_swallow",
    message="No swallow was seen near the mark. Check that the upper sphincter shows on the catheter, "
    "then give the bolus again.",
)
_FLAT = Note(
    code="no_swallow",
    message="The pressures are flat. Check that the catheter is connected and in place, then repeat.",
)
_REVERSED = Note(
    code="sensor_order",
    message="The sensors are in reverse order: the throat shows at the bottom. "
    "Have the console send the top sensor first, then send the swallow again.",
)
NOT_ACROSS = Note(
    code="catheter_position",
    message="The catheter does not reach the stomach, or is curled. Advance it, or pull back and pass it "
    "again, until breathing inverts on the lowest sensors. Then repeat.",
)
_TOO_SHORT: dict[Bolus, str] = {
    "rest": f"of a baseline, which needs {BASELINE_S} s. Repeat it.",
    "rdc": f"of a drink. Repeat it, and record its first {DRINK_IRP_S} s at least.",
    "leg_raise": "of a leg raise. Repeat it, and record for 10 s before it and after it.",
}


def why_unreadable(window: Window) -> Note:
    field = window.field
    match window.unreadable:
        case "brief":
            return too_short(field.duration_s - (window.mark_s or 0), window.bolus)
        case "broken":
            broken = f"{len(field.broken_cm)} of {len(field.positions_cm)}"
            return sensors_failed(f"{broken} sensors are dead, stuck or far off")
        case "reversed":
            return _REVERSED
        case _:
            return _FLAT


def too_short(after_s: float, bolus: Bolus = "wet") -> Note:
    lack = _TOO_SHORT.get(
        bolus, f"after the swallow, of at least {SHORTEST_AFTER_S}. Repeat, and record for 20 s."
    )
    return Note(code="too_short", message=f"Only {max(after_s, 0):.1f} s were recorded {lack}")


def check_single(timing: Timing) -> list[Note]:
    again = f"{AGAIN}, and ask for one swallow only."
    if timing.run_length >= RAPID_SWALLOWS:
        return [
            Note(
                code="rapid_swallows",
                message=f"{timing.run_length} swallows came in quick succession. {again}",
            )
        ]
    if interrupted := check_interruption(timing, again):
        return interrupted
    if timing.repeats_s:
        count, last = ("Two", "second") if len(timing.repeats_s) == 1 else ("Three", "third")
        gaps = " and ".join(f"{b - a:.1f}" for a, b in pairwise([*timing.repeats_s, timing.onset_s]))
        return [
            Note(code="double_swallow", message=f"{count} swallows {gaps} s apart; timed from the {last}.")
        ]
    return []


def check_interruption(timing: Timing, advice: str, within_s: float = INTERRUPTED_S) -> list[Note]:
    if timing.next_s is None or timing.next_s - timing.onset_s > within_s:
        return []
    message = f"Another swallow {timing.next_s - timing.onset_s:.1f} s later cut this one short. {advice}"
    return [Note(code="interrupted", message=message)]


def check_length(event: Event) -> list[Note]:
    return [too_short(event.recorded_after_s)] if event.recorded_after_s < SHORTEST_AFTER_S else []


def check_junction(event: Event, marks: Landmarks) -> list[Note]:
    """The IRP needs sensors in the stomach, and a stomach at rest."""
    if not marks.crossed:
        return [NOT_ACROSS]
    onset_s = event.timing.onset_s
    shared = strain_mmhg(event, marks)[during(onset_s, onset_s + IRP_WINDOW_S)]
    if shared.max() <= STRAIN_MMHG:
        return []
    message = f"A cough or strain came {shared.argmax() / RATE_HZ:.0f} s after the swallow."
    return [coughed(message)]


def coughed(finding: str) -> Note:
    return Note(code="cough", message=f"{finding} Repeat once {INTERVAL_S} s have passed since it.")
