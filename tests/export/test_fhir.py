import json
import re

import pytest
from fhir.resources.R4B.bundle import Bundle

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.export.fhir import fhir_bundle
from hrm_agent.study.record import Study
from support.exports import corrected_study
from support.room import read, whole_study

FINISH = {"action": "finish"}
CONCLUDE = {"action": "conclude", "text": "Normal for <age>\x07"}


def validated(study):
    """R4B is the library's nearest release, and leaves these resources as they are in R4."""
    return Bundle.model_validate_json(json.dumps(fhir_bundle(study)))


def by_code(elements):
    return {each.code.coding[0].code: each for each in elements}


def test_the_report_leads_to_every_observation_and_its_values(tmp_path, bundle):
    study = corrected_study(tmp_path, bundle, {"action": "set_type", "swallow_id": "3", "type": "weak"})

    entries = validated(study).entry

    report, resources = entries[0].resource, {entry.fullUrl: entry.resource for entry in entries}
    observations = [resources[each.reference] for each in report.result]
    assert len(observations) == len(entries) - 2 == 7 + 3
    assert {resources[each.device.reference].note[0].text for each in observations} == {bundle.info.notice}
    assert (
        by_code(observations)["chicago-4"].valueCodeableConcept.coding[0].code == study.diagnosis.measured.v4
    )
    last = by_code(observations[-1].component)
    assert float(last["irp"].valueQuantity.value) == study.result("3").measured.irp_mmhg
    assert last["clinician-type"].valueCodeableConcept.text == "weak"
    for expected in ("Needs review.", "Chicago 4.0", "Learned reader", bundle.info.notice):
        assert expected in report.conclusion


@pytest.mark.parametrize(
    ("commands", "status"),
    [([], "partial"), ([CONCLUDE], "partial"), ([FINISH], "preliminary"), ([FINISH, CONCLUDE], "final")],
)
def test_only_a_physician_makes_a_report_final(tmp_path, bundle, commands, status):
    report = validated(corrected_study(tmp_path, bundle, *commands)).entry[0].resource

    assert report.status == status
    assert report.conclusion.startswith("Physician's conclusion: Normal for <age>") == (CONCLUDE in commands)


def test_a_value_that_cannot_be_had_is_absent_and_not_zero(bundle):
    empty = Study.open("S-1", Criteria("laborie"), bundle.info)

    median = validated(empty).entry[-1].resource

    assert (median.valueQuantity, median.dataAbsentReason.coding[0].code) == (None, "unknown")


@pytest.fixture(scope="module")
def whole(bundle):
    history = {"action": "set_context", "dysphagia": False, "confirmed_by": "flip"}
    symptom = {"action": "note_symptom", "symptom": "chest_pain", "recorded_at": "2026-03-01T09:05:00Z"}
    return read(whole_study(), bundle, history, symptom)


def test_a_whole_study_gives_its_junction_tests_history_and_symptoms(whole):
    report, _, *observations = (entry.resource for entry in validated(whole).entry)
    found, diagnosis = by_code(observations), whole.diagnosis

    assert found["junction-type"].valueCodeableConcept.coding[0].code == str(diagnosis.junction.type)
    junction = by_code(found["junction-type"].component)
    integral = junction["contractile-integral-mmhg-cm"].valueQuantity
    assert (float(integral.value), integral.code) == (
        diagnosis.junction.contractile_integral_mmhg_cm,
        "mm[Hg].cm",
    )
    assert junction["source"].valueCodeableConcept.coding[0].code == "baseline"
    assert found["reserve"].valueBoolean is diagnosis.support.reserve is not None
    cleared = found["bolus-cleared-share"]
    assert float(cleared.valueQuantity.value) == pytest.approx(100 * diagnosis.support.bolus_cleared_share)
    assert (cleared.valueQuantity.code, cleared.note[0].text[:17]) == ("%", "No real impedance")
    assert found["for-surgeon"].valueString == diagnosis.for_surgeon
    assert diagnosis.for_surgeon in report.conclusion
    history = by_code(found["history"].component)
    assert (list(history), history["dysphagia"].valueBoolean) == (["dysphagia", "confirmed-by"], False)
    assert found["symptom"].effectiveDateTime.isoformat() == "2026-03-01T09:05:00+00:00"

    run = next(each for each in whole.results if each.bolus == "mrs")
    sent = next(each for each in observations if each.code.text == f"Rapid swallows (event {run.swallow_id})")
    assert float(by_code(sent.component)["test-dci-after"].valueQuantity.value) == run.test.dci_after
    assert (by_code(sent.component)["supports"].valueBoolean, sent.note) == (True, None)


def test_no_code_is_passed_off_as_a_standard_one(tmp_path, bundle, whole):
    text = json.dumps([fhir_bundle(corrected_study(tmp_path, bundle)), fhir_bundle(whole)])

    foreign = set(re.findall(r'"system": "(?!urn:hrm-agent:)([^"]+)"', text))

    assert foreign <= {
        "http://unitsofmeasure.org",
        "http://terminology.hl7.org/CodeSystem/data-absent-reason",
    }
