"""The screen never looks live when it is not."""

import contextlib
import signal
import sqlite3

from playwright.sync_api import expect

from support.station import cli


def test_comes_back_whole_after_a_restart(own_room, page, patient):
    own_room.play(patient.swallows[:8])
    own_room.command("exclude", swallow_id="2")
    own_room.open(page)
    before = page.inner_text(".strip"), page.inner_text(".swallow")

    own_room.agent.kill()
    expect(page.get_by_text("No connection to the agent")).to_be_visible()
    expect(page.get_by_text("● Live")).to_be_hidden()
    page.get_by_role("button", name="Exclude").click()
    expect(page.get_by_role("status")).to_contain_text("did not answer")

    own_room.agent.start()
    expect(page.get_by_text("● Live")).to_be_visible()
    assert (page.inner_text(".strip"), page.inner_text(".swallow")) == before
    own_room.send(9, patient.swallows[8])
    expect(page.locator(".swallow h2")).to_contain_text("Swallow 9")
    page.reload()
    expect(page.locator("a.slot")).to_have_count(9)


def test_notices_an_agent_that_only_falls_silent(room, page, patient):
    room.send(1, patient.swallows[0])
    room.open(page)
    room.agent.process.send_signal(signal.SIGSTOP)
    try:
        expect(page.get_by_text("No connection to the agent")).to_be_visible()
    finally:
        room.agent.process.send_signal(signal.SIGCONT)
    expect(page.get_by_text("No connection to the agent")).to_be_hidden()


def test_says_when_the_broker_is_gone_and_still_takes_corrections(own_room, page, patient):
    own_room.play(patient.swallows[:2])
    own_room.open(page)
    assert page.request.get(f"{own_room.url}healthz").status == 200

    own_room.broker.wipe()
    expect(page.get_by_text("No connection to the broker")).to_be_visible()
    assert page.request.get(f"{own_room.url}healthz").status == 503
    page.get_by_role("button", name="Exclude").click()
    expect(page.locator(".strip .supine h2")).to_contain_text("1 of 10")

    own_room.broker.start()
    expect(page.get_by_text("No connection to the broker")).to_be_hidden()
    expect(page.locator(".warning")).to_contain_text("The broker lost its queue")
    expect(page.locator(".guide h2")).to_have_text("9 more supine")
    expect(page.get_by_text("● Live")).to_be_visible()


def test_is_not_live_while_the_store_cannot_be_written_or_the_broker_hangs(own_room, page):
    own_room.open(page)
    with contextlib.closing(sqlite3.connect(own_room.agent.state / "studies.db")) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        expect(page.get_by_text("Swallows are not being read")).to_be_visible()
        expect(page.get_by_text("● Live")).to_be_hidden()
    expect(page.get_by_text("● Live")).to_be_visible()

    own_room.broker.process.send_signal(signal.SIGSTOP)
    try:
        expect(page.get_by_text("No connection to the broker")).to_be_visible()
    finally:
        own_room.broker.process.send_signal(signal.SIGCONT)
    expect(page.get_by_text("● Live")).to_be_visible()


def test_a_port_that_is_taken_is_named(room, tmp_path):
    address = room.url.split("/")[2]
    flags = ("--broker", room.broker.url, "--station", "other", "--system", "laborie", "--http", address)
    refused = cli("run", *flags, "--state-dir", tmp_path / "state")
    assert refused.returncode != 0
    assert f"cannot listen on {address}" in refused.stderr
    assert "Traceback" not in refused.stderr


def test_a_plot_that_failed_to_load_is_fetched_again(room, page, patient):
    room.send(1, patient.swallows[0])
    page.route("**/plot.png*", lambda route: route.abort())
    room.open(page)
    assert page.locator(".plot img").evaluate("(image) => image.naturalWidth") == 0
    page.unroute("**/plot.png*")
    page.wait_for_function("() => [...document.images].every((image) => image.naturalWidth > 0)")
