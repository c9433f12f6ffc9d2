"""A swallow made fit to read: at 10 Hz, with broken sensors bridged and heavy noise smoothed."""

from bisect import bisect
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hrm_agent.anatomy.signals import median, padded, runs
from hrm_agent.domain.pressures import RATE_HZ, Array, Floats, Pressures, interpolation

_SENSOR_RANGE_MMHG = 2000
_TOLERATED_NOISE_MMHG = 1.3
_FAR_OFFSET_MMHG = 25
_SHEER_OFFSET_MMHG = 45
_BRIDGED_GAP_S = 1


@dataclass(frozen=True, eq=False)
class Field:
    pressure: Floats
    """Rows at RATE_HZ x sensors, with no missing value."""
    positions_cm: NDArray[np.float64]
    broken_cm: tuple[float, ...] = ()
    """The sensors whose pressures were bridged from their neighbours."""
    dropouts_s: tuple[tuple[float, float], ...] = ()
    """Where most of the catheter gave no samples, for too long to bridge."""

    @property
    def duration_s(self) -> float:
        return len(self.pressure) / RATE_HZ

    @property
    def tip_cm(self) -> float:
        return self._levels_cm[-1]

    @cached_property
    def _levels_cm(self) -> list[float]:
        return list(self.positions_cm.tolist())

    @cached_property
    def ordered(self) -> Floats:
        """Each sensor's pressures, lowest first."""
        return np.sort(self.pressure, axis=0)

    def level(self, share: float) -> Floats:
        """The pressure that each sensor stays under for this share of the time."""
        return self.ordered[int(share * (len(self.pressure) - 1))]  # type: ignore[no-any-return]

    def between(self, top_cm: float, bottom_cm: float) -> slice:
        """The sensors in a span, or the nearest one if it holds none."""
        start, stop = bisect(self._levels_cm, top_cm - 1e-6), bisect(self._levels_cm, bottom_cm + 1e-6)
        if start >= stop:
            start = int(np.abs(self.positions_cm - (top_cm + bottom_cm) / 2).argmin())
            stop = start + 1
        return slice(start, stop)

    def reversed(self) -> "Field":
        return Field(self.pressure[:, ::-1], self.tip_cm - self.positions_cm[::-1])


def prepare(swallow: Pressures) -> Field:
    positions_cm = swallow.sensor_positions_cm - swallow.sensor_positions_cm[0]
    with np.errstate(over="ignore", invalid="ignore"):
        pressure = swallow.resampled().clip(-_SENSOR_RANGE_MMHG, _SENSOR_RANGE_MMHG)
    if len(pressure) < RATE_HZ:
        return Field(np.nan_to_num(pressure), positions_cm)
    absent, dropouts_s = _fill_gaps(pressure)

    roughness = np.abs(pressure[2::2] + pressure[:-2:2] - 2 * pressure[1:-1:2])
    # White noise of deviation 1 has second differences with a median size of 1.65.
    noise_mmhg = np.sort(roughness, axis=0)[len(roughness) // 2] / 1.65
    typical_noise_mmhg = median(noise_mmhg)
    # Most steps take a few sensors over all the time, which is quicker with each sensor's trace in one piece.
    traces = np.asfortranarray(_smoothed(pressure, typical_noise_mmhg))
    field = Field(traces, positions_cm, dropouts_s=dropouts_s)
    broken = absent | _faulty(field) | (noise_mmhg > 12 + 4 * typical_noise_mmhg)
    if not broken.any():
        return field
    bridged = field.pressure
    if not broken.all():
        bridged = bridged[:, ~broken] @ interpolation(positions_cm[~broken], positions_cm)
    return Field(bridged, positions_cm, tuple(positions_cm[broken].tolist()), dropouts_s)


def _fill_gaps(pressure: Floats) -> tuple[Array, tuple[tuple[float, float], ...]]:
    """Bridges missing samples in time, in place. Returns the sensors and the times that miss too many."""
    missing = np.isnan(pressure)
    absent = np.zeros(pressure.shape[1], bool)
    if not missing.any():
        return absent, ()
    dropout = missing.mean(axis=1) > 0.5
    for sensor in np.flatnonzero(missing.any(axis=0)):
        gap = missing[:, sensor]
        known = (~gap).nonzero()[0]
        pressure[gap, sensor] = (
            np.interp(gap.nonzero()[0], known, pressure[known, sensor]) if len(known) else 0
        )
        absent[sensor] = any(end - start > _BRIDGED_GAP_S * RATE_HZ for start, end in runs(gap & ~dropout))
    spans_s = ((start / RATE_HZ, end / RATE_HZ) for start, end in runs(dropout))
    return absent, tuple(span for span in spans_s if span[1] - span[0] > _BRIDGED_GAP_S)


def _smoothed(pressure: Floats, noise_mmhg: float) -> Floats:
    """Smooths just enough that a maximum over several sensors is not mostly noise."""
    if noise_mmhg <= _TOLERATED_NOISE_MMHG:
        return pressure
    sigma_rows = min(0.3 + (noise_mmhg / _TOLERATED_NOISE_MMHG) ** 2 / 5, 1.8)
    kernel = np.exp(-0.5 * (np.arange(-4, 5, dtype=np.float32) / sigma_rows) ** 2)
    windows = sliding_window_view(padded(pressure, 4, 4), len(kernel), axis=0)
    return np.asarray(windows @ (kernel / kernel.sum()), np.float32)


def _faulty(field: Field) -> Array:
    """The sensors that are stuck, deaf to what their neighbours feel, or far offset."""
    # Pressurization may fill more than half of the window.
    lowest, usual = field.ordered[0], field.level(0.2)
    swing = field.ordered[-1] - lowest
    above, below = np.arange(len(swing)) - 1, np.arange(len(swing)) + 1
    above[0], below[-1] = 1, len(swing) - 2
    stuck = swing < 0.15
    # The pharynx and the stomach may be still right beside an active sphincter.
    deaf = swing < 0.06 * np.minimum(swing[above], swing[below])
    deaf[[0, -1]] = False

    floor = median(usual)
    low = (usual < floor - _FAR_OFFSET_MMHG) & (usual < np.minimum(usual[above], usual[below]) - 20)
    beside = np.maximum(lowest[above], lowest[below])
    high = (lowest > beside + _FAR_OFFSET_MMHG) & (beside - floor < 0.3 * (lowest - floor))
    for sensor in high.nonzero()[0]:
        # A tight sphincter may sit on one sensor too, but it parts two cavities that move differently.
        traces = field.pressure[:, [above[sensor], sensor, below[sensor]]]
        apart = np.diff(traces, axis=1).std(axis=0)
        # No sphincter stays this steady, and this far above both of the sensors 1 cm away.
        span_cm = field.positions_cm[below[sensor]] - field.positions_cm[above[sensor]]
        fall_mmhg = field.level(0.5)[sensor] - lowest[sensor]
        sheer = span_cm < 2.5 and lowest[sensor] - beside[sensor] > max(_SHEER_OFFSET_MMHG, 3.5 * fall_mmhg)
        high[sensor] = sheer or apart.max() < max(0.8 * traces[:, 1].std(), 2.5)
    return np.asarray(stuck | deaf | low | high | (usual < floor - 45) | (lowest > 250))
