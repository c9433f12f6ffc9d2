"""The tests in which the patient does not swallow: the baseline and the leg raise."""

import math
from collections.abc import Sequence

from hrm_agent.chicago.thresholds import BASELINE_S, LEG_RAISE_S
from hrm_agent.domain.pressures import Pressures
from hrm_agent.recordings.annotations import SAME_MOMENT_S, Annotation, Mark, clock
from hrm_agent.recordings.cutting import cut, first_swallow_s
from hrm_agent.recordings.windows import CLEAR_S, LONGEST_BASELINE_S

_SAME_TEST_S = 5
"""Two annotations this close together mark one test."""
_LONGEST_S = {"rest": 300, "leg_raise": 30}
"""An end that is annotated later than this is that of another test."""
_SPARE_S = 3
"""A baseline that was found starts this much earlier than it must, where the recording allows."""


def annotated_still_tests(
    annotations: Sequence[Annotation], duration_s: float, notices: list[str]
) -> list[Mark]:
    """Each lasts until its annotated end, and has no length where it has none."""
    # Text on every row describes no test in particular.
    about = [each for each in annotations if each.still_test and each.until_s - each.at_s < duration_s - 1]
    starts = [each for each in about if each.stage == "start" and 0 <= each.at_s < duration_s]
    starts.sort(key=lambda each: each.at_s)
    unused = set(about) - set(starts)
    marks: list[Mark] = []
    for start in starts:
        assert start.still_test
        if marks and marks[-1].bolus == start.still_test and start.at_s - marks[-1].at_s < _SAME_TEST_S:
            continue
        later_s = (each.at_s for each in starts if each.at_s >= start.at_s + _SAME_TEST_S)
        limit_s = min(next(later_s, math.inf), start.at_s + _LONGEST_S[start.still_test])
        ends = [
            each
            for each in about
            if (each.still_test, each.stage) == (start.still_test, "end")
            and start.at_s < each.at_s <= limit_s
        ]
        unused -= set(ends)
        until_s = min((each.at_s for each in ends), default=start.until_s)
        marks.append(Mark(start.at_s, start.still_test, lasts_s=until_s - start.at_s))
    if unused:
        notices.append(
            "Annotations that name a baseline or a leg raise, but do not plainly mark its start, were "
            f"passed over: {len(unused)}, the first at {clock(max(min(each.at_s for each in unused), 0))}."
        )
    return marks


def spoils(swallow: Mark, test: Mark, found: bool) -> bool:
    """Whether a swallow that no text names fell within the test, and so is no event of its own.

    A marker ends a baseline with no annotated end, since the operator has moved on.
    """
    usual_s = LEG_RAISE_S if test.bolus == "leg_raise" else BASELINE_S * found
    return test.at_s < swallow.at_s < test.at_s + (test.lasts_s or usual_s)


def with_its_end(test: Mark, events: Sequence[Mark], whole: Pressures) -> Mark:
    """A baseline stops short of the next event. A dry swallow is none, and only spoils it."""
    if test.bolus == "leg_raise":
        return test.until(test.at_s + (test.lasts_s or LEG_RAISE_S))
    until_s = test.at_s + min(test.lasts_s or math.inf, LONGEST_BASELINE_S)
    later = (each for each in events if each.at_s > test.at_s + SAME_MOMENT_S and each.bolus != "dry")
    if following := min(later, key=lambda each: each.at_s, default=None):
        # A marker may come seconds after its swallow.
        until_s = min(until_s, _start_s(following, whole) - CLEAR_S)
    return test.until(min(until_s, whole.duration_s))


def _start_s(event: Mark, whole: Pressures) -> float:
    return first_swallow_s(whole, event.at_s) if event.is_one_swallow else event.at_s


def found_baseline(whole: Pressures, swallow_s: float) -> Mark | None:
    """The end of a long stretch before the first swallow, when the patient has had most time to settle."""
    until_s = swallow_s - CLEAR_S
    if until_s < BASELINE_S:
        return None
    _, start_s = cut(whole, swallow_s, BASELINE_S + _SPARE_S + CLEAR_S)
    return Mark(start_s, "rest").until(until_s) if until_s - start_s >= BASELINE_S else None
