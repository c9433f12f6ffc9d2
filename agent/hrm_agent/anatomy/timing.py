"""Picks time zero from the swallows of a window."""

from dataclasses import dataclass
from itertools import pairwise

from hrm_agent.chicago.thresholds import RAPID_S, REPEAT_S

_MARK_REACH_S = 6
"""A swallow further than this from the mark is some other swallow."""
_USUAL_ONSET_S = 4
"""Where consoles are asked to put the swallow in its window."""


@dataclass(frozen=True)
class Timing:
    onset_s: float
    next_s: float | None = None
    """The first swallow after time zero."""
    repeats_s: tuple[float, ...] = ()
    """The swallows that lead up to time zero, each close behind the one before."""
    run_length: int = 1
    """How many swallows follow each other rapidly around time zero."""

    @property
    def first_s(self) -> float:
        return min(self.repeats_s, default=self.onset_s)


def time_zero(swallows_s: list[float], mark_s: float | None) -> Timing | None:
    """The swallow nearest the mark or, where more follow closely, the last of them."""
    if not swallows_s:
        return None
    aim_s = _USUAL_ONSET_S if mark_s is None else mark_s
    nearest = min(range(len(swallows_s)), key=lambda index: abs(swallows_s[index] - aim_s))
    if mark_s is not None and abs(swallows_s[nearest] - mark_s) > _MARK_REACH_S:
        return None
    first, last = _chain(swallows_s, nearest, REPEAT_S)
    run_first, run_last = _chain(swallows_s, nearest, RAPID_S)
    return Timing(
        onset_s=swallows_s[last],
        next_s=swallows_s[last + 1] if last + 1 < len(swallows_s) else None,
        repeats_s=tuple(swallows_s[first:last]),
        run_length=run_last - run_first + 1,
    )


def _chain(swallows_s: list[float], index: int, gap_s: float) -> tuple[int, int]:
    close = [round(later - earlier, 2) <= gap_s for earlier, later in pairwise(swallows_s)]
    first = last = index
    while first > 0 and close[first - 1]:
        first -= 1
    while last < len(close) and close[last]:
        last += 1
    return first, last
