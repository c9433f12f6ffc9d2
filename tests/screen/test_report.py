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
from support.room import first, read, whole_study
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


@pytest.fixture(scope="module")
def whole(bundle, tmp_path_factory):
    events = whole_study()
    study = read(
        events,
        bundle,
        {"action": "set_context", "dysphagia": True},
        {"action": "note_symptom", "symptom": "chest_pain", "at_s": 200},
    )
    path = tmp_path_factory.mktemp("report") / "whole.html"
    write_report(path, study, lambda swallow_id: events[int(swallow_id) - 1].swallow)
    return study, path


def test_a_whole_study_has_its_junction_its_tests_and_a_line_for_the_surgeon(whole, page):
    study, path = whole
    page.goto(path.as_uri())
    junction = study.diagnosis.junction
    expect(page.locator(".surgeon")).to_contain_text(study.diagnosis.for_surgeon)
    for expected in ("hernia", f"{junction.mean_mmhg:.1f} mmHg", "from a baseline"):
        expect(page.locator(".further").first).to_contain_text(expected)
    for expected in ("Contraction reserve", "No real impedance has been tested"):
        expect(page.locator(".further").last).to_contain_text(expected)
    expect(page.locator(".symptoms")).to_have_text("Chest pain 3:20 into the recording")
    expect(page.locator(".whole h3")).to_contain_text(
        ["Baseline", "Rapid swallows", "Leg raise", "Baseline", "Rapid drink"]
    )
    expect(page.locator(".left-out, .uncounted")).to_have_count(0)

    page.emulate_media(media="print")
    page.set_viewport_size(PRINTABLE)
    assert page.evaluate("document.documentElement.scrollWidth") == PRINTABLE["width"]
    assert page.evaluate(
        "[...document.querySelectorAll('.card')].every((e) => e.scrollWidth <= e.clientWidth)"
    )


def test_impedance_is_drawn_and_printed_on_request_with_no_script(whole, reported, page):
    page.goto(whole[1].as_uri())
    veil = page.locator("img.impedance").first
    expect(veil).to_be_hidden()
    page.get_by_label("Draw impedance").check()
    page.emulate_media(media="print")
    expect(veil).to_be_visible()
    assert page.locator("script").count() == 0

    page.emulate_media(media="screen")
    page.goto(reported[1].as_uri())
    expect(page.get_by_label("Draw impedance")).to_be_hidden()


def test_a_run_that_an_earlier_release_read_as_one_swallow_still_shows(bundle):
    run, wet = first(whole_study(), "mrs"), first(whole_study(), "wet")
    study = read([wet, run], bundle)
    old = study.with_entries(study.entries["2"].but(machine=study.entries["1"].machine))

    report = render_report(old, {"1": wet.swallow, "2": run.swallow}.__getitem__)

    assert "Rapid swallows (event 2)" in report and "Not used" in report
