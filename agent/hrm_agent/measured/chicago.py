"""The decision trees of the Chicago Classification, versions 3.0 and 4.0, with their reasons."""

from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from hrm_agent.findings import Measured
from hrm_agent.labels import (
    MIN_PRIMARY_SWALLOWS,
    OUTCOME_NAMES,
    PREMATURE_DL_S,
    Criteria,
    Outcome,
    Position,
    Pressurization,
    SwallowType,
)

INCONCLUSIVE = "Inconclusive by Chicago 4.0"
SOME_PERCENT = 20
HALF_PERCENT = 50
MOST_PERCENT = 70
ACHALASIA_MARGIN_MMHG = 5
"""With no peristalsis, an IRP this little under the cut-off does not exclude achalasia."""


class Observed(NamedTuple):
    """What the trees need to know of one swallow."""

    type: SwallowType
    pressurization: Pressurization
    irp_mmhg: float | None
    raised_bolus_pressure: bool = False
    early: bool = False

    @classmethod
    def of(cls, measured: Measured, clinician_type: SwallowType | None = None) -> "Observed":
        early = clinician_type is None and measured.dl_s is not None and measured.dl_s < PREMATURE_DL_S
        kind = clinician_type or measured.type
        return cls(kind, measured.pressurization, measured.irp_mmhg, measured.raised_bolus_pressure, early)


class Tally:
    """The swallows of one position."""

    def __init__(self, swallows: Iterable[Observed]) -> None:
        self.types: dict[SwallowType, int] = {}
        self.total = self.panesophageal = self.raised_bolus = self.weak_and_early = 0
        irps = []
        for each in swallows:
            self.total += 1
            self.types[each.type] = self.types.get(each.type, 0) + 1
            self.panesophageal += each.pressurization == "panesophageal"
            self.raised_bolus += each.raised_bolus_pressure
            self.weak_and_early += each.type == "weak" and each.early
            if each.irp_mmhg is not None:
                irps.append(each.irp_mmhg)
        self.irp_mmhg = round(median(irps), 2) if irps else None

    @classmethod
    def of_measured(cls, swallows: Iterable[Measured]) -> "Tally":
        return cls(map(Observed.of, swallows))

    def count(self, *types: SwallowType) -> int:
        return sum([self.types.get(kind, 0) for kind in types])

    def reaches(self, count: int, percent: int) -> bool:
        return 100 * count >= percent * self.total

    def some(self, count: int) -> bool:
        return self.reaches(count, SOME_PERCENT)

    def of_all(self, count: int, what: str) -> str:
        return f"{count} of {self.total} {what}"

    def pattern(self) -> str:
        ranked = sorted(self.types.items(), key=lambda item: (-item[1], item[0]))
        parts = [self.of_all(count, kind) for kind, count in ranked]
        if self.panesophageal:
            parts.append(self.of_all(self.panesophageal, "panesophageal"))
        return "; ".join(parts)

    @property
    def peristaltic(self) -> int:
        return self.total - self.count("failed", "premature")


def describe(tally: Tally, position: Position, criteria: Criteria) -> str:
    """The findings of one position, with their numbers."""
    junction = f"IRP not measurable {position}"
    if tally.irp_mmhg is not None:
        limit = f"limit {criteria.cutoff_mmhg(position):g}"
        if position == "upright" and criteria.borrows_supine_cutoff:
            limit += ", the supine one: none is published for upright swallows on this system"
        junction = f"Median IRP {tally.irp_mmhg:g} mmHg {position} ({limit})"
    return f"{junction}; {tally.pattern()}."


def classify_v3(tally: Tally, criteria: Criteria) -> tuple[Outcome, list[str]]:
    """Version 3.0, for at least one swallow of the primary position. An unknown IRP is not a raised one."""
    cutoff = criteria.cutoff_mmhg(criteria.primary)
    outcome, why = _v3_branch(tally, tally.irp_mmhg is not None and tally.irp_mmhg > cutoff)
    reasons = [f"{OUTCOME_NAMES[outcome]} by Chicago 3.0: {why}."]
    if tally.weak_and_early:
        reasons.append(
            f"Chicago 3.0 counts {tally.weak_and_early} weak and early (under {PREMATURE_DL_S} s) as failed."
        )
    if outcome == "absent_contractility" and (hint := _achalasia_hint(tally, cutoff)):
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
    if tally.some(strong) and strong >= 2:
        return "hypercontractile", tally.of_all(strong, f"hypercontractile ({SOME_PERCENT}% or more)")
    if tally.reaches(weak := tally.count("failed", "weak"), HALF_PERCENT):
        return "ineffective", tally.of_all(weak, f"failed or weak ({HALF_PERCENT}% or more)")
    if tally.reaches(broken := tally.count("fragmented"), HALF_PERCENT):
        return "fragmented", tally.of_all(broken, f"fragmented ({HALF_PERCENT}% or more)")
    return "normal", "IRP not raised, and no disorder of peristalsis"


def _achalasia_hint(tally: Tally, cutoff_mmhg: float) -> str | None:
    if tally.panesophageal:
        return tally.of_all(tally.panesophageal, "swallows were panesophageal")
    if tally.irp_mmhg is not None and tally.irp_mmhg >= cutoff_mmhg - ACHALASIA_MARGIN_MMHG:
        return f"the median IRP is within {ACHALASIA_MARGIN_MMHG} mmHg of its limit"
    return None


def classify_v4(primary: Tally, secondary: Tally, criteria: Criteria) -> tuple[Outcome, bool, list[str]]:
    """Version 4.0: the outcome, whether it is conclusive, and why."""
    outcome, why, doubts = _v4_branch(primary, secondary, criteria)
    if primary.irp_mmhg is None:
        doubts.append("the junction was not measured")
    if primary.total < MIN_PRIMARY_SWALLOWS:
        doubts.append(f"only {primary.total} {criteria.primary} counted, of at least {MIN_PRIMARY_SWALLOWS}")
    reasons = [f"{OUTCOME_NAMES[outcome]} by Chicago 4.0: {why}."]
    if doubts:
        reasons.append(f"{INCONCLUSIVE}: {'; '.join(doubts)}.")
    if outcome in ("spasm", "hypercontractile"):
        reasons.append("This pattern is clinically relevant only with dysphagia or chest pain.")
    return outcome, not doubts, reasons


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
        if hint := _achalasia_hint(primary, criteria.cutoff_mmhg(first)):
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
