"""Finds coughs and strains, which press the stomach and the chest alike."""

import numpy as np

from hrm_agent.anatomy.event import Event, Stillness
from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.chicago.thresholds import STRAIN_MMHG
from hrm_agent.domain.pressures import RATE_HZ, Array
from hrm_agent.measured.junction import rounded

_CLEAR_OF_UES_CM, _CLEAR_OF_LES_CM = 4, 2
"""A sphincter that relaxes would hide the rise."""


def strain_mmhg(event: Event, marks: Landmarks) -> Array:
    """For each row, the rise that the stomach and the chest share."""
    field = event.field
    if marks.gastric is None:
        return np.zeros(len(field.pressure), np.float32)
    stomach = field.between(marks.gastric, field.tip_cm)
    body = field.between(marks.ues + _CLEAR_OF_UES_CM, marks.les_top - _CLEAR_OF_LES_CM)
    rise = field.pressure - event.rest.usual_mmhg
    return np.asarray(np.minimum(rise[:, stomach].min(axis=1), rise[:, body].min(axis=1)))


def stirred_s(event: Event, marks: Landmarks) -> float | None:
    """When the patient last swallowed, coughed or strained."""
    strained = np.flatnonzero(strain_mmhg(event, marks) > STRAIN_MMHG)[-1:] / RATE_HZ
    swallows_s = event.swallows_s if isinstance(event, Stillness) else [event.timing.last_s or 0]
    return rounded(max([*swallows_s, *strained.tolist()], default=None))
