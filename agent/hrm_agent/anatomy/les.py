"""Finds the lower sphincter.

No one sign of it is always there, so each level gets points for and against it. A point is worth as much
as 1 mmHg of relaxation, which is the surest sign.
"""

from typing import NamedTuple

import numpy as np

from hrm_agent.anatomy.diaphragm import IN_ABDOMEN, IN_CHEST, LARGEST_HERNIA_CM, Crossing
from hrm_agent.anatomy.signs import Signs
from hrm_agent.domain.pressures import Array

_STOMACH_CM = 6
"""The stomach's pressure is read from this much of the catheter's end."""

_TIGHT_FROM_MMHG, _TIGHT_POINTS = 12, 0.25
"""Neither an offset sensor nor the resting crura stand far above the stomach, but a tight sphincter does."""
_STEP_MMHG, _STEP_POINTS = 10, 0.15
"""Even with no tone, the sphincter is where the chest's pressure steps up to the stomach's."""
_CLEAR_CM = 2.5
"""This far from its middle, a sensor is clear of the sphincter."""
_ARRIVES_CM, _ARRIVES_MMHG, _ARRIVES_POINTS = 3.5, 25, 0.15
"""Peristalsis is still this strong at this distance above the sphincter."""
_REACHED_MMHG, _REACHED_SHARE = 3, 0.1
"""A level that feels less of the wave than this, or than this share of its peak, is past the esophagus."""
_POUCH_MMHG, _POUCH_POINTS = 12, 0.5
"""Such a level, at up to this much above the chest, is in a hernia. The band below it is the diaphragm."""
_HERNIA_CM, _HERNIA_POINTS_PER_CM = 3, 1
"""Most patients have no hernia. Once there is one of this size, a larger one is no less likely."""
_BELOW_INVERSION_CM, _BELOW_POINTS_PER_CM = 2.5, 1.5
"""The sphincter reaches no further than this into the abdomen."""

_PLAIN_TONE_MMHG = 8
"""Where breathing does not show the diaphragm, only a band of this much tone is believed."""
_ABDOMEN_MMHG = 3
"""A tip that breathes with the chest is past the sphincter only if it rests this much above the chest."""
WAVE_MMHG = 25
"""A swallow does not raise the stomach this far above its resting range."""
_PAST_THE_END_CM = 0.5
"""The tip must lie this far below the sphincter to read the stomach."""

_EDGE_SHARE = 0.5
"""The borders lie where the pressure has fallen this far towards the chest's, and towards the stomach's."""
_REACH_UP_CM, _REACH_DOWN_CM = np.arange(0.7, 2.55, 0.1), np.arange(0.7, 1.85, 0.1)
"""How far from its middle each border may lie."""
_LONGEST_CM = 3.5
"""A longer band includes the crura."""


class Les(NamedTuple):
    top_cm: float
    bottom_cm: float


def find_les(z: Array, signs: Signs, crossing: Crossing | None, highest_cm: float) -> Les | None:
    """None where the catheter has not crossed it."""
    tip_cm, resting = z[-1], signs.resting_mmhg
    gastric_mmhg = float(np.median(resting[z >= tip_cm - _STOMACH_CM]))
    tone = resting - max(gastric_mmhg, 0)

    score = signs.let_go_mmhg + _is_tight(tone) + _steps_up(z, resting) + _wave_arrives(z, signs)
    score -= _lies_below_a_pouch(z, signs, highest_cm)
    if crossing:
        score -= _is_far_from_the_diaphragm(z, crossing)
        highest_cm = max(highest_cm, crossing.chest_ends_cm - LARGEST_HERNIA_CM)
    middle = int(np.where((z >= highest_cm) & (z < tip_cm), score, -np.inf).argmax())
    # A wave that fades early draws the points to the band's upper slope, from which its peak is a step down.
    if resting[middle + 1] > resting[middle] and signs.let_go_mmhg[middle + 1] > signs.let_go_mmhg[middle]:
        middle += 1

    in_chest = signs.follows_chest is not None and gastric_mmhg < _ABDOMEN_MMHG
    if z[middle] < highest_cm or (not crossing and (tone[middle] < _PLAIN_TONE_MMHG or in_chest)):
        return None
    if _wave_goes_on(z, signs, z[middle]):
        return None
    top_cm, bottom_cm = _borders(z, resting, middle, gastric_mmhg)
    return Les(top_cm, bottom_cm) if tip_cm >= bottom_cm + _PAST_THE_END_CM else None


def find_stomach(z: Array, signs: Signs, highest_cm: float) -> float | None:
    """The level from which, down to the tip, no wave passes and the pressure is the abdomen's."""
    follows = np.zeros_like(z) if signs.follows_chest is None else signs.follows_chest
    # The heart damps the breathing in the lowest part of the chest, so stillness alone is not enough.
    in_abdomen = (follows < IN_ABDOMEN) | ((follows < IN_CHEST) & (signs.resting_mmhg >= _ABDOMEN_MMHG))
    gastric = in_abdomen & (signs.wave_mmhg < WAVE_MMHG) & (z >= highest_cm)
    sensors = int(np.logical_and.accumulate(gastric[::-1]).sum())
    return float(z[-sensors]) if sensors else None


def _above(z: Array, values: Array, distance_cm: float) -> Array:
    return np.asarray(np.interp(z - distance_cm, z, values))


def _is_tight(tone: Array) -> Array:
    return np.asarray(_TIGHT_POINTS * np.maximum(tone - _TIGHT_FROM_MMHG, 0))


def _steps_up(z: Array, resting: Array) -> Array:
    return np.asarray(_STEP_POINTS * (resting - _above(z, resting, _CLEAR_CM)).clip(0, _STEP_MMHG))


def _wave_arrives(z: Array, signs: Signs) -> Array:
    return _ARRIVES_POINTS * _above(z, np.minimum(signs.wave_mmhg, _ARRIVES_MMHG), _ARRIVES_CM)


def _wave_goes_on(z: Array, signs: Signs, level_cm: float) -> bool:
    """Peristalsis ends at the sphincter, so a band with a wave on most sensors below it is a vessel."""
    return bool(np.median(signs.wave_mmhg[z >= min(level_cm + _CLEAR_CM, z[-1])]) > WAVE_MMHG)


def _lies_below_a_pouch(z: Array, signs: Signs, highest_cm: float) -> Array:
    strongest_mmhg = signs.wave_mmhg[np.abs(z - highest_cm) < LARGEST_HERNIA_CM / 2].max(initial=0)
    unreached = signs.wave_mmhg < max(_REACHED_SHARE * strongest_mmhg, _REACHED_MMHG)
    return _POUCH_POINTS * _above(z, (unreached * signs.resting_mmhg).clip(0, _POUCH_MMHG), _CLEAR_CM)


def _is_far_from_the_diaphragm(z: Array, crossing: Crossing) -> Array:
    above_cm = (crossing.chest_ends_cm - z).clip(0, _HERNIA_CM)
    below_cm = np.maximum(z - crossing.inversion_cm - _BELOW_INVERSION_CM, 0)
    return np.asarray(_HERNIA_POINTS_PER_CM * above_cm + _BELOW_POINTS_PER_CM * below_cm)


def _borders(z: Array, resting: Array, middle: int, gastric_mmhg: float) -> Les:
    middle_cm, peak_mmhg = z[middle], resting[middle]
    top_cm = _border(middle_cm - _REACH_UP_CM, z, resting, peak_mmhg, 0)
    bottom_cm = _border(middle_cm + _REACH_DOWN_CM, z, resting, peak_mmhg, gastric_mmhg)
    return Les(top_cm, min(bottom_cm, top_cm + _LONGEST_CM))


def _border(outwards_cm: Array, z: Array, resting: Array, peak_mmhg: float, base_mmhg: float) -> float:
    outside = np.interp(outwards_cm, z, resting) <= peak_mmhg - _EDGE_SHARE * (peak_mmhg - base_mmhg)
    return float(outwards_cm[outside.argmax() if outside.any() else -1])
