"""Finds the diaphragm, where a breath in stops lowering the pressure and starts raising it."""

from typing import NamedTuple

import numpy as np

from hrm_agent.domain.pressures import Array

IN_CHEST, IN_ABDOMEN = 0.35, -0.15
"""How closely a sensor must follow the chest's breathing to lie in the one or in the other."""

LARGEST_HERNIA_CM = 8
_BELOW_INVERSION_CM = 3
"""The crura pinch no further below the inversion point, unless that lies above a hernia."""
_PINCH_HALF_CM = 2.1
_DESCENT_CM = 0.6
"""The pinch shows at the height of a breath, when the diaphragm lies this much lower than at rest."""
_HIDDEN_CM, _HIDDEN_SHARE = 1, 0.3
"""Suction that reaches up to this far past the sphincter hides the top of a pinch, by this share of it."""
_SINKS_CM = (-0.5, 2.5)
"""A sphincter that sinks with the breath presses on the sensors in this span below its middle."""
_LEAST_SLOPE_MMHG_CM = 3
"""A gentler slope than this says little of how far it sinks."""
_SLOPE_SHARE = 0.6
"""The rest of its lower slope may be the crura's own."""
_SUNK_TIMES, _LEAST_OWN_SHARE = 2, 0.1
"""Those sensors gain up to this many times what the ones above lose, but never all that they show."""


class Crossing(NamedTuple):
    """The two differ where the heart or a hernia's pouch damps the breathing."""

    chest_ends_cm: float
    inversion_cm: float


def find_crossing(z: Array, follows: Array | None, highest_cm: float) -> Crossing | None:
    if follows is None or (chest_ends_cm := _parting(z, follows - IN_CHEST, highest_cm)) is None:
        return None
    return Crossing(chest_ends_cm, _parting(z, follows - IN_ABDOMEN, highest_cm) or chest_ends_cm)


def _parting(z: Array, votes: Array, highest_cm: float) -> float | None:
    """The level that best leaves the sensors that vote for the chest above it, and the others below."""
    first = min(int(z.searchsorted(highest_cm)), len(z) - 1)
    last = first + int(votes[first:].cumsum().argmax())
    return None if last == len(z) - 1 else float(z[last] + z[last + 1]) / 2


def find_diaphragm(z: Array, follows: Array, resting: Array, crossing: Crossing, les_cm: float) -> float:
    """The middle of the strongest rise on breathing in, beyond the stomach's own."""
    follows = follows + _from_sinking(z, follows, resting, les_cm)
    pinch = np.maximum(min(follows[-1], 0) - follows, 0)
    lowest_cm = max(crossing.inversion_cm + _BELOW_INVERSION_CM, les_cm + LARGEST_HERNIA_CM)
    zone = (z >= max(crossing.chest_ends_cm, les_cm + _SINKS_CM[0])) & (z <= lowest_cm)
    score = zone * pinch * _share_of_the_crura(z, follows, pinch, les_cm)
    if not score.any():
        return crossing.inversion_cm
    near = np.abs(z - z[score.argmax()]) <= _PINCH_HALF_CM
    level_cm = float(np.average(z[near], weights=pinch[near] ** 2)) - _DESCENT_CM
    if level_cm - les_cm < _SINKS_CM[1]:
        level_cm -= _HIDDEN_SHARE * float(np.clip(crossing.inversion_cm - les_cm, -_HIDDEN_CM, _HIDDEN_CM))
    return level_cm


def _from_sinking(z: Array, follows: Array, resting: Array, les_cm: float) -> Array:
    """A sphincter that sinks leaves the sensors on its upper slope, and presses those on its lower one."""
    slope = np.gradient(resting, z)
    upper = (z <= les_cm) & (z >= les_cm - _SINKS_CM[1]) & (slope > 0)
    descent = (
        (follows - 1)[upper].clip(0) @ slope[upper] / (slope[upper] @ slope[upper] + _LEAST_SLOPE_MMHG_CM**2)
    )
    return np.asarray(_SLOPE_SHARE * descent * np.maximum(-slope, 0) * (z <= les_cm + _SINKS_CM[1]))


def _share_of_the_crura(z: Array, follows: Array, pinch: Array, les_cm: float) -> Array:
    """How much of each sensor's pinch is not merely the sphincter sinking onto it."""
    under = (z >= les_cm + _SINKS_CM[0]) & (z <= les_cm + _SINKS_CM[1])
    if not pinch[under].any():
        return np.ones_like(z)
    lost = np.maximum(follows - 1, 0)[(z <= les_cm) & (z >= les_cm - _SINKS_CM[1])].sum()
    return np.where(under, max(1 - _SUNK_TIMES * lost / pinch[under].sum(), _LEAST_OWN_SHARE), 1)
