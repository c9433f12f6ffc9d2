"""The decision tree of Chicago 3.0, with its reasons."""

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.chicago.tally import Tally, achalasia_hint
from hrm_agent.chicago.thresholds import FEWEST_HYPERCONTRACTILE, HALF_PERCENT, PREMATURE_DL_S, SOME_PERCENT
from hrm_agent.domain.vocabulary import OUTCOME_NAMES, Outcome


def classify_v3(tally: Tally, criteria: Criteria) -> tuple[Outcome, list[str]]:
    """Version 3.0, for at least one swallow of the primary position. An unknown IRP is not a raised one."""
    cutoff = criteria.cutoff_mmhg(criteria.primary)
    outcome, why = _v3_branch(tally, tally.irp_mmhg is not None and tally.irp_mmhg > cutoff)
    reasons = [f"{OUTCOME_NAMES[outcome]} by Chicago 3.0: {why}."]
    if tally.weak_and_early:
        reasons.append(
            f"Chicago 3.0 counts {tally.weak_and_early} weak and early (under {PREMATURE_DL_S} s) as failed."
        )
    if outcome == "absent_contractility" and (hint := achalasia_hint(tally, cutoff)):
        reasons.append(f"Consider achalasia: {hint}.")
    return outcome, reasons


def _v3_branch(tally: Tally, raised: bool) -> tuple[Outcome, str]:
    all_failed = tally.count("failed") + tally.weak_and_early == tally.total
    premature, strong = tally.count("premature"), tally.count("hypercontractile")
    spastic = tally.of_all(premature, f"premature ({SOME_PERCENT}% or more)")
    if raised:
        if all_failed and tally.some(tally.panesophageal):
            pressurized = tally.of_all(tally.panesophageal, "panesophageal")
            return "achalasia_2", f"raised IRP, no peristalsis, {pressurized} ({SOME_PERCENT}% or more)"
        if all_failed:
            return "achalasia_1", f"raised IRP, no peristalsis, under {SOME_PERCENT}% panesophageal"
        if tally.some(premature) and not tally.count("normal"):
            return "achalasia_3", f"raised IRP, no normal peristalsis, {spastic}"
        return "egjoo", "raised IRP, with too much peristalsis for achalasia"
    if all_failed:
        return "absent_contractility", "IRP not raised, and every swallow failed"
    if tally.some(premature):
        return "spasm", f"IRP not raised, {spastic}"
    if tally.some(strong) and strong >= FEWEST_HYPERCONTRACTILE:
        return "hypercontractile", tally.of_all(strong, f"hypercontractile ({SOME_PERCENT}% or more)")
    if tally.reaches(weak := tally.count("failed", "weak"), HALF_PERCENT):
        return "ineffective", tally.of_all(weak, f"failed or weak ({HALF_PERCENT}% or more)")
    if tally.reaches(broken := tally.count("fragmented"), HALF_PERCENT):
        return "fragmented", tally.of_all(broken, f"fragmented ({HALF_PERCENT}% or more)")
    return "normal", "IRP not raised, and no disorder of peristalsis"
