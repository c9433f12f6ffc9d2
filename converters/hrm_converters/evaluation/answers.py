"""What each reader says of a set of labelled studies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice, product

import numpy as np

from hrm_agent.chicago.swallow_types import swallow_type
from hrm_agent.chicago.tally import Tally
from hrm_agent.chicago.v3 import classify_v3
from hrm_agent.domain.findings import Learned, Measured, Reading, Verdict
from hrm_agent.domain.pressures import Array
from hrm_agent.domain.vocabulary import LABELS, MERGED, PRESSURIZATIONS, SWALLOW_TYPES, Label
from hrm_agent.learned.bundle import Bundle
from hrm_agent.learned.picture import Picture
from hrm_agent.study.diagnosis import Evidence, diagnose
from hrm_converters.corpus import LabelledStudy, Labels, by_position

LENGTHS = (3, 7, 10, 15)
ReadPictures = Callable[[list[Picture]], list[Learned]]


@dataclass(frozen=True, eq=False)
class Answers:
    """Classes are indexes into the vocabulary. The first three arrays run over swallows."""

    type: Array
    pressurization: Array
    irp_mmhg: Array
    diagnosis: Array
    members: dict[str, Array] = field(default_factory=dict)
    """Studies x diagnoses, for each study model and the blend."""
    early: dict[int, Array] = field(default_factory=dict)
    """The blend's probabilities after this many swallows."""
    verdicts: list[Verdict] = field(default_factory=list)


def _arrays(swallows: Sequence[Labels | Measured | Learned]) -> tuple[Array, Array, Array]:
    return (
        np.array([SWALLOW_TYPES.index(each.type) for each in swallows]),
        np.array([PRESSURIZATIONS.index(each.pressurization) for each in swallows]),
        np.array([each.irp_mmhg for each in swallows], float),
    )


def true_answers(studies: Sequence[LabelledStudy]) -> Answers:
    labels = [example.labels for study in studies for example in study.examples]
    return Answers(*_arrays(labels), np.array([LABELS.index(study.label) for study in studies]))


def clear_of_thresholds(labels: Labels) -> bool:
    """Whether the type stands with the DCI 20%, the latency 0.5 s and the break 1 cm off."""
    nearby = product((0.8, 1.2), (-0.5, 0.5), (-1, 1))
    return all(
        swallow_type(labels.dci * times, labels.dl_s and labels.dl_s + later_s, labels.break_cm + longer_cm)
        == labels.type
        for times, later_s, longer_cm in nearby
    )


def measured_answers(studies: Sequence[LabelledStudy]) -> Answers | None:
    swallows, diagnoses = [], []
    for study in studies:
        criteria = study.criteria
        read = [(example.position, example.measured) for example in study.examples if example.measured]
        if not read:
            return None
        swallows += [each for _, each in read]
        tally = Tally.of_measured(each for position, each in read if position == criteria.primary)
        diagnoses.append(LABELS.index(MERGED[classify_v3(tally, criteria)[0]]))
    return Answers(*_arrays(swallows), np.array(diagnoses))


def learned_answers(
    studies: Sequence[LabelledStudy], bundle: Bundle, read: ReadPictures | None = None
) -> Answers:
    """`read` stands in for the bundle's own networks."""
    pictures = [example.picture for study in studies for example in study.examples]
    swallows = read(pictures) if read else [bundle.read(picture, with_irp=True) for picture in pictures]
    remaining = iter(swallows)
    members: dict[str, list[list[float]]] = {}
    early: dict[int, list[list[float]]] = {length: [] for length in LENGTHS}
    verdicts = []
    for study in studies:
        own, criteria = list(islice(remaining, len(study.examples))), study.criteria
        whole = bundle.diagnose(*by_position(study, own), criteria)
        for name, probabilities in (whole.members | {"blend": whole.probabilities}).items():
            members.setdefault(name, []).append(_row(probabilities))
        for length in LENGTHS:
            early[length].append(
                _row(bundle.diagnose(*by_position(study, own[:length]), criteria).probabilities)
            )
        if all(example.measured for example in study.examples):
            counted = [
                Evidence(
                    example.position, Reading(usable=True, notes=[], learned=each, measured=example.measured)
                )
                for example, each in zip(study.examples, own, strict=True)
            ]
            verdicts.append(diagnose(counted, criteria, bundle, finished=True))
    return Answers(
        *_arrays(swallows),
        np.argmax(members["blend"], axis=1),
        {name: np.array(rows) for name, rows in members.items()},
        {length: np.array(rows) for length, rows in early.items()},
        verdicts,
    )


def _row(probabilities: dict[Label, float]) -> list[float]:
    return [probabilities.get(label, 0) for label in LABELS]
