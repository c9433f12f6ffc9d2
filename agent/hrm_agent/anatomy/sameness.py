"""Whether two windows hold the very same swallow, as when a console resends one without its drift."""

import numpy as np

from hrm_agent.domain.pressures import RATE_HZ, Array, Pressures

_SHARED_PART = 0.5
"""The windows must have this much of the shorter one in common."""
_ROUNDING_MMHG = 0.4
"""Rounding to whole mmHg leaves less than this unexplained."""
_UNEXPLAINED_SHARE = 0.1
"""Two swallows of one patient leave far more of a sensor's swing unexplained, at most levels."""
_MENDED_SENSORS = 2
"""A console may also have mended this many broken sensors."""


def same_swallow(old: Pressures, new: Pressures) -> bool:
    """Each sensor's offset, drift and gain may differ, and so may the ends of the window."""
    if old.pressure.shape[1] != new.pressure.shape[1]:
        return False
    # The samples are first compared as they came, since it may be their rate or their order that is mended.
    if any(_match(old.pressure, each, new.sample_rate_hz) for each in (new.pressure, new.pressure[:, ::-1])):
        return True
    rate_hz = min(old.sample_rate_hz, new.sample_rate_hz)
    return old.sample_rate_hz != new.sample_rate_hz and _match(
        old.resampled(rate_hz), new.resampled(rate_hz), rate_hz
    )


def _match(old: Array, new: Array, rate_hz: float) -> bool:
    shortest = min(len(old), len(new))
    if shortest < rate_hz:
        return np.array_equal(old[:shortest], new[:shortest], equal_nan=True)
    lag = _lag(old, new)
    old, new = old[max(lag, 0) :], new[max(-lag, 0) :]
    shared = min(len(old), len(new))
    if shared < _SHARED_PART * shortest:
        return False
    missing = np.isnan(old[:shared]) | np.isnan(new[:shared])
    old, new = (_swings(each[:shared], missing, rate_hz) for each in (old, new))
    old_mmhg, new_mmhg = old.std(axis=0), new.std(axis=0)
    correlation = ((old * new).mean(axis=0) / np.maximum(old_mmhg * new_mmhg, 1e-9)).clip(0, 1)
    swing_mmhg = np.maximum(old_mmhg, new_mmhg)
    unexplained_mmhg = np.sqrt(1 - correlation**2) * swing_mmhg
    differs = unexplained_mmhg > _ROUNDING_MMHG + _UNEXPLAINED_SHARE * swing_mmhg
    return bool(differs.sum() <= _MENDED_SENSORS)


def _lag(old: Array, new: Array) -> int:
    """The row of the old window at which the new one starts. It is negative if the new one starts sooner."""
    length = len(old) + len(new)
    first, second = (np.fft.rfft(np.nan_to_num(np.diff(each, axis=0)), length, axis=0) for each in (old, new))
    # With each frequency given the same weight, the match is one sharp peak, whatever each sensor's gain.
    cross = (first * second.conj()).sum(axis=1)
    lag = int(np.fft.irfft(cross / np.maximum(np.abs(cross), 1e-9), length).argmax())
    return lag if lag < len(old) else lag - length


def _swings(pressure: Array, missing: Array, rate_hz: float) -> Array:
    """The pressures at about 10 Hz, less each sensor's offset and drift."""
    step = max(round(rate_hz / RATE_HZ), 1)
    present = np.where(missing, 0, pressure)
    filled = np.where(missing, present.sum(axis=0) / np.maximum((~missing).sum(axis=0), 1), present)
    means = filled[: len(filled) // step * step].reshape(-1, step, filled.shape[1]).mean(axis=1)
    line = np.vander(np.linspace(-1, 1, len(means)), 2)
    return np.asarray(means - line @ np.linalg.lstsq(line, means)[0])
