"""The physician's way in: the list, a past study, and its report."""

from playwright.sync_api import expect

from hrm_agent.screen.routes import STUDIES_A_PAGE
from hrm_agent.views.report import file_name
from support.station import cli

AWKWARD = "../<img src=x onerror=alert(1)>'\"&#?%41 {{7*7}}"


def test_a_past_study_is_found_opened_and_corrected_without_moving_the_room(room, page, patient):
    past = room.study_id
    room.play(patient.swallows)
    diagnosis = room.command("conclude", text="Nothing abnormal.")
    room.study_id = present = "next"
    room.send(1, patient.swallows[0])

    page.goto(f"{room.url}studies")
    page.get_by_role("searchbox").fill(past[2:])
    page.get_by_role("button", name="Find").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    assert "Nothing abnormal." not in page.inner_text("body")
    assert diagnosis.blend.name not in page.inner_text("body")
    page.get_by_role("button", name="Show the diagnoses").click()
    for text in ("Nothing abnormal.", diagnosis.blend.name, "Chicago 4.0", diagnosis.model.notice, "Final"):
        assert text in page.inner_text("body")

    page.get_by_role("link", name="Open").click()
    expect(page.locator(".guide h2")).to_have_text("Past study")
    page.wait_for_load_state()  # The buttons work once the scripts have come.
    page.get_by_role("button", name="Exclude").click()
    expect(page.locator(".strip .upright h2")).to_contain_text("4 of 5")
    page.get_by_role("link", name="Back to live").click()
    expect(page.locator("h1")).to_have_text(f"Study {present}")


def test_the_list_is_paged_newest_first(room, page):
    for number in range(STUDIES_A_PAGE + 2):
        start = {"command_id": "1", "action": "start", "study_id": f"{room.study_id}.{number}"}
        assert page.request.post(f"{room.url}commands", data=start).status == 204
    page.goto(f"{room.url}studies?id={room.study_id}")
    expect(page.locator("tbody th").first).to_have_text(start["study_id"])
    page.get_by_role("link", name="Older").click()
    expect(page.locator("tbody th")).to_have_text([f"{room.study_id}.1", f"{room.study_id}.0"])


def test_ids_and_notes_stay_text_in_every_view(room, page, patient):
    room.study_id = AWKWARD
    room.send(AWKWARD, patient.swallows[0])
    room.send("</style>", patient.swallows[1])
    room.command("conclude", text=f"</textarea></style>{AWKWARD}")
    room.open(page)
    page.locator("a.slot").first.click()
    expect(page.locator(".swallow h2")).to_contain_text(AWKWARD)
    page.get_by_role("button", name="Exclude").click()
    assert room.result(AWKWARD, counted=False).notes[0].code == "excluded"

    for link in ("All studies", "Open", "Report"):
        assert page.locator("img[src=x]").count() == 0
        page.get_by_role("link", name=link, exact=True).first.click()
        expect(page.locator("bdi").first).to_have_text(AWKWARD)
    expect(page.locator(".earlier p")).to_have_text(f"</textarea></style>{AWKWARD}")
    assert page.locator("img[src=x]").count() == 0
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename.startswith("report-_._")


def test_what_is_not_there_gets_a_plain_answer(room, page):
    for path, status in {
        "?study=none": 404,
        "report?study=none": 404,
        "plot.png?study=none": 404,
        "studies?page=x": 400,
        f"studies?page={10**30}": 200,
    }.items():
        assert page.request.get(room.url + path).status == status
    refused = page.request.post(
        f"{room.url}commands", data=b"{", headers={"Content-Type": "application/json"}
    )
    assert (refused.status, refused.json()["code"]) == (422, "invalid_json")


def test_the_report_command_reads_the_store_while_the_agent_runs(room, patient, tmp_path):
    room.play(patient.swallows[:2])

    def report(*arguments):
        return cli("report", *arguments, "--state-dir", room.agent.state, cwd=tmp_path)

    assert "is an .html file" in report(room.study_id, "-o", "report.PDF").stderr
    assert not (tmp_path / "report.PDF").exists()

    written = tmp_path / report(room.study_id).stdout.strip()
    assert written.name == f"report-{room.study_id}.html"
    assert written.read_text("utf-8").count("data:image/png") == 2
    assert written.stat().st_mode & 0o077 == 0
    assert report(room.study_id, "-o", "-").stdout.startswith("<!doctype html>")
    for failed, cause in (
        (report("none"), "no study 'none'"),
        (report(room.study_id, "-o", "missing/report.html"), "Cannot write"),
    ):
        assert failed.returncode == 1
        assert cause in failed.stderr
        assert "Traceback" not in failed.stderr


def test_two_studies_never_share_a_report_file():
    ids = ["2027/14", "2027_14", "2027 14", "\u7532-1", "\u4e59-1"]
    assert len(set(map(file_name, ids))) == len(ids)


def test_the_list_keeps_a_past_diagnosis_when_the_primary_position_changes(own_room, page, patient):
    own_room.play(patient.swallows)
    own_room.agent.kill()
    own_room.agent.flags += ["--primary-position", "upright"]
    own_room.agent.start()

    page.goto(f"{own_room.url}studies")
    page.get_by_role("button", name="Show the diagnoses").click()
    expect(page.locator("tbody")).to_contain_text("Normal motility")
