"""Follows the front of a contraction down to the point where it slows."""

from typing import NamedTuple

import numpy as np

from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.chicago.thresholds import DECELERATION_REACH_CM, FRONT_MMHG
from hrm_agent.domain.pressures import RATE_HZ, Array
from hrm_agent.measured.contraction import Contraction

_ABOVE_BOLUS_MMHG = 10
"""The front's contour is raised this far above the bolus pressure, which wavers with the breath."""
_FOLLOWED_CM = 9
"""The front is followed over this much above the sphincter, to see its pace before it slows."""
_SHORT_CM = 2
"""A front that fades this far short of where it should slow is timed at its end."""
_STRONG_TIMES, _CLIMB_TIMES, _CLIMB_S = 2.5, 1.5, 0.4
"""Muscle that peaks at so many times the contour climbs from it to so many times it within this time."""
_UPSTROKE_SHARE, _UPSTROKE_S, _LONGEST_UPSTROKE_S = 0.6, 0.6, 1.5
"""Muscle goes from the contour to this share of its peak in about this time, and never longer than this."""
_RAPID_CM_S = 6
_STALLED_S_PER_CM = 1.4
"""A front that was rapid and then takes this long over a cm has met a lifted sphincter."""
_STALL_REACH_CM = 5.5
_KNEE_STEP_CM = 0.5


class Deceleration(NamedTuple):
    latency_s: float
    level_cm: float


def find_deceleration(
    contraction: Contraction, z: Array, marks: Landmarks, bolus_mmhg: float
) -> Deceleration | None:
    """None where no front gets near the sphincter."""
    contour_mmhg = max(FRONT_MMHG, bolus_mmhg + _ABOVE_BOLUS_MMHG)
    muscle, first = contraction.muscle_mmhg, contraction.first_row
    if len(muscle) <= first:
        return None
    near = (z >= max(marks.les_top - _FOLLOWED_CM, marks.transition)) & (z <= marks.les_top)
    # A level that is contracting at time zero has no front of this swallow's.
    reached = near & (muscle[first:].max(axis=0) >= contour_mmhg) & ((muscle[0] < contour_mmhg) | (first > 0))
    from_cm = marks.les_top - DECELERATION_REACH_CM
    if not reached.any() or z[reached][-1] < from_cm - _SHORT_CM:
        return None
    # Pressure that shows up below the front ahead of it is bolus or a lifted sphincter.
    front_s = np.maximum.accumulate(_front_s(muscle[:, reached], first, contour_mmhg))
    return _knee(*_until_it_stalls(front_s, z[reached], marks), from_cm)


def _front_s(muscle: Array, first: int, contour_mmhg: float) -> Array:
    """When each level crosses the contour."""
    above, levels = muscle[first:] >= contour_mmhg, np.arange(muscle.shape[1])
    row = first + above.argmax(axis=0)
    now, before = muscle[row, levels], muscle[np.maximum(row - 1, 0), levels]
    overshoot = np.divide(now - contour_mmhg, now - before, out=np.zeros_like(now), where=now > before)
    crossed_s = (row + 1 / 2 - overshoot).clip(0) / RATE_HZ
    # Bolus pressure too brief or too short to show as a shelf may cross the contour, but then lingers there.
    climbed_s = (first + (muscle[first:] >= _CLIMB_TIMES * contour_mmhg).argmax(axis=0)) / RATE_HZ
    strong = muscle.max(axis=0) >= _STRONG_TIMES * contour_mmhg
    crossed_s = np.where(strong, np.maximum(crossed_s, climbed_s - _CLIMB_S), crossed_s)
    # A long wait between the contour and the upstroke means that the contour was crossed by something else.
    first_rise = muscle[first:] * np.logical_and.accumulate(above == np.logical_or.accumulate(above))
    upstroke_s = (first + (first_rise >= _UPSTROKE_SHARE * first_rise.max(axis=0)).argmax(axis=0)) / RATE_HZ
    waited = upstroke_s - crossed_s > _LONGEST_UPSTROKE_S
    return np.asarray(np.where(waited, upstroke_s - _UPSTROKE_S, crossed_s))


def _until_it_stalls(front_s: Array, z: Array, marks: Landmarks) -> tuple[Array, Array]:
    rapid = (z >= marks.les_top - _STALL_REACH_CM) & (z - z[0] > _RAPID_CM_S * (front_s - front_s[0]))
    stalls = rapid[:-1] & (np.diff(front_s) > _STALLED_S_PER_CM * np.maximum(np.diff(z), 1))
    end = int(stalls.argmax()) + 1 if stalls.any() else len(z)
    return front_s[:end], z[:end]


def _knee(front_s: Array, z: Array, from_cm: float) -> Deceleration:
    """The point from `from_cm` down that lies furthest ahead of a front of even pace."""
    if z[-1] <= from_cm or len(z) <= 2:
        return Deceleration(float(front_s[-1]), float(z[-1]))
    levels_cm = np.append(np.arange(max(from_cm, z[0]), z[-1], _KNEE_STEP_CM), z[-1])
    times_s = np.interp(levels_cm, z, front_s)
    knee = int((np.interp(levels_cm, z[[0, -1]], front_s[[0, -1]]) - times_s).argmax())
    return Deceleration(float(times_s[knee]), float(levels_cm[knee]))
