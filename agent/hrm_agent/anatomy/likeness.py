"""Whether two sets of events look like one patient's, with one catheter.

The resting pressures along the catheter hold both sphincters, the stomach and each sensor's own offset.
They change little during a study, and a good deal from one patient to the next.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from hrm_agent.anatomy.survey import MOVED_CM
from hrm_agent.anatomy.window import Window
from hrm_agent.domain.pressures import Array

_LEVELS_CM = np.arange(36.0)
_SLOPE = (_LEVELS_CM - _LEVELS_CM.mean()) / np.linalg.norm(_LEVELS_CM - _LEVELS_CM.mean())
_HIGHEST_TONE_MMHG = 60
"""A sphincter's tone varies from one swallow to the next, so only this much of it is compared."""
_UNALIKE_MMHG = 3
"""One patient's outlines differ by about 2 mmHg at most, and those of two patients seldom by under 3.5."""
_STRANGER_MMHG = 5
"""Neither drift nor a faulty sensor changes an outline by this much."""
_OTHER_LENGTH_CM = 3
"""Sitting up, or a hernia that slides, changes the distance between the sphincters by less."""
_UES_IN_VIEW_CM = 1
"""An upper sphincter that is found higher than this may lie off the top of the catheter."""


@dataclass(frozen=True)
class Difference:
    outline_mmhg: float
    """Between the resting pressures, on average along the catheter."""
    shift_cm: float
    """Of the sphincter that lies furthest from where it did."""
    length_cm: float
    """In the distance between the sphincters."""

    @property
    def unalike(self) -> bool:
        """Another patient would look so, but so would a catheter that was moved."""
        return self.outline_mmhg >= _UNALIKE_MMHG

    @property
    def other_length(self) -> bool:
        return self.unalike and self.length_cm >= _OTHER_LENGTH_CM

    @property
    def other_anatomy(self) -> bool:
        """No move of the catheter explains it. This holds only for events in one position."""
        return self.other_length or (self.shift_cm < MOVED_CM and self.outline_mmhg >= _STRANGER_MMHG)


def comparable(window: Window) -> bool:
    return not (window.is_whole_test or window.unreadable or window.les_cm is None or window.falls_short)


def difference(first: Sequence[Window], second: Sequence[Window]) -> Difference:
    """Each side has at least one window, and all are `comparable`."""
    change = np.median(_outlines(second), axis=0) - np.median(_outlines(first), axis=0)
    # Sitting up tilts the outline by the weight of water, and drift lifts all of it.
    change -= _SLOPE * (change @ _SLOPE)
    ues_cm = [median(each.ues_cm for each in side) for side in (first, second)]
    les_cm = [median(each.les_cm or 0 for each in side) for side in (first, second)]
    ues_shift_cm, les_shift_cm = ues_cm[1] - ues_cm[0], les_cm[1] - les_cm[0]
    return Difference(
        outline_mmhg=float(np.abs(change - np.median(change)).mean()),
        shift_cm=max(abs(ues_shift_cm), abs(les_shift_cm)),
        length_cm=abs(les_shift_cm - ues_shift_cm) if min(ues_cm) >= _UES_IN_VIEW_CM else 0,
    )


def sides(windows: Sequence[Window]) -> list[bool]:
    """Parts the windows in two along the way in which their outlines differ most."""
    outlines = _outlines(windows)
    outlines -= outlines.mean(axis=1, keepdims=True)
    outlines -= outlines.mean(axis=0)
    widest = np.linalg.svd(outlines, full_matrices=False).Vh[0]
    return list((outlines @ widest > 0).tolist())


def _outlines(windows: Sequence[Window]) -> Array:
    fields = (window.field for window in windows)
    floors_mmhg = [np.interp(_LEVELS_CM, field.positions_cm, field.floor_mmhg) for field in fields]
    return np.asarray(np.minimum(floors_mmhg, _HIGHEST_TONE_MMHG))
