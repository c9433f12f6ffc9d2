"""The swallows of one position, counted as both trees need them."""

from collections import Counter
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.chicago.thresholds import (
    ACHALASIA_MARGIN_MMHG,
    PREMATURE_DL_S,
    SOME_PERCENT,
)
from hrm_agent.domain.findings import Measured
from hrm_agent.domain.vocabulary import Position, Pressurization, SwallowType


class Observed(NamedTuple):
    """What the trees need to know of one swallow."""

    type: SwallowType
    pressurization: Pressurization
    irp_mmhg: float | None
    raised_bolus_pressure: bool = False
    early: bool = False

    @classmethod
    def of(cls, measured: Measured, clinician_type: SwallowType | None = None) -> Observed:
        early = clinician_type is None and measured.dl_s is not None and measured.dl_s < PREMATURE_DL_S
        kind = clinician_type or measured.type
        return cls(kind, measured.pressurization, measured.irp_mmhg, measured.raised_bolus_pressure, early)


class Tally:
    """The swallows of one position."""

    def __init__(self, swallows: Iterable[Observed]) -> None:
        observed = list(swallows)
        self.total = len(observed)
        self.types = Counter(each.type for each in observed)
        self.panesophageal = sum(each.pressurization == "panesophageal" for each in observed)
        self.raised_bolus = sum(each.raised_bolus_pressure for each in observed)
        self.weak_and_early = sum(each.type == "weak" and each.early for each in observed)
        irps = [each.irp_mmhg for each in observed if each.irp_mmhg is not None]
        self.irp_mmhg = round(median(irps), 2) if irps else None

    @classmethod
    def of_measured(cls, swallows: Iterable[Measured]) -> Tally:
        return cls(map(Observed.of, swallows))

    def count(self, *types: SwallowType) -> int:
        return sum(self.types[kind] for kind in types)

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


def achalasia_hint(tally: Tally, cutoff_mmhg: float) -> str | None:
    if tally.panesophageal:
        return tally.of_all(tally.panesophageal, "swallows were panesophageal")
    if tally.irp_mmhg is not None and tally.irp_mmhg >= cutoff_mmhg - ACHALASIA_MARGIN_MMHG:
        return f"the median IRP is within {ACHALASIA_MARGIN_MMHG} mmHg of its limit"
    return None
