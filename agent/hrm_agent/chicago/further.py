"""What the further tests of a study come to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import mean, median
from typing import Literal

from hrm_agent.chicago import thresholds
from hrm_agent.chicago.criteria import Criteria
from hrm_agent.chicago.thresholds import FAILED_DCI
from hrm_agent.domain.findings import Measured
from hrm_agent.domain.further import (
    Baseline,
    Drink,
    FurtherTest,
    Junction,
    LegRaise,
    RapidSwallows,
    Solid,
    StudyJunction,
    Support,
)
from hrm_agent.domain.vocabulary import Position


def junction_type(hernia_cm: float | None) -> Literal[1, 2, 3] | None:
    if hernia_cm is None:
        return None
    return 1 if hernia_cm < thresholds.HERNIA_CM else 2 if hernia_cm <= thresholds.LARGE_HERNIA_CM else 3


def is_weak(junction: Junction) -> bool | None:
    integral = junction.contractile_integral_mmhg_cm
    return None if integral is None else integral < thresholds.WEAK_JUNCTION_MMHG_CM


def is_effective(dci: float, break_cm: float | None) -> bool:
    """Of a solid swallow."""
    return dci > thresholds.EFFECTIVE_SOLID_DCI and (break_cm or 0) <= thresholds.LARGE_BREAK_CM


@dataclass(frozen=True)
class Compared:
    """A run of rapid swallows, beside the mean DCI of the counted swallows in its position."""

    run: RapidSwallows
    dci_after: float
    mean_dci: float

    @property
    def ratio(self) -> float | None:
        return round(self.dci_after / self.mean_dci, 2) if self.mean_dci else None

    @property
    def reserve(self) -> bool:
        return self.dci_after >= FAILED_DCI and (self.ratio is None or self.ratio > thresholds.RESERVE_RATIO)


@dataclass(frozen=True)
class Further:
    """The sound further tests of a study, and its counted swallows. Their order makes no difference."""

    tests: Sequence[tuple[Position, FurtherTest]]
    swallows: Sequence[tuple[Position, Measured]]
    criteria: Criteria
    unmarked: bool = False
    """Nobody marked some of the swallows as wet."""

    def of_kind[Test](self, kind: type[Test], position: Position | None = None) -> list[Test]:
        return [test for at, test in self.tests if isinstance(test, kind) and position in (None, at)]

    @cached_property
    def junction(self) -> StudyJunction:
        """Sitting up can put a hernia back, so the primary position speaks even with no baseline."""
        for position in (self.criteria.primary, self.criteria.secondary):
            if baselines := self.of_kind(Baseline, position):
                return _typical(baselines, "baseline", position)
            rested = [_at_rest(each) for at, each in self.swallows if at == position]
            if rested := [each for each in rested if each.contractile_integral_mmhg_cm is not None]:
                return _typical(rested, "between_swallows", position)
        return StudyJunction()

    @cached_property
    def best_run(self) -> Compared | None:
        compared = []
        for position, test in self.tests:
            dcis = [each.dci for at, each in self.swallows if at == position]
            if isinstance(test, RapidSwallows) and test.dci_after is not None and dcis:
                compared.append(Compared(test, test.dci_after, mean(dcis)))
        return max(
            compared,
            key=lambda each: (each.reserve, each.ratio or 0, each.dci_after, -each.run.dci_during),
            default=None,
        )

    @property
    def drink_irp_mmhg(self) -> float | None:
        return max((each.irp_mmhg for each in self.of_kind(Drink) if each.irp_mmhg is not None), default=None)

    @property
    def leg_raise_mmhg(self) -> float | None:
        return max((each.esophageal_rise_mmhg or 0 for each in self.of_kind(LegRaise)), default=None)

    @property
    def solids(self) -> list[bool]:
        return [each.effective for each in self.of_kind(Solid)]

    @property
    def cleared(self) -> list[bool]:
        return [each.bolus_cleared for _, each in self.swallows if each.bolus_cleared is not None]

    @cached_property
    def support(self) -> Support:
        run, rise_mmhg = self.best_run, self.leg_raise_mmhg
        return Support(
            mrs_ratio=run and run.ratio,
            reserve=run and run.reserve,
            rdc_obstructed=self._drink_obstructed(),
            solids_effective_share=_share(self.solids),
            leg_raise_positive=None if rise_mmhg is None else rise_mmhg >= thresholds.LEG_RAISE_MMHG,
            bolus_cleared_share=_share(self.cleared),
        )

    def _drink_obstructed(self) -> bool | None:
        if any(each.pressurized for each in self.of_kind(Drink)):
            return True
        if (irp_mmhg := self.drink_irp_mmhg) is None:
            return None
        if limit_mmhg := thresholds.DRINK_IRP_MMHG.get(self.criteria.system):
            return irp_mmhg > limit_mmhg
        # Every other system's limits for single swallows are higher, so what passes the known one passes.
        return False if irp_mmhg <= min(thresholds.DRINK_IRP_MMHG.values()) else None


def _share(outcomes: list[bool]) -> float | None:
    return round(sum(outcomes) / len(outcomes), 3) if outcomes else None


def _at_rest(swallow: Measured) -> Junction:
    return Junction(
        hernia_cm=swallow.hernia_cm,
        end_expiratory_mmhg=swallow.end_expiratory_mmhg,
        mean_mmhg=swallow.resting_junction_mmhg,
        contractile_integral_mmhg_cm=swallow.contractile_integral_mmhg_cm,
    )


def _typical(
    junctions: Sequence[Junction], source: Literal["baseline", "between_swallows"], position: Position
) -> StudyJunction:
    def middle(name: str) -> float | None:
        values = [value for each in junctions if (value := getattr(each, name)) is not None]
        return round(median(values), 1) if values else None

    medians = {name: middle(name) for name in Junction.model_fields if name != "type"}
    return StudyJunction(
        **medians, type=junction_type(medians["hernia_cm"]), source=source, position=position
    )
