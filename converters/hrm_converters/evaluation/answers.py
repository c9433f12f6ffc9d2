"""What each reader says of a set of labelled studies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice, product

import numpy as np

from hrm_agent.chicago.swallow_types import swallow_type
from hrm_agent.chicago.tally import Observed, Tally
from hrm_agent.chicago.v3 import classify_v3
from hrm_agent.domain.findings import Learned, Measured, Reading, Verdict
from hrm_agent.domain.pressures import Array
from hrm_agent.domain.vocabulary import LABELS, MERGED, PRESSURIZATIONS, SWALLOW_TYPES, Label, SwallowType
from hrm_agent.learned.bundle import Bundle
from hrm_agent.learned.picture import Picture
from hrm_agent.study.diagnosis import Evidence, diagnose
from hrm_converters.clinical_errors import with_clinical_errors
from hrm_converters.corpus import LabelledStudy, Labels, by_position

LENGTHS = (1, 3, 7, 10, 15)
_MARGINS = list(product((0.8, 1.2), (-0.5, 0.5), (-1, 1)))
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
    return all(_type_if(labels, *margins) == labels.type for margins in _MARGINS)


def clear_cut(study: LabelledStudy) -> bool:
    """Whether its diagnosis stands with every swallow off by those margins, or with the IRP 3 mmHg off."""
    criteria = study.criteria
    primary = [each.labels for each in study.examples if each.position == criteria.primary]

    def label(margins: tuple[float, float, float], more_mmhg: float) -> Label:
        observed = (
            Observed(_type_if(each, *margins), each.pressurization, each.irp_mmhg + more_mmhg)
            for each in primary
        )
        return MERGED[classify_v3(Tally(observed), criteria)[0]]

    return bool(primary) and all(label(*off) == study.label for off in product(_MARGINS, (-3, 3)))


def _type_if(labels: Labels, times: float, later_s: float, longer_cm: float) -> SwallowType:
    return swallow_type(
        labels.dci * times, labels.dl_s and labels.dl_s + later_s, labels.break_cm + longer_cm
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
    studies: Sequence[LabelledStudy], bundle: Bundle, read: ReadPictures | None = None, errors: bool = False
) -> Answers:
    """`read` stands in for the bundle's own networks. With `errors` they err as much as clinical ones."""
    pictures = [example.picture for study in studies for example in study.examples]
    swallows = read(pictures) if read else [bundle.read(picture) for picture in pictures]
    remaining = iter(swallows)
    by_study = [list(islice(remaining, len(study.examples))) for study in studies]
    if errors:
        # Each study has its own seed, so that a change in one leaves the errors of the others alone.
        by_study = [with_clinical_errors(np.random.default_rng(at), own) for at, own in enumerate(by_study)]
    members: dict[str, list[list[float]]] = {}
    early: dict[int, list[list[float]]] = {length: [] for length in LENGTHS}
    verdicts = []
    for study, own in zip(studies, by_study, strict=True):
        criteria = study.criteria
        whole = bundle.diagnose(*by_position(study, own), criteria)
        for name, probabilities in (whole.members | {"blend": whole.probabilities}).items():
            members.setdefault(name, []).append(_row(probabilities))
        for length in LENGTHS:
            early[length].append(
                _row(bundle.diagnose(*by_position(study, own[:length]), criteria).probabilities)
            )
        if study.simulated:
            counted = [
                Evidence(
                    example.position, Reading(usable=True, notes=[], learned=each, measured=example.measured)
                )
                for example, each in zip(study.examples, own, strict=True)
            ]
            verdicts.append(diagnose(counted, criteria, bundle, finished=True))
    return Answers(
        *_arrays([each for own in by_study for each in own]),
        np.argmax(members["blend"], axis=1),
        {name: np.array(rows) for name, rows in members.items()},
        {length: np.array(rows) for length, rows in early.items()},
        verdicts,
    )


def _row(probabilities: dict[Label, float]) -> list[float]:
    return [probabilities.get(label, 0) for label in LABELS]
