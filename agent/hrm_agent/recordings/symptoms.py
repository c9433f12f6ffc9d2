"""The symptoms that were annotated during a study, as commands. Their wording is never kept."""

from collections.abc import Mapping, Sequence

import xxhash

from hrm_agent.contract.messages import MAX_SWALLOWS, NoteSymptom
from hrm_agent.errors import HrmError
from hrm_agent.recordings.annotations import SAME_MOMENT_S, Annotation, Mark

_FELT_WITHIN_S = 30
"""A symptom that is noted this soon after an event came with it."""


def symptom_notes(
    study_id: str,
    annotations: Sequence[Annotation],
    marks: Mapping[str, Mark],
    duration_s: float,
    notices: list[str],
) -> list[NoteSymptom]:
    """Each one's id is a digest of the symptom and its time, so that the agent takes a repeat only once."""
    naming = [each for each in annotations if each.names_symptom]
    felt = [each for each in naming if each.symptoms and _during_the_study(each, duration_s)]
    if len(felt) > MAX_SWALLOWS:
        raise HrmError(f"The file has over {MAX_SWALLOWS} annotations about symptoms. Export a part.")
    if len(felt) < len(naming):
        notices.append(
            "Annotations that name a symptom, but not as one felt during the study, were passed over: "
            f"{len(naming) - len(felt)}."
        )
    return [
        NoteSymptom(
            action="note_symptom",
            command_id=f"symptom-{xxhash.xxh3_64_hexdigest(f'{symptom} {at_s}'.encode())}",
            study_id=study_id,
            symptom=symptom,
            swallow_id=_event_id(at_s, marks),
            at_s=at_s,
        )
        for at_s, symptom in sorted({(round(each.at_s, 2), name) for each in felt for name in each.symptoms})
    ]


def _during_the_study(annotation: Annotation, duration_s: float) -> bool:
    """Text in the first row describes the patient, unless it names an event."""
    return 0 < annotation.at_s <= duration_s or (annotation.at_s == 0 and annotation.bolus is not None)


def _event_id(at_s: float, marks: Mapping[str, Mark]) -> str | None:
    near = [
        name
        for name, mark in marks.items()
        if mark.at_s - SAME_MOMENT_S <= at_s <= mark.until_s + _FELT_WITHIN_S * (mark.bolus != "rest")
    ]
    return max(near, key=lambda name: marks[name].at_s, default=None)
