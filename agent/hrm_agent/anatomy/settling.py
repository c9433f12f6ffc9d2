"""Settles one set of landmarks from the signs of one event, or of many."""

from dataclasses import replace

import numpy as np

from hrm_agent.anatomy.diaphragm import find_crossing, find_diaphragm
from hrm_agent.anatomy.field import Field
from hrm_agent.anatomy.landmarks import Landmarks, gastric_level
from hrm_agent.anatomy.les import find_les, find_stomach
from hrm_agent.anatomy.separation import separation_cm
from hrm_agent.anatomy.signs import Signs
from hrm_agent.chicago.thresholds import CONTOUR_MMHG

_STEP_CM = 0.5
"""No catheter places a landmark more finely, and levels this coarse seldom move when a swallow is added."""
_HERNIA_STEP_CM = 0.25
"""A hernia is graded by single cm, so its size gets a finer step."""
_SHORTEST_BODY_CM = 15
"""No adult's sphincters lie closer together."""
_HIGHEST_INVERSION_CM = 13
"""Breathing may invert a little above the lower sphincter."""

_TRANSITION_SHARES = (0.18, 0.47)
"""The transition zone lies between these shares of the way down the body."""


def to_step(level_cm: float, step_cm: float = _STEP_CM) -> float:
    return round(level_cm / step_cm) * step_cm


def settle_landmarks(field: Field, ues_cm: float, signs: Signs, *, roughly: bool = False) -> Landmarks:
    """`field` gives only the catheter's geometry. `roughly` spares the time that a small hernia takes."""
    z, follows = field.positions_cm, signs.follows_chest
    crossing = find_crossing(z, follows, ues_cm + _HIGHEST_INVERSION_CM)
    les = find_les(z, signs, crossing, ues_cm + _SHORTEST_BODY_CM)
    if les is None:
        stomach_cm = find_stomach(z, signs, ues_cm + _SHORTEST_BODY_CM)
        return replace(short_of_the_junction(field, ues_cm, signs), stomach=stomach_cm)
    top_cm, bottom_cm = map(to_step, les)
    diaphragm_cm = None
    if crossing and follows is not None:
        middle_cm = (les.top_cm + les.bottom_cm) / 2
        apart_cm = find_diaphragm(z, follows, signs.resting_mmhg, crossing, middle_cm) - middle_cm
        if not roughly:
            apart_cm = separation_cm(z, signs, ues_cm, middle_cm, apart_cm)
        diaphragm_cm = (top_cm + bottom_cm) / 2 + _graded_cm(apart_cm)
    return Landmarks(
        ues=ues_cm,
        transition=_transition(field, signs, ues_cm, top_cm),
        les_top=top_cm,
        les_bottom=bottom_cm,
        diaphragm=diaphragm_cm,
        inversion=crossing.inversion_cm if crossing else None,
        gastric=gastric_level(bottom_cm, diaphragm_cm, field.tip_cm),
    )


def _graded_cm(apart_cm: float) -> float:
    """The middle of its step, so that rounding never carries it over a whole cm."""
    if apart_cm < _STEP_CM + _HERNIA_STEP_CM:
        return _STEP_CM  # The sensors cannot tell two peaks that coincide from two that lie this far apart.
    return (apart_cm // _HERNIA_STEP_CM + 1 / 2) * _HERNIA_STEP_CM


def short_of_the_junction(field: Field, ues_cm: float, signs: Signs) -> Landmarks:
    return Landmarks(ues_cm, _transition(field, signs, ues_cm, field.tip_cm), field.tip_cm)


def _transition(field: Field, signs: Signs, ues_cm: float, les_top_cm: float) -> float:
    """The weakest level between the two muscle segments, or the top of a break."""
    zone = field.between(*(ues_cm + share * (les_top_cm - ues_cm) for share in _TRANSITION_SHARES))
    return float(field.positions_cm[zone][np.maximum(signs.peak_mmhg[zone], CONTOUR_MMHG).argmin()])
