"""Each measure beside its limit, for one swallow or as the median of several."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Literal

from hrm_agent.chicago.thresholds import HYPERCONTRACTILE_DCI, LARGE_BREAK_CM, PREMATURE_DL_S, WEAK_DCI
from hrm_agent.domain.findings import Measured
from hrm_agent.views import wording
from hrm_agent.views.quantities import DCI_UNIT

MISSING = "\N{EN DASH}"
fixed = partial(wording.fixed, missing=MISSING)


@dataclass(frozen=True)
class Measure:
    name: str
    unit: str
    text: str
    limit: str
    """Empty where none is known."""
    flag: Literal["low", "high"] | None
    title: str = ""
    """Its name in full, where that differs."""
    numeric: bool = True
    """False for a type or an answer, which is neither high nor low."""


def median_of(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return round(median(present), 2) if present else None


def measures(swallows: Sequence[Measured], irp_cutoff_mmhg: float) -> list[Measure]:
    irp = median_of(each.irp_mmhg for each in swallows)
    dci = median_of(each.dci for each in swallows)
    dl = median_of(each.dl_s for each in swallows)
    gap = median_of(each.shown_break_cm for each in swallows)
    raised = irp is not None and irp >= irp_cutoff_mmhg
    weak = dci is not None and dci < WEAK_DCI
    strong = dci is not None and dci > HYPERCONTRACTILE_DCI
    early = dl is not None and dl < PREMATURE_DL_S
    broken = gap is not None and gap > LARGE_BREAK_CM
    return [
        Measure("IRP", "mmHg", shown(irp, 1, irp_cutoff_mmhg), f"< {irp_cutoff_mmhg:g}", _flag(high=raised)),
        Measure(
            "DCI",
            DCI_UNIT,
            shown(dci, 0, WEAK_DCI, HYPERCONTRACTILE_DCI),
            f"{WEAK_DCI}\N{EN DASH}{HYPERCONTRACTILE_DCI}",
            _flag(low=weak, high=strong),
        ),
        Measure("DL", "s", shown(dl, 1, PREMATURE_DL_S), f"≥ {PREMATURE_DL_S:g}", _flag(low=early)),
        Measure("Break", "cm", shown(gap, 1, LARGE_BREAK_CM), f"≤ {LARGE_BREAK_CM:g}", _flag(high=broken)),
    ]


def _flag(low: bool = False, high: bool = False) -> Literal["low", "high"] | None:
    return "low" if low else "high" if high else None


def shown(value: float | None, digits: int, *limits: float) -> str:
    """Keeps the digits that tell a value from its limit: a latency of 4.46 s must not read as 4.5."""
    text = fixed(value, digits)
    return f"{value:g}" if value is not None and float(text) in limits and value not in limits else text
