"""Tells bolus pressure from contraction.

Fluid has one pressure throughout, so the sensors in it read alike. Muscle presses unevenly.
"""

from dataclasses import dataclass

import numpy as np

from hrm_agent.anatomy.signals import held
from hrm_agent.chicago.thresholds import PRESSURIZED_FOR_S, PRESSURIZED_MMHG, RAISED_BOLUS_MMHG
from hrm_agent.domain.pressures import Array
from hrm_agent.domain.vocabulary import Pressurization
from hrm_agent.measured.body import Body
from hrm_agent.measured.compartment import Compartment, find_compartment
from hrm_agent.measured.junction import LONGEST_LIFT_CM

_LOW_MIDDLE_HIGH = (0.05, 0.5, 0.85)
"""These quantiles along the body leave out one sensor that reads low, and a few that are on a vessel."""
_EVEN_TIMES, _EVEN_MMHG = 1.25, 5
"""Sensors in one fluid read no more than this many times the lowest of them, plus this much."""
_VESSEL_MMHG = 3
"""The highest of them may read this much more again, from the pulse beside it."""
_TOP_CM, _SEALED_TIMES = 3, 1.1
"""Where this much of the top presses this many times harder than the rest, the striated muscle is at work."""
_UNEVEN_SHARE, _UNEVEN_FROM_MMHG = 0.2, 10
"""Some sensors read above their common rise by this share of it, once it is past this much."""


@dataclass(frozen=True, eq=False)
class Fluid:
    whole_mmhg: float
    """The highest pressure held evenly from one sphincter to the other."""
    nearly_whole_mmhg: float
    """The same, allowing for a contraction at the top."""
    shared_mmhg: Array
    """For each row, the most that the pressure common to the whole body can account for."""
    compartment: Compartment

    def pressurization(self, contracts: bool) -> Pressurization:
        """Pressure below a contraction at the top is a compartment only if that contraction travels on."""
        if (self.whole_mmhg if contracts else self.nearly_whole_mmhg) >= PRESSURIZED_MMHG:
            return "panesophageal"
        return "compartmentalized" if self.highest_mmhg >= PRESSURIZED_MMHG else "normal"

    @property
    def highest_mmhg(self) -> float:
        return max(self.compartment.mmhg, self.nearly_whole_mmhg)


def find_fluid(body: Body, junction_closed: bool) -> Fluid:
    z = body.positions_cm[body.lumen]
    pressure = _unshortened(body.levelled, z)
    low, middle, high = np.quantile(pressure, _LOW_MIDDLE_HIGH, axis=1, method="nearest")
    mostly = middle < _even_up_to(low)
    sealed_at_top = pressure[:, z <= z[0] + _TOP_CM].mean(axis=1) > _SEALED_TIMES * middle + _VESSEL_MMHG
    throughout = mostly & (high < _even_up_to(low) + _VESSEL_MMHG) & ~sealed_at_top
    uneven_mmhg = _UNEVEN_SHARE * np.maximum(middle - body.chest_mmhg - _UNEVEN_FROM_MMHG, 0)
    return Fluid(
        whole_mmhg=float(held(middle * (throughout & ~body.straining), PRESSURIZED_FOR_S).max()),
        nearly_whole_mmhg=float(held(middle * (mostly & ~body.straining), PRESSURIZED_FOR_S).max()),
        shared_mmhg=np.where(mostly, middle + uneven_mmhg, low),
        compartment=find_compartment(body, junction_closed),
    )


def _even_up_to(low_mmhg: Array) -> Array:
    return np.asarray(_EVEN_TIMES * np.maximum(low_mmhg, 0) + _EVEN_MMHG)


def _unshortened(pressure: Array, z: Array) -> Array:
    """Carries an even pressurization down over the sensors that a lifted sphincter left in the stomach."""
    lifts = z > z[-1] - LONGEST_LIFT_CM
    if lifts.all() or pressure[:, ~lifts].mean(axis=1).max() < RAISED_BOLUS_MMHG:
        return pressure
    low, middle, high = np.quantile(pressure[:, ~lifts], _LOW_MIDDLE_HIGH, axis=1, method="nearest")
    even = (low > RAISED_BOLUS_MMHG) & (high < _even_up_to(low))
    return np.where(even[:, None] & lifts, np.maximum(pressure, middle[:, None]), pressure)
