"""Finds the fluid that is trapped between the front of a contraction and the junction.

It shows as a shelf: the lowest sensors read one steady pressure, until the contraction reaches each of them.
"""

from dataclasses import dataclass

import numpy as np

from hrm_agent.anatomy.signals import held, highest_near, lowest_near, rows
from hrm_agent.chicago.thresholds import PRESSURIZED_FOR_S, PRESSURIZED_MMHG
from hrm_agent.domain.pressures import Array
from hrm_agent.measured.body import Body

SHORTEST_CM = 4
"""Over a shorter span than this, muscle may press evenly too."""
_USUAL_LIFT_CM = 2
_SHELF_MMHG = (17, 85)
"""A lower pressure crosses no contour, and a higher one would force any junction open."""
_FLAT_SHARE, _FLAT_MMHG = 0.1, 4
"""The sensors in one fluid read within this share of its pressure, or within this much."""
_STEADY_S, _STEADY_SHARE, _STEADY_MMHG = 0.3, 0.18, 3
"""In this time, bolus pressure changes by under this share plus this much. Muscle rises faster."""
_HIGHER_MMHG = 5
"""A contraction stands at least this far above the fluid that it traps."""
_AWAITED_S = 0.7
"""It peaks on the shelf's own sensors at least this much later."""

_LONG_CM = 8
"""Muscle seldom presses evenly over this much of the body."""
_STRAY_SHARE = 0.15
"""This share of the sensors there may be on a vessel."""
_UPPER_BODY_CM = 13
"""A wave's tail is timed between _LONG_CM and this far above the junction, and again at the shelf."""
_ENDED_SHARE = 0.6
"""A level's contraction has ended once it falls under this share of its peak."""
_SWEEP_S = 1
"""The tail of a peristaltic wave takes longer than this between those two places. A spasm's does not."""
_FRONT_S, _TRAVELLING_SHARE = 1, 0.7
"""Fluid rises all along a shelf at once. A wave takes this long, and is later at this share of steps."""
_CONTRACTION_S = 1.5
"""The last of the shelf's pressure, for this long, is the wave's own."""


@dataclass(frozen=True, eq=False)
class Compartment:
    mmhg: float
    """The highest pressure that it holds, or 0 where there is none."""
    trapped: Array
    """Rows x the sensors of the lumen: where the pressure is that of this fluid."""


def find_compartment(body: Body, junction_closed: bool) -> Compartment:
    pressure, z = body.levelled, body.positions_cm[body.lumen]
    found = _shelf(pressure, z, body.straining)
    if junction_closed and found.mmhg < PRESSURIZED_MMHG:
        # A closed sphincter that lifts spoils the shelf's last sensors.
        clear = int(z.searchsorted(z[-1] - _USUAL_LIFT_CM, side="right"))
        if clear and (higher := _shelf(pressure[:, :clear], z[:clear], body.straining)).mmhg > found.mmhg:
            return Compartment(higher.mmhg, np.pad(higher.trapped, ((0, 0), (0, len(z) - clear)), "edge"))
    return found


def _shelf(pressure: Array, z: Array, straining: Array) -> Compartment:
    nothing = Compartment(0, np.zeros(pressure.shape, bool))
    top = min(int(z.searchsorted(z[-1] - SHORTEST_CM)), len(z) - 2)
    if top < 1:
        return nothing
    distal = pressure[:, top:]
    shelf = np.median(distal, axis=1)
    slack = np.maximum(_FLAT_SHARE * shelf, _FLAT_MMHG)[:, None]
    likely = _is_flat(distal, shelf, slack) & _is_steady(shelf) & ~straining
    likely &= (shelf >= _SHELF_MMHG[0]) & (shelf < _SHELF_MMHG[1])
    if not likely.any():
        return nothing

    # Upwards from the shelf, the pressure runs on unbroken to the contraction that seals it.
    upwards = pressure[:, top - 1 :: -1]
    joined = upwards * np.logical_and.accumulate(upwards > shelf[:, None] - 2 * slack, axis=1)
    is_fluid = _awaits_the_wave(distal, shelf, joined.max(axis=1)) | _is_swept_away(pressure, z, shelf, slack)
    fluid = held(shelf * (likely & is_fluid), PRESSURIZED_FOR_S)
    if not (mmhg := float(fluid.max())):
        return nothing
    # The first and the last of the fluid show no shelf, but they too come before the level's own peak.
    before_peak = np.arange(len(pressure))[:, None] < pressure.argmax(axis=0)
    ahead = np.arange(len(z)) >= top - joined.argmax(axis=1)[:, None]
    no_higher = pressure < (1 + _FLAT_SHARE) * mmhg + _FLAT_MMHG
    return Compartment(mmhg, ahead & no_higher & (before_peak | (fluid > 0)[:, None]))


def _is_flat(distal: Array, shelf: Array, slack: Array) -> Array:
    """Of three sensors or more, one may be on a vessel or on the sphincter's edge."""
    return np.asarray((np.abs(distal - shelf[:, None]) > slack).sum(axis=1) <= (distal.shape[1] > 2))


def _is_steady(shelf: Array) -> Array:
    change = highest_near(shelf, _STEADY_S, 0) - lowest_near(shelf, _STEADY_S, 0)
    return np.asarray(change < _STEADY_SHARE * shelf + _STEADY_MMHG)


def _awaits_the_wave(distal: Array, shelf: Array, above_mmhg: Array) -> Array:
    """A higher contraction seals the shelf from above, and later passes over it."""
    sealed = above_mmhg > (1 + _FLAT_SHARE) * shelf + _HIGHER_MMHG
    later = np.arange(len(shelf)) < np.median(distal.argmax(axis=0)) - rows(_AWAITED_S)
    return np.asarray(sealed & later & (shelf < np.median(distal.max(axis=0)) - _HIGHER_MMHG))


def _is_swept_away(pressure: Array, z: Array, shelf: Array, slack: Array) -> Array:
    """A wave that is barely higher than a long shelf still shows itself, by ending it from the top down."""
    time, height_cm = np.arange(len(pressure)), z[-1] - z
    upper = (height_cm >= _LONG_CM) & (height_cm <= _UPPER_BODY_CM)
    if not upper.any() or _front_travels(pressure, height_cm):
        return np.zeros(len(pressure), bool)
    ended = (time[:, None] > pressure.argmax(axis=0)) & (pressure < _ENDED_SHARE * pressure.max(axis=0))
    ends = np.where(ended.any(axis=0), ended.argmax(axis=0), len(pressure))
    last_end = np.median(ends[height_cm <= SHORTEST_CM])
    travels = last_end - np.median(ends[upper]) > rows(_SWEEP_S)
    long = (np.abs(pressure[:, height_cm <= _LONG_CM] - shelf[:, None]) > slack).mean(axis=1) <= _STRAY_SHARE
    return np.asarray(long & travels & (time < last_end - rows(_CONTRACTION_S)))


def _front_travels(pressure: Array, height_cm: Array) -> bool:
    """Whether the pressure comes down the lower body sensor by sensor, as a wave with an even top does."""
    lower = pressure[:, height_cm <= _LONG_CM]
    starts = (lower >= _ENDED_SHARE * lower.max(axis=0).min()).argmax(axis=0)
    return bool(
        (np.diff(starts) > 0).sum() > _TRAVELLING_SHARE * (len(starts) - 1)
        and starts[-1] - starts[0] > rows(_FRONT_S)
    )
