"""Decides whether a swallow counts, and tells the nurse what to do when it does not.

No check here looks at the strength of the contraction, or a study would select for health.
"""

from itertools import pairwise

import numpy as np

from hrm_agent.anatomy.field import Field
from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.anatomy.onset import Timing, find_swallows
from hrm_agent.anatomy.rest import Rest
from hrm_agent.anatomy.signals import median, pulses, rows
from hrm_agent.chicago.thresholds import (
    FRONT_MMHG,
    INTERRUPTED_S,
    IRP_WINDOW_S,
    RAPID_SWALLOWS,
    SHORTEST_AFTER_S,
    STRAIN_MMHG,
)
from hrm_agent.domain.notes import Note
from hrm_agent.measured.metrics import strain

_MOST_BROKEN_SHARE = 0.2
_WIDEST_BRIDGE_CM = 6
_WIDEST_JUNCTION_BRIDGE_CM = 2.5
_HIDDEN_LES_CM = 4

NO_SWALLOW = Note(
    code="no_swallow",
    message="No swallow was seen near the mark. Check that the upper sphincter shows on the catheter, "
    "then give the bolus again.",
)
FLAT = Note(
    code="no_swallow",
    message="The pressures are flat. Check that the catheter is connected and in place, then repeat.",
)
REVERSED = Note(
    code="sensor_order",
    message="The sensors are in reverse order: the throat shows at the bottom. "
    "Have the console send the top sensor first, then send the swallow again.",
)
NOT_ACROSS = Note(
    code="catheter_position",
    message="The catheter does not reach the stomach, or is curled. Advance it, or pull back and pass it "
    "again, until breathing inverts on the lowest sensors. Then repeat.",
)


def usable(notes: list[Note]) -> bool:
    return not any(note.spoils for note in notes)


def check_signal(field: Field, mark_s: float | None) -> Note | None:
    """The faults that leave nothing to read."""
    sensors, broken = len(field.positions_cm), len(field.broken_cm)
    if field.duration_s < 2:
        return too_short(field.duration_s - (mark_s or 0))
    if broken == sensors or median(field.ordered[-1] - field.ordered[0]) == 0:
        return FLAT
    if broken > _MOST_BROKEN_SHARE * sensors:
        return _sensors_failed(f"{broken} of {sensors} sensors are dead, stuck or far off")
    return REVERSED if _reversed(field) else None


def too_short(after_s: float) -> Note:
    return Note(
        code="too_short",
        message=f"Only {max(after_s, 0):.1f} s were recorded after the swallow, "
        f"of at least {SHORTEST_AFTER_S}. Repeat, and record for 20 s.",
    )


def check_swallow(field: Field, timing: Timing, rest: Rest, marks: Landmarks) -> list[Note]:
    notes = [*_check_timing(field, timing), *_check_sensors(field, timing, marks)]
    if marks.sleeve_cm is None:
        notes.append(NOT_ACROSS)
    start = rows(timing.onset_s)
    shared = strain(field, rest, marks)[start : start + rows(IRP_WINDOW_S)]
    if shared.max(initial=0) > STRAIN_MMHG:
        message = f"A cough or strain came {shared.argmax() / rows(1):.0f} s after the swallow."
        notes.append(Note(code="cough", message=f"{message} Let the patient settle for 30 s, then repeat."))
    return sorted(notes, key=lambda note: not note.spoils)


def _check_timing(field: Field, timing: Timing) -> list[Note]:
    notes = []
    again = "Wait 30 s, then repeat, asking for one swallow only."
    if timing.run_length >= RAPID_SWALLOWS:
        message = f"{timing.run_length} swallows came in quick succession. {again}"
        notes.append(Note(code="rapid_swallows", message=message))
    elif timing.next_s is not None and timing.next_s - timing.onset_s <= INTERRUPTED_S:
        message = f"Another swallow {timing.next_s - timing.onset_s:.1f} s later cut this one short. {again}"
        notes.append(Note(code="interrupted", message=message))
    elif timing.repeats_s:
        count, last = ("Two", "second") if len(timing.repeats_s) == 1 else ("Three", "third")
        gaps = " and ".join(f"{b - a:.1f}" for a, b in pairwise([*timing.repeats_s, timing.onset_s]))
        message = f"{count} swallows {gaps} s apart; timed from the {last}."
        notes.append(Note(code="double_swallow", message=message))
    if field.duration_s - timing.onset_s < SHORTEST_AFTER_S:
        notes.append(too_short(field.duration_s - timing.onset_s))
    return notes


def _check_sensors(field: Field, timing: Timing, marks: Landmarks) -> list[Note]:
    for start_s, end_s in field.dropouts_s:
        if start_s < timing.onset_s + SHORTEST_AFTER_S and end_s > timing.onset_s:
            return [_sensors_failed(f"The catheter gave no samples for {end_s - start_s:.1f} s")]
    if not field.broken_cm:
        return []
    broken = np.array(field.broken_cm)
    where = ", ".join(f"{level_cm:g}" for level_cm in broken)
    working = np.setdiff1d(field.positions_cm, broken)
    after = working.searchsorted(broken).clip(1, len(working) - 1)
    bridges_cm = working[after] - working[after - 1]
    # The sphincter may be hidden in a wide gap, and the diaphragm, or nothing, found in its place.
    hidden = (working[after] > marks.les_top - _HIDDEN_LES_CM) & (broken < (marks.les_bottom or field.tip_cm))
    if hidden.sum() > 2 and bridges_cm[hidden].max() > _WIDEST_JUNCTION_BRIDGE_CM + 1:
        return [_sensors_failed(f"The sensors at {where} cm have failed, too many near the junction")]
    if sleeve := marks.sleeve_cm:
        across = (broken >= sleeve[0]) & (broken <= sleeve[1])
        if across.sum() > 2 or (across.sum() == 2 and bridges_cm[across].max() > _WIDEST_JUNCTION_BRIDGE_CM):
            return [_sensors_failed(f"The sensors at {where} cm have failed, too many across the junction")]
        if working[-1] <= sleeve[1]:
            return [_sensors_failed(f"The sensors at {where} cm have failed, leaving none in the stomach")]
    if (bridges_cm[broken < marks.les_top] > _WIDEST_BRIDGE_CM).any():
        return [_sensors_failed(f"The sensors at {where} cm have failed, too many in a row")]
    message = (
        f"Dead, stuck or far-off sensor at {where} cm, bridged from its neighbours. Check it after the study."
    )
    return [Note(code="sensor_repaired", message=message)]


def _sensors_failed(finding: str) -> Note:
    advice = "Check the connector, flush or recalibrate the catheter, then repeat."
    return Note(code="sensors_failed", message=f"{finding}. {advice}")


def _reversed(field: Field) -> bool:
    """One of three signs that the throat is at the bottom, and a swallow to be found there."""
    pressure, z, tip_cm = field.pressure, field.positions_cm, field.tip_cm
    middle = len(z) // 2  # A cough shows there too, and is taken off.

    # The pharynx gives a brief pulse, and the stomach none.
    at_top, shared, at_tip = pulses(pressure[:, [0, middle, -1]], 6).T
    first, last = (at_top - 1.5 * shared).max(), (at_tip - 1.5 * shared).max()
    if first > max(3 * last, 25):
        return False
    pulsed = last > max(3 * first, 25)

    # Striated muscle is far quicker than anything at the junction.
    jolts = np.abs(pressure[2:] + pressure[:-2] - 2 * pressure[1:-1])
    sharpest = (jolts - 1.5 * jolts[:, middle, None]).max(axis=0)
    top, bottom = (
        sharpest[field.between(0, 0.3 * tip_cm)].max(),
        sharpest[field.between(0.7 * tip_cm, tip_cm)].max(),
    )
    quicker = bottom > max(1.6 * top, 10)

    body = field.between(0.25 * tip_cm, 0.75 * tip_cm)
    contracts = field.ordered[-1, body] - field.level(0.5)[body] > FRONT_MMHG
    rows_per_cm = np.diff(pressure[:, body].argmax(axis=0)[contracts]) / np.diff(z[body][contracts])
    climbs = 2 * len(rows_per_cm) > len(contracts) and median(rows_per_cm) < -1.5
    return bool((quicker or pulsed or climbs) and find_swallows(field.reversed()))
