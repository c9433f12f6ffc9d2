"""Lays a physician's landmarks over the ones that were found, unless no patient could be built that way."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from hrm_agent.anatomy.landmarks import Landmarks, gastric_level
from hrm_agent.domain.vocabulary import MovableLandmark
from hrm_agent.errors import HrmError

Moves = Mapping[MovableLandmark, float]

_NAMES: dict[MovableLandmark, str] = {
    "ues": "the upper sphincter",
    "transition": "the transition zone",
    "les_top": "the top of the lower sphincter",
    "les_bottom": "the bottom of the lower sphincter",
    "diaphragm": "the diaphragm",
    "gastric": "the gastric reference",
}
_OF_THE_JUNCTION = ("les_top", "les_bottom", "diaphragm", "gastric")
_DOWNWARDS: tuple[MovableLandmark, ...] = ("ues", "transition", "les_top", "les_bottom", "gastric")
_USUAL_LES_CM = 2.5
"""The length of the lower sphincter."""


class _Span(NamedTuple):
    """How far one landmark may lie below another. Each is wider than any that was published."""

    upper: MovableLandmark
    lower: MovableLandmark
    least_cm: float
    most_cm: float
    reason: str

    def holds(self, marks: Landmarks) -> bool:
        upper_cm, lower_cm = getattr(marks, self.upper), getattr(marks, self.lower)
        return None in (upper_cm, lower_cm) or self.least_cm <= round(lower_cm - upper_cm, 2) <= self.most_cm


_BODY = _Span("ues", "les_top", 12, 38, "an adult's esophagus is {} to {} cm long")
_STRIATED = _Span("ues", "transition", 2, 16, "the striated muscle ends {} to {} cm below that sphincter")
_SMOOTH = _Span("transition", "les_top", 5, 36, "the smooth muscle is {} to {} cm long")
_LES = _Span("les_top", "les_bottom", 1, 7, "that sphincter is {} to {} cm long")
_HERNIA = _Span("les_top", "diaphragm", 0, 14, "the diaphragm lies {} to {} cm below it, even in a hernia")
_CLEARANCE = _Span("les_bottom", "gastric", 0.5, 25, "the stomach is read {} to {} cm below that sphincter")


def move(found: Landmarks, moved_cm: Moves, tip_cm: float) -> Landmarks:
    """The landmarks as a physician placed them. Those of the junction that were not moved give way."""
    for name, level_cm in moved_cm.items():
        if not 0 <= level_cm <= tip_cm:
            raise _refusal(f"{_at(name, level_cm)} is off the catheter, which spans 0 to {tip_cm:g} cm")
    marks = replace(found, **{str(name): level_cm for name, level_cm in moved_cm.items()})
    if not moved_cm.keys().isdisjoint(_OF_THE_JUNCTION):
        marks = _with_junction(found, marks, moved_cm, tip_cm)
    for (upper, upper_cm), (lower, lower_cm) in pairwise((name, getattr(marks, name)) for name in _DOWNWARDS):
        if lower_cm is not None and upper_cm is not None and lower_cm <= upper_cm:
            raise _refusal(f"{_at(lower, lower_cm)} must lie below {_NAMES[upper]}, at {upper_cm:.1f} cm")
    for span in (_BODY, _STRIATED, _SMOOTH, _LES, _HERNIA, _CLEARANCE):
        upper_cm, lower_cm = getattr(marks, span.upper), getattr(marks, span.lower)
        as_found = (upper_cm, lower_cm) == (getattr(found, span.upper), getattr(found, span.lower))
        if not as_found and not span.holds(marks):
            apart = f"{abs(lower_cm - upper_cm):.1f} cm {'below' if lower_cm >= upper_cm else 'above'}"
            reason = span.reason.format(span.least_cm, span.most_cm)
            raise _refusal(f"{_NAMES[span.lower]} would lie {apart} {_NAMES[span.upper]}, but {reason}")
    return marks


def _with_junction(found: Landmarks, marks: Landmarks, moved_cm: Moves, tip_cm: float) -> Landmarks:
    """An IRP is measured against the stomach, so a junction with none below it is not believed."""
    stomach_cm = found.les_top if found.crossed else found.stomach
    if stomach_cm is None:
        raise _refusal(
            "no sensor lies in the stomach, so there is nothing to measure a junction against. "
            "Advance the catheter until breathing inverts on the lowest sensors, then repeat"
        )
    length_cm = _USUAL_LES_CM if found.les_bottom is None else found.les_bottom - found.les_top
    if marks.les_bottom is None and "les_top" not in moved_cm:
        raise _refusal(f"no lower sphincter was found. Place {_NAMES['les_top']} first")
    if marks.les_bottom is None or ("les_bottom" not in moved_cm and not _LES.holds(marks)):
        bottom_cm = min(marks.les_top + length_cm, tip_cm - _CLEARANCE.least_cm)
    else:
        bottom_cm = marks.les_bottom
    marks = replace(marks, les_bottom=bottom_cm)
    if "les_top" not in moved_cm and not _LES.holds(marks):
        marks = replace(marks, les_top=bottom_cm - length_cm)
    if "diaphragm" not in moved_cm and marks.diaphragm is not None and marks.diaphragm < marks.les_top:
        marks = replace(marks, diaphragm=None)
    if stomach_cm - marks.les_top > _HERNIA.most_cm:
        raise _refusal(
            f"{_at('les_top', marks.les_top)} is too far above the stomach, at {stomach_cm:.1f} cm"
        )
    gastric_cm = moved_cm.get("gastric", max(gastric_level(bottom_cm, marks.diaphragm, tip_cm), stomach_cm))
    if gastric_cm < stomach_cm:
        raise _refusal(f"{_at('gastric', gastric_cm)} must lie in the stomach, below {stomach_cm:.1f} cm")
    return replace(marks, gastric=gastric_cm)


def _at(name: MovableLandmark, level_cm: float) -> str:
    return f"{_NAMES[name]}, at {level_cm:.1f} cm,"


def _refusal(finding: str) -> HrmError:
    return HrmError(f"{finding[0].upper()}{finding[1:]}.")
