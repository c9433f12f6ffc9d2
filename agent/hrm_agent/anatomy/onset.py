"""Finds the upper sphincter, each swallow, and time zero."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hrm_agent.anatomy.field import Field
from hrm_agent.anatomy.signals import mean, median, pulses, quantile, rows, runs, spread
from hrm_agent.chicago.thresholds import RAPID_S, REPEAT_S
from hrm_agent.domain.pressures import RATE_HZ, Array

MARK_REACH_S = 6
"""A swallow further than this from the mark is some other swallow."""
USUAL_ONSET_S = 4

_PHARYNX_MMHG = 15
_PHARYNX_IN_VIEW_CM = 3
_SQUEEZE_MMHG = 18
_SHORTEST_SWALLOW_S = 0.9
_USUAL_LEAD_S = 0.5


@dataclass(frozen=True)
class Timing:
    onset_s: float
    next_s: float | None = None
    """The first swallow after time zero."""
    repeats_s: tuple[float, ...] = ()
    """The swallows that lead up to time zero, each close behind the one before."""
    run_length: int = 1
    """How many swallows follow each other rapidly around time zero."""


def find_ues(field: Field) -> float:
    """The level of the first band of resting pressure below the pharynx."""
    zone = field.between(0, min(15, 0.42 * field.tip_cm))
    tone, level_cm = field.level(0.4)[zone], field.positions_cm[zone]
    # Unlike an offset sensor or a pulsing vessel, the sphincter opens and then clamps shut.
    swing = field.ordered[-1, zone] - field.ordered[0, zone]
    score = np.minimum(tone - tone.min(), swing) + 0.05 * np.minimum(swing, 100) - 0.6 * level_cm
    peak = int(score.argmax())
    near = np.abs(level_cm - level_cm[peak]) <= 2.01
    weights = np.maximum(tone[near] - tone.min(), 1e-3) ** 2
    return float(weights @ level_cm[near] / weights.sum())


def find_swallows(field: Field, ues_cm: float | None = None, expected: bool = False) -> list[float]:
    """The start of every relaxation of the upper sphincter that belongs to a swallow, in seconds.

    Where a swallow is `expected` and nothing else shows one, a deep relaxation alone will do.
    """
    if field.duration_s < 2:
        return []
    ues_cm = find_ues(field) if ues_cm is None else ues_cm
    rise = field.pressure - field.level(0.5)
    # A cough lifts the whole catheter, and a swallow does not.
    cough = np.maximum(rise[:, field.between(ues_cm + 5, field.tip_cm)].min(axis=1), 0)
    sphincter = _sphincter(field, ues_cm)
    # An open sphincter reads the pressure of the body below it, which a bolus may raise.
    floor = np.maximum(cough + median(field.level(0.5)[field.between(ues_cm + 5, ues_cm + 14)]), 0)
    onsets_s = _by_pharynx(field, ues_cm, rise, cough, sphincter - floor)
    if onsets_s and ues_cm > _PHARYNX_IN_VIEW_CM:
        return onsets_s
    # With no sensor in the pharynx, a swallow is a relaxation that a contraction follows.
    squeeze = rise[:, field.between(ues_cm - 1.2, ues_cm + 5)].max(axis=1) - 1.3 * cough
    relaxations = _relaxations(sphincter - floor)
    starts = [start for start, end in relaxations if squeeze[end - 1 : end + rows(1.5)].max() > _SQUEEZE_MMHG]
    if not expected:  # A belch fills the body before the sphincter opens, and no striated wave follows it.
        cavity = quantile(rise[:, field.between(ues_cm + 4, ues_cm + 14)], 0.5, axis=1)
        striated = rise[:, field.between(ues_cm + 2, ues_cm + 5)].max(axis=1) - 1.3 * cough
        starts = [
            start
            for start in starts
            if cavity[max(start - 8, 0) : max(start - 2, 1)].mean() < 7
            or striated[start + 8 : start + 25].max(initial=0) > 30
        ]
    starts += [rows(at_s) for at_s in onsets_s if all(abs(rows(at_s) - other) > rows(1) for other in starts)]
    if expected:
        starts += _sudden_clamps(sphincter - floor, squeeze, starts)
    if expected and not starts:
        starts = [
            start for start, end in relaxations if sphincter[start:end].min() < 0.3 * median(sphincter) - 3
        ]
    return [max(start - 0.5, 0) / RATE_HZ for start in _apart(sorted(starts))]


def time_zero(swallows_s: list[float], mark_s: float | None) -> Timing | None:
    """The swallow nearest the mark or, where more follow closely, the last of them."""
    if not swallows_s:
        return None
    aim_s = USUAL_ONSET_S if mark_s is None else mark_s
    nearest = min(range(len(swallows_s)), key=lambda index: abs(swallows_s[index] - aim_s))
    if mark_s is not None and abs(swallows_s[nearest] - mark_s) > MARK_REACH_S:
        return None
    first, last = _chain(swallows_s, nearest, REPEAT_S)
    run_first, run_last = _chain(swallows_s, nearest, RAPID_S)
    return Timing(
        onset_s=swallows_s[last],
        next_s=swallows_s[last + 1] if last + 1 < len(swallows_s) else None,
        repeats_s=tuple(swallows_s[first:last]),
        run_length=run_last - run_first + 1,
    )


def _chain(swallows_s: list[float], index: int, gap_s: float) -> tuple[int, int]:
    close = [round(later - earlier, 2) <= gap_s for earlier, later in pairwise(swallows_s)]
    first = last = index
    while first > 0 and close[first - 1]:
        first -= 1
    while last < len(close) and close[last]:
        last += 1
    return first, last


def _sphincter(field: Field, ues_cm: float) -> Array:
    """Leaves out its lower edge, which the last swallow's wave holds shut, and the pharynx above it."""
    band = field.between(ues_cm - 1.4, ues_cm + 0.5)
    tone = field.level(0.4)[band]
    return np.asarray(field.pressure[:, band][:, tone >= tone.max() - 0.5 * abs(tone.max())].max(axis=1))


def _by_pharynx(field: Field, ues_cm: float, rise: Array, cough: Array, sphincter: Array) -> list[float]:
    """The stripping wave is the surest sign: even a weak sphincter's swallows have one."""
    if ues_cm < 1.6:
        return []
    pharynx = field.between(ues_cm - 7, ues_cm - min(2.5, ues_cm - 0.1))
    wave = mean(spread(rise[:, pharynx], 1, 1)) - 1.5 * spread(cough, 1, 1)
    # A stripping wave is over within a second, unlike a change of tone in the sphincter's upper edge.
    wave = np.minimum(wave, pulses(wave, 8))
    wave *= (wave > 2 * _PHARYNX_MMHG) | (
        spread(-sphincter, rows(1.2), 0) > -max(0.7 * median(sphincter), 25)
    )
    tallest = spread(wave, rows(6), rows(6))
    peaks = (wave >= spread(wave, 7, 7)) & (wave > _PHARYNX_MMHG) & (wave > 0.42 * tallest)
    crests = _apart([(start + end - 1) // 2 for start, end in runs(peaks)])
    if not crests:
        return []
    # The wave keeps better time than a sphincter that is still moving from the swallow before.
    lead_s = median(np.array([_relaxation_lead_s(sphincter, crest) for crest in crests]))
    return [max(crest / RATE_HZ - lead_s, 0) for crest in crests]


def _relaxation_lead_s(sphincter: Array, crest: int) -> float:
    """How long before a pharyngeal crest the sphincter's pressure was half-way down to its nadir."""
    trace = sphincter[max(crest - rows(1.3), 0) : crest + 1].tolist()
    late = max(len(trace) - rows(1), 0)
    nadir = trace.index(min(trace[late:]), late)
    depth = max(trace[: nadir + 1]) - trace[nadir]
    if depth < 8:
        return _USUAL_LEAD_S
    opened = nadir
    while trace[opened - 1] < trace[nadir] + 0.5 * depth:
        opened -= 1
    return min(max((len(trace) - opened - 0.5) / RATE_HZ, 0.25), 0.9)


def _relaxations(sphincter: Array) -> list[tuple[int, int]]:
    # After a swallow the sphincter clamps, so a repeat falls from higher up, and may not fall as far.
    around = np.maximum(np.minimum(spread(sphincter, 8, 0), spread(sphincter, 0, 10)), median(sphincter))
    floor = min(max(float(sphincter.min()), -5), 8)
    opened = (sphincter < floor + 0.4 * (around - floor)) & (around - floor > 8)
    return [(start, end) for start, end in runs(opened) if 2 <= end - start <= rows(2.5)]


def _sudden_clamps(sphincter: Array, squeeze: Array, known: list[int]) -> list[int]:
    """The swallows of a sphincter too slack to show that it relaxes."""
    sudden = (squeeze[5:] - squeeze[:-5] > 22) & (sphincter[:-5] < 25) & (squeeze[:-5] < 10)
    starts = (max(start - 2, 0) for start, _ in runs(sudden))
    return [start for start in starts if all(abs(start - other) > rows(1.5) for other in known)]


def _apart(events: list[int]) -> list[int]:
    kept = events[:1]
    for event in events[1:]:
        if event - kept[-1] >= rows(_SHORTEST_SWALLOW_S):
            kept.append(event)
    return kept
