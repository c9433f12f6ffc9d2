"""Labelled swallows on disk, from which training streams."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.domain.findings import Learned, Measured
from hrm_agent.domain.vocabulary import (
    LABELS,
    PRESSURIZATIONS,
    SWALLOW_TYPES,
    SYSTEMS,
    Label,
    Position,
    Pressurization,
    SwallowType,
    System,
)
from hrm_agent.errors import HrmError
from hrm_agent.learned.picture import LEVELS, SAMPLES, Picture
from hrm_converters.splits import SPLITS, Split, Splitter, mark_of

Columns = NDArray[Any]

OF_SWALLOW = ("type", "pressurization", "irp_mmhg")
"""The labels of a swallow that a clinician can give."""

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
        ("known", "?", len(OF_SWALLOW)),
    ]
)
_STUDY = np.dtype(
    [
        ("patient", "i4"),
        ("system", "i1"),
        ("label", "i1"),
        ("split", "i1"),
        ("simulated", "?"),
        ("known", "?"),
    ]
)


@dataclass(frozen=True)
class Labels:
    """The right answers for one swallow."""

    type: SwallowType
    pressurization: Pressurization
    irp_mmhg: float
    dci: float
    dl_s: float | None
    break_cm: float

    @classmethod
    def of(cls, measured: Measured) -> Labels:
        """For a swallow whose junction was measured."""
        assert measured.irp_mmhg is not None
        values = {field.name: getattr(measured, field.name) for field in fields(cls)}
        # A failed swallow has no break, and neither its type nor its training depends on one.
        return replace(cls(**values), break_cm=measured.break_cm or 0.0)


@dataclass(frozen=True)
class Example:
    picture: Picture
    position: Position
    labels: Labels
    measured: Measured | None = None
    """What the measured reader made of it. A corpus does not keep this."""
    truth: Measured | None = None
    """All that the simulator knows of it. Nor does a corpus keep this."""
    known: frozenset[str] = frozenset(OF_SWALLOW)
    """The labels from a clinician or the simulator. The others are the program's, and are never scored."""


@dataclass(frozen=True)
class LabelledStudy:
    patient: str
    """Studies of one patient stay in one split. The name itself is not stored."""
    system: System
    label: Label
    examples: Sequence[Example]
    """The swallows that count, in order."""
    simulated: bool
    known: bool = True
    """Whether the label is a clinician's or the simulator's. Only then is it scored."""
    own_criteria: Criteria | None = None
    """What its lab judges it by. A corpus does not keep this."""

    @property
    def has_labels(self) -> bool:
        return self.known or any(example.known for example in self.examples)

    @property
    def criteria(self) -> Criteria:
        supine = any(example.position == "supine" for example in self.examples)
        return self.own_criteria or Criteria(self.system, "supine" if supine else "upright")


def by_position(study: LabelledStudy, read: Sequence[Learned]) -> tuple[list[Learned], list[Learned]]:
    """The readings of the study's first swallows, parted into its primary and its secondary position."""
    first = study.criteria.primary
    pairs = list(zip(study.examples, read, strict=False))
    return (
        [each for example, each in pairs if example.position == first],
        [each for example, each in pairs if example.position != first],
    )


@dataclass(frozen=True, eq=False)
class Corpus:
    pictures: Picture
    swallows: Columns
    studies: Columns

    @classmethod
    def open(cls, folder: Path) -> Corpus:
        with np.load(folder / "labels.npz") as tables:
            swallows, studies = tables["swallows"], tables["studies"]
        pictures = np.memmap(folder / "pictures.int8", np.int8, "r", shape=(len(swallows), LEVELS, SAMPLES))
        return cls(pictures, swallows, studies)

    def check_sources(self) -> None:
        if "known" not in (self.studies.dtype.names or ()):
            raise HrmError(
                "This run is from an earlier release, which did not record which labels are a clinician's. "
                "Train again in a new folder."
            )

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / "labels.npz").exists()

    @classmethod
    def write(
        cls, folder: Path, labelled: Iterable[LabelledStudy], seed: int, earlier: Path | None = None
    ) -> Corpus:
        """`earlier` is the corpus of the run that this one goes on from."""
        folder.mkdir(parents=True, exist_ok=True)
        splitter = Splitter(earlier)
        swallow_rows: list[tuple[object, ...]] = []
        study_rows: list[tuple[object, ...]] = []
        with (folder / "pictures.int8").open("wb") as pictures:
            for study in labelled:
                for example in study.examples:
                    pictures.write(example.picture.tobytes())
                    swallow_rows.append(_row(len(study_rows), example))
                patient = splitter.add(
                    study.patient, study.simulated, [each.picture for each in study.examples[:1]]
                )
                system, label = SYSTEMS.index(study.system), LABELS.index(study.label)
                study_rows.append((patient, system, label, 0, study.simulated, study.known))
        studies = np.array(study_rows, _STUDY)
        studies["split"] = splitter.deal(studies, seed, folder)
        np.savez(folder / "labels.part.npz", swallows=np.array(swallow_rows, _SWALLOW), studies=studies)
        (folder / "labels.part.npz").replace(folder / "labels.npz")
        return cls.open(folder)

    def studies_in(self, split: Split) -> NDArray[np.intp]:
        return np.flatnonzero(self.studies["split"] == SPLITS.index(split))

    def swallows_in(self, split: Split) -> NDArray[np.intp]:
        return np.flatnonzero(self.studies["split"][self.swallows["study"]] == SPLITS.index(split))

    def swallows_of(self, study: int) -> range:
        return range(*self.swallows["study"].searchsorted([study, study + 1]))

    def study(self, index: int) -> LabelledStudy:
        patient, system, label, _, simulated, known = self.studies[index].tolist()
        examples = []
        for row in self.swallows_of(index):
            _, upright, kind, pressurization, irp_mmhg, dci, dl_s, break_cm, flags = self.swallows[
                row
            ].tolist()
            dl_s = None if math.isnan(dl_s) else dl_s
            labels = Labels(
                SWALLOW_TYPES[kind], PRESSURIZATIONS[pressurization], irp_mmhg, dci, dl_s, break_cm
            )
            own = frozenset(compress(OF_SWALLOW, flags))
            examples.append(
                Example(self.pictures[row], "upright" if upright else "supine", labels, known=own)
            )
        return LabelledStudy(str(patient), SYSTEMS[system], LABELS[label], examples, simulated, known)

    def marks_of_learned(self) -> set[str]:
        """Of the lab's studies that the models learn from or are tuned on."""
        own = ~self.studies["simulated"] & (self.studies["split"] != SPLITS.index("test"))
        return {mark_of(self.pictures[self.swallows_of(study)[0]]) for study in np.flatnonzero(own).tolist()}

    def held_out(self) -> NDArray[np.intp]:
        """The test studies that a run is judged on: the lab's own, where it has any."""
        test = self.studies_in("test")
        own = test[~self.studies["simulated"][test]]
        return own if len(own) else test


def _row(study: int, example: Example) -> tuple[object, ...]:
    labels = example.labels
    return (
        study,
        example.position == "upright",
        SWALLOW_TYPES.index(labels.type),
        PRESSURIZATIONS.index(labels.pressurization),
        labels.irp_mmhg,
        labels.dci,
        np.nan if labels.dl_s is None else labels.dl_s,
        labels.break_cm,
        [name in example.known for name in OF_SWALLOW],
    )
