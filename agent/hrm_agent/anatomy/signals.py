"""Operations along the time axis of a field, with their lengths in seconds."""

import math

import numpy as np
from scipy import ndimage

from hrm_agent.domain.pressures import RATE_HZ, Array


def rows(seconds: float) -> int:
    """Halves go up, so that a swallow reads the same wherever its window starts."""
    return math.floor(seconds * RATE_HZ + 0.501)


def during(start_s: float, end_s: float) -> slice:
    return slice(max(rows(start_s), 0), max(rows(end_s), 0))


def highest_near(values: Array, back_s: float, ahead_s: float) -> Array:
    """At each row, the maximum from `back_s` before it to `ahead_s` after it."""
    size = rows(back_s) + 1 + rows(ahead_s)
    origin = rows(back_s) - size // 2
    return np.asarray(ndimage.maximum_filter1d(values, size, axis=0, mode="nearest", origin=origin))


def lowest_near(values: Array, back_s: float, ahead_s: float) -> Array:
    return -highest_near(-values, back_s, ahead_s)


def smoothed(values: Array, seconds: float) -> Array:
    return np.asarray(ndimage.uniform_filter1d(values, rows(seconds), axis=0, mode="nearest"))


def pulses(values: Array, reach_s: float) -> Array:
    """How far each row stands above the lowest values within `reach_s`, on both sides of it."""
    return np.asarray(values - np.maximum(lowest_near(values, reach_s, 0), lowest_near(values, 0, reach_s)))


def held(values: Array, seconds: float) -> Array:
    """What is left of a mask, or of pressures above zero, once all that is briefer than this is cut off."""
    return np.asarray(ndimage.grey_opening(values, size=rows(seconds), axes=0, mode="constant"))


def runs(mask: Array) -> list[tuple[int, int]]:
    """The start and the end of each run of a one-dimensional mask."""
    edges = np.diff(mask, prepend=False, append=False).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
