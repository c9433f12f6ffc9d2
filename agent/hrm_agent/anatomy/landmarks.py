"""One set of landmarks, and how it gives way to those that a physician places."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, get_args

from hrm_agent.chicago.thresholds import GASTRIC_REFERENCE_CM, SLEEVE_MARGIN_CM
from hrm_agent.domain.findings import LandmarkName, LandmarksCm, MovableLandmark
from hrm_agent.errors import HrmError

USUAL_LES_CM = 2.5
"""The length of the lower sphincter."""
_SHORTEST_LES_CM = 1
_CRURA_REACH_CM = 1
"""The diaphragm pinches this far to either side of its level."""
_CLEAR_OF_GASTRIC_CM = 0.5
_OF_THE_JUNCTION = ("les_top", "les_bottom", "diaphragm", "gastric")
_DOWNWARDS = ("ues", "transition", "les_top", "les_bottom", "gastric")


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
    def crossed(self) -> bool:
        return self.gastric is not None

    @property
    def sleeve_cm(self) -> tuple[float, float] | None:
        """The span of the junction: the sphincter and the diaphragm, with a margin for breathing."""
        if self.les_bottom is None or self.gastric is None:
            return None
        bottom_cm = _junction_bottom(self.les_bottom, self.diaphragm) + SLEEVE_MARGIN_CM
        return self.les_top - SLEEVE_MARGIN_CM, min(bottom_cm, self.gastric - _CLEAR_OF_GASTRIC_CM)

    @property
    def hernia_cm(self) -> float | None:
        if self.les_bottom is None or self.diaphragm is None:
            return None
        return max(self.diaphragm - (self.les_top + self.les_bottom) / 2, 0)

    @property
    def published(self) -> LandmarksCm:
        levels_cm: dict[str, Any] = vars(self) | ({} if self.crossed else {"les_top": None})
        return {name: levels_cm[name] and round(levels_cm[name], 1) for name in get_args(LandmarkName)}


def gastric_level(les_bottom_cm: float, diaphragm_cm: float | None, tip_cm: float) -> float:
    return min(_junction_bottom(les_bottom_cm, diaphragm_cm) + GASTRIC_REFERENCE_CM, tip_cm)


def move(found: Landmarks, moved_cm: Mapping[MovableLandmark, float], tip_cm: float) -> Landmarks:
    """The landmarks as a physician placed them. The ones not moved give way where they must."""
    for name, level_cm in moved_cm.items():
        if not 0 <= level_cm <= tip_cm:
            raise HrmError(f"{name} at {level_cm:g} cm is off the catheter, which spans 0 to {tip_cm:g} cm.")
    marks = replace(found, **{str(name): level_cm for name, level_cm in moved_cm.items()})
    if not moved_cm.keys().isdisjoint(_OF_THE_JUNCTION):
        length_cm = USUAL_LES_CM if found.les_bottom is None else found.les_bottom - found.les_top
        if "les_top" not in moved_cm and marks.les_bottom is not None:
            marks = replace(marks, les_top=min(marks.les_top, marks.les_bottom - _SHORTEST_LES_CM))
        bottom_cm = marks.les_bottom
        if bottom_cm is None or ("les_bottom" not in moved_cm and bottom_cm <= marks.les_top):
            bottom_cm = min(marks.les_top + length_cm, tip_cm)
        gastric_cm = moved_cm.get("gastric", gastric_level(bottom_cm, marks.diaphragm, tip_cm))
        marks = replace(marks, les_bottom=bottom_cm, gastric=gastric_cm)
    for (upper, upper_cm), (lower, lower_cm) in pairwise((name, getattr(marks, name)) for name in _DOWNWARDS):
        if lower_cm is not None and upper_cm is not None and lower_cm <= upper_cm:
            raise HrmError(f"{lower} at {lower_cm:.1f} cm must lie below {upper} at {upper_cm:.1f} cm.")
    return marks


def _junction_bottom(les_bottom_cm: float, diaphragm_cm: float | None) -> float:
    return max(les_bottom_cm, (diaphragm_cm or 0) + _CRURA_REACH_CM)
