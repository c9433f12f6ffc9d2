"""Makes pressures fit to read: at 10 Hz, with gaps and broken sensors bridged and heavy noise smoothed."""

import numpy as np
from scipy import ndimage

from hrm_agent.anatomy.field import Field
from hrm_agent.anatomy.sensors import broken_sensors
from hrm_agent.anatomy.signals import rows, runs
from hrm_agent.domain.pressures import RATE_HZ, Array, Floats, Pressures, interpolation

_SENSOR_RANGE_MMHG = 2000
_BRIDGED_GAP_S = 1
"""No part of a contraction is over within this time, so a shorter gap hides none."""
_DROPOUT_SHARE = 0.5
"""Where more of the sensors than this miss a sample, the fault is the catheter's and not theirs."""

_ROUGHNESS_OF_UNIT_NOISE = 1.65
"""The median size of the second differences of white noise with a deviation of 1."""
_TOLERATED_NOISE_MMHG = 1.3
"""With more noise than this, a maximum over several sensors is noticeably too high."""
_SMOOTHING_S_PER_MMHG = 0.04
_MOST_SMOOTHING_S = 0.18
"""Any more would blur the pharynx's wave away."""


def prepare(pressures: Pressures, *, swallowing: bool = True) -> Field:
    positions_cm = pressures.sensor_positions_cm - pressures.sensor_positions_cm[0]
    with np.errstate(over="ignore", invalid="ignore"):
        pressure = pressures.resampled().clip(-_SENSOR_RANGE_MMHG, _SENSOR_RANGE_MMHG)
    if len(pressure) < RATE_HZ:
        return Field(np.nan_to_num(pressure), positions_cm)
    absent, dropouts_s = _fill_gaps(pressure)

    noise_mmhg = np.median(np.abs(np.diff(pressure, 2, axis=0)[::2]), axis=0) / _ROUGHNESS_OF_UNIT_NOISE
    # Most steps take a few sensors over all the time, which is quicker with each sensor's trace in one piece.
    traces = np.asfortranarray(_smoothed(pressure, float(np.median(noise_mmhg))))
    field = Field(traces, positions_cm, dropouts_s=dropouts_s)
    broken = absent | broken_sensors(field, noise_mmhg, swallowing)
    if not broken.any():
        return field
    if not broken.all():
        traces = traces[:, ~broken] @ interpolation(positions_cm[~broken], positions_cm)
    return Field(traces, positions_cm, tuple(positions_cm[broken].tolist()), dropouts_s)


def _fill_gaps(pressure: Floats) -> tuple[Array, tuple[tuple[float, float], ...]]:
    """Bridges missing samples in time, in place. Returns the sensors and the times that miss too many."""
    missing = np.isnan(pressure)
    absent = np.zeros(pressure.shape[1], bool)
    if not missing.any():
        return absent, ()
    dropout = missing.mean(axis=1) > _DROPOUT_SHARE
    for sensor in np.flatnonzero(missing.any(axis=0)):
        gap = missing[:, sensor]
        known = (~gap).nonzero()[0]
        pressure[gap, sensor] = (
            np.interp(gap.nonzero()[0], known, pressure[known, sensor]) if len(known) else 0
        )
        absent[sensor] = any(end - start > rows(_BRIDGED_GAP_S) for start, end in runs(gap & ~dropout))
    spans_s = ((start / RATE_HZ, end / RATE_HZ) for start, end in runs(dropout))
    return absent, tuple(span for span in spans_s if span[1] - span[0] > _BRIDGED_GAP_S)


def _smoothed(pressure: Floats, noise_mmhg: float) -> Floats:
    if noise_mmhg <= _TOLERATED_NOISE_MMHG:
        return pressure
    sigma_s = min(_SMOOTHING_S_PER_MMHG * noise_mmhg, _MOST_SMOOTHING_S)
    return np.asarray(ndimage.gaussian_filter1d(pressure, sigma_s * RATE_HZ, axis=0, mode="nearest"))
