"""Sees from one window that the catheter is back to front, or does not end in the stomach."""

import numpy as np

from hrm_agent.anatomy.field import Field
from hrm_agent.anatomy.signals import held, pulses
from hrm_agent.anatomy.swallows import find_swallows
from hrm_agent.anatomy.throat import COUGH_TIMES, cough_mmhg
from hrm_agent.anatomy.ues import find_ues
from hrm_agent.chicago.thresholds import FRONT_MMHG
from hrm_agent.domain.pressures import RATE_HZ

_END_SHARE = 0.3
"""The throat lies within this share of the catheter from one of its ends."""
_PULSE_HALF_S = 0.6
_PULSE_MMHG, _PULSE_TIMES = 25, 3
"""The pharynx gives a brief pulse of this much, and of this many times any in the stomach."""
_JOLT_MMHG, _JOLT_TIMES = 10, 1.6
"""Striated muscle changes its pace by this much in a row, and this many times more than the junction."""
_UPWARD_S_PER_CM = 0.15
"""Peristalsis takes at least this long over each cm."""
_STOMACH_CM = 2
"""At least this much of a catheter lies in the stomach."""
_BREATHING_LIKENESS = 0.75
"""The stomach mirrors the chest's breathing this closely. A wandering sphincter does not."""

_SQUEEZE_MMHG, _SQUEEZE_S = 50, 0.5
"""The top of the stomach never presses this hard by itself, for this long."""

_TWINS = 5
"""This many of the lowest sensors are each searched for a twin."""
_SHORTEST_LOOP_CM = 12
_TWIN_LIKENESS = 0.9
_FOLD_UNLIKENESS = 0.25
"""The bend between two twins lies at another level, so it correlates less with them by this much."""
_SHARED_RISE_MMHG = 4
"""A rise of this much everywhere is a cough or a strain, which makes any two sensors alike."""


def is_reversed(field: Field) -> bool:
    """One of three signs puts the throat at the bottom, and a swallow is to be found there."""
    at_top, at_tip = _pulses_mmhg(field)
    if at_top > max(_PULSE_TIMES * at_tip, _PULSE_MMHG):
        return False
    if at_tip > max(_PULSE_TIMES * at_top, _PULSE_MMHG) or _is_quicker_below(field) or _wave_climbs(field):
        turned = field.reversed()
        return bool(find_swallows(turned, find_ues(turned)))
    return False


def breathes_upside_down(field: Field) -> bool:
    """For a window with no swallow: the top breathes as a stomach does, and the tip lies still as in air."""
    traces = field.blocks - field.blocks.mean(axis=0)
    chest = np.median(
        traces[:, field.between(_END_SHARE * field.tip_cm, (1 - _END_SHARE) * field.tip_cm)], axis=1
    )
    # The 1 mmHg keeps two still sensors from seeming alike.
    alike = chest @ traces / ((np.linalg.norm(chest) + 1) * (np.linalg.norm(traces, axis=0) + 1))
    against = alike[field.between(0, _STOMACH_CM)].max() < -_BREATHING_LIKENESS
    return bool(against and alike[-1] > -_BREATHING_LIKENESS / 2)


def _pulses_mmhg(field: Field) -> tuple[float, float]:
    ends_and_middle = field.pressure[:, [0, len(field.positions_cm) // 2, -1]]
    top, middle, tip = pulses(ends_and_middle, _PULSE_HALF_S).T
    return (top - COUGH_TIMES * middle).max(), (tip - COUGH_TIMES * middle).max()


def _is_quicker_below(field: Field) -> bool:
    jolts = np.abs(np.diff(field.pressure, 2, axis=0))
    sharpest = (jolts - COUGH_TIMES * jolts[:, [len(field.positions_cm) // 2]]).max(axis=0)
    end_cm = _END_SHARE * field.tip_cm
    top, bottom = (
        sharpest[field.between(0, end_cm)],
        sharpest[field.between(field.tip_cm - end_cm, field.tip_cm)],
    )
    return bool(bottom.max() > max(_JOLT_TIMES * top.max(), _JOLT_MMHG))


def _wave_climbs(field: Field) -> bool:
    body = field.between(_END_SHARE * field.tip_cm, (1 - _END_SHARE) * field.tip_cm)
    contracts = field.rise[:, body].max(axis=0) > FRONT_MMHG
    peaks_s = field.pressure[:, body].argmax(axis=0)[contracts] / RATE_HZ
    pace = np.diff(peaks_s) / np.diff(field.positions_cm[body][contracts])
    return bool(len(pace) > len(contracts) / 2 and np.median(pace) < -_UPWARD_S_PER_CM)


def tip_is_squeezed(field: Field) -> bool:
    """A wave passes over the last sensor, so that lies in the esophagus or the throat."""
    cough = cough_mmhg(field.rise[:, field.between(_END_SHARE * field.tip_cm, field.tip_cm)])
    return bool(held(field.rise[:, -1] - COUGH_TIMES * cough, _SQUEEZE_S).max() > _SQUEEZE_MMHG)


def is_curled(field: Field) -> bool:
    """A catheter that doubles back records the same level twice, with something else in between."""
    sensors = len(field.positions_cm)
    blocks = field.blocks - field.floor_mmhg
    shared = blocks[:, field.between(_END_SHARE * field.tip_cm, field.tip_cm)].min(axis=1) > _SHARED_RISE_MMHG
    traces = blocks[~(shared | np.roll(shared, 1) | np.roll(shared, -1))]
    if not len(traces):
        return False
    traces -= traces.mean(axis=0)
    traces /= np.linalg.norm(traces, axis=0) + 1  # The 1 mmHg keeps two still sensors from seeming alike.
    lowest = np.arange(sensors - min(_TWINS, sensors // _TWINS), sensors)
    likeness = traces[:, lowest].T @ traces
    twins = likeness[:, field.between(0, field.tip_cm - _SHORTEST_LOOP_CM)].argmax(axis=1)
    alike, at_fold = likeness[range(len(lowest)), [twins, (twins + lowest) // 2]]
    return bool(np.median(alike) > _TWIN_LIKENESS and np.median(alike - at_fold) > _FOLD_UNLIKENESS)
