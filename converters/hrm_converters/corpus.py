"""Labelled swallows on disk, from which training streams."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from hrm_agent.findings import Measured
from hrm_agent.labels import LABELS, PRESSURIZATIONS, SWALLOW_TYPES, SYSTEMS, Label, Position, System
from hrm_agent.learned.picture import LEVELS, SAMPLES, Picture

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)
Table = NDArray[Any]

_SHARES = (0.7, 0.15, 0.15)
_SWALLOW = np.dtype(
    [
        ("study", "i4"),
        ("upright", "?"),
        ("type", "i1"),
        ("pressurization", "i1"),
        ("irp_mmhg", "f4"),
        ("dci", "f4"),
        ("dl_s", "f4"),
        ("break_cm", "f4"),
    ]
)
_STUDY = np.dtype([("patient", "i4"), ("system", "i1"), ("label", "i1"), ("split", "i1"), ("simulated", "?")])


@dataclass(frozen=True)
class Example:
    picture: Picture
    position: Position
    labels: Measured


@dataclass(frozen=True)
class LabelledStudy:
    patient: str
    """Studies of one patient stay in one split. The name itself is not stored."""
    system: System
    label: Label
    examples: Sequence[Example]
    simulated: bool


@dataclass(frozen=True, eq=False)
class Corpus:
    pictures: Picture
    swallows: Table
    studies: Table

    @classmethod
    def open(cls, folder: Path) -> "Corpus":
        with np.load(folder / "labels.npz") as tables:
            swallows, studies = tables["swallows"], tables["studies"]
        pictures = np.memmap(folder / "pictures.int8", np.int8, "r", shape=(len(swallows), LEVELS, SAMPLES))
        return cls(pictures, swallows, studies)

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / "labels.npz").exists()

    @classmethod
    def write(cls, folder: Path, labelled: Iterable[LabelledStudy], seed: int) -> "Corpus":
        folder.mkdir(parents=True, exist_ok=True)
        patients: dict[tuple[bool, str], int] = {}
        swallow_rows: list[tuple[object, ...]] = []
        study_rows: list[tuple[object, ...]] = []
        with (folder / "pictures.int8").open("wb") as pictures:
            for study in labelled:
                for example in study.examples:
                    pictures.write(example.picture.tobytes())
                    swallow_rows.append(_row(len(study_rows), example))
                patient = patients.setdefault((study.simulated, study.patient), len(patients))
                study_rows.append(
                    (patient, SYSTEMS.index(study.system), LABELS.index(study.label), 0, study.simulated)
                )
        studies = np.array(study_rows, _STUDY)
        studies["split"] = _split_by_patient(studies, seed)
        np.savez(folder / "labels.part.npz", swallows=np.array(swallow_rows, _SWALLOW), studies=studies)
        (folder / "labels.part.npz").replace(folder / "labels.npz")
        return cls.open(folder)

    def studies_in(self, split: Split) -> NDArray[np.intp]:
        return np.flatnonzero(self.studies["split"] == SPLITS.index(split))

    def swallows_in(self, split: Split) -> NDArray[np.intp]:
        return np.flatnonzero(self.studies["split"][self.swallows["study"]] == SPLITS.index(split))

    def swallows_of(self, study: int) -> range:
        return range(*self.swallows["study"].searchsorted([study, study + 1]))


def _row(study: int, example: Example) -> tuple[object, ...]:
    labels = example.labels
    return (
        study,
        example.position == "upright",
        SWALLOW_TYPES.index(labels.type),
        PRESSURIZATIONS.index(labels.pressurization),
        np.nan if labels.irp_mmhg is None else labels.irp_mmhg,
        labels.dci,
        np.nan if labels.dl_s is None else labels.dl_s,
        labels.break_cm,
    )


def _split_by_patient(studies: Table, seed: int) -> Table:
    """70/15/15, stratified: patients are lined up by diagnosis and dealt to whichever split is furthest behind."""
    _, first_study = np.unique(studies["patient"], return_index=True)
    patients = studies[first_study]
    shuffled = np.random.default_rng(seed).random(len(patients))
    splits = np.zeros(len(patients), np.int8)
    dealt = np.zeros((2, len(SPLITS)))
    for patient in np.lexsort((shuffled, patients["label"])):
        pile = dealt[int(patients["simulated"][patient])]
        splits[patient] = (np.array(_SHARES) * (pile.sum() + 1) - pile).argmax()
        pile[splits[patient]] += 1
    return splits[studies["patient"]]
