"""The junction and the further tests in a clinician's words, with their numbers."""

from collections.abc import Iterator

from hrm_agent.chicago import thresholds
from hrm_agent.chicago.further import Further, is_weak
from hrm_agent.chicago.tally import Tally
from hrm_agent.domain.further import Drink, RapidSwallows
from hrm_agent.domain.vocabulary import OBSTRUCTED, OUTCOME_NAMES, Outcome

_AGAINST_A_WRAP: tuple[Outcome, ...] = (*OBSTRUCTED, "absent_contractility", "spasm", "hypercontractile")
"""These matter more to an anti-reflux operation than the junction does, so the surgeon reads them first."""


def describe_further(further: Further) -> list[str]:
    tests = (_junction, _rapid_swallows, _drink, _solids, _leg_raise, _clearance)
    return [sentence for test in tests for sentence in test(further)]


def for_surgeon(further: Further, primary: Tally, outcome: Outcome | None, needs_review: bool) -> str | None:
    """None until the junction has been measured."""
    junction, support = further.junction, further.support
    if junction.source is None:
        return None
    parts = ["weak junction" if is_weak(junction) else "junction not weak", _hernia(further)]
    if support.leg_raise_positive is not None:
        parts.append(f"leg raise {'positive' if support.leg_raise_positive else 'negative'}")
    parts.append(_peristalsis(primary))
    parts.append(
        {True: "reserve present", False: "reserve absent", None: "reserve not known"}[support.reserve]
    )
    if support.rdc_obstructed:
        parts.append("the drink is obstructed")
    if outcome in _AGAINST_A_WRAP and primary.total >= thresholds.MIN_PRIMARY_SWALLOWS:
        parts.insert(0, f"{OUTCOME_NAMES[outcome]} by manometry")
    line = "; ".join(parts)
    return f"{line[0].upper()}{line[1:]}.{' The study needs review first.' * needs_review}"


def _hernia(further: Further) -> str:
    junction = further.junction
    if junction.type is None:
        return "a hernia cannot be judged, since the diaphragm does not show"
    if junction.type == 1 and all(at != junction.position for at, _ in further.swallows):
        return "no hernia seen, though it takes swallows to rule one out"
    if junction.type == 1:
        slack = (junction.end_expiratory_mmhg or 0) < thresholds.SLACK_SPHINCTER_MMHG
        return "no hernia seen, though so slack a sphincter can hide one" if slack else "no hernia"
    near = (junction.hernia_cm or 0) < thresholds.HERNIA_CM + thresholds.HERNIA_ERROR_CM
    return f"{'borderline ' * near}hiatal hernia of {junction.hernia_cm:g} cm"


def _peristalsis(primary: Tally) -> str:
    if primary.total < thresholds.MIN_PRIMARY_SWALLOWS:
        return "too few swallows to judge peristalsis"
    ineffective = primary.count("failed", "weak", "fragmented")
    weak = primary.reaches(ineffective, thresholds.HALF_PERCENT)
    kind = (
        "no peristalsis"
        if not primary.peristaltic
        else "weak peristalsis"
        if weak
        else "peristalsis not weak"
    )
    return f"{kind} ({primary.of_all(ineffective, 'ineffective')})"


def _junction(further: Further) -> Iterator[str]:
    junction = further.junction
    if junction.source is None:
        return
    source = "at the baseline" if junction.source == "baseline" else "between swallows, with no baseline"
    kind = f"type {junction.type}, " if junction.type else ""
    yield (
        f"Junction {junction.position}, {source}: {kind}{_hernia(further)}; "
        f"{junction.end_expiratory_mmhg:z.0f} mmHg at end-expiration, mean {junction.mean_mmhg:z.0f}; "
        f"contractile integral {junction.contractile_integral_mmhg_cm:g} mmHg·cm "
        f"({'weak: under' if is_weak(junction) else 'limit'} {thresholds.WEAK_JUNCTION_MMHG_CM})."
    )


def _rapid_swallows(further: Further) -> Iterator[str]:
    runs, best = further.of_kind(RapidSwallows), further.best_run
    if best:
        which = f", best of {len(runs)} runs" if len(runs) > 1 else ""
        ratio = "" if best.ratio is None else f" (ratio {best.ratio:g})"
        inhibition = "complete" if best.run.dci_during < thresholds.FAILED_DCI else "incomplete"
        yield (
            f"Rapid swallows{which}: reserve {'present' if best.reserve else 'absent'}, with a DCI of "
            f"{best.dci_after:.0f} after the run against a mean of {best.mean_dci:.0f}{ratio}; "
            f"inhibition {inhibition} (DCI {best.run.dci_during:.0f} during it)."
        )
        if further.unmarked:
            yield "Nobody marked the swallows of that mean, and dry ones would overstate the reserve."
    elif runs:
        yield "Rapid swallows: the reserve cannot be judged until a wet swallow counts in that position."


def _drink(further: Further) -> Iterator[str]:
    if not (drinks := further.of_kind(Drink)):
        return
    finding = {True: "obstructed", False: "not obstructed", None: "not judged"}[
        further.support.rdc_obstructed
    ]
    limit_mmhg = thresholds.DRINK_IRP_MMHG.get(further.criteria.system)
    limit = f"limit {limit_mmhg:g}" if limit_mmhg else "no limit is known for this system"
    pressurized = "pressurized" if any(each.pressurized for each in drinks) else "not pressurized"
    yield f"Rapid drink: {finding}; IRP {further.drink_irp_mmhg:zg} mmHg ({limit}); {pressurized}."


def _solids(further: Further) -> Iterator[str]:
    if solids := further.solids:
        limit = thresholds.EFFECTIVE_SOLIDS_PERCENT
        finding = "normal" if 100 * sum(solids) > limit * len(solids) else "too few"
        yield f"Solids: {sum(solids)} of {len(solids)} effective ({finding}; over {limit}% is normal)."


def _leg_raise(further: Further) -> Iterator[str]:
    if (rise_mmhg := further.leg_raise_mmhg) is not None:
        finding = "positive" if further.support.leg_raise_positive else "negative"
        limit = thresholds.LEG_RAISE_MMHG
        yield f"Leg raise: {finding}; the esophagus rose by {rise_mmhg:zg} mmHg (limit {limit})."


def _clearance(further: Further) -> Iterator[str]:
    if cleared := further.cleared:
        limit = thresholds.CLEARED_PERCENT
        finding = "normal" if 100 * sum(cleared) >= limit * len(cleared) else "poor"
        yield (
            f"Impedance: {sum(cleared)} of {len(cleared)} swallows cleared ({finding}; {limit}% is normal). "
            "No real impedance has been tested."
        )
