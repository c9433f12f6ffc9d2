"""The nurse's screen, in Chromium, with a real agent and broker behind it."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from hrm_agent.chicago.thresholds import MIN_PRIMARY_SWALLOWS
from hrm_agent.domain.vocabulary import LABEL_NAMES, OUTCOME_NAMES
from support.browser import LARGE, SMALL, new_page
from support.swallows import spoilt

ANY_DISORDER = re.compile("|".join(map(re.escape, [*LABEL_NAMES.values(), *OUTCOME_NAMES.values()])))


def test_follows_a_whole_study_by_push(room, page, patient):
    navigations, requests = [], []
    page.on("framenavigated", navigations.append)
    page.on("request", lambda request: requests.append(request.url))
    room.command("start")
    page.goto(room.url)
    expect(page.locator("h1")).to_contain_text(room.study_id)
    expect(page.locator(".slot.open")).to_have_count(15)
    expect(page.locator(".guide h2")).to_have_text("A 30 s baseline")

    for number, swallow in enumerate(patient.swallows, 1):
        result = room.send(number, swallow)
        expect(page.locator(".swallow h2")).to_have_text(f"Swallow {number} {swallow.position}")
        expect(page.locator(".slot.open")).to_have_count(15 - number)
        expect(page.locator(".swallow .measures")).to_contain_text(f"{result.measured.dci:.0f}")
        if number == 1:
            page.get_by_role("button", name="Show the diagnosis").click()
        if number < MIN_PRIMARY_SWALLOWS:
            expect(page.locator(".headline")).to_have_text("Too few swallows")
            assert not ANY_DISORDER.search(page.content())
        if number == 10:
            expect(page.locator(".guide h2")).to_have_text("Rapid swallows, then sit the patient up")
            expect(page.locator(".verdict.provisional .stage")).to_contain_text("Provisional")

    diagnosis = room.diagnosis()
    expect(page.locator(".verdict.final .stage")).to_contain_text("Final")
    expect(page.locator(".headline")).to_have_text(diagnosis.headline)
    expect(page.locator(".readers")).to_contain_text(f"Chicago 4.0{OUTCOME_NAMES[diagnosis.measured.v4]}")
    for reason in diagnosis.measured.reasons:
        expect(page.locator(".findings")).to_contain_text(reason)
    expect(page.get_by_text(diagnosis.model.notice)).to_be_in_viewport(ratio=1)
    page.wait_for_function("() => [...document.images].every((image) => image.naturalWidth > 0)")
    assert len(navigations) == 1
    assert all(url.startswith(room.url) for url in requests)


def test_the_diagnosis_is_covered_until_a_touch_and_again_for_the_next_patient(room, page, patient):
    room.play(patient.swallows[:8])
    page.goto(room.url)
    cover = page.get_by_role("button", name="Show the diagnosis")
    expect(cover).to_be_visible()
    assert not ANY_DISORDER.search(page.inner_text("body"))
    cover.tap()
    assert ANY_DISORDER.search(page.inner_text("body"))
    page.get_by_role("button", name="Cover", exact=True).tap()
    assert not ANY_DISORDER.search(page.inner_text("body"))

    cover.tap()
    room.study_id += "-next"
    room.play(patient.swallows[:8])
    expect(page.locator("h1")).to_contain_text(room.study_id)
    expect(page.locator("a.slot")).to_have_count(8)
    assert not ANY_DISORDER.search(page.inner_text("body"))


def test_a_swallow_that_does_not_count_says_what_to_do(room, page, patient):
    room.send(1, patient.swallows[0])
    page.goto(room.url)
    result = room.send(2, patient.coughed)
    guide = page.locator(".guide.attention")
    expect(guide.locator("h2")).to_contain_text("Repeat: cough")
    expect(guide).to_contain_text(f"Swallow 2 does not count. {result.notes[0].message}")
    expect(page.locator(".strip .uncounted .slot")).to_contain_text("cough")
    expect(page.locator(".strip .supine h2")).to_contain_text("1 of 10")

    room.send(3, patient.swallows[1])
    expect(page.locator(".guide h2")).to_have_text("8 more supine")
    expect(guide).to_have_count(0)


def test_a_refused_message_shows_until_the_next_swallow(room, page, patient):
    room.send(1, patient.swallows[0])
    page.goto(room.url)
    rejected = room.send(1, replace(patient.swallows[0], position="upright"))
    expect(page.locator(".guide.attention")).to_contain_text(f"Swallow 1 was refused. {rejected.message}")
    room.send(2, patient.swallows[1])
    expect(page.locator(".guide h2")).to_have_text("8 more supine")


def test_a_refused_command_hides_neither_a_spoilt_nor_a_lost_swallow(room, page, patient):
    def refused(study_id):
        room.client.command(study_id, "exclude", swallow_id="absent")
        room.client.next("rejected", swallow_id="absent")
        page.goto(room.url)
        return page.locator(".guide")

    room.send(1, patient.swallows[0])
    expect(refused("never begun")).not_to_contain_text("refused")
    expect(refused(room.study_id)).to_contain_text("A command from the console was refused")
    room.send(2, spoilt("cough")[0])
    expect(refused(room.study_id)).to_contain_text("Swallow 2 does not count")
    room.send(1, replace(patient.swallows[0], position="upright"))
    expect(refused(room.study_id)).to_contain_text("Swallow 1 was refused")


def test_counts_down_from_the_swallow_itself(room, page, patient):
    room.open(page)
    dial = page.get_by_role("timer")
    room.send(1, patient.recorded_for(after_s=13))
    expect(page.locator("h1")).to_contain_text(room.study_id)
    expect(dial).to_contain_text("s to wait")
    left_s = dial.locator("b").inner_text()
    assert 0 < int(left_s) <= 18
    expect(dial.locator("b")).not_to_have_text(left_s)

    room.send(2, patient.recorded_for(after_s=31))
    expect(page.locator(".swallow h2")).to_contain_text("Swallow 2")
    assert "ready" in dial.inner_text()


def test_a_thumbnail_opens_until_the_next_swallow_arrives(room, page, patient):
    room.play(patient.swallows[:3])
    room.open(page)
    page.locator("a.slot").first.press("Enter")
    expect(page.locator(".swallow h2")).to_contain_text("Swallow 1")
    expect(page.locator("a.slot").first).to_be_focused()
    page.reload()
    expect(page.locator(".swallow h2")).to_contain_text("Swallow 1")
    room.send(4, patient.swallows[3])
    expect(page.locator(".swallow h2")).to_contain_text("Swallow 4")


def test_a_late_message_for_an_earlier_study_does_not_switch_it(room, page, patient):
    earlier = room.study_id
    room.send(1, patient.swallows[0], recorded_at="2026-03-01T09:00:00Z")
    room.study_id = present = f"{earlier}-next"
    room.send(1, patient.swallows[1], recorded_at="2026-03-01T09:20:00Z")
    room.open(page)
    room.study_id = earlier
    room.send(2, patient.swallows[2], recorded_at="2026-03-01T09:01:00Z")
    expect(page.locator(".warning")).to_contain_text(f"Swallow 2 came late for study {earlier}")
    room.command("exclude", swallow_id="1")
    expect(page.locator("h1")).to_have_text(f"Study {present}")
    page.reload()
    expect(page.locator("h1")).to_have_text(f"Study {present}")


def test_a_study_under_review_shows_both_readings_and_no_verdict(room, page, patient):
    room.play(patient.swallows)
    for number in "123":
        diagnosis = room.command("set_type", swallow_id=number, type="premature")
    assert diagnosis.blend.label != diagnosis.measured.label
    room.open(page)
    page.get_by_role("button", name="Show the diagnosis").click()
    expect(page.locator(".headline")).to_have_text("⚑ Needs review")
    for name in (diagnosis.blend.name, OUTCOME_NAMES[diagnosis.measured.v4]):
        expect(page.locator(".readers dd", has_text=name).first).to_be_in_viewport(ratio=1)
    for reason in diagnosis.review_reasons:
        expect(page.locator(".findings")).to_contain_text(reason.message)


@pytest.mark.parametrize("viewport", [SMALL, LARGE], ids=["1024x600", "1920x1080"])
def test_all_of_it_fits_the_screen(room, browser, patient, viewport):
    room.study_id = room.study_id.ljust(64, "W")
    room.play([*patient.swallows[:14], patient.coughed])
    with new_page(browser, viewport) as page:
        room.open(page)
        size = page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]")
        assert size == [viewport["width"], viewport["height"]]
        for part in page.locator("h1, .slot, .top .button, .swallow button, .measures, [role=slider]").all():
            if part.is_visible():
                expect(part).to_be_in_viewport(ratio=0.98)
        assert all(handle.bounding_box()["height"] >= 24 for handle in page.get_by_role("slider").all())


def test_the_marks_lie_where_they_were_measured(room, page, patient):
    measured = room.send(1, patient.swallows[0]).measured
    room.open(page)

    def centre(selector, axis, **more):
        box = page.locator(selector, **more).first.bounding_box()
        return box[axis] + box["width" if axis == "x" else "height"] / 2

    x0, x10 = (centre(".axis-s span", "x", has_text=re.compile(f"^{s} s$")) for s in (0, 10))
    y0, y30 = (centre(".axis-cm span", "y", has_text=re.compile(f"^{cm}$")) for cm in (0, 30))
    assert 10 * (centre(".field .deceleration", "x") - x0) / (x10 - x0) == pytest.approx(
        measured.dl_s, abs=0.1
    )
    for selector, level_cm in {
        ".field .deceleration": measured.deceleration_cm,
        ".irp-window": sum(measured.sleeve_cm) / 2,
        ".level.les_top hr": measured.landmarks_cm["les_top"],
    }.items():
        assert 30 * (centre(selector, "y") - y0) / (y30 - y0) == pytest.approx(level_cm, abs=0.25)
    assert centre(".irp-window", "x") == pytest.approx((x0 + x10) / 2, abs=2)
