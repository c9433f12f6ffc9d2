"""The decision tree of Chicago 4.0, with its reasons."""

from typing import NamedTuple

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.chicago.tally import Tally, achalasia_hint
from hrm_agent.chicago.thresholds import HALF_PERCENT, MIN_PRIMARY_SWALLOWS, MOST_PERCENT, SOME_PERCENT
from hrm_agent.domain.vocabulary import OUTCOME_NAMES, Outcome, Position


class Classified(NamedTuple):
    outcome: Outcome
    doubt: str | None
    """Why the outcome is inconclusive, if it is. The reasons repeat it."""
    reasons: list[str]

    @property
    def conclusive(self) -> bool:
        return self.doubt is None


def classify_v4(primary: Tally, secondary: Tally, criteria: Criteria) -> Classified:
    outcome, why, doubts = _v4_branch(primary, secondary, criteria)
    if primary.irp_mmhg is None:
        doubts.append("the junction was not measured")
    if primary.total < MIN_PRIMARY_SWALLOWS:
        doubts.append(f"only {primary.total} {criteria.primary} counted, of at least {MIN_PRIMARY_SWALLOWS}")
    reasons = [f"{OUTCOME_NAMES[outcome]} by Chicago 4.0: {why}."]
    doubt = f"Inconclusive by Chicago 4.0: {'; '.join(doubts)}." if doubts else None
    if doubt:
        reasons.append(doubt)
    if outcome in ("spasm", "hypercontractile"):
        reasons.append("This pattern is clinically relevant only with dysphagia or chest pain.")
    return Classified(outcome, doubt, reasons)


def _raised(tally: Tally, position: Position, criteria: Criteria) -> bool | None:
    return None if tally.irp_mmhg is None else tally.irp_mmhg >= criteria.cutoff_mmhg(position)


def _v4_branch(primary: Tally, secondary: Tally, criteria: Criteria) -> tuple[Outcome, str, list[str]]:
    first, second = criteria.primary, criteria.secondary
    raised_first, raised_second = _raised(primary, first, criteria), _raised(secondary, second, criteria)
    premature = primary.count("premature")
    further = "a timed barium esophagram or FLIP can settle it"
    doubts: list[str] = []

    if not primary.peristaltic and (raised_first or raised_second):
        if not raised_first:
            doubts.append(f"the IRP is raised only {second} ({further})")
        if secondary.peristaltic:
            doubts.append(f"{secondary.of_all(secondary.peristaltic, second)} swallows show peristalsis")
        why = f"raised IRP {first if raised_first else second}, no peristalsis {first}"
        if primary.some(premature):
            return "achalasia_3", f"{why}, {primary.of_all(premature, 'premature')}", doubts
        if premature:
            doubts.append(f"{primary.of_all(premature, 'premature')} fits none of the three types")
        why += f", {primary.of_all(primary.panesophageal, 'panesophageal')}"
        return "achalasia_2" if primary.some(primary.panesophageal) else "achalasia_1", why, doubts

    if primary.count("failed") == primary.total:
        if hint := achalasia_hint(primary, criteria.cutoff_mmhg(first)):
            doubts.append(f"achalasia is not excluded, since {hint} ({further})")
        if raised_second is None:
            doubts.append(f"the IRP has not been measured {second}")
        return "absent_contractility", "IRP not raised, and every swallow failed", doubts

    if raised_first and raised_second is None:
        return (
            "egjoo",
            f"raised IRP {first}, with peristalsis",
            [f"{second} swallows are needed to confirm it"],
        )
    if raised_first and raised_second:
        supine = primary if first == "supine" else secondary
        doubts.append(
            f"manometry alone never proves an obstruction (with dysphagia or chest pain, {further})"
        )
        if not supine.some(supine.raised_bolus):
            doubts.append(f"bolus pressure is raised in under {SOME_PERCENT}% of supine swallows")
        if primary.panesophageal or premature:
            doubts.append("with panesophageal or premature swallows, achalasia is possible")
        bolus = supine.of_all(supine.raised_bolus, "supine with raised bolus pressure")
        return "egjoo", f"raised IRP in both positions, with peristalsis; {bolus}", doubts
    if raised_first or raised_second:
        doubts.append(
            f"the IRP is raised only {first if raised_first else second}, which is not an obstruction"
        )
    return _v4_peristalsis(primary, doubts)


def _v4_peristalsis(tally: Tally, doubts: list[str]) -> tuple[Outcome, str, list[str]]:
    if tally.some(premature := tally.count("premature")):
        return "spasm", tally.of_all(premature, f"premature ({SOME_PERCENT}% or more)"), doubts
    if tally.some(strong := tally.count("hypercontractile")):
        return "hypercontractile", tally.of_all(strong, f"hypercontractile ({SOME_PERCENT}% or more)"), doubts
    if tally.some(early := premature + tally.weak_and_early):
        doubts.append(f"{tally.of_all(early, 'came early')}, but too weakly to call spasm")
    ineffective = tally.count("failed", "weak", "fragmented")
    why = tally.of_all(ineffective, "failed, weak or fragmented")
    if 100 * ineffective > MOST_PERCENT * tally.total:
        return "ineffective", f"{why} (over {MOST_PERCENT}%)", doubts
    if tally.reaches(failed := tally.count("failed"), HALF_PERCENT):
        return "ineffective", tally.of_all(failed, f"failed ({HALF_PERCENT}% or more)"), doubts
    if tally.reaches(ineffective, HALF_PERCENT):
        doubts.append(f"{HALF_PERCENT} to {MOST_PERCENT}% ineffective swallows need supporting tests")
        return "ineffective", why, doubts
    return "normal", "no outflow obstruction, and no disorder of peristalsis", doubts
