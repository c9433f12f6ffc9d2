"""The contract, through a real agent and a real Mosquitto."""

import json
import shutil
import stat
import urllib.request
from datetime import UTC, datetime, timedelta

import jsonschema
import paho.mqtt.client as mqtt
import pytest

from hrm_agent.learned.bundle import SHIPPED
from hrm_agent.store.archive import Archive
from support import swallows
from support.mosquitto import Mosquitto, wait_until
from support.station import AgentProcess, Client, cli


@pytest.mark.parametrize(("version", "protocol"), [("5", mqtt.MQTTv311), ("3.1.1", mqtt.MQTTv5)])
def test_provisional_for_fourteen_swallows_then_final_with_repeats_counted_once(
    broker, tmp_path, version, protocol
):
    with (
        AgentProcess(broker.url, tmp_path, "--mqtt-version", version),
        Client(broker.port, protocol=protocol) as client,
    ):
        for number, each in enumerate(swallows.simulated(), 1):
            client.publish("swallow", swallows.message(each, number))
            result, diagnosis = client.next("result"), client.next("diagnosis")
            assert (result["swallow_id"], result["revision"], result["counted"]) == (str(number), 1, True)
            assert diagnosis["revision"] == sum(diagnosis["counts"].values()) == number
            assert diagnosis["stage"] == ("final" if number == 15 else "provisional")
            client.publish("swallow", swallows.message(each, str(number), form=swallows.rows))
            repeated = client.next("result", swallow_id=str(number))
            assert (repeated, client.next("diagnosis")) == (result, diagnosis)
        assert diagnosis["measured"]["label"] == diagnosis["blend"]["label"] == "NEM"


def test_every_message_fits_its_published_schema_and_no_finding_is_retained(
    broker, agent, client, pytestconfig
):
    sent = {"swallow": swallows.study()[0], "command": {"command_id": 1, "study_id": "S", "action": "finish"}}
    for topic, message in sent.items():
        client.publish(topic, message)
    client.publish("swallow", b"{}")
    client.next("rejected")
    for topic, messages in (client.heard | {topic: [each] for topic, each in sent.items()}).items():
        schema = json.loads((pytestconfig.rootpath / f"docs/schemas/{topic}.json").read_text())
        for message in messages:
            jsonschema.validate(message, schema)
    with Client(broker.port) as late:
        late.publish("swallow", b"{}")
        late.next("rejected")
        assert set(late.retained) == {"status", "progress"}


def test_a_bad_message_is_refused_kept_and_never_logged_and_the_next_is_served(agent, client):
    first, second = swallows.study()[:2]
    bad = first | {"position": "Jane Doe"}
    for payload in [b"\xff\xfe"] * 25 + [bad]:
        client.publish("swallow", payload)
    assert "position" in client.next("rejected", swallow_id="1", code="invalid_field")["message"]
    client.publish("swallow", first | {"patient_name": "John Roe"})
    client.publish("swallow", second | {"swallow_id": "1"})
    client.next("rejected", code="conflict")
    client.command("T", "sync")
    client.next("rejected", code="unknown_study")
    assert client.next("result")["counted"]
    assert json.loads(cli("refused", 26, "--state-dir", agent.state).stdout) == bad
    assert "S/1  conflict" in cli("refused", "--state-dir", agent.state).stdout
    for secret in ("Jane", "John", first["pressure"]["base64"][:16]):
        assert secret not in agent.log + str(client.heard)
    assert not any(b"John" in file.read_bytes() for file in agent.state.iterdir())


def test_a_retained_swallow_is_refused_live_and_at_each_start(agent, client):
    client.publish("swallow", swallows.study()[0], retain=True)
    client.next("rejected", code="retained")
    agent.stop()
    agent.start()
    client.next("rejected", code="retained")
    assert not client.heard["result"]


def test_status_tells_online_stopped_and_offline(agent, client):
    assert client.next("status", state="online")["system"] == "medtronic"
    assert agent.stop() == 0
    assert client.next("status")["state"] == "stopped"
    agent.start().kill()
    client.next("status", state="offline")


def test_a_late_message_for_an_earlier_study_does_not_take_the_room(broker, agent, client):
    now = datetime.now(UTC)
    earlier = swallows.study("A")
    client.publish("swallow", earlier[0] | {"recorded_at": (now - timedelta(minutes=9)).isoformat()})
    client.command("B", "start")
    client.publish("swallow", swallows.study("B")[0] | {"recorded_at": now.isoformat()})
    client.publish("swallow", earlier[1] | {"recorded_at": (now - timedelta(minutes=8)).isoformat()})
    client.publish(
        "swallow", swallows.study("Z")[0] | {"recorded_at": (now - timedelta(hours=1)).isoformat()}
    )
    client.command("A", "finish")
    client.next("diagnosis", study_id="A", stage="incomplete")
    agent.kill()
    agent.start()
    client.wait(lambda: len(client.heard["progress"]) == 4)
    assert [each["study_id"] for each in client.heard["progress"]] == ["A", "B", "B", "B"]


def test_a_study_keeps_its_bundle_and_criteria_across_a_change_of_both(agent, client, tmp_path):
    models = shutil.copytree(SHIPPED, tmp_path / "models")
    manifest = json.loads((models / "manifest.json").read_text())
    next(iter(manifest["training"]["precision"].values()))[0] /= 2
    (models / "manifest.json").write_text(json.dumps(manifest))
    agent.stop()
    agent.flags += ["--models", models, "--system", "laborie"]
    agent.start()
    client.publish("swallow", swallows.study("old")[0])
    first = client.next("diagnosis")
    agent.stop()
    shutil.rmtree(models)
    del agent.flags[-4:]
    agent.start()
    client.publish("swallow", swallows.study("old")[1])
    client.publish("swallow", swallows.study("new")[0])
    old, new = client.next("diagnosis", revision=2), client.next("diagnosis")
    assert old["model"] == first["model"] != new["model"]
    assert (old["system"], new["system"]) == ("laborie", "medtronic")


def test_corrections_outlast_a_restart_and_the_history_holds_every_version(agent, client):
    first = swallows.study()[0]
    client.publish("swallow", first)
    client.publish("swallow", first | {"pressure": first["pressure"] | {"scale": 0.11}, "replace": True})
    client.command("S", "set_landmark", swallow_id=1, landmark="transition", cm=14, command_id="drag")
    moved = client.next("result", revision=3)
    agent.kill()
    agent.start()
    client.command("S", "undo", undoes="drag")
    assert (
        client.next("result", revision=4)["measured"]
        == client.heard["result"][1]["measured"]
        != moved["measured"]
    )
    with Archive(agent.state) as archive:
        assert [type(each).__name__ for each in archive.history("S")] == [
            "Received",
            "Received",
            "SetLandmark",
            "Undo",
        ]
        assert [each.study_id for each in archive.page(containing="s")] == ["S"]


def test_state_is_for_the_service_alone(agent):
    for path in (agent.state, *agent.state.iterdir()):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_health_follows_the_broker_and_metrics_name_no_study(broker, client, tmp_path):
    def get(path):
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                agent.screen_url + path
            ) as page:
                return page.status, page.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, ""

    with AgentProcess(broker.url, tmp_path, http="127.0.0.1:0") as agent:
        client.publish("swallow", swallows.study("private-id")[0])
        wait_until(lambda: 'hrm_messages_total{outcome="taken",topic="swallow"} 1.0' in get("metrics")[1])
        assert get("healthz")[0] == 200
        assert "private-id" not in get("metrics")[1] + get("healthz")[1]
        broker.stop()
        wait_until(lambda: get("healthz")[0] == 503)


def test_a_broker_that_speaks_only_mqtt_3_is_found_out(tmp_path):
    from iotcore import Broker

    port = Mosquitto(tmp_path / "unused").port
    with (
        Broker(port, listen="127.0.0.1", max_payload_size=2**23),
        AgentProcess(f"mqtt://127.0.0.1:{port}", tmp_path),
    ):
        played = cli(
            "simulate", "--broker", f"mqtt://127.0.0.1:{port}", "--supine", 2, "--upright", 0, "--finish"
        )
    assert "incomplete diagnosis (2 supine, 0 upright)" in played.stdout, played.stderr


def test_simulate_prints_each_swallow_and_what_to_do_about_a_fault(broker, agent):
    played = cli(
        "simulate", "--broker", broker.url, "--diagnosis", "normal", "--supine", 11, "--fault", "2:cough"
    )
    assert played.returncode == 0, played.stderr
    for expected in (
        "Swallow  2  supine   NOT COUNTED",
        "next: repeat: cough",
        "final diagnosis (10 supine, 5 upright)",
    ):
        assert played.stdout.count(expected) == 1
