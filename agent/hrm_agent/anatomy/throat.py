"""The traces around the upper sphincter that tell a swallow from a cough or a belch."""

from dataclasses import dataclass

import numpy as np

from hrm_agent.anatomy.field import Field
from hrm_agent.anatomy.signals import highest_near, pulses
from hrm_agent.domain.pressures import Array

# Each span is in cm below the middle of the upper sphincter.
CHEST_CM = (5, 16)
"""This much lies in the chest, however short the esophagus is."""
_PHARYNX_CM = (-7, -1.5)
_SPHINCTER_CM = (-1.4, 0.5)
"""Its lower edge is left out, since the last swallow's wave holds that shut."""
_CLAMP_CM = (-1.2, 2)
_STRIATED_CM = (2, 5)

_CLEAR_OF_SPHINCTER_CM = 3
_FRINGE_CM = 4
"""The pressure of the sphincter fades out over this distance to either side."""
_CORE_SHARE = 0.5
"""The sensors that hold this share of the highest tone lie within the sphincter."""
COUGH_TIMES = 1.5
"""A cough lifts some sensors, above all in the throat, up to this many times as much as others."""
_WAVE_TRAVEL_S = 0.1
"""The pharynx's wave reaches its sensors this far apart."""
_WAVE_HALF_S = 0.8
"""That wave rises, and falls again, within this time."""


@dataclass(frozen=True, eq=False)
class Throat:
    """Each trace is in mmHg, with coughs taken off."""

    pharynx: Array | None
    """Its stripping waves, or None where no sensor lies there."""
    sees_pharynx: bool
    """Whether a sensor lies well clear of the sphincter, where it should miss no wave."""
    sphincter: Array
    clamp: Array
    """How far the sphincter squeezes above its usual tone, and above the fluid inside it."""
    striated: Array
    """The same for the muscle just below it."""
    body: Array
    """The rise that the whole body shares."""


def cough_mmhg(rise: Array) -> Array:
    """For each row, the rise that all these sensors share. A cough lifts them all, and a swallow does not."""
    return np.asarray(np.maximum(rise.min(axis=1), 0))


def trace_throat(field: Field, ues_cm: float) -> Throat:
    chest = field.below(ues_cm, CHEST_CM)
    cough = cough_mmhg(field.rise[:, chest.start :])
    body = np.maximum(field.rise[:, chest].min(axis=1) - cough, 0)
    # An open sphincter reads the pressure of the body below it.
    floor = np.maximum(cough + np.median(field.usual_mmhg[chest]), 0)
    sphincter = _sphincter(field, ues_cm) - floor
    rise = field.rise - COUGH_TIMES * cough[:, None]
    # A sensor near the sphincter also feels it clamp, which is no wave.
    nearness = np.maximum(1 - np.abs(field.positions_cm - ues_cm) / _FRINGE_CM, 0)
    own = rise - nearness * np.maximum(rise[:, field.nearest(ues_cm)], 0)
    return Throat(
        pharynx=_waves(own[:, field.below(ues_cm, _PHARYNX_CM)]) if ues_cm + _PHARYNX_CM[1] >= 0 else None,
        sees_pharynx=ues_cm >= _CLEAR_OF_SPHINCTER_CM,
        sphincter=sphincter,
        clamp=rise[:, field.below(ues_cm, _CLAMP_CM)].max(axis=1) - body,
        striated=own[:, field.below(ues_cm, _STRIATED_CM)].max(axis=1) - body,
        body=body,
    )


def _sphincter(field: Field, ues_cm: float) -> Array:
    band = field.below(ues_cm, _SPHINCTER_CM)
    tone = field.usual_mmhg[band]
    core = tone >= tone.max() - _CORE_SHARE * abs(tone.max())
    return np.asarray(field.pressure[:, band][:, core].max(axis=1))


def _waves(pharynx: Array) -> Array:
    """A stripping wave is over within a second, unlike a change of tone."""
    together = highest_near(np.maximum(pharynx, 0), _WAVE_TRAVEL_S, _WAVE_TRAVEL_S).mean(axis=1)
    return pulses(together, _WAVE_HALF_S)
