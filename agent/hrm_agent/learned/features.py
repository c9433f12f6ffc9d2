"""What the study models know of a study: the CNNs' predictions, summed up."""

from collections.abc import Sequence
from math import fsum, prod
from statistics import median

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.chicago.tally import Observed, Tally
from hrm_agent.chicago.v3 import classify_v3
from hrm_agent.domain.findings import Learned
from hrm_agent.domain.vocabulary import LABELS, MERGED, PRESSURIZATIONS, SWALLOW_TYPES

RULE = 13
"""The place of the rule model's label. It ends the paper's 14 features; the rest are ours."""
FEATURES = 35
FULL_COUNT = 10


def features(primary: Sequence[Learned], secondary: Sequence[Learned], criteria: Criteria) -> list[float]:
    """For at least one primary swallow with an IRP. The order of the swallows makes no difference."""
    cutoff_mmhg = criteria.cutoff_mmhg(criteria.primary)
    irps, other_irps = _irps(primary, cutoff_mmhg), _irps(secondary, cutoff_mmhg)
    tally = Tally(Observed(each.type, each.pressurization, each.irp_mmhg) for each in primary)
    count = len(primary)
    return [
        max(irps),
        min(irps),
        median(irps),
        fsum(irps) / len(irps),
        *(sum(each.pressurization == kind for each in primary) / count for kind in PRESSURIZATIONS),
        *(tally.count(kind) / count for kind in SWALLOW_TYPES),
        LABELS.index(MERGED[classify_v3(tally, criteria)[0]]),
        # How much has been seen, so that a probability after 3 swallows is as honest as one after 15.
        min(count, FULL_COUNT) / FULL_COUNT,
        min(len(secondary), FULL_COUNT) / FULL_COUNT,
        # How near the swallows came to other labels.
        *_mean_probabilities(primary),
        prod(sorted(each.type_probabilities["failed"] for each in primary)),
        (median(irps) - 1) * cutoff_mmhg / 10,
        median(other_irps or irps),
        *_mean_probabilities(secondary or primary),
    ]


def _irps(swallows: Sequence[Learned], cutoff_mmhg: float) -> list[float]:
    return [each.irp_mmhg / cutoff_mmhg for each in swallows if each.irp_mmhg is not None]


def _mean_probabilities(swallows: Sequence[Learned]) -> list[float]:
    types = [fsum(each.type_probabilities[kind] for each in swallows) for kind in SWALLOW_TYPES]
    raised = [
        fsum(each.pressurization_probabilities[kind] for each in swallows) for kind in PRESSURIZATIONS[1:]
    ]
    return [total / len(swallows) for total in (*types, *raised)]
