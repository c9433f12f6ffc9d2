"""The pace of a patient's breath, heart and pharynx, from the vitals of any number of windows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from hrm_agent.anatomy.vitals import PER_MINUTE, Vitals
from hrm_agent.domain.pressures import Array

_PEAK_BINS, _APART_BINS, _BACKGROUND_BINS = 3, 11, 31
"""A rhythm wanders by 3 a minute, lies 6 from any other, and stands out from the 18 to either side."""
_PLAIN_BREATH_POWER = 4
"""Chance alone stays under this."""
_MOST_BREATHS_PER_MINUTE = 55
"""A faster peak is the heart's."""
_FAINT_HEART_TIMES = 1.45
"""A heart may stand out this little where its overtone is plain."""
_PLAIN_HEART_TIMES, _ONE_WINDOW_TIMES = 1.6, 0.6
"""Noise never stands this many times above its background, or this much more in a single window."""
_FEWEST_BEATS_A_BREATH = 2.4
"""Slower peaks are the breath and its first overtone."""
_SLOWEST_BEATS_PER_MINUTE = 22
"""With no breath to go by, slower peaks may be the breath's."""
_USUAL_BEATS_PER_MINUTE = (55, 110)
_OVERTONE_SHARE = 0.11
"""A heart speeds up as its owner swallows, so an overtone lies only within this share of a whole multiple."""


class Rhythms(NamedTuple):
    """Each is None where it does not plainly show."""

    breaths_per_minute: float | None
    beats_per_minute: float | None
    wave_s: float | None


def find_rhythms(vitals: Sequence[Vitals]) -> Rhythms:
    breaths = _breaths(vitals)
    # A second swallow or the sphincter's edge can only widen a wave, so a narrow one speaks for all.
    waves_s = sorted(each.wave_s for each in vitals if each.wave_s)
    wave_s = waves_s[len(waves_s) // 3] if len(waves_s) > len(vitals) / 2 else None
    return Rhythms(breaths, _beats(vitals, breaths or 0), wave_s)


def _pooled(spectra: list[Array]) -> Array:
    return np.asarray(ndimage.uniform_filter1d(np.mean(spectra, axis=0), _PEAK_BINS))


def _breaths(vitals: Sequence[Vitals]) -> float | None:
    power = _pooled([each.breathing for each in vitals])[PER_MINUTE < _MOST_BREATHS_PER_MINUTE]
    peak = 1 + int(power[1:-1].argmax())
    if power[peak] < _PLAIN_BREATH_POWER:
        return None
    near = slice(max(peak - _PEAK_BINS, 1), min(peak + _PEAK_BINS + 1, len(power)))
    return float(np.average(PER_MINUTE[near], weights=np.maximum(power[near] - power[peak] / 2, 0)))


def _beats(vitals: Sequence[Vitals], breaths_per_minute: float) -> float | None:
    power = _pooled([each.pulsing for each in vitals])
    background = ndimage.median_filter(power, _BACKGROUND_BINS, mode="nearest")
    times = np.divide(power, background, out=np.ones_like(power), where=background > 0)
    slowest = max(_FEWEST_BEATS_A_BREATH * breaths_per_minute, _SLOWEST_BEATS_PER_MINUTE)
    crests = (times >= _FAINT_HEART_TIMES) & (times == ndimage.maximum_filter1d(times, _APART_BINS))
    peaks = {float(PER_MINUTE[at]): times[at] for at in np.flatnonzero(crests) if PER_MINUTE[at] > slowest}
    least = _PLAIN_HEART_TIMES + _ONE_WINDOW_TIMES / len(vitals)
    if not (plain := sorted((each for each in peaks if peaks[each] >= least), key=lambda each: -peaks[each])):
        return None
    halves = [each for each in peaks if _is_overtone(plain[0], each, (2,))]
    # Long contractions leave peaks too, so one that could be the heart is believed before a stronger one.
    usual = [each for each in plain if _USUAL_BEATS_PER_MINUTE[0] <= each <= _USUAL_BEATS_PER_MINUTE[1]]
    beats = [*halves, *(each for each in usual if not _is_overtone(each, plain[0], (2, 3))), *plain][0]
    # A sharp breath has overtones, each weaker than the last, which would pass for a slow heart.
    own, before = np.interp((beats, beats - breaths_per_minute), PER_MINUTE, power)
    return None if before > own else beats


def _is_overtone(per_minute: float, of_per_minute: float, orders: tuple[int, ...]) -> bool:
    return any(abs(per_minute / of_per_minute / order - 1) < _OVERTONE_SHARE for order in orders)
