import json
import re

import pytest
from fhir.resources.R4B.bundle import Bundle

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.export.fhir import fhir_bundle
from hrm_agent.study.record import Study
from support.exports import corrected_study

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
    assert len(observations) == len(entries) - 2 == 5 + 3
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


def test_no_code_is_passed_off_as_a_standard_one(tmp_path, bundle):
    text = json.dumps(fhir_bundle(corrected_study(tmp_path, bundle)))

    foreign = set(re.findall(r'"system": "(?!urn:hrm-agent:)([^"]+)"', text))

    assert foreign <= {
        "http://unitsofmeasure.org",
        "http://terminology.hl7.org/CodeSystem/data-absent-reason",
    }
