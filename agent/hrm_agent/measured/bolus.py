"""Tells bolus pressure from contraction.

Fluid has one pressure throughout, so the sensors in it read alike. Muscle presses unevenly.
"""

from dataclasses import dataclass

import numpy as np

from hrm_agent.labels import PRESSURIZED_MMHG, RAISED_BOLUS_MMHG, Pressurization
from hrm_agent.measured.signals import Array, held, rows, spread

_HELD_S = 0.5
_SHORTEST_CAVITY_CM = 3.5
_HIGHEST_COMPARTMENT_MMHG = 85


@dataclass(frozen=True, eq=False)
class Bolus:
    pressurization: Pressurization
    raised: bool
    compartment_mmhg: float
    """The highest pressure held between the front and the junction."""
    common_mmhg: Array
    """For each row, the pressure that the whole body shares."""
    trapped: Array
    """Rows x sensors: where the pressure is that of the fluid ahead of the front."""


def find_bolus(level: Array, z: Array, lengths_cm: Array, straining: Array) -> Bolus:
    """`level` is the body's pressure from time zero, freed of sensor offsets; `z` its sensors' levels."""
    ordered = np.sort(level, axis=1)
    lowest, middle = ordered[:, len(z) // 12], ordered[:, len(z) // 2]
    uniform = middle < 1.25 * np.maximum(lowest, 0) + 5
    common = np.where(uniform, middle, lowest)
    panesophageal = _held_level(common, uniform & ~straining) >= PRESSURIZED_MMHG

    upper = max(int(z.searchsorted(z[-1] - _SHORTEST_CAVITY_CM + 0.6)), 1)
    front = level[:, :upper].argmax(axis=1)
    ahead = np.arange(len(z)) > front[:, None]
    floor = np.where(ahead, level, np.float32(1e4)).min(axis=1)
    flat = ahead & (level < (floor + np.maximum(0.12 * floor, 5))[:, None])
    cavity = (level * flat).sum(axis=1) / np.maximum(flat.sum(axis=1), 1)
    closed = (flat @ lengths_cm >= _SHORTEST_CAVITY_CM) & ~straining & (cavity < _HIGHEST_COMPARTMENT_MMHG)
    closed &= level[:, :upper].max(axis=1) > 1.35 * cavity + 8
    compartment_mmhg = _held_level(cavity, closed)

    trapped = np.zeros(level.shape, bool)
    if compartment_mmhg >= RAISED_BOLUS_MMHG - 3:
        closed = held(closed & (cavity >= RAISED_BOLUS_MMHG - 3), rows(_HELD_S))
        # The last of the fluid fills too few sensors to be known by its flatness.
        time = np.arange(len(level))[:, None]
        waiting = (time >= closed.argmax() - rows(1)) & (time < level.argmax(axis=0))
        trapped = ahead & (level < 1.1 * compartment_mmhg + 4) & (waiting | closed[:, None])

    pressurization: Pressurization = "normal"
    if panesophageal:
        pressurization = "panesophageal"
    elif compartment_mmhg >= PRESSURIZED_MMHG:
        pressurization = "compartmentalized"
    raised = panesophageal or compartment_mmhg >= RAISED_BOLUS_MMHG
    return Bolus(pressurization, raised, compartment_mmhg, common, trapped)


def _held_level(pressure: Array, valid: Array) -> float:
    """The highest pressure that is held long enough to count as pressurization."""
    lows = -spread(np.where(valid, -pressure, 0), rows(_HELD_S) - 1, 0)
    return float(lows[rows(_HELD_S) - 1 :].max(initial=0))
