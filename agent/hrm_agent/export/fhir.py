"""A study as a FHIR R4 bundle: a DiagnosticReport and its Observations.

Findings are coded in this project's own systems, under `urn:hrm-agent:`. None is a LOINC or SNOMED code.
"""

import re
import uuid
from collections.abc import Iterator
from typing import Any

from hrm_agent.contract.messages import Result
from hrm_agent.domain.vocabulary import POSITIONS
from hrm_agent.export.tables import median_irp_mmhg
from hrm_agent.study.record import Study
from hrm_agent.views.wording import headline, opening, readings, tally

Json = dict[str, Any]

_OWN = "urn:hrm-agent"
_UCUM = {"mmHg": "mm[Hg]", "mmHg.s.cm": "mm[Hg].s.cm", "s": "s", "cm": "cm"}
_ABSENT = {
    "coding": [{"system": "http://terminology.hl7.org/CodeSystem/data-absent-reason", "code": "unknown"}]
}
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def fhir_bundle(study: Study) -> Json:
    """It has no subject: the receiving system matches the study's id to its patient."""
    # Stable ids let a receiver tell a second export of a study from a new study.
    scope = uuid.uuid5(uuid.NAMESPACE_URL, f"{_OWN}:{study.study_id}:{study.opened.time.isoformat()}")

    def url(name: str) -> str:
        return uuid.uuid5(scope, name).urn

    device = {
        "resourceType": "Device",
        "deviceName": [{"name": "hrm-agent", "type": "user-friendly-name"}],
        "version": [{"value": study.software}, {"type": {"text": "Model bundle"}, "value": study.model.id}],
        "note": [{"text": study.model.notice}],
    }
    effective = min(
        (entry.recorded_at for entry in study.entries.values() if entry.recorded_at),
        default=study.opened.time,
    )
    when = {"effectiveDateTime": effective.isoformat(timespec="seconds")}
    # A machine's reading stays preliminary, whatever a physician concludes beside it.
    common = {"resourceType": "Observation", "status": "preliminary", "device": {"reference": url("device")}}
    observations = {name: common | when | each for name, each in _observations(study)}
    report = {
        "resourceType": "DiagnosticReport",
        "identifier": [{"system": f"{_OWN}:study", "value": _text(study.study_id)}],
        "status": _status(study),
        "code": _concept("measure", "study", "Esophageal high-resolution manometry"),
        **when,
        "result": [{"reference": url(name)} for name in observations],
        "conclusion": _text("\n".join(_conclusion(study))),
    }
    resources = {"report": report, "device": device, **observations}
    entries = [{"fullUrl": url(name), "resource": resource} for name, resource in resources.items()]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries}


def _status(study: Study) -> str:
    """To FHIR, `final` means verified by an authorised person."""
    if study.stage == "provisional" or (study.diagnosis and study.diagnosis.conclusion_stale):
        return "partial"
    return "final" if study.conclusion else "preliminary"


def _conclusion(study: Study) -> Iterator[str]:
    if diagnosis := study.diagnosis:
        reasons = (reason.message for reason in diagnosis.review_reasons)
        yield from opening(diagnosis, " ".join([f"{headline(diagnosis)}.", *reasons]))
        yield from (f"{each.title}: {each.name}." for each in readings(diagnosis) if each.value)
        yield " ".join(diagnosis.measured.reasons)
    yield f"Stage: {study.stage}. Counted: {tally(study.counts)}. System: {study.criteria.system}."
    yield study.model.notice


def _observations(study: Study) -> Iterator[tuple[str, Json]]:
    if diagnosis := study.diagnosis:
        doubts = [f"Needs review. {reason.message}" for reason in diagnosis.review_reasons]
        for code, title, value, name in readings(diagnosis):
            yield code, _coded(code, title, value, name) | _notes([*doubts, study.model.notice])
    for position in POSITIONS:
        code = f"median-irp-{position}"
        median = _quantity(code, f"Median IRP, {position}", median_irp_mmhg(study, position), "mmHg")
        yield (
            code,
            median | {"referenceRange": [{"high": _amount(study.criteria.cutoff_mmhg(position), "mmHg")}]},
        )
    for result in study.results:
        yield f"swallow {result.swallow_id}", _swallow(result)


def _swallow(result: Result) -> Json:
    components = [
        _coded("position", "Position", result.position),
        _coded("bolus", "Bolus", result.bolus),
        {"code": _concept("measure", "counted", "Counted in the diagnosis"), "valueBoolean": result.counted},
    ]
    if result.clinician_type:
        components.append(_coded("clinician-type", "Swallow type, set by a clinician", result.clinician_type))
    if measured := result.measured:
        components += [
            _coded("type", "Swallow type", measured.type),
            _coded("pressurization", "Pressurization", measured.pressurization),
            _quantity("irp", "Integrated relaxation pressure", measured.irp_mmhg, "mmHg"),
            _quantity("dci", "Distal contractile integral", measured.dci, "mmHg.s.cm"),
            _quantity("dl", "Distal latency", measured.dl_s, "s"),
            _quantity("break", "Longest break", measured.shown_break_cm, "cm"),
        ]
    if learned := result.learned:
        components += [
            _coded("learned-type", "Swallow type, learned reader", learned.type),
            _coded("learned-pressurization", "Pressurization, learned reader", learned.pressurization),
            _quantity("learned-irp", "IRP, learned reader", learned.irp_mmhg, "mmHg"),
        ]
    return {
        "code": _concept("measure", "swallow", "Swallow") | {"text": _text(f"Swallow {result.swallow_id}")},
        "component": components,
        **_notes([note.message for note in result.notes]),
    }


def _concept(system: str, code: str, name: str) -> Json:
    return {"coding": [{"system": f"{_OWN}:{system}", "code": code}], "text": name}


def _coded(code: str, title: str, value: str | None, name: str | None = None) -> Json:
    found = {"valueCodeableConcept": _concept(code, value, name or value)} if value else None
    return _finding(code, title, found)


def _quantity(code: str, title: str, value: float | None, unit: str) -> Json:
    return _finding(code, title, None if value is None else {"valueQuantity": _amount(value, unit)})


def _finding(code: str, title: str, found: Json | None) -> Json:
    return {"code": _concept("measure", code, title), **(found or {"dataAbsentReason": _ABSENT})}


def _amount(value: float, unit: str) -> Json:
    return {"value": value, "unit": unit, "system": "http://unitsofmeasure.org", "code": _UCUM[unit]}


def _notes(texts: list[str]) -> Json:
    """FHIR forbids an empty list."""
    return {"note": [{"text": _text(text)} for text in texts]} if texts else {}


def _text(text: str) -> str:
    """FHIR forbids control characters in a string."""
    return _CONTROL.sub("\ufffd", text)
