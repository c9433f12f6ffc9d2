"""A straight leg raise, which presses the stomach. A sound junction keeps that from the esophagus."""

import numpy as np

from hrm_agent.anatomy.event import Stillness
from hrm_agent.anatomy.field import BLOCK_S
from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.anatomy.signals import during, held, rows, runs, smoothed
from hrm_agent.chicago.thresholds import LEG_RAISE_ABDOMEN_PERCENT, LEG_RAISE_LEVEL_CM, LEG_RAISE_S
from hrm_agent.domain.further import LegRaise
from hrm_agent.domain.notes import Note
from hrm_agent.domain.pressures import RATE_HZ, Array, interpolation
from hrm_agent.measured import quality
from hrm_agent.measured.bridging import check_sensors
from hrm_agent.measured.junction import Sleeve

_COUGH_S = 1
"""A rise that is over within this time is a cough or a heartbeat, and no peak."""
_SHORTEST_S = 3
"""The legs must stay up this long."""
_MARK_REACH_S = (-4, 12)
"""They are up within this time of the mark."""
_MOVING_S = 1
"""They take this long to rise, and to come down."""
_RESTING_S, _FEWEST_RESTING_S = 10, 2
"""The resting peak is taken from this much of the nearest rest, and needs this much at least."""
_LEAST_RISE_MMHG = 3
"""One breath may be this much deeper than another, which matters where the stomach rests near zero."""
_SWING, _WAVE_MMHG = (0.2, 1), 8
"""Between these quantiles, a wave makes a trace swing by this much more."""
_AGAIN = f"Repeat: a straight leg, held at 45° for {LEG_RAISE_S} s, with no swallow."


def examine_leg_raise(
    event: Stillness, marks: Landmarks, mark_s: float | None
) -> tuple[LegRaise | None, list[Note]]:
    if (sleeve := Sleeve.of(event, marks)) is None:
        return None, [quality.NOT_ACROSS]
    field, level_cm = event.field, np.array([marks.les_top - LEG_RAISE_LEVEL_CM])
    stomach = _without_coughs(sleeve.gastric_mmhg)
    esophagus = _without_coughs((field.pressure @ interpolation(field.positions_cm, level_cm))[:, 0])
    first, last = _raised(stomach, mark_s)
    resting = _resting(event, first, last)
    start_s, end_s = first / RATE_HZ, last / RATE_HZ
    notes = check_sensors(event, marks, (start_s, end_s))
    if not event.undisturbed[first:last].all() or (event.swallows_s and not len(resting)):
        message = f"A swallow's wave ran into the leg raise. {quality.AGAIN}."
        return None, [Note(code="swallowed", message=message), *notes]
    if not len(resting):
        return None, [quality.too_short(field.duration_s, "leg_raise"), *notes]

    def unsteady_mmhg(trace: Array) -> float:
        """How much more it swings during the raise than at rest."""
        return float(
            np.ptp(np.quantile(trace[first:last], _SWING)) - np.ptp(np.quantile(trace[resting], _SWING))
        )

    # The legs press the esophagus only through the stomach, so it is as steady as that.
    if unsteady_mmhg(esophagus) > max(unsteady_mmhg(stomach), 0) + _WAVE_MMHG:
        message = f"A contraction of the esophagus ran into the leg raise. {_AGAIN}"
        return None, [Note(code="swallowed", message=message), *notes]

    def rise_mmhg(trace: Array) -> float:
        return round(float(trace[first:last].max() - trace[resting].max()), 1)

    abdomen_mmhg = rise_mmhg(stomach)
    needed_mmhg = max(float(stomach[resting].max()) * LEG_RAISE_ABDOMEN_PERCENT / 100, _LEAST_RISE_MMHG)
    if abdomen_mmhg < needed_mmhg:
        lack = f"The stomach rose by {max(abdomen_mmhg, 0):.1f} mmHg, of at least {needed_mmhg:.1f}."
        notes.append(Note(code="no_abdominal_rise", message=f"{lack} {_AGAIN}"))
    elif _is_brief(stomach[first:last], float(stomach[resting].min()), abdomen_mmhg):
        notes.append(Note(code="no_abdominal_rise", message=f"The stomach rose only briefly. {_AGAIN}"))
    return LegRaise(
        start_s=start_s,
        end_s=end_s,
        landmarks_cm=marks.published,
        abdominal_rise_mmhg=abdomen_mmhg,
        esophageal_rise_mmhg=rise_mmhg(esophagus),
    ), notes


def _without_coughs(trace: Array) -> Array:
    lowest_mmhg = trace.min()
    return smoothed(held(trace - lowest_mmhg, _COUGH_S) + lowest_mmhg, BLOCK_S)


def _raised(stomach: Array, mark_s: float | None) -> tuple[int, int]:
    """The rows near the mark in which the stomach stays in the upper half of its range."""
    lasting = held(stomach - stomach.min(), _SHORTEST_S)
    near = slice(0, None) if mark_s is None else during(*(mark_s + at_s for at_s in _MARK_REACH_S))
    top = near.start + int(lasting[near].argmax())
    halfway_mmhg = (lasting[top] + np.quantile(lasting, 0.2)) / 2
    if lasting[top] - halfway_mmhg < _LEAST_RISE_MMHG / 2:
        # Nothing stands out, so the time that the mark names is measured.
        start = rows(mark_s or 0)
        return start, min(start + rows(LEG_RAISE_S), len(stomach))
    return next((start, end) for start, end in runs(lasting >= halfway_mmhg) if start <= top < end)


def _resting(event: Stillness, first: int, last: int) -> Array:
    """The rows of rest that are nearest to it, on either side. None, if they are too few."""
    free = np.intersect1d(event.rest.quiet, np.flatnonzero(event.undisturbed))
    before, after = free[free < first - rows(_MOVING_S)], free[free >= last + rows(_MOVING_S)]
    resting = np.concatenate((before[::-1], after))[: rows(_RESTING_S)]
    return resting if len(resting) >= rows(_FEWEST_RESTING_S) else resting[:0]


def _is_brief(raised: Array, lowest_mmhg: float, rise_mmhg: float) -> bool:
    return bool((raised > lowest_mmhg + rise_mmhg / 2).sum() < rows(_SHORTEST_S))
