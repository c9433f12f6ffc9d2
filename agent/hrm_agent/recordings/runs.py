"""Where each run of swallows begins and ends: the rapid swallows, and the drink."""

from collections.abc import Sequence
from dataclasses import replace

from hrm_agent.anatomy.timing import DRINKING_PAUSE_S, chains
from hrm_agent.chicago.thresholds import INTERRUPTED_S, RAPID_SWALLOWS, RUN_SWALLOWS
from hrm_agent.domain.vocabulary import Bolus
from hrm_agent.recordings.annotations import Mark

_DRINK_SWALLOWS = 8
"""A run of this many swallows is a drink: the other test asks for five, and seldom gets over six."""
_GULP_S = 1.8
"""So is one of over five that come quicker than this, since some of such gulps go unseen."""
_PAUSE_S = {"mrs": INTERRUPTED_S, "rdc": DRINKING_PAUSE_S}
"""A patient who goes on within this time has only paused, as one does for breath while drinking."""
_MARK_S = (-6, 15)
"""A run lies this near its mark. The operator may write first, and then fetch the cup."""
_SAME_SWALLOW_S = 1


def run_kind(onsets_s: Sequence[float]) -> Bolus:
    gulped = len(onsets_s) > RUN_SWALLOWS and (onsets_s[-1] - onsets_s[0]) / (len(onsets_s) - 1) < _GULP_S
    return "rdc" if gulped or len(onsets_s) >= _DRINK_SWALLOWS else "mrs"


def found_runs(onsets_s: Sequence[float]) -> list[Mark]:
    return [Mark(each[0], run_kind(each)) for each in chains(onsets_s) if len(each) >= RAPID_SWALLOWS]


def whole_runs(marks: Sequence[Mark], onsets_s: Sequence[float], known: Sequence[Mark] = ()) -> list[Mark]:
    """One mark a run, from its first swallow to its last. Those that are `known` are left out."""
    runs: list[Mark] = []
    # Any part of a drink looks like rapid swallows.
    for mark in sorted(marks, key=lambda each: (each.bolus != "rdc", each.at_s)):
        run = _extent(mark, onsets_s)
        if not any(holds(each, run.at_s) or holds(run, each.at_s) for each in (*known, *runs)):
            runs.append(run)
    return runs


def holds(run: Mark, at_s: float) -> bool:
    return run.at_s - _SAME_SWALLOW_S <= at_s <= run.until_s + _SAME_SWALLOW_S


def leads_to(mark: Mark, run: Mark) -> bool:
    """Whether a mark of the run's own kind is near enough to be meant for it."""
    early_s, late_s = _MARK_S
    return mark.bolus == run.bolus and run.at_s - late_s <= mark.at_s <= run.until_s - early_s


def _extent(mark: Mark, onsets_s: Sequence[float]) -> Mark:
    def away_s(chain: list[float]) -> float:
        return min(abs(each - mark.at_s) for each in chain)

    early_s, late_s = _MARK_S
    near = [each for each in chains(onsets_s) if any(early_s <= s - mark.at_s <= late_s for s in each)]
    # A lone swallow is the test only if no run is near, and it lies at the mark.
    fitting = [each for each in near if len(each) >= RAPID_SWALLOWS - 1] or [
        each for each in near if away_s(each) <= -early_s
    ]
    if not fitting:
        return mark
    chain = min(fitting, key=away_s)
    whole = next(each for each in chains(onsets_s, _PAUSE_S[mark.bolus]) if chain[0] in each)
    # Before the mark, only swallows in quick succession belong to the run.
    first_s = min(chain[0], next((s for s in whole if s >= mark.at_s - _SAME_SWALLOW_S), chain[0]))
    return replace(mark, at_s=first_s).until(whole[-1])
