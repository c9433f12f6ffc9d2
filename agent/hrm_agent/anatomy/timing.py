"""Picks time zero, or a run, from the swallows of a window."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from hrm_agent.chicago.thresholds import RAPID_S, REPEAT_S

_MARK_REACH_S = 6
"""A swallow further than this from the mark is some other swallow."""
_BOUT_SWALLOWS = 3
"""After a longer pause, this many swallows are more of the same drink."""
_RUN_REACH_S = 12
"""A run starts within this time of its mark, since the cup or the syringe has to be taken up first."""
_USUAL_ONSET_S = 4
"""Where consoles are asked to put the swallow in its window."""
DRINKING_PAUSE_S = 8
"""A patient who drinks may stop this long for breath."""


@dataclass(frozen=True)
class Timing:
    onset_s: float
    next_s: float | None = None
    """The first swallow after time zero."""
    repeats_s: tuple[float, ...] = ()
    """The swallows that lead up to time zero, each close behind the one before."""
    run_length: int = 1
    """How many swallows follow each other rapidly around time zero."""
    last_s: float | None = None
    """The last swallow in the window."""

    @property
    def first_s(self) -> float:
        return min(self.repeats_s, default=self.onset_s)


def time_zero(swallows_s: list[float], mark_s: float | None) -> Timing | None:
    """The swallow nearest the mark or, where more follow closely, the last of them."""
    if not swallows_s:
        return None
    aim_s = _USUAL_ONSET_S if mark_s is None else mark_s
    nearest_s = min(swallows_s, key=lambda at_s: abs(at_s - aim_s))
    if mark_s is not None and abs(nearest_s - mark_s) > _MARK_REACH_S:
        return None
    own, run = (
        next(each for each in chains(swallows_s, gap_s) if nearest_s in each) for gap_s in (REPEAT_S, RAPID_S)
    )
    return _timing(swallows_s, own, len(run))


def find_run(swallows_s: list[float], mark_s: float | None, drinking: bool) -> Timing | None:
    """The longest run that starts near the mark, or is under way there. Time zero is its last swallow."""
    gap_s = DRINKING_PAUSE_S if drinking else RAPID_S
    runs = near = chains(swallows_s, gap_s)
    if mark_s is not None:
        near = [each for each in runs if each[0] - _RUN_REACH_S <= mark_s <= each[-1] + gap_s]
    run = max(near, key=len, default=[])
    if drinking and run:
        # A patient who can only get the cup down in bouts is the one whom the test is for.
        bouts = [run, *(each for each in runs if len(each) >= _BOUT_SWALLOWS and each[-1] >= near[0][0])]
        run = [at_s for at_s in swallows_s if min(bouts)[0] <= at_s <= max(bouts)[-1]]
    return _timing(swallows_s, run, len(run)) if run else None


def chains(swallows_s: Sequence[float], gap_s: float = RAPID_S) -> list[list[float]]:
    """Parts the swallows wherever the next is further off than this."""
    parts = [[each] for each in swallows_s[:1]]
    for earlier_s, later_s in pairwise(swallows_s):
        if round(later_s - earlier_s, 2) > gap_s:
            parts.append([])
        parts[-1].append(later_s)
    return parts


def _timing(swallows_s: list[float], own_s: list[float], run_length: int) -> Timing:
    return Timing(
        onset_s=own_s[-1],
        next_s=next((at_s for at_s in swallows_s if at_s > own_s[-1]), None),
        repeats_s=tuple(own_s[:-1]),
        run_length=run_length,
        last_s=swallows_s[-1],
    )
