"""The thresholds that apply in one lab."""

from dataclasses import dataclass

from hrm_agent.chicago.thresholds import IRP_CUTOFFS_MMHG, SUPINE_SWALLOWS, UPRIGHT_SWALLOWS
from hrm_agent.domain.vocabulary import FurtherStep, Position, System

USUAL_TESTS: tuple[FurtherStep, ...] = ("baseline", "rapid_swallows", "second_baseline", "drink")


@dataclass(frozen=True)
class Criteria:
    """What a lab's studies are judged by."""

    system: System
    primary: Position = "supine"
    supine_swallows: int = SUPINE_SWALLOWS
    upright_swallows: int = UPRIGHT_SWALLOWS
    supine_cutoff_mmhg: float | None = None
    """Overrides the system's own cut-off, as does the upright one."""
    upright_cutoff_mmhg: float | None = None
    further_tests: tuple[FurtherStep, ...] = USUAL_TESTS
    """Those that the nurse is guided through. Any other is measured too, if it is sent."""

    @property
    def secondary(self) -> Position:
        return "upright" if self.primary == "supine" else "supine"

    @property
    def borrows_supine_cutoff(self) -> bool:
        """Whether upright swallows are judged by the supine cut-off, for want of their own."""
        return self.upright_cutoff_mmhg is None and IRP_CUTOFFS_MMHG[self.system][1] is None

    def cutoff_mmhg(self, position: Position) -> float:
        supine, upright = IRP_CUTOFFS_MMHG[self.system]
        supine = self.supine_cutoff_mmhg or supine
        return supine if position == "supine" else self.upright_cutoff_mmhg or upright or supine

    def needed(self, position: Position) -> int:
        return self.supine_swallows if position == "supine" else self.upright_swallows
