"""What each sensor reads while the esophagus is quiet."""

from dataclasses import dataclass

import numpy as np

from hrm_agent.anatomy.field import Field
from hrm_agent.anatomy.onset import Timing
from hrm_agent.anatomy.signals import mean, median, rows, spread
from hrm_agent.domain.pressures import Array

_FEWEST_QUIET_S = 3


@dataclass(frozen=True, eq=False)
class Rest:
    quiet: Array
    """The rows in which no swallow is under way."""
    low_mmhg: Array
    usual_mmhg: Array
    high_mmhg: Array
    """The top of the breaths and vascular pulses."""
    chest_mmhg: float


def mid_body(field: Field, ues_cm: float) -> slice:
    """Sensors that are in the chest however short the esophagus is."""
    return field.between(ues_cm + 5, ues_cm + 16)


def find_rest(field: Field, timing: Timing, ues_cm: float) -> Rest:
    body = mid_body(field, ues_cm)
    excess = field.pressure[:, body] - (field.level(0.15)[body] + 18)
    unrest = spread(mean(np.maximum(excess, 0)), rows(2.5), 0)
    unrest[rows(min(timing.repeats_s, default=timing.onset_s)) : rows(timing.onset_s + 9)] += 1000
    if timing.next_s is not None:
        unrest[rows(timing.next_s) : rows(timing.next_s + 6)] += 2
    quiet = (unrest < 1.5).nonzero()[0]
    if len(quiet) < rows(_FEWEST_QUIET_S):
        quiet = unrest.argsort(kind="stable")[: rows(_FEWEST_QUIET_S)]
    ordered = np.sort(field.pressure[quiet], axis=0)
    low, usual, high = (ordered[int(share * len(quiet))] for share in (0.2, 0.5, 0.92))
    return Rest(quiet, low, usual, high, median(usual[body]))
