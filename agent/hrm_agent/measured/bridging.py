"""Decides whether the measures can do without the sensors that have failed."""

import numpy as np

from hrm_agent.anatomy.event import Event
from hrm_agent.anatomy.field import Field
from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.chicago.thresholds import SHORTEST_AFTER_S
from hrm_agent.domain.notes import Note

_WIDEST_BRIDGE_CM = 6
"""A wider gap in the body could hide a large break."""
_WIDEST_JUNCTION_BRIDGE_CM = 2.5
"""A wider gap in the junction could hide the sphincter's peak."""
_MOST_IN_JUNCTION = 2
_HIDING_BRIDGE_CM, _HIDING_REACH_CM = 3.5, 4
"""A gap this wide, this near above the junction that was found, could hide the true sphincter."""


def check_sensors(event: Event, marks: Landmarks, span_s: tuple[float, float] | None = None) -> list[Note]:
    """`span_s` is the time that is measured, where that is not one swallow's."""
    field, onset_s = event.field, event.timing.onset_s
    from_s, until_s = span_s or (onset_s, onset_s + SHORTEST_AFTER_S)
    for start_s, end_s in field.dropouts_s:
        if start_s < until_s and end_s > from_s:
            return [sensors_failed(f"The catheter gave no samples for {end_s - start_s:.1f} s")]
    if not field.broken_cm:
        return []
    where = ", ".join(f"{level_cm:g}" for level_cm in field.broken_cm)
    if lack := _lack(field, marks):
        return [sensors_failed(f"The sensors at {where} cm have failed, {lack}")]
    message = (
        f"Dead, stuck or far-off sensor at {where} cm, bridged from its neighbours. Check it after the study."
    )
    return [Note(code="sensor_repaired", message=message)]


def sensors_failed(finding: str) -> Note:
    advice = "Check the connector, flush or recalibrate the catheter, then repeat."
    return Note(code="sensors_failed", message=f"{finding}. {advice}")


def _lack(field: Field, marks: Landmarks) -> str | None:
    broken = np.array(field.broken_cm)
    working = np.setdiff1d(field.positions_cm, broken)
    after = working.searchsorted(broken).clip(1, len(working) - 1)
    bridges_cm = working[after] - working[after - 1]
    near = (working[after] > marks.les_top - _HIDING_REACH_CM) & (broken < (marks.les_bottom or field.tip_cm))
    if near.sum() > _MOST_IN_JUNCTION and bridges_cm[near].max() > _HIDING_BRIDGE_CM:
        return "too many near the junction"
    if sleeve := marks.sleeve_cm:
        across = (broken >= sleeve[0]) & (broken <= sleeve[1])
        too_wide = across.sum() > 1 and bridges_cm[across].max() > _WIDEST_JUNCTION_BRIDGE_CM
        if too_wide or across.sum() > _MOST_IN_JUNCTION:
            return "too many across the junction"
        if working[-1] <= sleeve[1]:
            return "leaving none in the stomach"
    return "too many in a row" if (bridges_cm[broken < marks.les_top] > _WIDEST_BRIDGE_CM).any() else None
