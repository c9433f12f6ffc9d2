"""The vocabulary: positions, boluses, steps, landmarks, systems, swallow types and diagnoses."""

from typing import Literal, get_args

Position = Literal["supine", "upright"]
Bolus = Literal["wet", "dry", "solid", "mrs", "rdc", "rest", "leg_raise"]
FurtherStep = Literal["baseline", "rapid_swallows", "leg_raise", "second_baseline", "drink", "solids"]
ProtocolStep = Literal["swallows", "second_swallows", FurtherStep]
"""The second baseline and the second swallows are those of the secondary position."""
Symptom = Literal["dysphagia", "chest_pain", "heartburn", "regurgitation"]
ConfirmingTest = Literal["barium", "flip"]
LandmarkName = Literal["ues", "transition", "les_top", "les_bottom", "diaphragm", "inversion", "gastric"]
MovableLandmark = Literal["ues", "transition", "les_top", "les_bottom", "diaphragm", "gastric"]
LandmarksCm = dict[LandmarkName, float | None]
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
"""Any other bolus is a whole test, which fills a window of its own."""
TEST_BOLUSES: tuple[Bolus, ...] = ("solid", "mrs", "rdc", "rest", "leg_raise")
"""Those of the further tests."""
STILL_TESTS: tuple[Bolus, ...] = ("rest", "leg_raise")
"""The patient does not swallow during these."""
FURTHER_STEPS: tuple[FurtherStep, ...] = get_args(FurtherStep)
SYMPTOMS: tuple[Symptom, ...] = get_args(Symptom)
SYSTEMS: tuple[System, ...] = get_args(System)
SWALLOW_TYPES: tuple[SwallowType, ...] = get_args(SwallowType)
PRESSURIZATIONS: tuple[Pressurization, ...] = get_args(Pressurization)
LABELS: tuple[Label, ...] = get_args(Label)
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
OBSTRUCTED: tuple[Outcome, ...] = ("achalasia_1", "achalasia_2", "achalasia_3", "egjoo")

BOLUS_NAMES: dict[Bolus, str] = {
    "wet": "Wet swallow",
    "dry": "Dry swallow",
    "solid": "Solid swallow",
    "mrs": "Rapid swallows",
    "rdc": "Rapid drink",
    "rest": "Baseline",
    "leg_raise": "Leg raise",
}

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
