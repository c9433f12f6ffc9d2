"""What each sensor reads while the esophagus is quiet."""

import math
from dataclasses import dataclass

import numpy as np

from hrm_agent.anatomy.field import BLOCK_S, Field
from hrm_agent.anatomy.signals import during, held, highest_near, rows, smoothed
from hrm_agent.anatomy.throat import CHEST_CM
from hrm_agent.anatomy.timing import Timing
from hrm_agent.domain.pressures import Array

_BREATH_AND_PULSE_MMHG = 18
"""Breathing and the heart raise a sensor in the chest by no more than this."""
_QUIET_MMHG = 1.5
"""The body is quiet while its sensors exceed that by less than this, on average."""
_SETTLING_S = 2.5
"""The lower sphincter goes on squeezing for this long after a wave has passed."""
_SWALLOW_S = 9
"""A swallow holds the lower sphincter open for this long, even if no wave follows."""
_FEWEST_QUIET_S = 3
"""This is about one breath."""
_BACK_AT_REST_S, _FEWEST_BEFORE_S = 15, 0.4
"""A window that ends sooner may end with the wave still above the junction, where it would pass for the
sphincter. Even this little from before the swallow is then a better guide."""
_STOMACH_BREATH_MMHG, _PRESSING_S = 15, 0.5
"""A quiet breath raises the stomach by less. What raises it further takes this long to come and to go."""
_BREATH_END_SHARE = 0.2
"""The lungs are emptiest for this share of the time, and fullest for as much."""
_USUAL_AND_HIGH = (0.5, 0.92)


@dataclass(frozen=True, eq=False)
class Rest:
    quiet: Array
    """The rows in which no swallow is under way."""
    usual_mmhg: Array
    high_mmhg: Array
    """The top of the breaths and vascular pulses."""
    chest_mmhg: float
    breath_mmhg: Array
    """For each row, the stomach's pressure less the chest's. A breath in raises it."""

    def breath_ends(self, time: Array) -> tuple[Array, Array]:
        """Those of these rows that lie at the end of expiration, and those at the height of inspiration."""
        ranked = time[self.breath_mmhg[time].argsort(kind="stable")]
        count = math.ceil(_BREATH_END_SHARE * len(ranked))
        return ranked[:count], ranked[-count:]


def find_rest(field: Field, timing: Timing, ues_cm: float) -> Rest:
    chest = field.below(ues_cm, CHEST_CM)
    unrest = _unrest(field, chest)
    # Where nothing earlier was recorded, a swallow's first moments still show the junction at rest.
    before = (unrest[: rows(max(timing.first_s, _FEWEST_BEFORE_S))] < _QUIET_MMHG).nonzero()[0]
    unrest[during(timing.first_s, timing.onset_s + _SWALLOW_S)] = np.inf
    cut_short = field.duration_s - timing.onset_s < _BACK_AT_REST_S and len(before) >= rows(_FEWEST_BEFORE_S)
    return _rest(field, before if cut_short else _quietest(unrest), chest)


def find_still_rest(field: Field, undisturbed: Array, ues_cm: float) -> Rest:
    """For a window that is meant to hold no swallow. `undisturbed` marks the rows that indeed hold none."""
    chest = field.below(ues_cm, CHEST_CM)
    # A leg raise may press the stomach alone.
    pressed = held(field.pressure[:, -1] - field.floor_mmhg[-1] > _STOMACH_BREATH_MMHG, _FEWEST_QUIET_S)
    still = undisturbed & ~highest_near(pressed, _PRESSING_S, _PRESSING_S)
    # What deep breaths and a strong pulse give all the time is no unrest.
    unrest = _unrest(field, chest)
    unrest -= highest_near(unrest, _FEWEST_QUIET_S, _FEWEST_QUIET_S).min()
    return _rest(field, _quietest(np.where(still, unrest, np.inf)), chest)


def _unrest(field: Field, chest: slice) -> Array:
    excess = field.pressure[:, chest] - field.floor_mmhg[chest] - _BREATH_AND_PULSE_MMHG
    return highest_near(np.maximum(excess, 0).mean(axis=1), _SETTLING_S, 0)


def _quietest(unrest: Array) -> Array:
    quiet = (unrest < _QUIET_MMHG).nonzero()[0]
    enough = len(quiet) >= rows(_FEWEST_QUIET_S)
    return quiet if enough else unrest.argsort(kind="stable")[: rows(_FEWEST_QUIET_S)]


def _rest(field: Field, quiet: Array, chest: slice) -> Rest:
    usual, high = np.quantile(field.pressure[quiet], _USUAL_AND_HIGH, axis=0, method="higher")
    breath_mmhg = smoothed(field.pressure[:, -1] - field.pressure[:, chest].mean(axis=1), BLOCK_S)
    return Rest(quiet, usual, high, float(np.median(usual[chest])), breath_mmhg)
