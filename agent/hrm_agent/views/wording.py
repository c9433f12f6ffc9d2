"""Ways of putting a finding that the terminal, the pages and the exports share."""

from collections.abc import Mapping
from typing import NamedTuple

from hrm_agent.contract.messages import Diagnosis
from hrm_agent.domain.vocabulary import OUTCOME_NAMES, Position


class Stated(NamedTuple):
    code: str
    title: str
    value: str | None
    name: str | None


STALE = "The readings have changed since it was written."


def headline(diagnosis: Diagnosis) -> str:
    return diagnosis.headline or ("Needs review" if diagnosis.needs_review else "No diagnosis")


def opening(diagnosis: Diagnosis, summary: str) -> list[str]:
    """The physician's conclusion leads, unless it is out of date."""
    if diagnosis.conclusion is None:
        return [summary]
    if diagnosis.conclusion_stale:
        return [summary, f"Physician's earlier conclusion: {diagnosis.conclusion} ({STALE})"]
    return [f"Physician's conclusion: {diagnosis.conclusion}", summary]


def readings(diagnosis: Diagnosis) -> list[Stated]:
    """The three that always stand together."""
    chicago = diagnosis.measured
    doubt = "" if chicago.conclusive else " (inconclusive)"
    return [
        Stated("chicago-3", "Chicago 3.0", chicago.v3, chicago.v3 and OUTCOME_NAMES[chicago.v3]),
        Stated("chicago-4", "Chicago 4.0", chicago.v4, chicago.v4 and OUTCOME_NAMES[chicago.v4] + doubt),
        Stated("learned-diagnosis", "Learned reader", diagnosis.blend.label, diagnosis.blend.name),
    ]


def tally(counts: Mapping[Position, int]) -> str:
    return ", ".join(f"{count} {position}" for position, count in counts.items())


def fixed(value: float | None, digits: int = 1, missing: str = "-") -> str:
    return missing if value is None else f"{value:z.{digits}f}"


def percent(probability: float) -> str:
    """No model is ever certain, so none is shown as if it were."""
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"
