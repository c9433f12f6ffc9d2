"""A store as each release left it, with its bundle inside, and that release's answers to `sync`.

Its study S has three swallows, one of them replaced, seven commands and a refused message.
"""

import json
import lzma
from pathlib import Path

import pytest

from hrm_agent.store import database
from hrm_agent.store.archive import Archive
from support import swallows
from support.mosquitto import wait_until
from support.station import AgentProcess, cli

RELEASED = Path(__file__).with_name("released")


def as_in(released, now):
    """Without the fields that were added since."""
    if isinstance(released, dict) and isinstance(now, dict):
        return {name: as_in(value, now[name]) for name, value in released.items()}
    return now


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.3.0"])
def test_a_released_store_opens_whole_and_its_study_goes_on_with_its_own_models(
    release, broker, client, tmp_path
):
    *results, diagnosis = map(json.loads, (RELEASED / f"{release}.jsonl").read_text().splitlines())
    agent = AgentProcess(broker.url, tmp_path / "agent")
    agent.state.mkdir()
    (agent.state / database.FILE).write_bytes(lzma.decompress((RELEASED / f"{release}.db.xz").read_bytes()))

    with agent:
        client.command("S", "sync")
        for result in results:
            assert as_in(result, client.next("result")) == result
        assert as_in(diagnosis, client.next("diagnosis")) == diagnosis
        client.command("S", "start")
        client.publish("swallow", swallows.study()[4])
        assert client.next("result")["notes"][0]["code"] == "study_closed"
        doubted = client.next("diagnosis")
        assert doubted["review_reasons"][0]["code"] == "identity"
        client.command("S", "conclude", text="Repeat upright.")
        concluded = client.next("diagnosis")
        assert (as_in(diagnosis, concluded)["measured"], concluded["revision"]) == (
            diagnosis["measured"],
            diagnosis["revision"] + 2,
        )
        assert len(client.heard["result"]) == len(results) + 1
        client.publish("swallow", swallows.study()[3])
        client.next("result", swallow_id="4")
        # A seed no longer gives the patient that it gave this release, so the lost swallow may be doubted.
        client.command("S", "confirm", swallow_ids=[4])
        later = client.next("diagnosis", lost_swallow_ids=[])
        wait_until(lambda: agent.log.count("command taken") == 4)
    assert (later["model"], later["counts"]["supine"]) == (diagnosis["model"], 4)
    with Archive(agent.state) as archive:
        now = archive.study("S").results
    assert [each.moved_cm for each in now[:3]] == [each["moved_cm"] for each in results]
    assert any(each.moved_cm for each in now)

    state = ("--state-dir", agent.state)
    assert json.loads(cli("refused", 1, *state).stdout) == {"study_id": "S"}
    assert "Repeat upright." in cli("report", "S", "-o", "-", *state).stdout
    assert cli("export", "--format", "study", "--out", tmp_path, *state).returncode == 0
    assert len((tmp_path / "S.jsonl").read_text().splitlines()) == 1 + 6 + 10
