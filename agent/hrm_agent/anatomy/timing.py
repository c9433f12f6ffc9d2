"""Picks time zero, or a run, from the swallows of a window."""

from dataclasses import dataclass
from itertools import pairwise

from hrm_agent.chicago.thresholds import RAPID_S, REPEAT_S

_MARK_REACH_S = 6
"""A swallow further than this from the mark is some other swallow."""
_RUN_REACH_S = 12
"""A run starts within this time of its mark, since the cup or the syringe has to be taken up first."""
_USUAL_ONSET_S = 4
"""Where consoles are asked to put the swallow in its window."""
_BREATHING_PAUSE_S = 8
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
    nearest = min(range(len(swallows_s)), key=lambda index: abs(swallows_s[index] - aim_s))
    if mark_s is not None and abs(swallows_s[nearest] - mark_s) > _MARK_REACH_S:
        return None
    first, last = _chain(swallows_s, nearest, REPEAT_S)
    run_first, run_last = _chain(swallows_s, nearest, RAPID_S)
    return _timing(swallows_s, first, last, run_last - run_first + 1)


def _timing(swallows_s: list[float], first: int, last: int, run_length: int) -> Timing:
    return Timing(
        onset_s=swallows_s[last],
        next_s=swallows_s[last + 1] if last + 1 < len(swallows_s) else None,
        repeats_s=tuple(swallows_s[first:last]),
        run_length=run_length,
        last_s=swallows_s[-1],
    )


def find_run(swallows_s: list[float], mark_s: float | None, drinking: bool) -> Timing | None:
    """The longest run that starts near the mark, or is under way there. Time zero is its last swallow."""
    gap_s = _BREATHING_PAUSE_S if drinking else RAPID_S
    chains = sorted({_chain(swallows_s, index, gap_s) for index in range(len(swallows_s))})
    if mark_s is not None:
        chains = [
            (a, b) for a, b in chains if swallows_s[a] - _RUN_REACH_S <= mark_s <= swallows_s[b] + gap_s
        ]
    if not chains:
        return None
    first, last = max(chains, key=lambda chain: chain[1] - chain[0])
    return _timing(swallows_s, first, last, last - first + 1)


def _chain(swallows_s: list[float], index: int, gap_s: float) -> tuple[int, int]:
    close = [round(later - earlier, 2) <= gap_s for earlier, later in pairwise(swallows_s)]
    first = last = index
    while first > 0 and close[first - 1]:
        first -= 1
    while last < len(close) and close[last]:
        last += 1
    return first, last
