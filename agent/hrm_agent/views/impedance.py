"""Impedance as a veil over the pressure plot, which is denser where a bolus lies."""

import io

import numpy as np
from PIL import Image, ImageColor

from hrm_agent.domain.pressures import Floats, interpolation

BOLUS_COLOUR = "#ff8cff"
DENSEST_KILOOHM, CLEAR_KILOOHM = 0.4, 1.2
"""The ends of the picture's scale. They play no part in judging clearance."""

_MOST_OPAQUE = 150
"""Of 255, so that the pressures still show through."""
_SHADES = 16
_MISSING = (128, 128, 128, 150)
"""A channel with no signal is grey, so that it is not taken for one with no bolus."""
_PALETTE = np.array(
    [
        *((*ImageColor.getrgb(BOLUS_COLOUR), alpha) for alpha in np.linspace(0, _MOST_OPAQUE, _SHADES)),
        _MISSING,
    ]
).astype(np.uint8)


def veil(kiloohm: Floats, channels_cm: np.ndarray, levels_cm: np.ndarray) -> bytes:
    """A PNG with a column for each row of `kiloohm`, and a row for each of `levels_cm`."""
    to_levels = interpolation(channels_cm, levels_cm).T
    missing = ~np.isfinite(kiloohm.T)
    present = np.where(missing, CLEAR_KILOOHM, kiloohm.T).clip(DENSEST_KILOOHM, CLEAR_KILOOHM)
    density = to_levels @ (CLEAR_KILOOHM - present) / (CLEAR_KILOOHM - DENSEST_KILOOHM)
    shades = (density * (_SHADES - 1)).round().astype(np.uint8)
    shades[to_levels @ missing > 0.5] = _SHADES
    reach_cm = np.median(np.diff(channels_cm)) / 2
    shades[(levels_cm < channels_cm[0] - reach_cm) | (levels_cm > channels_cm[-1] + reach_cm)] = 0
    image = Image.fromarray(shades)
    image.putpalette(_PALETTE.tobytes(), "RGBA")
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()
