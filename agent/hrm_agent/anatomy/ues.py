"""Finds the upper sphincter: the first level below the pharynx that can hold a pressure."""

import numpy as np

from hrm_agent.anatomy.field import Field
from hrm_agent.anatomy.signals import held
from hrm_agent.domain.pressures import Array

_DEEPEST_CM, _DEEPEST_SHARE = 15, 0.42
"""With the tip in the stomach, the sphincter lies no further down the catheter than this."""
_DEPTH_MMHG_PER_CM = 1
"""Vessels and the striated muscle lie below the sphincter, so of two like levels the upper one wins."""
_CLAMP_S = 1
"""The sphincter clamps for longer than this after a swallow, and the pharynx's wave is over sooner."""
_FULL_CLAMP_MMHG = 20
_CLAMP_WEIGHT = 0.6
"""A clamp counts for less than resting tone, since the striated muscle below squeezes too."""
_HALF_LENGTH_CM = 2
_CENTRING_WEIGHT = 0.1
"""The middle of the sphincter is that of its tone, with this share of its clamp added."""


def find_ues(field: Field, *, swallowing: bool = True) -> float:
    zone = field.between(0, min(_DEEPEST_CM, _DEEPEST_SHARE * field.tip_cm))
    level_cm = field.positions_cm[zone]
    tone, clamp = _holds_tone(field, zone, swallowing), _clamps(field, zone)
    score = tone + _CLAMP_WEIGHT * np.minimum(clamp, _FULL_CLAMP_MMHG) - _DEPTH_MMHG_PER_CM * level_cm
    peak_cm = level_cm[score.argmax()]
    near = field.between(peak_cm - _HALF_LENGTH_CM, min(peak_cm + _HALF_LENGTH_CM, level_cm[-1]))
    grip = tone + _CENTRING_WEIGHT * clamp
    weights = (grip[near] - grip.min()) ** 2
    return float(np.average(level_cm[near], weights=weights) if weights.any() else peak_cm)


def _holds_tone(field: Field, zone: slice, swallowing: bool) -> Array:
    """An offset sensor seems to hold a tone too, but no swallow makes it open or clamp."""
    usual = field.usual_mmhg[zone]
    return np.asarray(np.minimum(usual - usual.min(), field.swing_mmhg[zone] if swallowing else np.inf))


def _clamps(field: Field, zone: slice) -> Array:
    """This finds a sphincter that rests near zero."""
    return np.asarray(held(field.pressure[:, zone] - field.floor_mmhg[zone], _CLAMP_S).max(axis=0))
