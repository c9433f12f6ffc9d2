"""A study's findings as FHIR Observations, each under a name that stays the same from export to export."""

from collections.abc import Iterator

from hrm_agent.contract.messages import Diagnosis, NotedSymptom, Result
from hrm_agent.domain.further import Baseline, Junction
from hrm_agent.domain.vocabulary import POSITIONS
from hrm_agent.export.elements import Json, amount, coded, concept, finding, flag, notes, quantity, text
from hrm_agent.export.tables import median_irp_mmhg
from hrm_agent.study.record import Study
from hrm_agent.views import further, quantities, wording
from hrm_agent.views.quantities import DCI_UNIT, Quantity


def observations(study: Study) -> Iterator[tuple[str, Json]]:
    if diagnosis := study.diagnosis:
        doubts = [f"Needs review. {reason.message}" for reason in diagnosis.review_reasons]
        caveats = [*doubts, study.model.notice]
        for code, title, value, name in wording.readings(diagnosis):
            yield code, coded(code, title, value, name) | notes(caveats)
        yield from _further(diagnosis, caveats)
    if history := _history(study):
        yield "history", {"code": concept("measure", "history", "Patient's history"), "component": history}
    for number, noted in enumerate(study.symptoms, 1):
        yield f"symptom {number}", _symptom(noted)
    for position in POSITIONS:
        code = f"median-irp-{position}"
        median = quantity(code, f"Median IRP, {position}", median_irp_mmhg(study, position), "mmHg")
        limit = amount(study.criteria.cutoff_mmhg(position), "mmHg")
        yield code, median | {"referenceRange": [{"high": limit}]}
    for result in study.results:
        yield f"swallow {result.swallow_id}", _event(result, study.entries[result.swallow_id].supports)


def _further(diagnosis: Diagnosis, caveats: list[str]) -> Iterator[tuple[str, Json]]:
    junction = diagnosis.junction
    if junction.source:
        parts = [
            *_values(junction, quantities.JUNCTION),
            coded("source", "Measured", junction.source, further.junction_source(junction)),
            coded("position", "Position", junction.position),
        ]
        yield "junction", _junction_type(junction) | {"component": parts} | notes(caveats)
    for name, value in quantities.values(diagnosis.support, quantities.SUPPORT).items():
        if value is not None:
            untested = [wording.UNTESTED_IMPEDANCE] if name == "bolus_cleared_share" else []
            yield name, _value(name, quantities.SUPPORT[name], value) | notes([*untested, *caveats])
    if diagnosis.for_surgeon:
        line = finding("for-surgeon", "For the surgeon", {"valueString": diagnosis.for_surgeon})
        yield "for-surgeon", line | notes(caveats)


def _history(study: Study) -> list[Json]:
    parts = [
        flag(name.replace("_", "-"), wording.CONTEXT_NAMES[name].capitalize(), value)
        for name, value in wording.history(study).items()
        if isinstance(value, bool)
    ]
    if study.confirmed_by:
        parts.append(coded("confirmed-by", "Obstruction shown by", study.confirmed_by))
    return parts


def _symptom(noted: NotedSymptom) -> Json:
    found = coded("symptom", "Symptom during the study", noted.symptom, wording.SYMPTOM_NAMES[noted.symptom])
    if noted.recorded_at:
        found["effectiveDateTime"] = noted.recorded_at.isoformat(timespec="seconds")
    if noted.at_s is not None:
        found["component"] = [quantity("at", "Time from the start of the recording", noted.at_s, "s")]
    return found | notes([wording.symptom(noted)])


def _event(result: Result, supports: bool) -> Json:
    components = [
        coded("position", "Position", result.position),
        coded("bolus", "Bolus", result.bolus),
        flag("counted", "Counted in the diagnosis", result.counted),
    ]
    said = [note.message for note in wording.warnings(result)]
    if result.clinician_type:
        components.append(coded("clinician-type", "Swallow type, set by a clinician", result.clinician_type))
    if measured := result.measured:
        components += [
            coded("type", "Swallow type", measured.type),
            coded("pressurization", "Pressurization", measured.pressurization),
            quantity("irp", "Integrated relaxation pressure", measured.irp_mmhg, "mmHg"),
            quantity("dci", "Distal contractile integral", measured.dci, DCI_UNIT),
            quantity("dl", "Distal latency", measured.dl_s, "s"),
            quantity("break", "Longest break", measured.shown_break_cm, "cm"),
        ]
        if measured.bolus_cleared is not None:
            components.append(flag("bolus-cleared", "Bolus cleared", measured.bolus_cleared))
            said.append(wording.UNTESTED_IMPEDANCE)
    if learned := result.learned:
        components += [
            coded("learned-type", "Swallow type, learned reader", learned.type),
            coded("learned-pressurization", "Pressurization, learned reader", learned.pressurization),
            quantity("learned-irp", "IRP, learned reader", learned.irp_mmhg, "mmHg"),
        ]
    if test := result.test:
        components.append(flag("supports", "Used by the diagnosis as a further test", supports))
        components += [_junction_type(test)] if isinstance(test, Baseline) else []
        # A test's IRP has a code of its own, so that no receiver pools it with those of single swallows.
        components += _values(test, quantities.TEST, prefix="test_")
    name = text(wording.event_name(result.bolus, result.swallow_id))
    code = concept("measure", "further-test" if result.test and not result.measured else "swallow", name)
    return {"code": code, "component": components, **notes(said)}


def _junction_type(junction: Junction) -> Json:
    code = str(junction.type) if junction.type else None
    return coded("junction-type", "Junction type", code, f"Type {further.junction_type(junction)}")


def _values(record: object, known: dict[str, Quantity], prefix: str = "") -> list[Json]:
    found = quantities.values(record, known)
    return [_value(prefix + name, known[name], value) for name, value in found.items() if name != "type"]


def _value(name: str, kind: Quantity, value: float | None) -> Json:
    code = name.replace("_", "-")
    if isinstance(value, bool):
        return flag(code, kind.title, value)
    return quantity(code, kind.title, value, kind.unit)
