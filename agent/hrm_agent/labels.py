"""The vocabulary: swallow types, diagnoses, systems and their cut-offs."""

from dataclasses import dataclass
from typing import Literal, get_args

Position = Literal["supine", "upright"]
Bolus = Literal["wet", "dry", "solid", "mrs", "rdc"]
System = Literal["medtronic", "laborie", "diversatek", "water-perfused"]
SwallowType = Literal["normal", "weak", "failed", "fragmented", "premature", "hypercontractile"]
Pressurization = Literal["normal", "compartmentalized", "panesophageal"]
Label = Literal["ABC", "T1A", "T2A", "T3A", "EGJOO", "JES", "NEM", "IEM"]
Outcome = Literal[
    "normal",
    "achalasia_1",
    "achalasia_2",
    "achalasia_3",
    "egjoo",
    "absent_contractility",
    "spasm",
    "hypercontractile",
    "ineffective",
    "fragmented",
]

POSITIONS: tuple[Position, ...] = get_args(Position)
SYSTEMS: tuple[System, ...] = get_args(System)
SWALLOW_TYPES: tuple[SwallowType, ...] = get_args(SwallowType)
PRESSURIZATIONS: tuple[Pressurization, ...] = get_args(Pressurization)
LABELS: tuple[Label, ...] = get_args(Label)
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)

LABEL_NAMES: dict[Label, str] = {
    "ABC": "Absent contractility",
    "T1A": "Type I achalasia",
    "T2A": "Type II achalasia",
    "T3A": "Type III achalasia or distal spasm",
    "EGJOO": "EGJ outflow obstruction",
    "JES": "Hypercontractile (jackhammer) esophagus",
    "NEM": "Normal motility",
    "IEM": "Ineffective or fragmented peristalsis",
}

OUTCOME_NAMES: dict[Outcome, str] = {
    "normal": "Normal motility",
    "achalasia_1": "Type I achalasia",
    "achalasia_2": "Type II achalasia",
    "achalasia_3": "Type III achalasia",
    "egjoo": "EGJ outflow obstruction",
    "absent_contractility": "Absent contractility",
    "spasm": "Distal esophageal spasm",
    "hypercontractile": "Hypercontractile esophagus",
    "ineffective": "Ineffective esophageal motility",
    "fragmented": "Fragmented peristalsis",
}

# The ten outcomes of Chicago 3.0, merged to the eight classes of the learned reader.
MERGED: dict[Outcome, Label] = {
    "normal": "NEM",
    "achalasia_1": "T1A",
    "achalasia_2": "T2A",
    "achalasia_3": "T3A",
    "egjoo": "EGJOO",
    "absent_contractility": "ABC",
    "spasm": "T3A",
    "hypercontractile": "JES",
    "ineffective": "IEM",
    "fragmented": "IEM",
}

# Supine and upright IRP cut-offs. No upright value is published for water-perfused catheters.
IRP_CUTOFFS_MMHG: dict[System, tuple[float, float | None]] = {
    "medtronic": (15, 12),
    "laborie": (22, 15),
    "diversatek": (22, 15),
    "water-perfused": (18, None),
}

# Chicago's limits for one swallow.
FAILED_DCI = 100
WEAK_DCI = 450
HYPERCONTRACTILE_DCI = 8000
PREMATURE_DL_S = 4.5
LARGE_BREAK_CM = 5
CONTOUR_MMHG = 20
FRONT_MMHG = 30
PRESSURIZED_MMHG = 30
RAISED_BOLUS_MMHG = 20
IRP_WINDOW_S = 10
IRP_LOWEST_S = 4

# A study with fewer swallows in its primary position is technically limited.
MIN_PRIMARY_SWALLOWS = 7


@dataclass(frozen=True)
class Criteria:
    """What a lab's studies are judged by."""

    system: System
    primary: Position = "supine"
    supine_swallows: int = 10
    upright_swallows: int = 5
    supine_cutoff_mmhg: float | None = None
    """Overrides the system's own cut-off, as does the upright one."""
    upright_cutoff_mmhg: float | None = None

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
