"""Sees how far sensors have drifted, from places whose pressure should stay as it is."""

from collections.abc import Sequence
from statistics import median

from hrm_agent.anatomy.window import Window

_SETTLING_MMHG = 5
"""A patient who settles on the table, or one sensor's own offset, accounts for this much."""


def seen_drift_mmhg(windows: Sequence[Window]) -> float:
    """For the events of one position. It is 0 where the sensors can be believed."""
    vitals = [window.vitals for window in windows if window.vitals and window.shows_a_swallow]
    # The catheter may have drifted before the first swallow, which only the air in the pharynx can show.
    in_air = median([each.air_mmhg for each in vitals if each.air_mmhg is not None] or [0])
    levels = sorted(each.level_mmhg for each in vitals)
    # The highest level is left out, since one strain or one trapped bolus can raise it.
    drift_mmhg = max([in_air, *(level - levels[0] for level in levels[:-1])])
    return drift_mmhg if drift_mmhg > _SETTLING_MMHG else 0
