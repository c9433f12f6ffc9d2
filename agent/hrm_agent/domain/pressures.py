"""The pressure matrix and its geometry: what every other part receives."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float32]

RATE_HZ = 10
"""Both readers work at this rate."""

Unit = Literal["mmHg", "kPa", "cmH2O"]
MMHG_PER: dict[Unit, float] = {"mmHg": 1, "kPa": 7.50062, "cmH2O": 0.735559}


@dataclass(frozen=True, eq=False)
class Impedance:
    kiloohm: Floats
    """Samples x channels, top channel first, with a row for each row of the pressures. NaN is missing."""
    positions_cm: NDArray[np.float64]
    """Each channel's distance from the top pressure sensor."""


@dataclass(frozen=True, eq=False)
class Pressures:
    """A stretch of recording, as the console made it: one event's window, or a whole study."""

    pressure: Floats
    """Samples x sensors, in mmHg against the atmosphere, top sensor first. NaN is a missing sample."""
    sample_rate_hz: float
    sensor_positions_cm: NDArray[np.float64]
    """Each sensor's distance from the top one."""
    onset_s: float | None = None
    """The operator's mark, from the first row."""
    impedance: Impedance | None = None

    @property
    def duration_s(self) -> float:
        return len(self.pressure) / self.sample_rate_hz

    def part(self, first: int, until: int) -> Pressures:
        """These rows, with no mark. They share their memory with the whole."""
        rows, own = slice(first, until), self.impedance
        impedance = own and Impedance(own.kiloohm[rows], own.positions_cm)
        return replace(self, pressure=self.pressure[rows], onset_s=None, impedance=impedance)

    def resampled_impedance(self, rate_hz: float = RATE_HZ) -> Impedance | None:
        if (own := self.impedance) is None:
            return None
        channels = Pressures(own.kiloohm, self.sample_rate_hz, own.positions_cm)
        return Impedance(channels.resampled(rate_hz), own.positions_cm)

    def resampled(self, rate_hz: float = RATE_HZ) -> Floats:
        """Each row is the mean of the samples that are present in its interval."""
        step = self.sample_rate_hz / rate_hz
        rows = math.floor(len(self.pressure) / step + 1e-6)
        means = _interval_means(self.pressure, step, rows)
        if np.isnan(means).any():
            present = ~np.isnan(self.pressure)
            share = _interval_means(present.astype(np.float32), step, rows)
            means = _interval_means(np.where(present, self.pressure, np.float32(0)), step, rows)
            means /= np.where(share > 1e-3, share, np.float32(np.nan))
        return means


def _interval_means(values: Floats, step: float, rows: int) -> Floats:
    whole = round(step)
    if abs(step - whole) < 1e-9:
        return np.asarray(values[: rows * whole].reshape(rows, whole, values.shape[1]).mean(axis=1))
    # An interval's edge falls inside a sample, which is then shared between two rows.
    totals = np.zeros((len(values) + 1, values.shape[1]))
    np.cumsum(values, axis=0, dtype=np.float64, out=totals[1:])
    edges = np.arange(rows + 1) * step
    before = np.minimum(edges.astype(int), len(values) - 1)
    at_edges = totals[before] + (edges - before)[:, None] * values[before]
    return np.asarray(np.diff(at_edges, axis=0) / step, np.float32)


def interpolation(from_cm: NDArray[np.floating], to_cm: NDArray[np.floating]) -> Floats:
    """The matrix that takes pressures at `from_cm` to `to_cm`, linearly, holding the end values beyond."""
    place = np.interp(to_cm, from_cm, np.arange(len(from_cm))).astype(np.float32)
    distance = np.abs(np.arange(len(from_cm), dtype=np.float32)[:, None] - place)
    return np.asarray(np.maximum(1 - distance, 0))
