"""The decision tree of Chicago 4.0, with its reasons."""

from collections.abc import Iterator
from typing import NamedTuple

from hrm_agent.chicago.context import UNKNOWN, Context
from hrm_agent.chicago.criteria import Criteria
from hrm_agent.chicago.tally import Tally, achalasia_hint
from hrm_agent.chicago.thresholds import (
    CLEARED_PERCENT,
    HALF_PERCENT,
    MIN_PRIMARY_SWALLOWS,
    MOST_PERCENT,
    SOME_PERCENT,
)
from hrm_agent.domain.further import Support
from hrm_agent.domain.vocabulary import OBSTRUCTED, OUTCOME_NAMES, Outcome, Position

_NEED_SYMPTOMS: tuple[Outcome, ...] = ("spasm", "hypercontractile")
_SETTLE = "a timed barium esophagram or FLIP can settle it"


class Classified(NamedTuple):
    outcome: Outcome
    doubt: str | None
    """Why the outcome is inconclusive and needs review, if it does. The reasons repeat it."""
    reasons: list[str]
    lacks_symptoms: bool = False
    """The outcome is a pattern, which only dysphagia or chest pain would make a diagnosis."""

    @property
    def conclusive(self) -> bool:
        return self.doubt is None and not self.lacks_symptoms


def classify_v4(
    primary: Tally, secondary: Tally, criteria: Criteria, context: Context = UNKNOWN
) -> Classified:
    """The context can make an outcome conclusive or doubtful, but never another one."""
    outcome, why, doubts = _v4_branch(primary, secondary, criteria, context)
    if outcome not in OBSTRUCTED and context.support.rdc_obstructed:
        doubts.append(f"the rapid drink shows an obstruction that single swallows do not ({_SETTLE})")
    if outcome not in OBSTRUCTED and context.confirming_test:
        doubts.append(f"{context.confirming_test} showed an obstruction that single swallows do not")
    if primary.irp_mmhg is None:
        doubts.append("the junction was not measured")
    if primary.total < MIN_PRIMARY_SWALLOWS:
        doubts.append(f"only {primary.total} {criteria.primary} counted, of at least {MIN_PRIMARY_SWALLOWS}")
    doubt = f"Inconclusive by Chicago 4.0: {'; '.join(doubts)}." if doubts else None
    reasons = [f"{OUTCOME_NAMES[outcome]} by Chicago 4.0: {why}.", *filter(None, [doubt])]
    reasons += _in_context(outcome, context, doubted=bool(doubt))
    return Classified(outcome, doubt, reasons, outcome in _NEED_SYMPTOMS and not context.symptoms)


def _in_context(outcome: Outcome, context: Context, doubted: bool) -> Iterator[str]:
    support = context.support
    if outcome == "egjoo" and not doubted:
        yield f"It is conclusive, with {context.symptoms} and an obstruction on {context.confirming_test}."
    if outcome in OBSTRUCTED and support.rdc_obstructed:
        yield "The rapid drink supports an obstruction."
    if outcome in _NEED_SYMPTOMS and context.symptoms:
        yield f"With {context.symptoms}, this pattern is clinically relevant."
    elif outcome in _NEED_SYMPTOMS:
        yield (
            "This is a manometric pattern, not a diagnosis. It is clinically relevant only with dysphagia or "
            f"chest pain, and {context.lack_of_symptoms}."
        )
    if outcome == "hypercontractile":
        yield "A mechanical obstruction must be excluded."
    if outcome in ("achalasia_3", "spasm"):
        advice = {
            True: "The patient takes opioids, so repeat the study without them if that is possible.",
            False: "The patient takes none.",
            None: "Ask whether the patient takes any.",
        }
        yield f"Opioids can cause this pattern. {advice[context.opioids]}"
    if outcome == "ineffective" and (supported_by := _supports_ineffective(support)):
        yield f"Ineffective motility is supported by {supported_by}."


def _supports_ineffective(support: Support) -> str:
    poor = support.bolus_cleared_share is not None and support.bolus_cleared_share < CLEARED_PERCENT / 100
    signs = (("an absent reserve", support.reserve is False), ("poor bolus clearance", poor))
    return " and ".join(name for name, present in signs if present)


def _raised(tally: Tally, position: Position, criteria: Criteria) -> bool | None:
    return None if tally.irp_mmhg is None else tally.irp_mmhg >= criteria.cutoff_mmhg(position)


def _v4_branch(
    primary: Tally, secondary: Tally, criteria: Criteria, context: Context
) -> tuple[Outcome, str, list[str]]:
    first, second = criteria.primary, criteria.secondary
    raised_first, raised_second = _raised(primary, first, criteria), _raised(secondary, second, criteria)
    premature = primary.count("premature")
    doubts: list[str] = []

    if not primary.peristaltic and (raised_first or raised_second):
        if not raised_first:
            doubts.append(f"the IRP is raised only {second} ({_SETTLE})")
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
            doubts.append(f"achalasia is not excluded, since {hint} ({_SETTLE})")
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
        doubts += _unproven(context)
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
    return _v4_peristalsis(primary, context.support, doubts)


def _unproven(context: Context) -> list[str]:
    lacks = [] if context.symptoms else [f"dysphagia or chest pain ({context.lack_of_symptoms})"]
    if not context.confirmed_by:
        lacks.append("a timed barium esophagram or FLIP that confirms it")
    return (
        [f"manometry alone never proves an obstruction, which still needs {' and '.join(lacks)}"]
        if lacks
        else []
    )


def _v4_peristalsis(tally: Tally, support: Support, doubts: list[str]) -> tuple[Outcome, str, list[str]]:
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
        need = "do not settle it alone" if _supports_ineffective(support) else "need supporting tests"
        doubts.append(f"{HALF_PERCENT} to {MOST_PERCENT}% ineffective swallows {need}")
        return "ineffective", why, doubts
    return "normal", "no outflow obstruction, and no disorder of peristalsis", doubts
