"""Settles one set of landmarks from the signs of one event, or of many."""

import numpy as np

from hrm_agent.anatomy.diaphragm import find_crossing, find_diaphragm
from hrm_agent.anatomy.field import Field
from hrm_agent.anatomy.landmarks import Landmarks, gastric_level
from hrm_agent.anatomy.les import find_les
from hrm_agent.anatomy.signs import Signs
from hrm_agent.chicago.thresholds import CONTOUR_MMHG
from hrm_agent.domain.pressures import Array

_STEP_CM = 0.5
"""No catheter places a landmark more finely, and levels this coarse seldom move when a swallow is added."""
_SHORTEST_BODY_CM = 15
"""No adult's sphincters lie closer together."""
_HIGHEST_INVERSION_CM = 13
"""Breathing may invert a little above the lower sphincter."""
_RESOLVED_SPACINGS, _UNRESOLVED_SHARE = 0.8, 0.7
"""Two peaks under this many sensor spacings apart may be one, so only this share of the distance is kept."""

_TRANSITION_SHARES = (0.18, 0.47)
"""The transition zone lies between these shares of the way down the body."""


def to_step(level_cm: float) -> float:
    return round(level_cm / _STEP_CM) * _STEP_CM


def settle_landmarks(field: Field, ues_cm: float, signs: Signs) -> Landmarks:
    """`field` gives only the catheter's geometry."""
    z, follows = field.positions_cm, signs.follows_chest
    crossing = find_crossing(z, follows, ues_cm + _HIGHEST_INVERSION_CM)
    les = find_les(z, signs, crossing, ues_cm + _SHORTEST_BODY_CM)
    if les is None:
        return short_of_the_junction(field, ues_cm, signs)
    top_cm, bottom_cm = map(to_step, les)
    diaphragm_cm = None
    if crossing and follows is not None:
        middle_cm = (les.top_cm + les.bottom_cm) / 2
        apart_cm = find_diaphragm(z, follows, signs.resting_mmhg, crossing, middle_cm) - middle_cm
        diaphragm_cm = (top_cm + bottom_cm) / 2 + to_step(_resolved(z, middle_cm, apart_cm))
    return Landmarks(
        ues=ues_cm,
        transition=_transition(field, signs, ues_cm, top_cm),
        les_top=top_cm,
        les_bottom=bottom_cm,
        diaphragm=diaphragm_cm,
        inversion=crossing.inversion_cm if crossing else None,
        gastric=gastric_level(bottom_cm, diaphragm_cm, field.tip_cm),
    )


def short_of_the_junction(field: Field, ues_cm: float, signs: Signs) -> Landmarks:
    return Landmarks(ues_cm, _transition(field, signs, ues_cm, field.tip_cm), field.tip_cm)


def _resolved(z: Array, les_cm: float, apart_cm: float) -> float:
    """How far below the sphincter the diaphragm can be said to lie."""
    spacing_cm = np.diff(z)[np.clip(z.searchsorted(les_cm) - 1, 0, len(z) - 2)]
    return (
        max(_UNRESOLVED_SHARE * apart_cm, _STEP_CM)
        if apart_cm < _RESOLVED_SPACINGS * spacing_cm
        else apart_cm
    )


def _transition(field: Field, signs: Signs, ues_cm: float, les_top_cm: float) -> float:
    """The weakest level between the two muscle segments, or the top of a break."""
    zone = field.between(*(ues_cm + share * (les_top_cm - ues_cm) for share in _TRANSITION_SHARES))
    return float(field.positions_cm[zone][np.maximum(signs.peak_mmhg[zone], CONTOUR_MMHG).argmin()])
