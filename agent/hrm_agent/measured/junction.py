"""The pressure across the junction, at rest and as it relaxes."""

from typing import NamedTuple

import numpy as np

from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.anatomy.signals import during, rows
from hrm_agent.anatomy.window import Event
from hrm_agent.chicago.thresholds import IRP_LOWEST_S, IRP_WINDOW_S
from hrm_agent.domain.pressures import Array

LONGEST_LIFT_CM = 5
"""The esophagus shortens as it contracts, and pulls the sphincter up by as much as this."""
_CLOSED_MMHG = 10
"""A junction that stays this far above the stomach has not opened."""
_LEFT_SHARE = 0.6
"""The sphincter has left the sleeve once that reads under this share of it."""
_STOMACH_CM = (0, 6)
"""The median over this span below the gastric landmark keeps one offset sensor from deciding the IRP."""


class JunctionPressures(NamedTuple):
    """Both are above the stomach's."""

    irp_mmhg: float | None = None
    resting_mmhg: float | None = None

    @property
    def closed(self) -> bool:
        return self.irp_mmhg is not None and self.irp_mmhg > _CLOSED_MMHG


def measure_junction(event: Event, marks: Landmarks) -> JunctionPressures:
    field, rest, sleeve = event.field, event.rest, marks.sleeve_cm
    if sleeve is None or marks.gastric is None:
        return JunctionPressures()
    gastric = np.median(field.pressure[:, field.below(marks.gastric, _STOMACH_CM)], axis=1)
    sleeved = field.pressure[:, field.between(*sleeve)].max(axis=1) - gastric
    resting_mmhg = float(sleeved[rest.quiet].mean())
    window = during(event.timing.onset_s, event.timing.onset_s + IRP_WINDOW_S)
    if window.stop > len(sleeved):
        return JunctionPressures(None, resting_mmhg)

    above = field.below(sleeve[0], (-LONGEST_LIFT_CM, 0))
    lifted = (field.pressure[:, above] - rest.usual_mmhg[above]).max(axis=1) + rest.chest_mmhg - gastric
    across = _following_the_lift(sleeved[window], lifted[window], resting_mmhg)
    return JunctionPressures(float(np.sort(across)[: rows(IRP_LOWEST_S)].mean()), resting_mmhg)


def _following_the_lift(sleeved: Array, lifted: Array, resting_mmhg: float) -> Array:
    """A sphincter that lifts out of the sleeve leaves an unbroken ridge above it.

    One that relaxes breaks the ridge, and the running minimum then keeps the arriving contraction out.
    """
    ridge = np.minimum.accumulate(np.maximum(lifted, sleeved))
    # Once the sphincter has plainly left the sleeve, a dip on its way between two sensors is not held on to.
    left = (ridge > _CLOSED_MMHG) & (sleeved < _LEFT_SHARE * ridge)
    ridge = np.where(left, np.minimum(lifted, np.maximum(ridge, resting_mmhg)), ridge)
    return np.asarray(np.maximum(sleeved, ridge))
