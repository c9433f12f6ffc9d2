"""The further tests on the nurse's screen: the guide, the plots, impedance, symptoms and history."""

import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from hrm_agent.chicago.criteria import USUAL_TESTS
from support.browser import LARGE, SMALL, new_page
from support.room import first, whole_study
from support.swallows import spoilt

INSTRUCTIONS = {"rest": "no swallowing", "wet": "One wet swallow", "mrs": "2 to 3 s apart", "rdc": "200 mL"}
FINDINGS = re.compile("hernia|reserve|obstruct", re.IGNORECASE)


@pytest.fixture(scope="module")
def events():
    return whole_study(tests=USUAL_TESTS)


def with_quiet_after(event, seconds):
    """Its recording runs on, so that much of the wait is over when it arrives."""
    rows = round(seconds * event.swallow.sample_rate_hz)
    pressure = np.pad(event.swallow.pressure, ((0, rows), (0, 0)), "edge")
    return replace(event, swallow=replace(event.swallow, pressure=pressure, impedance=None))


def test_guides_through_the_whole_protocol_and_shows_a_sound_test_as_one(room, page, events):
    room.command("start")
    room.open(page)
    expect(page.locator(".slot.planned span")).to_have_text(["baseline", "rapid", "baseline", "drink"])
    for number, event in enumerate(events, 1):
        expect(page.locator(".guide p")).to_contain_text(INSTRUCTIONS[event.bolus])
        expect(page.locator(f".strip .{event.position} .slot.next")).to_have_count(1)
        room.send_event(number, event)
        expect(page.locator("a.slot")).to_have_count(number)
        expect(page.locator(".attention, .uncounted")).to_have_count(0)
        assert "⚠" not in page.inner_text(".swallow")
        assert not FINDINGS.search(page.inner_text("body"))

    expect(page.locator(".guide h2")).to_have_text("Protocol complete: finish the study")
    expect(page.locator(".slot.test span")).to_have_text(["baseline", "rapid", "baseline", "drink"])
    page.get_by_role("button", name="Show the diagnosis").click()
    expect(page.locator(".surgeon")).to_contain_text(room.diagnosis().for_surgeon)
    expect(page.locator(".further")).to_contain_text(["hernia", "Contraction reserve"])


def test_a_step_can_be_skipped_and_brought_back(room, page):
    room.command("start")
    room.open(page)
    page.get_by_role("button", name="Skip supine baseline").click()
    expect(page.locator(".guide h2")).to_have_text("10 more supine")
    expect(page.locator(".slot.skipped")).to_contain_text("baseline")
    page.locator(".top").get_by_role("button", name="Undo").click()
    expect(page.locator(".guide h2")).to_have_text("A 30 s baseline")
    page.get_by_role("button", name="Study…").click()
    expect(page.locator("dialog .history li")).to_contain_text(["Skipped: supine baseline"])


def test_a_spoilt_extra_swallow_does_not_hide_the_turn_and_the_dial_never_says_go(room, page, patient):
    room.play(patient.swallows[:10])
    room.command("skip", step="rapid_swallows")
    room.open(page)
    room.send(11, with_quiet_after(spoilt("cough")[0], 30))
    expect(page.locator(".guide p")).to_contain_text("Swallow 11 does not count, and need not be repeated.")
    expect(page.locator(".guide h2")).to_contain_text("Sit the patient up")
    assert "Repeat" not in page.inner_text("#app")
    expect(page.locator(".countdown")).to_have_count(1)
    expect(page.locator(".countdown")).to_be_hidden()


def test_the_dial_counts_from_the_last_swallow_of_a_run(room, page, events):
    run = first(events, "mrs")
    room.open(page)
    last_s = room.send_event(1, run).test.end_s
    expect(page.locator(".swallow h2")).to_contain_text("Rapid swallows")
    left_s = int(page.get_by_role("timer").locator("b").inner_text())
    due_s = 30 - (run.swallow.duration_s - last_s)
    assert due_s - 5 < left_s <= due_s + 1


def test_a_spoilt_test_says_how_to_repeat_it(room, page, events):
    room.open(page)
    result = room.send_event(1, replace(first(events, "wet"), bolus="mrs"))
    assert result.notes[0].code == "too_few_swallows"
    expect(page.locator(".guide.attention p")).to_have_text(
        f"Rapid swallows (event 1) cannot be used. {result.notes[0].message}"
    )
    expect(page.locator(".strip .uncounted .slot")).to_contain_text("too few")
    expect(page.get_by_role("button", name="Include")).to_have_count(0)


def test_a_drink_is_drawn_whole_with_each_swallow_where_it_was(room, page, events):
    drink = first(events, "rdc")
    test = room.send_event(1, drink).test
    room.open(page)
    field = page.locator(".field").bounding_box()

    def seconds(element, share=0.5):
        box = element.bounding_box()
        return drink.swallow.duration_s * (box["x"] + share * box["width"] - field["x"]) / field["width"]

    assert [seconds(each) for each in page.locator(".field .gulp").all()] == pytest.approx(
        test.swallows_s, abs=0.3
    )
    edges_s = [seconds(page.locator(".field .span"), share) for share in (0, 1)]
    assert edges_s == pytest.approx([test.start_s, test.end_s], abs=0.3)
    zero = page.locator(".axis-s span", has_text=re.compile("^0 s$"))
    assert seconds(zero) == pytest.approx(test.start_s, abs=0.3)
    expect(page.locator(".swallow .measures")).to_contain_text(f"{test.irp_mmhg:.1f}normal ≤ 12")
    expect(page.get_by_role("slider", name="Top of the lower sphincter")).to_be_visible()

    page.get_by_role("button", name="Exclude").click()
    expect(page.locator(".swallow h2")).to_contain_text("not used")
    page.get_by_role("button", name="Include").click()
    expect(page.locator(".slot.test")).to_have_count(1)


def test_impedance_is_drawn_on_request_and_stays_on_for_the_next_swallow(room, page, events):
    one, two, three = [each for each in events if each.bolus == "wet"][:3]
    assert room.send_event(1, one).measured.bolus_cleared
    room.open(page)
    veil, button = page.locator("img.impedance"), page.get_by_role("button", name="Impedance")
    expect(page.locator(".swallow .measures")).to_contain_text("Cleared yes")
    expect(page.locator(".swallow").get_by_text("No real impedance has been tested")).to_be_visible()
    expect(veil).to_be_hidden()
    button.click()
    room.send_event(2, two)
    expect(page.locator(".swallow h2")).to_contain_text("Swallow 2")
    expect(veil).to_be_visible()
    expect(button).to_have_attribute("aria-pressed", "true")
    page.wait_for_function("() => document.querySelector('img.impedance').naturalWidth > 0")
    room.send_event(3, with_quiet_after(three, 0))
    expect(button).to_have_count(0)


def test_history_and_symptoms_are_given_from_the_screen(room, page, patient):
    room.send(1, patient.swallows[0])
    room.open(page)
    dialog = page.get_by_role("dialog")
    page.get_by_role("button", name="Symptom…").click()
    dialog.get_by_role("button", name="Chest pain").click()
    expect(page.locator(".swallow .notes")).to_contain_text(re.compile(r"Chest pain at \d\d:\d\d:\d\d"))
    (noted,) = room.diagnosis().symptoms
    assert (noted.symptom, noted.swallow_id) == ("chest_pain", "1")

    expect(dialog).to_be_hidden()
    room.command("set_context", opioids=True)
    expect(page.locator("#dialogs")).to_contain_text("Noted: opioids")
    page.get_by_role("button", name="Study…").click()
    dialog.get_by_role("button", name="Patient\N{RIGHT SINGLE QUOTATION MARK}s history…").click()
    room.command("set_context", opioids=False)
    for question, answer in (("Dysphagia", "Yes"), ("Chest pain", "No"), ("Obstruction", "FLIP")):
        dialog.get_by_role("group", name=question).get_by_label(answer, exact=True).check()
    dialog.get_by_role("button", name="Save the history").click()
    page.get_by_role("button", name="Show the diagnosis").click()
    expect(page.locator(".findings li")).to_contain_text(
        ["Dysphagia", "No chest pain", "No opioids", "Obstruction on FLIP", "Chest pain at"]
    )


@pytest.mark.parametrize("viewport", [SMALL, LARGE], ids=["1024x600", "1920x1080"])
def test_each_kind_of_test_fits_the_screen(room, browser, viewport):
    with new_page(browser, viewport) as page:
        room.command("start", prior_surgery=True)
        room.open(page)
        for number, bolus in enumerate(("rest", "wet", "mrs", "leg_raise", "rdc", "solid"), 1):
            room.send_event(number, first(whole_study(), bolus))
            expect(page.locator("a.slot")).to_have_count(number)
            for part in page.locator("#app, .top, .guide, .swallow, .swallow > *, .swallow .measures").all():
                assert part.evaluate("(e) => e.scrollWidth <= e.clientWidth"), (bolus, part.inner_text())
            assert page.evaluate("document.documentElement.scrollHeight") == viewport["height"]
            assert all(each.bounding_box()["height"] >= 24 for each in page.get_by_role("slider").all())
