"""The shipped unit and broker config, on the real tools."""

import shutil
import subprocess
from pathlib import Path

import paho.mqtt.client as mqtt
import pytest

from hrm_agent.broker.link import BrokerError, Link
from hrm_agent.broker.settings import BrokerSettings
from support import swallows
from support.mosquitto import Mosquitto, free_port, wait_until
from support.station import AgentProcess, Client, cli

SYSTEMD = Path(__file__).parents[2] / "systemd"
PASSWORD = """p{0}%s "a'ß $HOME\\#"""


def run(program, *arguments, **more):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, check=True, **more)


def shipped(folder, more=""):
    """The shipped config for room1 and room2, changed only in its port and paths."""
    folder.mkdir()
    acl, port = (SYSTEMD / "mosquitto.acl").read_text(), free_port()
    (folder / "hrm-agent.acl").write_text(acl + acl.replace("room1", "room2"))
    (folder / "hrm-agent.passwd").touch(0o600)
    for user in ("agent-room1", "console-room1", "console-room2"):
        run("mosquitto_passwd", "-b", folder / "hrm-agent.passwd", user, PASSWORD)
    config = (SYSTEMD / "mosquitto.conf").read_text().replace("1883", str(port)) + more
    return Mosquitto(folder, config.replace("/etc/mosquitto", str(folder)), port)


def test_the_unit_is_exposed_at_most_2():
    unit = SYSTEMD / "hrm-agent@.service"
    report = run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
    assert "Overall exposure level" in report.stdout
    assert "hrm-agent@.service:" not in report.stderr


def test_a_console_reaches_only_its_own_station_and_cannot_speak_for_the_agent(tmp_path):
    (tmp_path / "password").write_text(PASSWORD + "\n")
    credentials = {"CREDENTIALS_DIRECTORY": str(tmp_path)}
    with (
        shipped(tmp_path / "broker") as broker,
        AgentProcess(broker.url, tmp_path, "--config", SYSTEMD / "room1.toml", env=credentials) as agent,
        Client(broker.port, login=("console-room1", PASSWORD)) as own,
        Client(broker.port, login=("console-room2", PASSWORD)) as neighbour,
    ):
        neighbour.publish("swallow", swallows.study("next-door")[0])
        own.publish("result", {"study_id": "forged"})
        own.publish("swallow", swallows.study()[0])
        own.next("diagnosis")
        neighbour.publish("command", b"{}")
        assert [each["study_id"] for each in own.heard["result"]] == ["S"]
        assert not neighbour.heard
        assert cli("check", *agent.flags, env=credentials).returncode == 0
        assert "$HOME" not in agent.log

        for login in ({}, {"username": "agent-room1", "password": "wrong"}):
            with pytest.raises(BrokerError, match="Check username and password"):
                Link.open(BrokerSettings(broker=broker.url, **login), ["status"])


def test_the_broker_passes_8_mb_to_be_refused_and_stops_more(tmp_path):
    with (
        shipped(tmp_path / "broker") as broker,
        AgentProcess(broker.url, tmp_path, "--username", "agent-room1", env={"HRM_PASSWORD": PASSWORD}),
        Client(broker.port, login=("console-room1", PASSWORD), protocol=mqtt.MQTTv311) as client,
    ):
        client.publish("swallow", b" " * 8 * 2**20)
        client.next("rejected", code="too_large")
        client.publish("swallow", b" " * 9 * 2**20, wait=False)
        wait_until(lambda: "oversize" in (broker.folder / "log").read_text())
        assert len(client.heard["rejected"]) == 1


def certify(folder, name, *more):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
    run("openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *more, cwd=folder)


def test_tls_verifies_the_broker_and_presents_a_client_certificate(tmp_path):
    for authority in ("ca", "stranger"):
        certify(tmp_path, authority, "-addext", "keyUsage=keyCertSign")
    for name in ("broker", "agent"):
        leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
        certify(tmp_path, name, "-CA", "ca.pem", "-CAkey", "ca.key", *leaf)
    port = free_port()
    tls = (SYSTEMD / "mosquitto-tls.conf").read_text().replace("8883", f"{port} 127.0.0.1")
    tls = tls.replace("# cafile", "cafile").replace("# require_", "require_")
    for folder in ("certs", "ca_certificates"):
        tls = tls.replace(f"/etc/mosquitto/{folder}", str(tmp_path))
    url = f"mqtts://127.0.0.1:{port}"
    good = {"username": "agent-room1", "password": PASSWORD, "ca_file": str(tmp_path / "ca.pem")}
    good |= {"cert_file": str(tmp_path / "agent.pem"), "key_file": str(tmp_path / "agent.key")}

    with shipped(tmp_path / "broker", tls) as broker:
        for change, cause in (
            ({"ca_file": tmp_path / "stranger.pem"}, "cannot be trusted"),
            ({"ca_file": None}, "cannot be trusted"),
            ({"broker": f"mqtts://localhost:{port}"}, "mismatch"),
            ({"cert_file": None, "key_file": None}, "cert_file"),
        ):
            with pytest.raises(BrokerError, match=cause):
                Link.open(BrokerSettings(**{"broker": url} | good | change), ["status"])
        with (
            AgentProcess(url, tmp_path, env={f"HRM_{name.upper()}": value for name, value in good.items()}),
            Client(broker.port, login=("console-room1", PASSWORD)) as client,
        ):
            for message in swallows.study():
                client.publish("swallow", message)
            assert client.next("diagnosis", stage="final")["revision"] == 15
