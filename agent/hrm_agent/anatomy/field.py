"""The pressures at 10 Hz, with what each sensor usually reads."""

from bisect import bisect
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hrm_agent.domain.pressures import RATE_HZ, Floats, Pressures

BLOCK_S = 0.5
"""A mean over this long loses most of the heartbeat, and keeps the breathing and the waves."""
_FLOOR_SHARE = 0.2
"""Pressurization may fill most of a window, but it leaves this share of it alone."""
_USUAL_SHARE = 0.4
"""A swallow raises a sensor for longer than it lowers one, so rest lies a little under the median."""
_SAME_LEVEL_CM = 1e-6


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
    def lowest_mmhg(self) -> Floats:
        return np.asarray(self.pressure.min(axis=0))

    @cached_property
    def floor_mmhg(self) -> Floats:
        return np.asarray(np.quantile(self.pressure, _FLOOR_SHARE, axis=0, method="lower"))

    @cached_property
    def usual_mmhg(self) -> Floats:
        return np.asarray(np.quantile(self.pressure, _USUAL_SHARE, axis=0, method="lower"))

    @cached_property
    def swing_mmhg(self) -> Floats:
        return np.asarray(self.pressure.max(axis=0) - self.lowest_mmhg)

    @property
    def rise(self) -> Floats:
        """The pressures above each sensor's usual one."""
        return self.pressure - self.usual_mmhg

    @cached_property
    def blocks(self) -> Floats:
        """The mean pressures of each BLOCK_S."""
        return np.asarray(Pressures(self.pressure, RATE_HZ, self.positions_cm).resampled(1 / BLOCK_S))

    def between(self, top_cm: float, bottom_cm: float) -> slice:
        """The sensors in a span, or the nearest one if it holds none."""
        start = bisect(self._levels_cm, top_cm - _SAME_LEVEL_CM)
        stop = bisect(self._levels_cm, bottom_cm + _SAME_LEVEL_CM)
        return slice(start, stop) if start < stop else self.nearest((top_cm + bottom_cm) / 2)

    def nearest(self, level_cm: float) -> slice:
        """Always one sensor, however close together they lie."""
        index = int(np.abs(self.positions_cm - level_cm).argmin())
        return slice(index, index + 1)

    def below(self, level_cm: float, span_cm: tuple[float, float]) -> slice:
        """The sensors in a span that is counted down from a landmark."""
        return self.between(level_cm + span_cm[0], level_cm + span_cm[1])

    def reversed(self) -> Field:
        return Field(self.pressure[:, ::-1], self.tip_cm - self.positions_cm[::-1])

    @cached_property
    def _levels_cm(self) -> list[float]:
        return list(self.positions_cm.tolist())
