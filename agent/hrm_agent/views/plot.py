"""The pressure topography (Clouse) plot of one swallow or test, for the screen and the report alike.

Every place is a percentage of the plot's width or height, so that a page can give it any shape.
"""

import io
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from contourpy import LineType, contour_generator
from PIL import Image, ImageColor

from hrm_agent.anatomy.preparing import prepare
from hrm_agent.chicago.thresholds import CONTOUR_MMHG
from hrm_agent.domain.pressures import RATE_HZ, Floats, Pressures, interpolation
from hrm_agent.domain.vocabulary import LandmarkName
from hrm_agent.views.impedance import veil

COLOURS = {
    -10: "#000a78",
    0: "#0a32dc",
    10: "#0082ff",
    20: "#00d2f0",
    30: "#00dc8c",
    45: "#32dc1e",
    60: "#b4f000",
    72: "#fff000",
    90: "#ff9600",
    110: "#f51e0a",
    130: "#be0028",
    150: "#780064",
}
"""By mmHg: the scale of the vendors' consoles, from blue at rest to purple."""
LOWEST_MMHG, HIGHEST_MMHG = min(COLOURS), max(COLOURS)

_BEFORE_S, _AFTER_S = 5, 20
_PIXELS_A_ROW = 2
_MOST_PIXELS_WIDE = 1200
_PIXELS_HIGH = 216
_CONTOUR_UNITS = 1000
_LABEL_SPACING_PERCENT = 11.5
_SHADES = 128
_PALETTE = np.column_stack(
    [
        np.interp(np.linspace(LOWEST_MMHG, HIGHEST_MMHG, _SHADES), list(COLOURS), channel)
        for channel in zip(*map(ImageColor.getrgb, COLOURS.values()), strict=True)
    ]
).astype(np.uint8)


@dataclass(frozen=True)
class Level:
    """A landmark's line, and its label, which stands aside where lines crowd."""

    name: LandmarkName
    cm: float
    y: float
    label_y: float


@dataclass(frozen=True)
class Plot:
    png: bytes
    impedance_png: bytes | None
    """To be laid over `png`."""
    contour: str
    """An SVG path in a square of 1000 units."""
    start_s: float
    """From time zero, like `end_s`; where nothing was measured, from the mark or else the first row."""
    end_s: float
    length_cm: float
    zero_s: float
    """Where the time axis has its zero, from the first row."""
    recorded_s: float
    """The length of the whole window, of which a swallow's plot shows a part."""

    def x(self, time_s: float) -> float:
        return round(100 * (min(time_s, self.end_s) - self.start_s) / (self.end_s - self.start_s), 2)

    def x_from_first_row(self, time_s: float) -> float:
        return self.x(time_s - self.zero_s)

    def y(self, level_cm: float) -> float:
        return round(100 * min(max(level_cm / self.length_cm, 0), 1), 2)

    @property
    def ticks_s(self) -> range:
        return _ticks(self.start_s, self.end_s)

    @property
    def ticks_cm(self) -> range:
        return _ticks(0, self.length_cm)

    def levels(self, landmarks_cm: Mapping[LandmarkName, float | None]) -> list[Level]:
        """In the order given, so that a label keeps the keyboard's focus when it passes another."""
        found = {name: cm for name, cm in landmarks_cm.items() if cm is not None}
        downward = sorted(found, key=found.__getitem__)
        labels_y = spread([self.y(found[name]) for name in downward], _LABEL_SPACING_PERCENT)
        return [Level(name, cm, self.y(cm), labels_y[downward.index(name)]) for name, cm in found.items()]


def draw(swallow: Pressures, onset_s: float | None, *, whole: bool = False) -> Plot:
    """Shows the pressures that the readers saw, with broken sensors bridged.

    `onset_s` is the measured time zero. Without one, or with `whole`, all of the window is drawn.
    """
    field = prepare(swallow)
    zero_s = (swallow.onset_s or 0.0) if onset_s is None else onset_s
    rows = slice(0, None)
    if onset_s is not None and not whole:
        rows = slice(max(round((onset_s - _BEFORE_S) * RATE_HZ), 0), round((onset_s + _AFTER_S) * RATE_HZ))
    pressure, start_s = field.pressure[rows], rows.start / RATE_HZ - zero_s
    impedance_png = None
    if len(pressure) < 2:
        pressure = np.zeros((2, len(field.positions_cm)), np.float32)
    elif impedance := swallow.resampled_impedance():
        impedance_png = veil(impedance.kiloohm[rows], impedance.positions_cm, _levels_cm(field.positions_cm))
    return Plot(
        png=_png(pressure, field.positions_cm),
        impedance_png=impedance_png,
        contour=_contour(pressure, field.positions_cm),
        start_s=start_s,
        end_s=start_s + len(pressure) / RATE_HZ,
        length_cm=field.tip_cm,
        zero_s=zero_s,
        recorded_s=swallow.duration_s,
    )


def spread(wanted: list[float], gap: float) -> list[float]:
    """Moves ascending percentages at least `gap` apart, by as little as it can, within 0 to 100."""
    packed = np.arange(len(wanted)) * gap
    slack = np.array(wanted) - packed
    halfway = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    return [round(float(at), 2) for at in halfway.clip(gap / 2, 100 - gap * (len(wanted) - 0.5)) + packed]


def _ticks(start: float, end: float) -> range:
    step = 5 * math.ceil((end - start) / 50)
    return range(math.ceil(start / step - 0.01) * step, math.floor(end + 0.05) + 1, step)


def _levels_cm(positions_cm: np.ndarray) -> np.ndarray:
    """Of each row of pixels."""
    return np.asarray((np.arange(_PIXELS_HIGH) + 0.5) * positions_cm[-1] / _PIXELS_HIGH)


def _png(pressure: Floats, positions_cm: np.ndarray) -> bytes:
    # Straight lines between sensors, as the measures take it, so that the colours agree with the contour.
    shades = (pressure.T - LOWEST_MMHG) * np.float32((_SHADES - 1) / (HIGHEST_MMHG - LOWEST_MMHG)) + 0.5
    wide = Image.fromarray(shades).resize(
        (min(len(pressure) * _PIXELS_A_ROW, _MOST_PIXELS_WIDE), len(positions_cm)), Image.Resampling.BILINEAR
    )
    tall = interpolation(positions_cm, _levels_cm(positions_cm)).T @ np.asarray(wide)
    image = Image.fromarray(tall.clip(0, _SHADES - 1, out=tall).astype(np.uint8))
    image.putpalette(_PALETTE.tobytes())
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def _contour(pressure: Floats, positions_cm: np.ndarray) -> str:
    x = (np.arange(len(pressure)) + 0.5) * _CONTOUR_UNITS / len(pressure)
    y = positions_cm * _CONTOUR_UNITS / positions_cm[-1]
    lines = contour_generator(x, y, pressure.T, line_type=LineType.Separate).lines(CONTOUR_MMHG)
    # A ring around one or two samples is noise.
    points = (np.asarray(line).round().astype(int).ravel().tolist() for line in lines if len(line) > 7)
    return "".join("M" + " ".join(map(str, line)) for line in points)
