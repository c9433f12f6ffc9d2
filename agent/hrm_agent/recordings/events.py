"""Gives the marks that lie within a test to that test, and each event its id."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from hrm_agent.domain.pressures import Pressures
from hrm_agent.recordings import cutting, runs, still_tests
from hrm_agent.recordings.annotations import Annotation, Mark


@dataclass(frozen=True)
class Claims:
    """Which test, if any, each mark belongs to."""

    whole: Pressures
    tests: Sequence[Mark]
    annotations: Sequence[Annotation]
    found: bool

    def test_of(self, mark: Mark) -> Mark | None:
        near = [each for each in self.tests if each.is_run and each.away_s(mark.at_s) < cutting.AFTER_S]
        near.sort(key=lambda each: each.away_s(mark.at_s))
        swallow_s = cutting.time_zero_s(self.whole, mark.at_s) if near else mark.at_s
        for run in near:
            if runs.holds(run, mark.at_s) or runs.holds(run, swallow_s) or runs.leads_to(mark, run):
                return run
        if any(each.bolus and each.covers(mark.at_s) for each in self.annotations):
            return None
        still = (each for each in self.tests if each.is_still)
        return next((each for each in still if still_tests.spoils(mark, each, self.found)), None)


def new_id(kind: str | None, taken: Collection[str]) -> str:
    """Swallows are numbered. A test with no place among them has an id such as `rest-1`."""
    prefix = f"{kind}-" if kind else ""
    numbers = (each.removeprefix(prefix) for each in taken if each.startswith(prefix))
    return f"{prefix}{max((int(each) for each in numbers if each.isdecimal()), default=0) + 1}"


def name_events(marks: Sequence[Mark], claims: Claims, notices: list[str]) -> dict[str, Mark]:
    """The marks are numbered before the tests claim theirs, so that no test renumbers a swallow."""
    events: dict[str, Mark] = {}
    within = 0
    for number, mark in enumerate(marks, 1):
        test = claims.test_of(mark)
        if test is None or (test.is_run and test not in events.values()):
            events[str(number)] = test or mark
        else:
            within += not (claims.found and test.is_run)
    for test in sorted(set(claims.tests) - set(events.values()), key=lambda each: (each.at_s, each.bolus)):
        events[new_id(test.bolus, events)] = test
    if within:
        notices.append(f"Swallows within a test were taken as part of it, and not as wet swallows: {within}.")
    return events
