"""The row of slots under the plot: each position's events and the steps still to come, in protocol order."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.contract.messages import PlannedStep
from hrm_agent.domain.vocabulary import Bolus, Position
from hrm_agent.views.study import StudyView
from hrm_agent.views.swallow import SwallowView


class Slot(NamedTuple):
    bolus: Bolus
    state: str
    """That of a step of the protocol."""
    event: SwallowView | None = None


def slots(
    study: StudyView | None, criteria: Criteria, steps: Sequence[PlannedStep], position: Position
) -> Iterator[Slot]:
    used = [each for each in study.swallows if each.used and each.entry.position == position] if study else []
    states = {each.bolus: each.state for each in steps if each.position == position}
    # A closed study has no steps left, and a test that the lab does not ask for has none either.
    for bolus in dict.fromkeys([*states, *(_kind(each) for each in used), "wet"]):
        events, state = [each for each in used if _kind(each) == bolus], states.get(bolus, "done")
        yield from (Slot(bolus, "done", each) for each in events)
        if bolus == "wet":
            for index in range(criteria.needed(position) - len(events)):
                yield Slot(bolus, state if state == "skipped" or (state == "next" and not index) else "open")
        elif state != "done":
            yield Slot(bolus, state)


def _kind(event: SwallowView) -> Bolus:
    """A clinician can have any swallow counted among the wet ones."""
    return "wet" if event.entry.counted else event.entry.bolus
