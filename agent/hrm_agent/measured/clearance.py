"""Whether a bolus left the esophagus. Fluid conducts, so impedance falls while it lies at a level."""

from typing import Literal

import numpy as np

from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.anatomy.signals import rows, runs, smoothed
from hrm_agent.anatomy.timing import Timing
from hrm_agent.chicago.thresholds import SHORTEST_AFTER_S
from hrm_agent.domain.pressures import Array, Impedance
from hrm_agent.measured.body import swallow_span

_Transit = Literal["left", "stayed", "unseen"]

_CLEAR_OF_LES_CM = 1
"""A channel nearer to the sphincter than this dips into the stomach."""
_BASELINE_S = 5
"""A level's baseline is its median over this long before the swallow."""
_SMOOTHING_S = 0.3
_LEAST_FALL_SHARE = 0.25
"""Breathing and the heart lower a level by less than this share of its baseline."""
_GONE_S = 4
"""A contraction that fails to strip the bolus lifts the impedance too, but for less than this."""
_LAST_S = 1
_MOST_MISSING_SHARE = 0.2


def bolus_cleared(impedance: Impedance, timing: Timing, marks: Landmarks) -> bool | None:
    """None where the impedance does not show it, as in an esophagus that was full before the swallow."""
    z, middle_cm = impedance.positions_cm, (marks.ues + marks.les_top) / 2
    before = impedance.kiloohm[: max(rows(timing.first_s), 1)][-rows(_BASELINE_S) :]
    after = impedance.kiloohm[swallow_span(timing)]

    def transits(top_cm: float, bottom_cm: float) -> set[_Transit]:
        channels = np.flatnonzero((z >= top_cm) & (z <= bottom_cm))
        return {seen for each in channels if (seen := _transit(before[:, each], after[:, each]))}

    lower = transits(middle_cm, marks.les_top - _CLEAR_OF_LES_CM)
    if lower == {"left"}:
        return True
    # A bolus that stops in the upper body never reaches the lower levels.
    stayed = "stayed" in lower or (lower == {"unseen"} and "stayed" in transits(marks.transition, middle_cm))
    return False if stayed and len(after) >= rows(SHORTEST_AFTER_S) else None


def _transit(before: Array, after: Array) -> _Transit | None:
    """None for a channel that is dead."""
    before, present = before[~np.isnan(before)], after[~np.isnan(after)]
    if not len(before) or len(present) < (1 - _MOST_MISSING_SHARE) * len(after) or present.max() <= 0:
        return None
    baseline, trace = float(np.median(before)), smoothed(present, _SMOOTHING_S)
    lowest = int(trace.argmin())
    if trace[lowest] > (1 - _LEAST_FALL_SHARE) * baseline:
        return "unseen"
    back = trace[lowest:] > (baseline + trace[lowest]) / 2
    gone = any(end - start >= rows(_GONE_S) for start, end in runs(back))
    return "left" if gone or back[-rows(_LAST_S) :].all() else "stayed"
