"""A study as a FHIR R4 bundle: a DiagnosticReport and its Observations."""

import uuid
from collections.abc import Iterator

from hrm_agent.export.elements import OWN, Json, concept, text
from hrm_agent.export.observations import observations
from hrm_agent.study.record import Study
from hrm_agent.views import wording
from hrm_agent.views.wording import headline, opening, readings, tally


def fhir_bundle(study: Study) -> Json:
    """It has no subject: the receiving system matches the study's id to its patient."""
    # Stable ids let a receiver tell a second export of a study from a new study.
    scope = uuid.uuid5(uuid.NAMESPACE_URL, f"{OWN}:{study.study_id}:{study.opened.time.isoformat()}")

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
    found = {name: common | when | each for name, each in observations(study)}
    report = {
        "resourceType": "DiagnosticReport",
        "identifier": [{"system": f"{OWN}:study", "value": text(study.study_id)}],
        "status": _status(study),
        "code": concept("measure", "study", "Esophageal high-resolution manometry"),
        **when,
        "result": [{"reference": url(name)} for name in found],
        "conclusion": text("\n".join(_conclusion(study))),
    }
    resources = {"report": report, "device": device, **found}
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
        yield from wording.closing(diagnosis)
    yield f"Stage: {study.stage}. Counted: {tally(study.counts)}. System: {study.criteria.system}."
    yield study.model.notice
