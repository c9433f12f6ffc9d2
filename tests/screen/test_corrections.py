"""Corrections made on the screen, checked by what the console hears."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from support.fields import drawn
from support.swallows import spoilt


def press(page, *names):
    for name in names:
        scope = page.get_by_role("dialog") if page.locator("dialog[open]").count() else page
        scope.get_by_role("button", name=name, exact=True).first.click()


def test_exclude_include_and_undo_each_publish_a_revision(room, page, patient):
    room.play(patient.swallows)
    room.open(page)
    final = room.diagnosis()

    press(page, "Exclude")
    assert not room.result(15, revision=2).counted
    expect(page.locator(".verdict.provisional")).to_be_visible()
    press(page, "Include")
    assert room.result(15, revision=3).counted
    expect(page.locator(".verdict.final")).to_be_visible()
    press(page, "↶ Undo")
    assert not room.result(15, revision=4).counted
    expect(page.locator(".strip .uncounted")).to_contain_text("excluded")
    press(page, "↶ Undo")
    assert room.result(15, revision=5).counted
    assert room.diagnosis() == final.model_copy(update={"revision": final.revision + 4})

    expect(page.locator(".verdict.final")).to_be_visible()
    press(page, "Study…")
    expect(page.locator("dialog .history li", has_text="undone")).to_have_count(2)


def test_a_clinicians_label_is_shown_as_theirs_beside_the_machines(room, page, patient):
    machine = room.send(1, patient.swallows[0])
    room.open(page)
    press(page, "Correct…", "Hypercontractile")
    labelled = room.result(1, revision=2)
    assert (labelled.clinician_type, labelled.measured) == ("hypercontractile", machine.measured)
    expect(page.locator(".types")).to_contain_text("Clinicianhypercontractile")
    expect(page.locator(".types")).to_contain_text(f"Measured{machine.measured.type}")

    expect(page.get_by_role("dialog")).to_be_hidden()
    press(page, "Correct…", "Upright")
    assert room.result(1, revision=3).position == "upright"
    expect(page.locator(".strip .upright h2")).to_contain_text("1 of 5")


def test_an_open_dialog_keeps_to_its_swallow_when_another_arrives(room, page, patient):
    room.send(1, patient.swallows[0])
    room.open(page)
    press(page, "Correct…")
    room.send(2, patient.swallows[1])
    expect(page.locator(".swallow h2")).to_contain_text("Swallow 2")
    press(page, "Weak")
    assert room.result(1, clinician_type="weak").revision > 1


def test_start_finish_reopen_and_conclude(own_room, page, patient):
    room = own_room
    room.open(page)
    press(page, "Start a study…")
    page.get_by_role("dialog").get_by_label("Study id").fill(room.study_id)
    page.get_by_role("dialog").get_by_label("Prior foregut surgery").check()
    press(page, "Start the study")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator("h1")).to_have_text(f"Study {room.study_id}")

    room.play(patient.swallows[:8])
    press(page, "Show the diagnosis Covered, as the patient may see this screen")
    expect(page.locator(".findings")).to_contain_text("prior foregut surgery")
    press(page, "Study…", "Finish…", "Finish the study")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator(".verdict.incomplete .stage")).to_contain_text("Incomplete")

    room.send(9, patient.swallows[8])
    expect(page.locator(".guide.attention")).to_contain_text("reopen it")
    press(page, "Study…", "Reopen")
    assert room.result(9, revision=2).counted

    expect(page.get_by_role("dialog")).to_be_hidden()
    press(page, "Study…", "Conclude…")
    page.get_by_role("dialog").get_by_role("textbox").fill("Normal study.\nNo follow-up.")
    press(page, "Save the conclusion")
    expect(page.locator(".findings > :first-child")).to_contain_text("Normal study. No follow-up.")
    assert room.diagnosis().conclusion == "Normal study.\nNo follow-up."


def path_of(page, handle, cm):
    box, field = handle.bounding_box(), page.locator(".field").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    return [(x, y + share * cm * field["height"] / 35) for share in (0, 0.5, 1)]


def by_mouse(page, handle, cm):
    start, *rest = path_of(page, handle, cm)
    page.mouse.move(*start)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point)
    page.mouse.up()


def by_touch(page, handle, cm):
    device = page.context.new_cdp_session(page)
    for kind, (x, y) in zip(("touchStart", "touchMove", "touchMove"), path_of(page, handle, cm), strict=True):
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def by_keyboard(page, handle, cm):
    for key in ["PageDown"] * cm + ["ArrowDown", "ArrowUp", "Enter"]:
        handle.press(key)


@pytest.mark.parametrize("drag", [by_mouse, by_touch, by_keyboard])
def test_a_dragged_landmark_is_measured_again_and_can_be_undone(room, page, patient, drag):
    before = room.send(1, patient.swallows[0]).measured
    room.open(page)
    handle = page.get_by_role("slider", name="Transition zone")
    drag(page, handle, 6)

    after = room.result(1, revision=2).measured
    assert after.landmarks_cm["transition"] == pytest.approx(before.landmarks_cm["transition"] + 6, abs=0.25)
    assert after.dci < before.dci
    expect(page.locator(".swallow .measures")).to_contain_text(f"{after.dci:.0f}")
    expect(page.locator(".swallow .notes")).to_contain_text(f"DCI {before.dci:.0f}")
    expect(handle).to_contain_text("✎")

    press(page, "↶ Undo")
    assert room.result(1, revision=3).measured == before
    expect(handle).to_have_attribute("aria-valuenow", str(before.landmarks_cm["transition"]))


def test_a_slip_an_escape_and_an_impossible_place_change_nothing(room, page, patient):
    level_cm = room.send(1, patient.swallows[0]).measured.landmarks_cm["ues"]
    room.open(page)
    handle = page.get_by_role("slider", name="Upper sphincter")
    handle.tap()
    for key in ("PageDown", "Escape", "Enter"):
        handle.press(key)
    by_mouse(page, handle, 34)
    expect(page.get_by_role("status")).to_contain_text("must lie below the upper sphincter")
    expect(handle).to_contain_text(f"{level_cm:.1f}")
    press(page, "Exclude")
    assert room.result(1, revision=2).moved_cm == {}


def test_a_drag_does_not_pass_to_the_swallow_that_arrives_under_it(room, page, patient):
    room.send(1, patient.swallows[0])
    room.open(page)
    start, _, end = path_of(page, page.get_by_role("slider", name="Transition zone"), 3)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end)
    room.send(2, patient.swallows[1])
    expect(page.locator(".swallow h2")).to_contain_text("Swallow 2")
    page.mouse.up()
    press(page, "Exclude")
    assert room.result(2, revision=2).moved_cm == {}


def test_a_junction_that_was_not_found_can_be_placed(room, page):
    slack = drawn(les_mmhg=3, relaxed_mmhg=3, breathing=False)
    assert room.send(1, replace(spoilt("catheter_position")[0], swallow=slack)).measured.irp_mmhg is None
    room.open(page)
    handle = page.get_by_role("slider", name="Top of the lower sphincter")
    expect(handle).to_contain_text("?")
    by_mouse(page, handle, -3)
    placed = room.result(1, revision=2).measured
    assert placed.landmarks_cm["les_top"] == pytest.approx(27, abs=0.25)
    assert placed.irp_mmhg is not None
