"""The report, from a study with no store, as Chromium shows and prints it."""

import re
import statistics
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.contract.wire import check_command, receive
from hrm_agent.domain.vocabulary import OUTCOME_NAMES
from hrm_agent.study.corrections import apply
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Study
from hrm_agent.study.swallows import take
from hrm_agent.views.report import render_report, write_report
from support.swallows import advanced, on_a_long_catheter

# Letter is the shorter and A4 the narrower, less the margins, at 96 pixels an inch.
PRINTABLE = {"width": 688, "height": 942}


@pytest.fixture(scope="module")
def reported(bundle, patient, tmp_path_factory):
    flat = replace(
        patient.coughed, swallow=replace(patient.coughed.swallow, pressure=np.zeros((2400, 36), "f"))
    )
    sent = dict(zip(map(str, range(1, 18)), [*patient.swallows, patient.coughed, flat], strict=True))
    pressures = {swallow_id: each.swallow for swallow_id, each in sent.items()}.__getitem__
    study, reader = Study.open("S-1", Criteria("water-perfused"), bundle.info), Reader(bundle)
    for swallow_id, each in sent.items():
        study = take(study, receive("S-1", swallow_id, each.swallow, each.position), reader).study
    for number, command in enumerate(
        [
            {"action": "exclude", "swallow_id": "2", "reason": "talking"},
            {"action": "set_type", "swallow_id": "3", "type": "failed"},
            {"action": "set_position", "swallow_id": "4", "position": "upright"},
            {"action": "undo", "undoes": "2"},
            {"action": "finish", "swallow_ids": ["18"], "reason": "gagging"},
            {"action": "conclude", "text": "Probably normal."},
        ]
    ):
        checked = check_command(command | {"command_id": str(number), "study_id": "S-1"})
        study = apply(study, checked, reader).study
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(path, study, pressures, notices=["Positions were assumed."])
    return study, path


def test_holds_all_that_the_physician_signs_for(reported, page):
    study, path = reported
    diagnosis = study.diagnosis
    page.goto(path.as_uri())
    text = " ".join(page.inner_text("main").split())
    assert text.index("Probably normal.") < text.index("Needs review") < text.index(diagnosis.blend.name)
    for expected in [
        OUTCOME_NAMES[diagnosis.measured.v4],
        *diagnosis.measured.reasons,
        *(reason.message for reason in diagnosis.review_reasons),
        diagnosis.model.notice,
        diagnosis.model.id,
        f"hrm-agent {study.software}",
        "Water-perfused",
        "18 supine, 18 upright",
        "No upright IRP cut-off is published",
        "Positions were assumed.",
        "gagging",
    ]:
        assert expected in text
    expect(page.locator(".left-out tr")).to_contain_text(["clinician", "cough", "flat", "never arrived"])
    expect(page.locator(".corrections tr")).to_contain_text(
        ["2: excluded (talking)", "3: labelled failed", "upright (undone", "finished", "Conclusion"]
    )
    irps = [each.measured.irp_mmhg for each in study.results if each.counted and each.position == "supine"]
    expect(page.locator(".positions td").first).to_contain_text(f"{statistics.median(irps):.1f}")


def test_needs_nothing_but_itself(reported, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(reported[1].as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [reported[1].as_uri()]
    assert page.evaluate("[...document.images].filter((image) => image.naturalWidth).length") == 17
    assert page.locator("script, a").count() == 0


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_prints_with_nothing_cut_off(reported, page, paper):
    page.goto(reported[1].as_uri())
    assert 4 <= len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) <= 6
    page.emulate_media(media="print")
    page.set_viewport_size(PRINTABLE)
    assert page.evaluate("document.documentElement.scrollWidth") == PRINTABLE["width"]
    assert page.evaluate(
        "[...document.querySelectorAll('.card')].every((e) => e.scrollWidth <= e.clientWidth)"
    )


def test_a_study_with_no_swallow_has_a_report(bundle):
    page = render_report(Study.open("S-2", Criteria("laborie"), bundle.info), {}.__getitem__)
    assert "there is no diagnosis" in page


@pytest.mark.parametrize("moved_cm", [0, 3])
def test_a_catheter_that_was_moved_is_a_technical_limit(bundle, moved_cm):
    sent = {str(at): advanced(each, moved_cm * (at >= 5)) for at, each in enumerate(on_a_long_catheter())}
    study, reader = Study.open("S-1", Criteria("medtronic"), bundle.info), Reader(bundle)
    for swallow_id, each in sent.items():
        study = take(study, receive("S-1", swallow_id, each.swallow, each.position), reader).study
    report = render_report(study, lambda swallow_id: sent[swallow_id].swallow)
    said = re.findall(r"The catheter moved, so the (\w+) swallows have (\d+) sets of landmarks", report)
    assert said == ([("supine", "2")] if moved_cm else [])
