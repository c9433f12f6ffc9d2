"""Finds the junction and the transition zone.

No one sign of the junction is always there, so three are weighed together: breathing inverts at the
diaphragm, the lower sphincter holds a pressure that it lets go after the swallow, and peristalsis ends at it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from hrm_agent.anatomy.field import Field
from hrm_agent.anatomy.onset import Timing
from hrm_agent.anatomy.rest import Rest, mid_body
from hrm_agent.anatomy.signals import median, quantile, rows, spread
from hrm_agent.chicago.thresholds import CONTOUR_MMHG
from hrm_agent.domain.findings import MovableLandmark
from hrm_agent.domain.pressures import Array
from hrm_agent.errors import HrmError

_SHORTEST_BODY_CM = 15
_LARGEST_HERNIA_CM = 8
_BLOCK_ROWS = 5
_IN_CHEST = 0.35
_IN_ABDOMEN = -0.15


@dataclass(frozen=True)
class Landmarks:
    """Levels in cm from the top sensor. With the junction not crossed, the body ends at `les_top`."""

    ues: float
    transition: float
    les_top: float
    les_bottom: float | None = None
    diaphragm: float | None = None
    inversion: float | None = None
    gastric: float | None = None

    @property
    def sleeve_cm(self) -> tuple[float, float] | None:
        """The span of the junction: the sphincter and the diaphragm, with a margin for breathing."""
        if self.les_bottom is None or self.gastric is None:
            return None
        return self.les_top - 1, min(junction_bottom(self.les_bottom, self.diaphragm) + 1, self.gastric - 0.5)


def junction_bottom(les_bottom_cm: float, diaphragm_cm: float | None) -> float:
    return max(les_bottom_cm, (diaphragm_cm or 0) + 1)


def gastric_level(les_bottom_cm: float, diaphragm_cm: float | None, tip_cm: float) -> float:
    return min(junction_bottom(les_bottom_cm, diaphragm_cm) + 2, tip_cm)


def find_landmarks(field: Field, timing: Timing, rest: Rest, ues_cm: float) -> Landmarks:
    z = field.positions_cm
    blocks = field.pressure[: len(field.pressure) // _BLOCK_ROWS * _BLOCK_ROWS]
    blocks = blocks.reshape(-1, _BLOCK_ROWS, len(z))
    blocks = np.full(_BLOCK_ROWS, 1 / _BLOCK_ROWS, np.float32) @ blocks
    first = rows(timing.onset_s) // _BLOCK_ROWS
    swallow = blocks[first : first + rows(14) // _BLOCK_ROWS]

    following = _following_chest(blocks, rest, mid_body(field, ues_cm))
    chest_ends = _crossing(z, following, _IN_CHEST, ues_cm)
    inversion = chest_ends and (_crossing(z, following, _IN_ABDOMEN, ues_cm) or chest_ends)
    crossing = (chest_ends, inversion) if chest_ends and inversion else None
    # A tip that breathes with the abdomen has not doubled back.
    curled = (following is None or following[-1] > _IN_ABDOMEN) and _curled(field, blocks)
    junction = None if curled else _junction(field, rest, swallow, following, crossing, ues_cm)
    peaks = swallow.max(axis=0)
    if junction is None:
        return Landmarks(ues_cm, _transition(field, peaks, ues_cm, field.tip_cm), field.tip_cm)
    top, bottom, diaphragm = junction
    transition = _transition(field, peaks, ues_cm, top)
    gastric = gastric_level(bottom, diaphragm, field.tip_cm)
    return Landmarks(ues_cm, transition, top, bottom, diaphragm, inversion, gastric)


def move(found: Landmarks, moved_cm: Mapping[MovableLandmark, float], tip_cm: float) -> Landmarks:
    """The landmarks as a physician placed them. The ones not moved give way where they must."""
    for name, level_cm in moved_cm.items():
        if not 0 <= level_cm <= tip_cm:
            raise HrmError(f"{name} at {level_cm:g} cm is off the catheter, which spans 0 to {tip_cm:g} cm.")
    marks = replace(found, **{str(name): level_cm for name, level_cm in moved_cm.items()})
    if not moved_cm.keys().isdisjoint(("les_top", "les_bottom", "diaphragm", "gastric")):
        length_cm = 2.5 if found.les_bottom is None else found.les_bottom - found.les_top
        if "les_top" not in moved_cm and marks.les_bottom is not None:
            marks = replace(marks, les_top=min(marks.les_top, marks.les_bottom - 1))
        bottom_cm = marks.les_bottom
        if bottom_cm is None or ("les_bottom" not in moved_cm and bottom_cm <= marks.les_top):
            bottom_cm = min(marks.les_top + length_cm, tip_cm)
        gastric_cm = moved_cm.get("gastric", gastric_level(bottom_cm, marks.diaphragm, tip_cm))
        marks = replace(marks, les_bottom=bottom_cm, gastric=gastric_cm)
    order = [
        (name, getattr(marks, name)) for name in ("ues", "transition", "les_top", "les_bottom", "gastric")
    ]
    for (upper, upper_cm), (lower, lower_cm) in pairwise(order):
        if lower_cm is not None and upper_cm is not None and lower_cm <= upper_cm:
            raise HrmError(f"{lower} at {lower_cm:.1f} cm must lie below {upper} at {upper_cm:.1f} cm.")
    return marks


def _curled(field: Field, blocks: Array) -> bool:
    """A catheter that doubles back records the same level twice, with something else in between."""
    traces = blocks - blocks.mean(axis=0)
    # A cough or a strain is alike everywhere.
    traces = traces[~spread((blocks - field.level(0.3))[:, len(blocks.T) // 3 :].min(axis=1) > 4, 1, 1)]
    traces -= traces.sum(axis=0) / max(len(traces), 1)
    traces /= np.sqrt((traces * traces).sum(axis=0)) + 1
    lowest = np.arange(-min(5, traces.shape[1] // 5), 0) + traces.shape[1]
    likeness = traces[:, lowest].T @ traces
    twins = likeness[:, field.between(0, field.tip_cm - 12)].argmax(axis=1)
    each = np.arange(len(lowest))
    alike, at_fold = likeness[each, twins], likeness[each, (twins + lowest) // 2]
    return median(alike) > 0.9 and median(alike - at_fold) > 0.25


def _following_chest(blocks: Array, rest: Rest, body: slice) -> Array | None:
    """How each sensor follows the breathing of the chest: about 1 in the chest, 0 or less below it."""
    change = blocks[3:] - blocks[:-3]
    chest = quantile(change[:, body], 0.5, axis=1)
    excess = blocks - rest.high_mmhg
    calm = np.maximum(excess[3:], excess[:-3]) < 8
    calm &= (~calm[:, body]).sum(axis=1, keepdims=True) < 2
    weights = np.where(calm, chest.clip(-6, 6)[:, None], 0)
    power = (weights * weights).sum(axis=0)
    if median(power[body]) < 8:
        return None
    return np.asarray((weights * change.clip(-6, 6)).sum(axis=0) / (power + 2))


def _crossing(z: Array, following: Array | None, threshold: float, ues_cm: float) -> float | None:
    """The level that best parts the sensors that follow the chest by this much from those that do not."""
    first = int(z.searchsorted(ues_cm + _SHORTEST_BODY_CM - 2))
    if following is None or first >= len(z) - 1:
        return None
    votes = (following[first:] - threshold).clip(-0.5, 0.5)
    last_in_chest = first + int(votes.cumsum().argmax())
    if last_in_chest == len(z) - 1:
        return None
    return float(z[last_in_chest] + min(z[last_in_chest + 1] - z[last_in_chest], 2) / 2)


def _junction(
    field: Field,
    rest: Rest,
    swallow: Array,
    following: Array | None,
    crossing_cm: tuple[float, float] | None,
    ues_cm: float,
) -> tuple[float, float, float | None] | None:
    """The borders of the lower sphincter and the level of the diaphragm, or None if not crossed.

    `crossing_cm` is where the chest's breathing fades, and where the abdomen's takes over.
    """
    z, usual, chest = field.positions_cm, rest.usual_mmhg, rest.chest_mmhg
    highest_cm = ues_cm + _SHORTEST_BODY_CM
    if highest_cm > field.tip_cm - 2:
        return None
    fades_cm, inverts_cm = crossing_cm or (highest_cm, field.tip_cm - 5)
    gastric = median(usual[field.between(max(inverts_cm + 3, field.tip_cm - 6), field.tip_cm)])
    tone = usual - max(chest, gastric)
    let_go = np.minimum(usual - quantile(swallow[2:14], 0.2), usual - chest)
    wave = swallow.max(axis=0) - np.maximum(rest.high_mmhg, gastric + 10)
    beyond = np.maximum.accumulate(np.append(wave, 0)[::-1])[::-1][z.searchsorted(z + 2.5)]

    score = np.minimum(tone, 12) + 0.15 * np.minimum(tone, 60) + np.minimum(let_go, 12)
    score -= 0.5 * (beyond - 15).clip(0, 50)
    # A level with a hernia above it is the diaphragm: the wave stops short, and the pressure is gastric.
    unreached = wave < max(0.2 * wave[mid_body(field, ues_cm + 3)].max() - 3, 3)
    pouch = np.where(unreached, usual - chest, 0).clip(0, 12)
    pouch = np.minimum(pouch, np.append(pouch[1:], 0))
    score -= 1.5 * pouch[z.searchsorted(z - 2.5, side="right") - 1]
    if crossing_cm:
        score -= 1.5 * np.maximum(fades_cm - 1 - z, 0) + (5 * (z - inverts_cm - 2.5)).clip(0, 30)
    zone = field.between(max(fades_cm - _LARGEST_HERNIA_CM, highest_cm), field.tip_cm - 1)
    les = zone.start + int(score[zone].argmax())
    if not crossing_cm and (tone[les] < 8 or (following is not None and gastric - chest < 3)):
        return None

    top, bottom = _borders(z, usual, les, chest, gastric)
    if tone[les] < 4 and let_go[les] < 4:
        top = (fades_cm + inverts_cm) / 2 - 0.7
        for sensor in range(int(z.searchsorted(top)) - 1, zone.start, -1):
            if pouch[sensor] < 4:
                break
            top = float(z[sensor]) - 1
        bottom = top + 2.4
    if field.tip_cm - z[les] < 1.5 or field.tip_cm - bottom < 0.5:
        return None
    if following is None or not crossing_cm:
        return top, bottom, None
    zone = field.between(max(fades_cm - 0.5, top), max(inverts_cm + 3.5, top + _LARGEST_HERNIA_CM))
    pulses = (rest.high_mmhg - rest.low_mmhg)[zone] * (-following[zone]).clip(0.01, 1)
    diaphragm = float(z[zone][(pulses * np.exp(-0.1 * (z[zone] - inverts_cm))).argmax()])
    return top, bottom, min(diaphragm, max(field.tip_cm - 3, fades_cm))


def _borders(z: Array, usual: Array, les: int, chest: float, gastric: float) -> tuple[float, float]:
    """Where the band's pressure has fallen most of the way to the chest's above, and the stomach's below."""
    borders = []
    for direction, base in ((-1, chest), (1, gastric)):
        edge_mmhg = base + 0.45 * max(usual[les] - base, 2)
        inside = les
        while 0 < inside < len(z) - 1 and usual[inside + direction] > edge_mmhg:
            inside += direction
        outside = min(max(inside + direction, 0), len(z) - 1)
        share = (usual[inside] - edge_mmhg) / max(usual[inside] - usual[outside], 1e-3)
        reach_cm = abs(z[inside] - z[les]) + share * min(abs(z[outside] - z[inside]), 2)
        borders.append(float(z[les] + direction * min(max(reach_cm, 0.7), 2.5)))
    return borders[0], borders[1]


def _transition(field: Field, peaks: Array, ues_cm: float, les_top_cm: float) -> float:
    """The weakest level between the two muscle segments; within a gap, the one nearest the usual place."""
    length_cm = les_top_cm - ues_cm
    zone = field.between(ues_cm + 0.18 * length_cm, ues_cm + 0.47 * length_cm)
    z = field.positions_cm[zone]
    weakness = np.maximum(peaks[zone], CONTOUR_MMHG) + np.abs(z - ues_cm - 0.32 * length_cm)
    return float(z[weakness.argmin()])
