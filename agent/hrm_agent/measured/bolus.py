"""Tells bolus pressure from contraction.

Fluid has one pressure throughout, so the sensors in it read alike. Muscle presses unevenly.
"""

from dataclasses import dataclass

import numpy as np

from hrm_agent.anatomy.signals import held, median, padded, quantile, rows, window_maxima
from hrm_agent.chicago.thresholds import PRESSURIZED_MMHG, RAISED_BOLUS_MMHG
from hrm_agent.domain.pressures import Array
from hrm_agent.domain.vocabulary import Pressurization

LONGEST_LIFT_CM = 5

_USUAL_LIFT_CM = 2
_NOTABLE_MMHG = RAISED_BOLUS_MMHG - 3
_HELD_S = 0.5
_SHORTEST_CAVITY_CM = 4
_HIGHEST_COMPARTMENT_MMHG = 85


@dataclass(frozen=True, eq=False)
class Bolus:
    whole_mmhg: float
    """The highest pressure held evenly from one sphincter to the other."""
    nearly_whole_mmhg: float
    """The same, allowing for a contraction at the top."""
    compartment_mmhg: float
    """The highest pressure held between the front and the junction."""
    shared_mmhg: Array
    """For each row, the most that the pressure common to the whole body can account for."""
    trapped: Array
    """Rows x sensors: where the pressure is that of the fluid ahead of the front."""

    def pressurization(self, contracts: bool) -> Pressurization:
        """Pressure below a contraction at the top is a compartment only if that contraction travels on."""
        if (self.whole_mmhg if contracts else self.nearly_whole_mmhg) >= PRESSURIZED_MMHG:
            return "panesophageal"
        return "compartmentalized" if self.highest_mmhg >= PRESSURIZED_MMHG else "normal"

    @property
    def highest_mmhg(self) -> float:
        return max(self.compartment_mmhg, self.nearly_whole_mmhg)


def find_bolus(level: Array, z: Array, straining: Array, chest_mmhg: float, closed: bool) -> Bolus:
    """`level` is the body's pressure from time zero, freed of sensor offsets; `z` its sensors' levels.

    `closed` says that the junction never opened.
    """
    ordered = np.sort(_unshortened(level, z), axis=1)
    lowest, middle = ordered[:, len(z) // 18], ordered[:, len(z) // 2]
    even_mmhg = 1.25 * np.maximum(lowest, 0) + 5
    uniform = middle < even_mmhg
    throughout = uniform & (ordered[:, len(z) * 5 // 6] < even_mmhg + 3)
    compartment_mmhg, trapped = _compartment(level, z, straining)
    clear = int(z.searchsorted(z[-1] - _USUAL_LIFT_CM, side="right"))
    if closed and clear > 2 and compartment_mmhg < PRESSURIZED_MMHG:
        # A closed sphincter that lifts spoils the shelf's last sensors.
        higher_mmhg, above = _compartment(level[:, :clear], z[:clear], straining)
        if higher_mmhg > compartment_mmhg:
            compartment_mmhg, trapped = higher_mmhg, above[:, np.arange(len(z)).clip(max=clear - 1)]
    return Bolus(
        whole_mmhg=_held_level(middle, throughout & ~straining),
        nearly_whole_mmhg=_held_level(middle, uniform & ~straining),
        compartment_mmhg=compartment_mmhg,
        shared_mmhg=np.where(uniform, middle + 0.2 * np.maximum(middle - chest_mmhg - 10, 0), lowest),
        trapped=trapped,
    )


def _unshortened(level: Array, z: Array) -> Array:
    """Carries an even pressurization down over the sensors that a lifted sphincter left in the stomach."""
    lifts = z > z[-1] - LONGEST_LIFT_CM
    if lifts.all():
        return level
    above = np.sort(level[:, ~lifts], axis=1)
    low, middle, high = (above[:, round(share * (above.shape[1] - 1))] for share in (0.05, 0.5, 0.85))
    even = (low > RAISED_BOLUS_MMHG) & (high < 1.25 * low + 5)
    if not even.any():
        return level
    return np.where(even[:, None] & lifts, np.maximum(level, middle[:, None]), level)


def _compartment(level: Array, z: Array, straining: Array) -> tuple[float, Array]:
    """Looks for a shelf of even, steady pressure between a higher contraction and the junction."""
    top = min(int(z.searchsorted(z[-1] - _SHORTEST_CAVITY_CM)), len(z) - 2)
    if top < 1:
        return 0, np.zeros(level.shape, bool)
    distal = level[:, top:]
    shelf = quantile(distal, 0.5, axis=1)
    slack = np.maximum(0.1 * shelf, 4)[:, None]
    # One sensor may be on a vessel or on the sphincter's edge.
    flat = (np.abs(distal - shelf[:, None]) > slack).sum(axis=1) <= (distal.shape[1] > 2)
    steady = np.abs(shelf - padded(shelf, 3, 0)[:-3]) < 3 + 0.12 * shelf

    if not _lasts(flat & steady & (shelf >= _NOTABLE_MMHG) & (shelf < _HIGHEST_COMPARTMENT_MMHG)):
        return 0, np.zeros(level.shape, bool)

    upwards = level[:, top - 1 :: -1]
    joined = upwards * np.logical_and.accumulate(upwards > shelf[:, None] - 2 * slack, axis=1)
    ahead = np.arange(len(z)) >= top - joined.argmax(axis=1)[:, None]
    time, peaks_at = np.arange(len(level)), level.argmax(axis=0)
    # A contraction that is barely higher still shows itself by being yet to reach the shelf.
    awaited = (time < median(peaks_at[top:]) - rows(0.7)) & (shelf < median(distal.max(axis=0)) - 5)
    closed = joined.max(axis=1) > np.where(awaited, 1.1 * shelf + 5, 1.5 * shelf + 8)
    closed &= flat & steady & ~straining & (shelf < _HIGHEST_COMPARTMENT_MMHG)
    mmhg = _held_level(shelf, closed)
    if mmhg < _NOTABLE_MMHG:
        return mmhg, np.zeros(level.shape, bool)
    # The first and the last of the fluid show no shelf, but they too come before the level's own peak.
    closed = held(closed & (shelf >= _NOTABLE_MMHG), rows(_HELD_S))
    return mmhg, ahead & (level < 1.1 * mmhg + 4) & ((time[:, None] < peaks_at) | closed[:, None])


def _held_level(pressure: Array, valid: Array) -> float:
    """The highest pressure that is held long enough to count as pressurization, if a notable one is."""
    if not _lasts(valid & (pressure >= _NOTABLE_MMHG)):
        return 0
    return -float(window_maxima(np.where(valid, -pressure, 0), rows(_HELD_S)).min())


def _lasts(mask: Array) -> bool:
    return b"\1" * rows(_HELD_S) in mask.tobytes()
