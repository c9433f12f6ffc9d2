"""One set of landmarks."""

from dataclasses import dataclass, replace
from typing import Any, get_args

from hrm_agent.chicago.thresholds import GASTRIC_REFERENCE_CM, SLEEVE_MARGIN_CM
from hrm_agent.domain.vocabulary import LandmarkName, LandmarksCm

_CRURA_REACH_CM = 1
"""The diaphragm pinches this far to either side of its level."""
_CLEAR_OF_GASTRIC_CM = 0.5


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
    stomach: float | None = None
    """Where the sensors start to read like the stomach's, if they do though no junction was found."""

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

    def slid(self, by_cm: float, tip_cm: float) -> Landmarks | None:
        """On a catheter that was pulled back this far. None if that leaves no sensor past the junction."""
        if not by_cm:
            return self
        if self.les_bottom is None or _junction_bottom(self.les_bottom, self.diaphragm) + by_cm >= tip_cm:
            return None
        moved = Landmarks(**{name: at_cm + by_cm for name, at_cm in vars(self).items() if at_cm is not None})
        return replace(moved, ues=max(moved.ues, 0), gastric=min(moved.gastric or tip_cm, tip_cm))

    @property
    def published(self) -> LandmarksCm:
        levels_cm: dict[str, Any] = vars(self) | ({} if self.crossed else {"les_top": None})
        return {name: levels_cm[name] and round(levels_cm[name], 1) for name in get_args(LandmarkName)}


def gastric_level(les_bottom_cm: float, diaphragm_cm: float | None, tip_cm: float) -> float:
    return min(_junction_bottom(les_bottom_cm, diaphragm_cm) + GASTRIC_REFERENCE_CM, tip_cm)


def _junction_bottom(les_bottom_cm: float, diaphragm_cm: float | None) -> float:
    return max(les_bottom_cm, (diaphragm_cm or 0) + _CRURA_REACH_CM)
