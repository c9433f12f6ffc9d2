"""How hard and how fast the throat, the breath and the heart are in one window.

No disease of the esophagus changes these, so they can vouch for the unit and the rate. To do that, they are
read from shapes and shares alone, with no limit in mmHg and no swallow found first.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from hrm_agent.anatomy.field import Field
from hrm_agent.anatomy.signals import rows
from hrm_agent.anatomy.throat import CHEST_CM
from hrm_agent.domain.pressures import MMHG_PER, RATE_HZ, Array, Floats

_SPECTRUM_ROWS = 512
"""A usual window fits into this even at half its true rate."""
PER_MINUTE = 60 * fft.rfftfreq(_SPECTRUM_ROWS, 1 / RATE_HZ)
"""The frequencies of each spectrum."""

_THROAT_CM = (-7, 4)
"""The pharynx, the upper sphincter and the striated muscle, counted down from the sphincter."""
_CLEAR_OF_UES_CM = 2
"""A sensor nearer than this feels the sphincter's long clamp."""
_IN_AIR_CM = 3.5
"""This far above the sphincter, a sensor feels none of its tone."""
_STRONG_SHARE = 0.3
"""A sensor that swings by less than this share of the throat's most may have missed the pharynx's wave."""
_BREATH_SHARES = (0.1, 0.5)
"""Contractions only raise the pressure, so the lower half of the chest's range is the breath's."""
_BREATH_STEP_S = 1
"""Changes over this long bring out the breath, and lose most of the heartbeat."""
_USUAL_SHARE, _USUAL_TIMES = 0.67, 1.5
"""A change that is this many times as large as this share of them is a contraction's, and is cut back."""

_SAMPLED_ROWS = 16
_ROUNDING_MMHG = 0.04
"""Rounding to a tenth of a cmH2O moves a value by no more than this."""
_FEWEST_VALUES = 10
"""So many different values never all fall that near a whole number by chance."""


@dataclass(frozen=True, eq=False)
class Vitals:
    level_mmhg: float
    """What most sensors read at rest."""
    air_mmhg: float | None
    """What the pharynx, which is open to the air, reads at rest. None where no sensor lies there."""
    squeeze_mmhg: float
    """How far the throat presses above the level."""
    breath_mmhg: float
    """How far breathing in lowers the chest's pressure."""
    wave_s: float | None
    """How long the pharynx's wave stays above half its height. None where no sensor shows one."""
    breathing: Array
    """The spectrum of what moves the chest and the stomach in opposite ways, as only the breath does."""
    pulsing: Array
    """The spectrum of the quick changes below the throat, among which is the heartbeat."""


def read_vitals(field: Field, ues_cm: float) -> Vitals:
    level_mmhg = float(np.median(field.floor_mmhg))
    throat, chest = field.below(ues_cm, _THROAT_CM), field.below(ues_cm, CHEST_CM)
    in_chest = np.sort(field.rise[:, chest], axis=1)[:, (chest.stop - chest.start) // 2]
    low, middle = np.sort(in_chest)[[int(share * len(in_chest)) for share in _BREATH_SHARES]]
    of_chest, of_tip = _spectra(np.stack((in_chest, field.pressure[:, -1]), axis=1), _BREATH_STEP_S).T
    return Vitals(
        level_mmhg=level_mmhg,
        air_mmhg=min(field.floor_mmhg[field.positions_cm <= ues_cm - _IN_AIR_CM].tolist(), default=None),
        squeeze_mmhg=float(field.pressure[:, throat].max()) - level_mmhg,
        breath_mmhg=float(middle - low),
        wave_s=_wave_s(field, ues_cm, float(field.swing_mmhg[throat].max())),
        breathing=-(of_chest * of_tip.conj()).real,
        pulsing=(np.abs(_spectra(field.pressure[:, chest.start :], 1 / RATE_HZ)) ** 2).mean(axis=1),
    )


def steps_like_cmh2o(pressure: Floats) -> bool:
    """Whether the samples are whole mmHg that were turned into cmH2O, as their steps of 1.36 then show."""
    values = pressure[:: len(pressure) // _SAMPLED_ROWS + 1]
    mmhg = values[np.isfinite(values)] * MMHG_PER["cmH2O"]
    return bool((np.abs(mmhg - mmhg.round()) < _ROUNDING_MMHG).all() and len(set(mmhg)) >= _FEWEST_VALUES)


def _wave_s(field: Field, ues_cm: float, strongest_mmhg: float) -> float | None:
    above = field.positions_cm <= ues_cm - _CLEAR_OF_UES_CM
    sensors = np.flatnonzero(above & (field.swing_mmhg > _STRONG_SHARE * strongest_mmhg))
    widths_s = [_width_s(field.pressure[:, each] - field.usual_mmhg[each]) for each in sensors]
    return min(filter(None, widths_s), default=None)


def _width_s(rise: Array) -> float | None:
    """Of the highest pulse, at half its height. None if the window cuts it off."""
    crest = int(rise.argmax())
    half, width = rise[crest] / 2, 0.0
    for side in (rise[crest:], rise[crest::-1]):
        if not (under := int((side < half).argmax())):
            return None
        width += under - (half - side[under]) / (side[under - 1] - side[under])
    return float(width) / RATE_HZ


def _spectra(traces: Array, step_s: float) -> Array:
    """Of each trace's changes over `step_s`. Each has a mean power of 1, and no contraction drowns it."""
    changes = (traces[rows(step_s) :] - traces[: -rows(step_s)])[:_SPECTRUM_ROWS]
    most = _USUAL_TIMES * np.sort(np.abs(changes), axis=0)[int(_USUAL_SHARE * len(changes))]
    tamed = changes.clip(-most, most)
    tamed -= tamed.mean(axis=0)
    size = np.linalg.norm(tamed, axis=0)
    return np.asarray(fft.rfft(tamed / np.where(size, size, 1), _SPECTRUM_ROWS, axis=0))
