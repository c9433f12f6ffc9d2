"""Small operations along the time axis. They sort and slice, which for one swallow beats `np.percentile`."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hrm_agent.swallow import RATE_HZ

Array = NDArray[Any]


def rows(seconds: float) -> int:
    """Halves go up, so that a swallow reads the same wherever its window starts."""
    return math.floor(seconds * RATE_HZ + 0.501)


def quantile(values: Array, share: float, axis: int = 0) -> Array:
    place = share * (values.shape[axis] - 1)
    ordered = np.sort(values, axis).swapaxes(0, axis)
    low = ordered[int(place)]
    return np.asarray(low + (place % 1) * (ordered[int(place) + 1] - low) if place % 1 else low)


def median(values: Array) -> float:
    ordered = sorted(values.tolist())
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def spread(values: Array, back: int, ahead: int) -> Array:
    """At each row, the maximum from `back` rows before it to `ahead` rows after it."""
    out = values.copy()
    for reach, flip in ((back, 1), (ahead, -1)):
        view, done = out[::flip], 0
        while done < reach:
            shift = min(done + 1, reach - done)
            view[shift:] = np.maximum(view[shift:], view[:-shift])
            done += shift
    return out


def pulses(values: Array, reach: int) -> Array:
    """How far each row stands above the lowest values within `reach` rows, on both sides of it."""
    return np.asarray(values + np.minimum(spread(-values, reach, 0), spread(-values, 0, reach)))


def held(mask: Array, length: int) -> Array:
    """The runs of `mask` that last at least `length` rows."""
    starts = ~spread(~mask, 0, length - 1)
    starts[max(len(mask) - length + 1, 0) :] = False
    return spread(starts, length - 1, 0)


def runs(mask: Array) -> list[tuple[int, int]]:
    """The start and the end of each run of a one-dimensional mask."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
