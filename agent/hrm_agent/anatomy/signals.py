"""Small operations along the time axis. For one swallow, NumPy's general ones cost more than the work."""

import math

import numpy as np

from hrm_agent.domain.pressures import RATE_HZ, Array


def rows(seconds: float) -> int:
    """Halves go up, so that a swallow reads the same wherever its window starts."""
    return math.floor(seconds * RATE_HZ + 0.501)


def quantile(values: Array, share: float, axis: int = 0) -> Array:
    place = share * (values.shape[axis] - 1)
    ordered = np.sort(values, axis).swapaxes(0, axis)
    low = ordered[int(place)]
    return np.asarray(low + (place % 1) * (ordered[int(place) + 1] - low) if place % 1 else low)


def median(values: Array) -> float:
    ordered = values.copy()
    ordered.sort()
    return float(ordered.item(len(ordered) // 2) + ordered.item((len(ordered) - 1) // 2)) / 2


def mean(values: Array) -> Array:
    """Along the last axis."""
    return np.asarray(np.add.reduce(values, -1) / values.shape[-1])


def window_maxima(values: Array, width: int) -> Array:
    """The maximum of each whole window of `width` rows."""
    done = 1
    while done < width:
        shift = min(done, width - done)
        values, done = np.maximum(values[shift:], values[:-shift]), done + shift
    return values


def padded(values: Array, back: int, ahead: int) -> Array:
    """With the first and the last row repeated."""
    return values.take(np.arange(-back, len(values) + ahead), 0, mode="clip")


def spread(values: Array, back: int, ahead: int) -> Array:
    """At each row, the maximum from `back` rows before it to `ahead` rows after it."""
    return window_maxima(padded(values, back, ahead), back + 1 + ahead)


def pulses(values: Array, reach: int) -> Array:
    """How far each row stands above the lowest values within `reach` rows, on both sides of it."""
    depths = window_maxima(padded(-values, reach, reach), reach + 1)
    return np.asarray(values + np.minimum(depths[:-reach], depths[reach:]))


def held(mask: Array, length: int) -> Array:
    """The runs of `mask` that last at least `length` rows."""
    starts = np.zeros((len(mask) + length - 1, *mask.shape[1:]), bool)
    starts[length - 1 : len(mask)] = ~window_maxima(~np.ascontiguousarray(mask), length)
    return window_maxima(starts, length)


def runs(mask: Array) -> list[tuple[int, int]]:
    """The start and the end of each run of a one-dimensional mask."""
    framed = np.zeros(len(mask) + 2, bool)
    framed[1:-1] = mask
    edges = (framed[1:] != framed[:-1]).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
