"""A diagnosis as the three readings that always stand together."""

from typing import NamedTuple

from hrm_agent.labels import OUTCOME_NAMES
from hrm_agent.messages import Diagnosis


class Stated(NamedTuple):
    code: str
    title: str
    value: str | None
    name: str | None


def readings(diagnosis: Diagnosis) -> list[Stated]:
    chicago = diagnosis.measured
    doubt = "" if chicago.conclusive else " (inconclusive)"
    return [
        Stated("chicago-3", "Chicago 3.0", chicago.v3, chicago.v3 and OUTCOME_NAMES[chicago.v3]),
        Stated("chicago-4", "Chicago 4.0", chicago.v4, chicago.v4 and OUTCOME_NAMES[chicago.v4] + doubt),
        Stated("learned-diagnosis", "Learned reader", diagnosis.blend.label, diagnosis.blend.name),
    ]
