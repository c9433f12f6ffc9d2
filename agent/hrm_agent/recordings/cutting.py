"""Finds the swallows of a continuous recording, and cuts a window around each."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hrm_agent.anatomy.preparing import prepare
from hrm_agent.anatomy.swallows import find_swallows
from hrm_agent.anatomy.timing import time_zero
from hrm_agent.anatomy.ues import find_ues
from hrm_agent.anatomy.window import Window
from hrm_agent.chicago.thresholds import DRY_WITHIN_S, RAPID_SWALLOWS, REPEAT_S
from hrm_agent.domain.pressures import Pressures
from hrm_agent.recordings.annotations import Mark
from hrm_agent.recordings.runs import run_kind

# Wider than the readers need, since a marker may be seconds off or on the first swallow of a run.
BEFORE_S = 8
AFTER_S = 26
LATE_S = 6
"""A marker may come this long after its swallow."""
_STRETCH_S = 30
_MARGIN_S = 10
_SAME_SWALLOW_S = 0.8
_GAP_S = 2
"""Where a file has no rows for this long, a window ends: the export left that stretch out."""


def cut(
    recording: Pressures, mark_s: float, before_s: float = BEFORE_S, after_s: float = AFTER_S
) -> tuple[Pressures, float]:
    """The window around a mark, and where it starts in the recording."""
    rate_hz = recording.sample_rate_hz
    mark = min(round(mark_s * rate_hz), len(recording.pressure) - 1)
    first = max(mark - round(before_s * rate_hz), 0)
    until = min(mark + round(after_s * rate_hz), len(recording.pressure))
    for part in _recorded(recording, first, until):
        if part.start <= mark < part.stop:
            first, until = part.start, part.stop
    window = recording.part(first, until)
    return replace(window, pressure=window.pressure.copy(), onset_s=(mark - first) / rate_hz), first / rate_hz


def _recorded(recording: Pressures, first: int, until: int) -> list[slice]:
    """The stretches between the gaps, among these rows."""
    rows = recording.pressure[first:until]
    if not np.isnan(rows[:, 0]).any():
        return [slice(first, until)]
    present = first + np.flatnonzero(~np.isnan(rows).all(axis=1))
    runs = np.split(present, np.flatnonzero(np.diff(present) > _GAP_S * recording.sample_rate_hz) + 1)
    return [slice(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]


def find_onsets(recording: Pressures) -> list[float]:
    """The start of every swallow."""
    return [
        part.start / recording.sample_rate_hz + onset_s
        for part in _recorded(recording, 0, len(recording.pressure))
        for onset_s in _onsets_s(recording.part(part.start, part.stop))
    ]


def _onsets_s(recording: Pressures) -> list[float]:
    """Searching by stretches follows a catheter that moves or drifts."""
    onsets_s: list[float] = []
    for from_s in range(0, math.ceil(recording.duration_s), _STRETCH_S):
        until_s = from_s + _STRETCH_S
        # The last stretch reaches further back, to see as much of the resting pressures as the others.
        before_s = _MARGIN_S + max(until_s - recording.duration_s, 0)
        stretch, start_s = cut(recording, from_s, before_s, _STRETCH_S + _MARGIN_S)
        field = prepare(stretch)
        for found_s in find_swallows(field, find_ues(field)):
            at_s = start_s + found_s
            # Two stretches may time a swallow at their border a little differently.
            new = not onsets_s or at_s - onsets_s[-1] > _SAME_SWALLOW_S or onsets_s[-1] > from_s + 1
            if from_s - 1 <= at_s < until_s + 1 and new:
                onsets_s.append(at_s)
    return onsets_s


def find_marks(recording: Pressures) -> list[Mark]:
    return marks_of(find_onsets(recording))


def marks_of(onsets_s: list[float], named: Sequence[Mark] = ()) -> list[Mark]:
    """A mark for each swallow, double swallow or rapid run. `named` are those known not to be wet."""
    marks: list[Mark] = []
    previous_s = -math.inf
    for onset_s in onsets_s:
        timing = time_zero(onsets_s, onset_s)
        if timing is None or onset_s <= previous_s:
            continue
        if timing.run_length >= RAPID_SWALLOWS:
            run_s = onsets_s[onsets_s.index(onset_s) :][: timing.run_length]
            marks.append(Mark(onset_s, run_kind(run_s)))
            previous_s = run_s[-1]
        else:
            dry = onset_s - previous_s < DRY_WITHIN_S
            marks.append(Mark(timing.onset_s, "dry" if dry else "wet", unmarked=not dry))
            previous_s = timing.onset_s
    return sorted([*marks, *named], key=lambda mark: mark.at_s)


def one_mark_a_swallow(recording: Pressures, marks: Sequence[Mark]) -> list[Mark]:
    """Keeps one of the marks that lead to the same time zero, and never a wet one over another kind."""
    kept: list[Mark] = []
    for mark in marks:
        if not kept or not _same_swallow(recording, kept[-1], mark):
            kept.append(mark)
        elif kept[-1].bolus == "wet" and (mark.bolus != "wet" or kept[-1].unmarked > mark.unmarked):
            kept[-1] = mark
    return kept


def unclaimed(recording: Pressures, at_s: float, marks: Sequence[Mark]) -> bool:
    """Whether the pressures show a swallow here that none of the marks leads to."""
    if not 0 <= at_s <= recording.duration_s or _timing_s(recording, at_s) is None:
        return False
    return not any(_same_swallow(recording, mark, Mark(at_s)) for mark in marks)


def _same_swallow(recording: Pressures, first: Mark, second: Mark) -> bool:
    if abs(second.at_s - first.at_s) > AFTER_S:
        return False
    return abs(time_zero_s(recording, first.at_s) - time_zero_s(recording, second.at_s)) < REPEAT_S


def time_zero_s(recording: Pressures, mark_s: float) -> float:
    """As the readers will find it, or else the mark."""
    return (_timing_s(recording, mark_s) or (mark_s, mark_s))[1]


def first_swallow_s(recording: Pressures, mark_s: float) -> float:
    """It comes before time zero where the swallow is a double one."""
    return (_timing_s(recording, mark_s) or (mark_s, mark_s))[0]


def _timing_s(recording: Pressures, mark_s: float) -> tuple[float, float] | None:
    window, start_s = cut(recording, max(mark_s, 0))
    prepared = Window(window)
    event = None if prepared.unreadable else prepared.event(prepared.ues_cm)
    return (start_s + event.timing.first_s, start_s + event.timing.onset_s) if event else None
