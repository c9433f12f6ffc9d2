"""The measures of the further tests beside their limits, for one test and for the study."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from hrm_agent.chicago import thresholds
from hrm_agent.domain.findings import Measured, Verdict
from hrm_agent.domain.further import Drink, FurtherTest, Junction, RapidSwallows, StudyJunction
from hrm_agent.domain.vocabulary import System
from hrm_agent.views import quantities
from hrm_agent.views.measures import MISSING, Measure, measures, shown
from hrm_agent.views.quantities import Quantity

_HOLDS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "≤": operator.le,
    ">": operator.gt,
    "≥": operator.ge,
}
_SOURCES = {"baseline": "from a baseline", "between_swallows": "between swallows, with no baseline"}


class _Normal(NamedTuple):
    """A normal value stands to `limit` as `sign` says."""

    sign: str
    limit: float


_YES, _NO = _Normal("≥", True), _Normal("≤", False)
_TYPE_ONE = _Normal("≤", 1)
_NORMAL: dict[str, _Normal] = {
    "type": _TYPE_ONE,
    "hernia_cm": _Normal("<", thresholds.HERNIA_CM),
    "contractile_integral_mmhg_cm": _Normal("≥", thresholds.WEAK_JUNCTION_MMHG_CM),
    "pressurized": _NO,
    "esophageal_rise_mmhg": _Normal("<", thresholds.LEG_RAISE_MMHG),
    "reserve": _YES,
    "mrs_ratio": _Normal(">", thresholds.RESERVE_RATIO),
    "rdc_obstructed": _NO,
    "solids_effective_share": _Normal(">", thresholds.EFFECTIVE_SOLIDS_PERCENT),
    "leg_raise_positive": _NO,
    "bolus_cleared_share": _Normal("≥", thresholds.CLEARED_PERCENT),
}


def of_test(
    test: FurtherTest, measured: Measured | None, system: System | None = None, mean_dci: float | None = None
) -> list[Measure]:
    """`mean_dci` is that of the position's counted swallows, which the DCI after a run should exceed."""
    normal = dict(_NORMAL)
    if isinstance(test, RapidSwallows):
        normal["dci_during"] = _Normal("<", thresholds.FAILED_DCI)
        if mean_dci is not None:
            usual = thresholds.RESERVE_RATIO * mean_dci
            least = thresholds.FAILED_DCI
            normal["dci_after"] = _Normal(">", usual) if usual >= least else _Normal("≥", least)
    elif isinstance(test, Drink) and system in thresholds.DRINK_IRP_MMHG:
        normal["irp_mmhg"] = _Normal("≤", thresholds.DRINK_IRP_MMHG[system])
    own = [
        _measure(quantities.TEST[name], value, normal.get(name))
        for name, value in quantities.values(test, quantities.TEST).items()
    ]
    return [*_of_solid(measured), *own] if measured else own


def of_junction(junction: StudyJunction) -> list[Measure]:
    if junction.source is None:
        return []
    found = quantities.values(junction, quantities.JUNCTION)
    kind, *rest = (_measure(quantities.JUNCTION[name], found[name], _NORMAL.get(name)) for name in found)
    return [replace(kind, text=junction_type(junction)), *rest]


def of_support(verdict: Verdict) -> list[Measure]:
    """Only the tests that were done."""
    return [
        _measure(quantities.SUPPORT[name], value, _NORMAL[name])
        for name, value in quantities.values(verdict.support, quantities.SUPPORT).items()
        if value is not None
    ]


def clearance(measured: Measured | None) -> list[Measure]:
    if measured is None or measured.bolus_cleared is None:
        return []
    return [_measure(Quantity("Cleared", "Bolus cleared"), measured.bolus_cleared, _YES)]


def junction_type(junction: Junction) -> str:
    if junction.type is None:
        return MISSING
    return f"{junction.type}, {'no hernia' if junction.type == 1 else 'hiatal hernia'}"


def junction_source(junction: StudyJunction) -> str:
    return ", ".join(filter(None, [junction.position, junction.source and _SOURCES[junction.source]]))


def _of_solid(measured: Measured) -> list[Measure]:
    """The limits of a wet swallow do not hold for a solid one."""
    irp, dci, latency, gap = measures([measured], irp_cutoff_mmhg=0)
    effective = _Normal(">", thresholds.EFFECTIVE_SOLID_DCI)
    return [
        replace(irp, limit="", flag=None),
        _measure(Quantity(dci.name, dci.name, dci.unit, 0), measured.dci, effective),
        replace(latency, limit="", flag=None),
        gap,
    ]


def _measure(quantity: Quantity, value: float | None, normal: _Normal | None) -> Measure:
    text = _yes_or_no(value) or shown(value, quantity.digits, *([normal.limit] if normal else ()))
    numeric = not isinstance(value, bool) and normal is not _TYPE_ONE
    measure = Measure(quantity.short, quantity.unit, text, "", None, quantity.title, numeric)
    if normal is None:
        return measure
    limit = _yes_or_no(normal.limit) or f"{round(normal.limit, quantity.digits):g}"
    if normal not in (_YES, _NO, _TYPE_ONE):
        limit = f"{normal.sign} {limit}"
    if value is None or _HOLDS[normal.sign](value, normal.limit):
        return replace(measure, limit=limit)
    return replace(measure, limit=limit, flag="high" if normal.sign in "<≤" else "low")


def _yes_or_no(value: float | None) -> str | None:
    return ("yes" if value else "no") if isinstance(value, bool) else None
