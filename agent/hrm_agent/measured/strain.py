"""Finds coughs and strains, which press the stomach and the chest alike."""

import numpy as np

from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.anatomy.window import Event
from hrm_agent.domain.pressures import Array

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
