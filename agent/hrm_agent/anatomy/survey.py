"""Gives the events of one position their landmarks: one set, and another wherever the catheter was moved.

A move is told from the pressures alone, so neither the order of the events nor their times play a part.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.anatomy.settling import settle_landmarks, short_of_the_junction, to_step
from hrm_agent.anatomy.signs import pooled
from hrm_agent.anatomy.window import Window
from hrm_agent.domain.pressures import Array

MOVED_CM = 1.5
"""The sleeve's margin takes up a smaller slip of the catheter."""
_HIGHEST_TONE_MMHG = 60
"""A sphincter's tone varies from one swallow to the next, so only this much of it is compared."""
_SWING_WEIGHT = 0.15
"""Where each sensor's pressure swings is compared too, since a slack sphincter has no tone to go by."""
_SHIFTS_CM = [0, *(sign * cm for cm in np.arange(1, 8.1, 0.5) for sign in (-1, 1))]
_PLAIN_MOVE_SHARE = 0.7
"""A test has been taken with the catheter elsewhere if a shift leaves only this share of its unlikeness."""

_Group = list[Window]


@dataclass(frozen=True)
class Placement:
    """Where the catheter lay during some of a study's events."""

    ues_cm: float
    landmarks: Landmarks | None
    """None until one of those events shows a swallow."""


def survey(windows: Sequence[Window]) -> list[Placement | None]:
    """A placement for each window but the unreadable ones."""
    alike: defaultdict[tuple[bytes, bool], _Group] = defaultdict(list)
    for window in windows:
        if not window.unreadable:
            alike[window.field.positions_cm.tobytes(), window.falls_short].append(window)
    placements: dict[Window, Placement] = {}
    for same_catheter in alike.values():
        groups = [
            (group, _place(group)) for group in _groups([w for w in same_catheter if not w.is_whole_test])
        ]
        # Single swallows show the landmarks best, so a whole test takes theirs and changes none of them.
        tests = {window: _borrowed(window, groups) for window in same_catheter if window.is_whole_test}
        placements |= {window: placement for window, placement in tests.items() if placement}
        groups += [(group, _place(group)) for group in _groups([w for w in tests if not tests[w]])]
        placements |= {window: placement for group, placement in groups for window in group}
    return [placements.get(window) for window in windows]


def _groups(windows: _Group) -> list[_Group]:
    """One for each place in which the catheter lay."""
    throats = _part(windows, lambda window: window.ues_cm) if windows else []
    # The upper sphincter cannot show a move that takes it off the top of the catheter.
    return [group for same_throat in throats for group in _part(same_throat, lambda window: window.les_cm)]


def _borrowed(test: Window, groups: Sequence[tuple[_Group, Placement]]) -> Placement | None:
    """The placement of the swallows that rest most like the test, slid as far as the catheter has moved."""
    z, own = test.field.positions_cm, _tone([test])
    fitting = []
    for group, placement in groups:
        theirs = _tone(group)
        unlike = {float(by_cm): _unlikeness(z, theirs, own, by_cm) for by_cm in _SHIFTS_CM}
        by_cm = min(unlike, key=unlike.__getitem__)
        by_cm *= unlike[by_cm] < _PLAIN_MOVE_SHARE * unlike[0]
        if placement.landmarks and (marks := placement.landmarks.slid(by_cm, float(z[-1]))):
            fitting.append((bool(by_cm), unlike[by_cm], str(marks), Placement(marks.ues, marks)))
    return min(fitting, key=lambda each: each[:3])[3] if fitting else None


def _tone(group: _Group) -> Array:
    """A long drink keeps the sphincters open for most of its window, so its quiet rows are taken."""
    events = [window.is_whole_test and window.event(window.ues_cm) for window in group]
    usual = [
        (event.rest if event else window.field).usual_mmhg
        for event, window in zip(events, group, strict=True)
    ]
    return np.asarray(np.minimum(np.median(usual, axis=0), _HIGHEST_TONE_MMHG))


def _place(group: _Group) -> Placement:
    ues_cm = to_step(median(window.ues_cm for window in group))
    signs = [event.signs for window in group if (event := window.event(ues_cm)) and event.readable]
    settle = short_of_the_junction if group[0].falls_short else settle_landmarks
    return Placement(ues_cm, settle(group[0].field, ues_cm, pooled(signs)) if signs else None)


def _part(windows: _Group, level_of: Callable[[Window], float | None]) -> list[_Group]:
    """Parts the windows that show a landmark elsewhere, if the rest of the anatomy has gone with it."""
    levels_cm = {window: level_cm for window in windows if (level_cm := level_of(window)) is not None}
    if not levels_cm:
        return [windows]
    groups: dict[float, _Group] = {}
    for cluster in sorted(_clusters(sorted(levels_cm.values())), key=len, reverse=True):
        members = [window for window, level_cm in levels_cm.items() if level_cm in cluster]
        level_cm = median(cluster)
        stayed = (at for at, group in groups.items() if not _has_moved(group, members, level_cm - at))
        groups.setdefault(next(stayed, level_cm), []).extend(members)
    largest, *others = groups.values()
    return [largest + [window for window in windows if window not in levels_cm], *others]


def _clusters(levels_cm: list[float]) -> list[list[float]]:
    """Halves the sorted levels where they part best, for as long as the halves lie a move apart."""
    if levels_cm[-1] - levels_cm[0] < MOVED_CM:
        return [levels_cm]
    cuts = [cut for cut in range(1, len(levels_cm)) if levels_cm[cut] > levels_cm[cut - 1]]
    cut = min(
        cuts, key=lambda cut: cut * np.var(levels_cm[:cut]) + (len(levels_cm) - cut) * np.var(levels_cm[cut:])
    )
    if median(levels_cm[cut:]) - median(levels_cm[:cut]) < MOVED_CM:
        return [levels_cm]
    return _clusters(levels_cm[:cut]) + _clusters(levels_cm[cut:])


def _has_moved(before: _Group, after: _Group, shift_cm: float) -> bool:
    """Whether the two look more alike with one of them shifted than as they lie."""
    z, first, second = before[0].field.positions_cm, _outline(before), _outline(after)
    return _unlikeness(z, first, second, shift_cm) < _unlikeness(z, first, second, 0, within_cm=shift_cm)


def _unlikeness(z: Array, first: Array, second: Array, by_cm: float, within_cm: float = 0) -> float:
    """With the second outline shifted, at the levels that it still has after the longer of the two shifts."""
    reach = z + (by_cm or within_cm)
    shared = (reach >= 0) & (reach <= z[-1])
    return float(np.abs(first - np.interp(z + by_cm, z, second))[shared].mean()) if shared.any() else np.inf


def _outline(group: _Group) -> Array:
    fields = [window.field for window in group]
    outlines = [
        np.minimum(each.usual_mmhg, _HIGHEST_TONE_MMHG) + _SWING_WEIGHT * each.swing_mmhg for each in fields
    ]
    return np.asarray(np.median(outlines, axis=0))
