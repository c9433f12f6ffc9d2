"""The measured reading of one swallow, from its pressures alone."""

from collections.abc import Mapping
from dataclasses import dataclass

from hrm_agent.anatomy.field import Field, prepare
from hrm_agent.anatomy.landmarks import find_landmarks, move
from hrm_agent.anatomy.onset import find_swallows, find_ues, time_zero
from hrm_agent.anatomy.rest import find_rest
from hrm_agent.domain.findings import Measured, MovableLandmark
from hrm_agent.domain.notes import Note
from hrm_agent.domain.pressures import Pressures
from hrm_agent.measured import quality
from hrm_agent.measured.metrics import measure

_SHORTEST_READABLE_S = 3


@dataclass(frozen=True)
class Examined:
    field: Field
    notes: list[Note]
    measured: Measured | None = None
    found_ues_cm: float = 0


def examine(swallow: Pressures, moved_cm: Mapping[MovableLandmark, float] | None = None) -> Examined:
    field = prepare(swallow)
    if fault := quality.check_signal(field, swallow.onset_s):
        return Examined(field, [fault])
    ues_cm = find_ues(field)
    timing = time_zero(find_swallows(field, ues_cm, expected=True), swallow.onset_s)
    if timing is None:
        return Examined(field, [quality.NO_SWALLOW])
    if field.duration_s - timing.onset_s < _SHORTEST_READABLE_S:
        return Examined(field, [quality.too_short(field.duration_s - timing.onset_s)])
    rest = find_rest(field, timing, ues_cm)
    marks = find_landmarks(field, timing, rest, ues_cm)
    if moved_cm:
        marks = move(marks, moved_cm, field.tip_cm)
    notes = quality.check_swallow(field, timing, rest, marks)
    return Examined(field, notes, measure(field, timing, rest, marks), ues_cm)
