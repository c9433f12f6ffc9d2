"""Measures a small distance between the lower sphincter and the diaphragm, where their pressures overlap.

Each presses in a bell-shaped band. The sphincter's relaxes after a swallow. The diaphragm's grows with a
breath in, which also pulls both bands down, and that alone would pass for a diaphragm lower down. Many
possible junctions are therefore tried against three outlines: at rest, of a swallow and of a breath. Those
that fit best give the distance.
"""

from typing import NamedTuple

import numpy as np

from hrm_agent.anatomy.signs import Signs
from hrm_agent.anatomy.throat import CHEST_CM
from hrm_agent.domain.pressures import Array

_OVERLAP_CM = 3
"""Further apart than this, the two show as separate peaks."""
_LEAST_LET_GO_MMHG = 4
"""A sphincter that relaxes by less hardly shows where its band lies, so the fit then counts for half."""


class _Shapes(NamedTuple):
    """Possible junctions. Each value is in cm, and each width is a Gaussian's sigma."""

    sphincter: Array
    """From the middle that was found."""
    sphincter_width: Array
    apart: Array
    descent: Array
    """With a breath in."""
    crura_width: Array
    inversion: Array
    """From the diaphragm."""
    shielding: Array
    """The share of the pressure around it that the sphincter keeps off the sensors."""


# A distance or a descent under zero is taken as none, which is then tried more often than any other.
_LEAST = np.array([-1.3, 0.55, -0.5, -0.3, 0.55, -1.2, 0], np.float32)
_MOST = np.array([0.7, 1.4, 3.5, 1.2, 1.2, 0.3, 1], np.float32)
_SPAN_CM = (-3.5, 6)
"""The sensors in this span around the sphincter are fitted."""
_ABOVE_CM = (-6, -2.5)
"""These show the breathing and the bolus just above it."""
_STEP_CM = 0.65
"""The chest's pressure gives way to the stomach's over about this distance."""
_MOST_RESTING_CRURA_MMHG = 12

# How far each outline may be off: so many mmHg, and such a share of its height.
_EXHALED_ERROR, _LET_GO_ERROR, _BREATH_ERROR = (5, 0.06), (1.5, 0.12), (0.3, 0.02)
_MIDDLE_ERROR_CM = 0.35
_HERNIA_CM, _HERNIA_COST = 0.7, 3.5
"""Most patients have no hernia, so one must fit this much better to be believed."""

_ROUNDS, _TRIED, _KEPT = 3, 400, 36
"""Each round tries junctions that are like the best few of the round before."""
_draws = np.random.default_rng(0)
_FIRST = _draws.random((_TRIED, len(_LEAST)), np.float32)
_SPREADS = _draws.standard_normal((_ROUNDS - 1, _TRIED, _KEPT), np.float32) / np.float32(_KEPT**0.5)


def separation_cm(z: Array, signs: Signs, ues_cm: float, middle_cm: float, rough_cm: float) -> float:
    """`middle_cm` is the sphincter's. `rough_cm`, to the strongest pinch, stands where no fit helps."""
    if rough_cm >= _OVERLAP_CM:
        return rough_cm
    fitted_cm = _fitted_cm(_Outlines(z - middle_cm, signs, ues_cm - middle_cm))
    let_go_mmhg = signs.let_go_mmhg[np.abs(z - middle_cm) <= _OVERLAP_CM / 2].max(initial=0)
    return fitted_cm if let_go_mmhg >= _LEAST_LET_GO_MMHG else (fitted_cm + rough_cm) / 2


def _fitted_cm(outlines: _Outlines) -> float:
    tried = _LEAST + _FIRST * (_MOST - _LEAST)
    for spread in _SPREADS:
        best = tried[outlines.misfit(tried).argsort(kind="stable")[:_KEPT]]
        centre = best.mean(axis=0)
        tried = (centre + spread @ (best - centre)).clip(_LEAST, _MOST)
    misfit = outlines.misfit(tried)
    return float(np.average(_shapes(tried).apart[0], weights=np.exp((misfit.min() - misfit) / 2)))


def _shapes(tried: Array) -> _Shapes:
    shapes = _Shapes(*tried.T[:, None, :])
    return shapes._replace(apart=np.maximum(shapes.apart, 0), descent=np.maximum(shapes.descent, 0))


class _Outlines:
    """What the sensors show. Levels count from the sphincter's middle, with a row for each sensor."""

    def __init__(self, z: Array, signs: Signs, ues_cm: float) -> None:
        def level(values: Array, span_cm: tuple[float, float]) -> float:
            return float(np.median(np.interp(np.linspace(*span_cm, 7), z, values)))

        near = (z >= _SPAN_CM[0]) & (z <= _SPAN_CM[1])
        stomach_cm = (min(_OVERLAP_CM + 2, z[-1]), z[-1])
        chest_mmhg = level(signs.exhaled_mmhg, (ues_cm + CHEST_CM[0], ues_cm + CHEST_CM[1]))
        self.z, self.exhaled, self.let_go, self.breath = (
            np.asarray(each[near, None], np.float32)
            for each in (z, signs.exhaled_mmhg - chest_mmhg, signs.let_go_mmhg, signs.breath_mmhg)
        )
        self.stomach_mmhg = level(signs.exhaled_mmhg, stomach_cm) - chest_mmhg
        self.bolus_mmhg = -level(signs.let_go_mmhg, _ABOVE_CM)
        self.breath_above_mmhg = level(signs.breath_mmhg, _ABOVE_CM)
        self.breath_below_mmhg = level(signs.breath_mmhg, stomach_cm)

    def misfit(self, tried: Array) -> Array:
        shape = _shapes(tried)
        z = self.z - shape.sphincter
        sphincter, crura, chest = _bands(shape, z)
        sunk_sphincter, sunk_crura, sunk_chest = _bands(shape, z - shape.descent)

        above_cavities = self.exhaled - self.stomach_mmhg * (1 - chest)
        tone, crura_tone = _two_heights(above_cavities, sphincter, crura)
        exhaled = above_cavities - tone * sphincter - crura_tone * crura

        # A swallow may still the crura as well.
        let_go = _less(self.let_go + self.bolus_mmhg * chest, sphincter)
        let_go -= np.minimum(_height(let_go, crura), crura_tone + 3) * crura

        swing = self.breath_below_mmhg - self.breath_above_mmhg
        cavities = self.breath_above_mmhg + swing * _step(z - shape.apart - shape.inversion)
        sinking = tone * (sunk_sphincter - sphincter) + crura_tone * (sunk_crura - crura)
        sinking += self.stomach_mmhg * (chest - sunk_chest)
        breath = _less(self.breath - cavities * (1 - shape.shielding * sunk_sphincter) - sinking, sunk_crura)

        unlikely = (shape.sphincter[0] / _MIDDLE_ERROR_CM) ** 2 + _HERNIA_COST * (shape.apart[0] > _HERNIA_CM)
        return np.asarray(
            _squares(exhaled, float(self.exhaled.max()) - self.stomach_mmhg, _EXHALED_ERROR)
            + _squares(let_go, float(np.ptp(self.let_go)), _LET_GO_ERROR)
            + _squares(breath, np.abs(self.breath).max(), _BREATH_ERROR)
            + unlikely
        )


def _bands(shape: _Shapes, z: Array) -> tuple[Array, Array, Array]:
    """How much of the sphincter's, the crura's and the chest's pressure each level feels."""
    sphincter = np.exp(-0.5 * np.square(z / shape.sphincter_width))
    crura = np.exp(-0.5 * np.square((z - shape.apart) / shape.crura_width))
    return sphincter, crura, _step(-z) * (1 - shape.shielding * sphincter)


def _step(z: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(z / _STEP_CM))


def _height(outline: Array, band: Array) -> Array:
    """At which the band fits the outline best."""
    return np.asarray(np.maximum((outline * band).sum(axis=0), 0) / (np.square(band).sum(axis=0) + 1e-3))


def _less(outline: Array, band: Array) -> Array:
    return np.asarray(outline - _height(outline, band) * band)


def _two_heights(outline: Array, sphincter: Array, crura: Array) -> tuple[Array, Array]:
    """Where the bands overlap the outline cannot part them, and the sphincter gets the most."""
    crura_tone = np.zeros((), np.float32)
    for _ in range(3):
        tone = _height(outline - crura_tone * crura, sphincter)
        crura_tone = np.minimum(_height(outline - tone * sphincter, crura), _MOST_RESTING_CRURA_MMHG)
    return tone, crura_tone


def _squares(left_mmhg: Array, height_mmhg: float, error: tuple[float, float]) -> Array:
    return np.asarray(np.square(left_mmhg).sum(axis=0) / (error[0] ** 2 + (error[1] * height_mmhg) ** 2))
