"""The type of one swallow, from its measures."""

from hrm_agent.chicago import thresholds
from hrm_agent.domain.vocabulary import SwallowType


def swallow_type(dci: float, dl_s: float | None, break_cm: float | None) -> SwallowType:
    """Pressurization is kept out of the DCI, so with no separate contraction such a swallow has failed."""
    if dci < thresholds.FAILED_DCI:
        return "failed"
    if dci < thresholds.WEAK_DCI:
        return "weak"
    if dl_s is not None and dl_s < thresholds.PREMATURE_DL_S:
        return "premature"
    if dci > thresholds.HYPERCONTRACTILE_DCI:
        return "hypercontractile"
    return "fragmented" if (break_cm or 0) > thresholds.LARGE_BREAK_CM else "normal"
