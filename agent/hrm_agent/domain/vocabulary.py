"""The vocabulary: positions, boluses, systems, swallow types and diagnoses."""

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
SINGLE_SWALLOWS: tuple[Bolus, ...] = ("wet", "dry", "solid")
"""The other boluses are taken in a run of swallows."""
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
