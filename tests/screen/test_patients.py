"""The screen keeps to the patient on the table, and shows no one else's findings."""

import pytest
from playwright.sync_api import expect

from support.swallows import simulated


def test_a_second_patient_under_one_id_is_moved_to_a_study_of_their_own(room, page, patient):
    room.play(patient.swallows)
    room.command("conclude", text="All is well.")
    room.open(page)
    page.get_by_role("button", name="Show the diagnosis").click()
    room.play(simulated(5, "achalasia_2")[:2])
    expect(page.locator(".guide.attention h2")).to_contain_text("Check that this is the same patient")
    expect(page.locator(".strip .uncounted .slot")).to_have_count(2)
    page.get_by_role("button", name="Show the diagnosis").click()
    expect(page.locator(".headline")).to_have_text("⚑ Needs review")
    expect(page.locator(".conclusion")).to_have_count(0)

    page.get_by_role("button", name="Whose swallows?").click()
    page.get_by_role("dialog").get_by_label("Move the ticked swallows").fill(f"{room.study_id}-b")
    page.get_by_role("button", name="Move the swallows").click()
    expect(page.locator("h1")).to_have_text(f"Study {room.study_id}-b")
    expect(page.locator(".guide h2")).to_have_text("8 more supine")
    assert (room.diagnosis().headline, room.diagnosis().conclusion_stale) == ("Normal motility", False)


def test_numbering_that_restarts_is_confirmed_with_one_touch(room, page, patient):
    room.play(patient.swallows[:10])
    room.play(patient.swallows[10:])
    room.open(page)
    page.get_by_role("button", name="Whose swallows?").click()
    page.get_by_role("button", name="It is the same patient").click()
    expect(page.locator(".guide h2")).to_have_text("The rapid drink, then finish the study")
    expect(page.locator(".verdict.final")).to_be_visible()


def test_the_next_swallow_takes_the_screen_back_from_a_mistyped_start(room, page, patient):
    room.send(1, patient.swallows[0])
    room.open(page)
    room.client.command("mistyped", "start")
    expect(page.locator("h1")).to_have_text("Study mistyped")
    room.send(2, patient.coughed)
    expect(page.locator(".guide h2")).to_contain_text("Repeat: cough")


@pytest.mark.parametrize("written", [False, True])
def test_a_dialog_that_was_left_open_never_acts_on_the_next_study(room, page, patient, written):
    earlier = room.study_id
    room.send(1, patient.swallows[0])
    room.open(page)
    page.get_by_role("button", name="Study…").click()
    if written:
        page.get_by_role("button", name="Conclude…").click()
        page.get_by_role("textbox").fill("Type II achalasia")
    room.study_id += "-next"
    room.send(1, patient.swallows[1])
    expect(page.locator("h1")).to_contain_text("-next")
    if not written:
        expect(page.get_by_role("dialog")).to_be_hidden()
        return
    expect(page.get_by_role("dialog")).to_contain_text("turned to another study")
    page.get_by_role("button", name="Save the conclusion").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert room.diagnosis().conclusion is None
    room.study_id = earlier
    assert room.diagnosis().conclusion == "Type II achalasia"


def test_prior_surgery_is_shown_and_only_its_own_control_withdraws_it(room, page, patient):
    room.send(1, patient.swallows[0])
    room.open(page)
    for button in ("Study…", "Note prior surgery", "Study…", "Start a study…"):
        page.get_by_role("button", name=button, exact=True).click()
    page.get_by_role("dialog").get_by_label("Study id").fill(room.study_id)
    page.get_by_role("button", name="Start the study").click()
    expect(page.get_by_role("status")).to_have_text("Study started.")
    expect(page.locator(".top .context")).to_have_text("Prior surgery")
    assert room.diagnosis().doubts("prior_surgery")
    for button in ("Study…", "Withdraw prior surgery"):
        page.get_by_role("button", name=button, exact=True).click()
    expect(page.locator(".top .context")).to_have_count(0)


@pytest.mark.parametrize("path", ["", "studies", "report?study={}"])
def test_findings_that_nobody_attends_to_are_covered_again(room, page, patient, path):
    room.play(patient.swallows[:7])
    page.clock.install()
    page.goto(room.url + path.format(room.study_id))
    if "report" not in path:
        page.get_by_role("button", name="Show the diagnos").click()
    expect(page.locator(".readers").first).to_be_visible()
    page.clock.fast_forward("01:05")
    expect(page.locator(".readers").first).to_be_hidden()


@pytest.mark.parametrize("turned", [False, True])
def test_a_conclusion_in_a_dialog_that_was_left_open_is_hidden_but_kept(room, page, patient, turned):
    room.send(1, patient.swallows[0])
    page.clock.install()
    room.open(page)
    for button in ("Study…", "Conclude…"):
        page.get_by_role("button", name=button).click()
    writing, invisible = page.get_by_role("textbox"), ("color", "rgba(0, 0, 0, 0)")
    writing.fill("Type II achalasia")
    expect(writing).not_to_have_css(*invisible)
    if turned:
        room.client.command(f"{room.study_id}-next", "start")
    else:
        page.clock.fast_forward("01:05")
    expect(writing).to_have_css(*invisible)
    writing.click()
    expect(writing).not_to_have_css(*invisible)
    expect(writing).to_have_value("Type II achalasia")


def test_plain_spasm_is_headlined_as_spasm(room, page):
    room.play(simulated(7, "spasm"))
    assert (room.diagnosis().headline, room.diagnosis().blend.label) == ("Distal esophageal spasm", "T3A")
    for dysphagia, caveat in ((False, " (manometric pattern)"), (True, "")):
        room.command("set_context", dysphagia=dysphagia)
        for path in ("", "studies", f"report?study={room.study_id}"):
            page.goto(room.url + path)
            expect(page.locator(".headline").first).to_have_text(f"Distal esophageal spasm{caveat}")
            expect(page.locator(".readers").first).not_to_contain_text("inconclusive")
