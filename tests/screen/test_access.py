import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from hrm_agent.errors import HrmError
from hrm_agent.screen.access import Access
from hrm_agent.service.exposure import check_exposure

PASSWORD = "correct {horse} 100% ✓"


@pytest.mark.parametrize(
    ("host", "names"), [("0.0.0.0", ()), ("::", ()), ("", ()), ("hrm.test", ()), ("127.0.0.1", ["hrm.test"])]
)
def test_beyond_loopback_it_needs_a_password(host, names):
    with pytest.raises(HrmError, match="needs a password"):
        check_exposure(host, None, names)
    with pytest.raises(HrmError, match="at least 12"):
        check_exposure(host, "short", names)
    check_exposure(host, PASSWORD, names)


@pytest.mark.parametrize(
    ("listening", "header", "known"),
    [
        ("127.0.0.1", "localhost:8036", True),
        ("127.0.0.1", "[::1]:8036", True),
        ("127.0.0.1", "HRM.test", True),
        ("127.0.0.1", "192.0.2.1", False),
        ("0.0.0.0", "192.0.2.1:8036", True),
        ("0.0.0.0", "other.test", False),
        ("0.0.0.0", "127.0.0.1.other.test", False),
        ("0.0.0.0", "[", False),
        ("0.0.0.0", "", False),
    ],
)
def test_it_answers_only_to_its_own_names(listening, header, known):
    assert Access(listening, PASSWORD, ["hrm.test"]).knows_host(header) == known


def test_a_foreign_host_or_origin_is_refused(room, page, patient):
    room.send(1, patient.swallows[0])
    finish = {"command_id": "1", "study_id": room.study_id, "action": "finish"}
    for headers in ({"Host": "other.test"}, {"Origin": "http://other.test"}, {"Origin": "null"}):
        assert page.request.get(room.url, headers=headers).status == 403
        assert page.request.post(f"{room.url}commands", data=finish, headers=headers).status == 403
    as_form = page.request.post(f"{room.url}commands", data=finish, headers={"Content-Type": "text/plain"})
    assert as_form.status == 415
    assert not room.diagnosis().finished


@pytest.fixture
def other_site(tmp_path):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


TRY_EVERYTHING = """async ([url, picture, command]) => {
  const tried = (start) => new Promise((done) => start(() => done("let in"), () => done("refused")));
  const post = { method: "POST", mode: "no-cors", body: JSON.stringify(command) };
  await fetch(`${url}commands`, post).catch(() => {});
  const live = `${url.replace("http", "ws")}live`;
  const frame = Object.assign(document.createElement("iframe"), { src: url });
  await new Promise((onload) => document.body.append(Object.assign(frame, { onload })));
  return Promise.all([
    tried((yes, no) => fetch(url).then(yes, no)),
    tried((onopen, onerror) => Object.assign(new WebSocket(live), { onopen, onerror })),
    tried((onload, onerror) => Object.assign(new Image(), { onload, onerror, src: picture })),
  ]);
}"""


def test_another_site_in_the_same_browser_can_neither_read_nor_correct(room, page, patient, other_site):
    room.send(1, patient.swallows[0])
    room.open(page)
    picture = page.locator(".field > img").evaluate("image => image.src")
    harmless = {"command_id": "1", "study_id": room.study_id, "action": "sync"}
    assert page.evaluate(TRY_EVERYTHING, [room.url, picture, harmless]) == ["let in"] * 3

    page.goto(other_site)
    assert (
        page.evaluate(TRY_EVERYTHING, [room.url, picture, harmless | {"action": "finish"}]) == ["refused"] * 3
    )
    assert room.study_id not in page.frames[1].content()
    assert not room.diagnosis().finished


@pytest.mark.parametrize("own_room", [{"HRM_HTTP_TOKEN": PASSWORD}], indirect=True, ids=["password"])
def test_with_a_password_nothing_shows_before_signing_in(own_room, page, patient):
    room = own_room
    room.send(1, patient.swallows[0])
    for path in ("", "live", "studies", "metrics", f"report?study={room.study_id}", "plot.png"):
        assert page.request.get(room.url + path).status == 401
    assert page.request.post(f"{room.url}commands", data={}).status == 401
    assert page.request.get(f"{room.url}healthz").status == 200

    page.goto(f"{room.url}studies")
    page.get_by_label("password").fill("not the password")
    page.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text("not the password")
    page.get_by_label("password").fill(PASSWORD)
    page.get_by_role("button").click()
    expect(page.locator("tbody")).to_contain_text(room.study_id)
    assert page.evaluate("document.cookie") == ""

    room.open(page)
    page.get_by_role("button", name="Exclude").click()
    assert not room.result(1, revision=2).counted
    assert "hrm_healthy 1" in page.request.get(f"{room.url}metrics").text()
    onward = {"password": PASSWORD, "next": "//other.test/"}
    signed_in = page.request.post(f"{room.url}session", form=onward, max_redirects=0)
    assert urlsplit(signed_in.headers["location"]).netloc == ""


def test_a_program_gives_the_password_as_a_bearer_token():
    access = Access("127.0.0.1", PASSWORD, ())
    assert access.admits("", f"Bearer {PASSWORD}")
    assert not access.admits("", "Bearer ")
    assert not access.admits(Access("127.0.0.1", "an earlier password", ()).session, "")
