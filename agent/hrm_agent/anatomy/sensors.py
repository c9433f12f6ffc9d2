"""Tells a broken sensor from one that lies in a sphincter or in a quiet place."""

import numpy as np

from hrm_agent.anatomy.field import Field
from hrm_agent.domain.pressures import Array

_STUCK_MMHG = 0.15
"""Breathing alone moves every working sensor by more than this."""
_DEAF_SHARE = 0.06
"""A wave that passes both of a sensor's neighbours moves it by more than this share as much."""
_NOISY_MMHG, _NOISY_TIMES = 12, 4
"""A pulsing vessel is rough too, but stays under this much plus so many times the catheter's noise."""

_FAR_OFFSET_MMHG = 25
"""No cavity lies this far from the others, and only a sphincter stands this far above them."""
_DIP_MMHG = 20
"""Suction is shared along the chest, so no sensor alone lies this far under its neighbours."""
_SHEER_MMHG = 45
"""No part of the chest is this far under the rest, and no sphincter rises this much within 1 cm."""
_SHOULDER_SHARE = 0.3
"""A sphincter is a few cm long, so a neighbouring sensor mostly feels this share of it."""
_CLOSE_NEIGHBOURS_CM = 2.5
_STEADY_SHARE = 0.2
"""Even a tight sphincter gives way by this share of its height as breathing moves it."""
_ALIKE_SHARE, _ALIKE_MMHG = 0.8, 2.5
"""Two traces move together if their difference varies less than this share of one, or than noise."""


def broken_sensors(field: Field, noise_mmhg: Array, swallowing: bool) -> Array:
    count = len(field.positions_cm)
    # A sensor at either end has its one neighbour twice.
    neighbours = np.array([[1, *range(count - 1)], [*range(1, count), count - 2]])
    noisy = noise_mmhg > _NOISY_MMHG + _NOISY_TIMES * np.median(noise_mmhg)
    above_all = field.floor_mmhg - np.median(field.floor_mmhg)
    still = _is_still(field, neighbours)
    if not swallowing and not still.all():
        # The throat lies in air, and its sphincter may hold steady, until the patient swallows.
        still &= ~np.logical_and.accumulate(still)
    return np.asarray(noisy | still | _reads_low(above_all, neighbours) | _reads_high(field, neighbours))


def _is_still(field: Field, neighbours: Array) -> Array:
    swing = field.swing_mmhg
    deaf = swing < _DEAF_SHARE * swing[neighbours].min(axis=0)
    deaf[[0, -1]] = False  # The pharynx and the stomach may be still right beside an active sphincter.
    return np.asarray(deaf | (swing < _STUCK_MMHG))


def _reads_low(above_all: Array, neighbours: Array) -> Array:
    alone = above_all < above_all[neighbours].min(axis=0) - _DIP_MMHG
    return np.asarray((alone & (above_all < -_FAR_OFFSET_MMHG)) | (above_all < -_SHEER_MMHG))


def _reads_high(field: Field, neighbours: Array) -> Array:
    height = field.lowest_mmhg - np.median(field.floor_mmhg)
    beside = height[neighbours].max(axis=0)
    high = (height > beside + _FAR_OFFSET_MMHG) & (beside < _SHOULDER_SHARE * height)
    for sensor in high.nonzero()[0].tolist():
        pair, step_mmhg = neighbours[:, sensor], height[sensor] - beside[sensor]
        high[sensor] = _moves_with(field, sensor, pair) or _is_sheer(field, sensor, pair, step_mmhg)
    return np.asarray(high)


def _moves_with(field: Field, sensor: int, pair: Array) -> bool:
    """A tight sphincter may sit on one sensor too, but it parts two cavities that move differently."""
    own = field.pressure[:, [sensor]]
    apart_mmhg = (field.pressure[:, pair] - own).std(axis=0).max()
    return bool(apart_mmhg < max(_ALIKE_SHARE * own.std(), _ALIKE_MMHG))


def _is_sheer(field: Field, sensor: int, pair: Array, step_mmhg: float) -> bool:
    close = np.ptp(field.positions_cm[pair]) < _CLOSE_NEIGHBOURS_CM
    steady = field.usual_mmhg[sensor] - field.lowest_mmhg[sensor] < _STEADY_SHARE * step_mmhg
    return bool(close and steady and step_mmhg > _SHEER_MMHG)
