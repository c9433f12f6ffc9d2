"""Healthy means working, and the nurse hears of what did not arrive, for this patient only."""

import contextlib
import resource
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from hrm_agent.broker import hearing, pulse
from hrm_agent.broker.settings import BrokerSettings
from hrm_agent.console.client import Console
from hrm_agent.contract import wire
from hrm_agent.errors import HrmError
from hrm_agent.service import agent as loop
from hrm_agent.service import checks
from hrm_agent.service.agent import Agent
from hrm_agent.service.settings import Settings
from support import swallows
from support.mosquitto import OPEN, Mosquitto, wait_until
from support.station import Client, cli

VERSIONS = pytest.mark.parametrize("version", ["5", "3.1.1"])


@pytest.fixture(autouse=True)
def hurry(monkeypatch):
    monkeypatch.setattr(loop, "_TICK_S", 0.05)
    monkeypatch.setattr(pulse, "_QUIET_S", 0.2)
    monkeypatch.setattr(hearing, "_TEST_EVERY_S", 0.5)


@pytest.fixture
def settings(tmp_path):
    return lambda broker, version="5": Settings(
        broker=broker.url, mqtt_version=version, system="medtronic", state_dir=tmp_path / "state", http="off"
    )


@contextlib.contextmanager
def serving(settings):
    """The agent as the screen sees it. `told` has its health at each call of a listener."""
    with Agent.open(settings) as agent, ThreadPoolExecutor(1) as pool:
        agent.told = []
        agent.subscribe(lambda _: agent.told.append((agent.connected, agent.healthy)))
        running = pool.submit(agent.run)
        try:
            wait_until(lambda: agent.connected or running.done())
            yield agent
        finally:
            agent.stop()
            running.result()


def codes(agent):
    return [each.code for each in agent.warnings]


def drain(client):
    client.command("never begun", "sync")
    client.next("rejected", code="unknown_study")


@pytest.mark.parametrize(("version", "denied"), [("5", "swallow"), ("3.1.1", "command")])
def test_an_acl_that_denies_reading_fails_the_check_and_the_health(tmp_path, settings, version, denied):
    def allow_reading(*names):
        others = ("result", "diagnosis", "rejected", "progress", "status", "probe")
        acl.write_text(
            "topic write #\n" + "".join(f"topic read hrm/v1/room1/{n}\n" for n in (*others, *names))
        )

    acl = tmp_path / "acl"
    allow_reading(*{"swallow", "command"} - {denied})
    with Mosquitto(tmp_path / "broker", f"{OPEN}acl_file {acl}\n") as broker, Client(broker.port) as client:
        room = settings(broker, version)
        with pytest.raises(HrmError, match=f"room1/{denied} did not come back"):
            checks.broker(room)
        with serving(room) as agent:
            assert (agent.healthy, codes(agent)) == (False, ["cannot_hear"])
            allow_reading("swallow", "command")
            broker.process.send_signal(signal.SIGHUP)
            wait_until(lambda: agent.healthy)
            assert "an agent is online" in checks.broker(room)
            assert (agent.last_refusal, set(client.heard)) == (None, {"status"})
            allow_reading()
            broker.process.send_signal(signal.SIGHUP)
            with pytest.raises(HrmError, match="did not come back"):
                checks.broker(room)
            wait_until(lambda: codes(agent) == ["cannot_hear"])


def test_a_consoles_swallow_proves_the_hearing_of_an_agent_that_may_not_test_it(tmp_path, settings):
    rights = "".join(f"topic write hrm/v1/room1/{n}\n" for n in ("result", "diagnosis", "progress", "status"))
    (tmp_path / "acl").write_text(f"topic read #\n{rights}user console\ntopic readwrite #\n")
    with (
        Mosquitto(tmp_path / "broker", f"{OPEN}acl_file {tmp_path / 'acl'}\n") as broker,
        Client(broker.port, login=("console", "")) as client,
        serving(settings(broker)) as agent,
    ):
        assert codes(agent) == ["cannot_hear"]
        client.publish("swallow", swallows.study()[0])
        wait_until(lambda: agent.healthy)


@pytest.mark.parametrize(
    ("version", "limit"),
    [("5", "max_packet_size"), ("3.1.1", "max_packet_size"), ("5", "message_size_limit")],
)
def test_an_answer_over_the_brokers_limit_is_kept_and_holds_nothing_back(tmp_path, settings, version, limit):
    with Mosquitto(tmp_path / "broker", f"{OPEN}{limit} 4000\nmax_inflight_messages 1\n") as broker:
        with serving(settings(broker, version)) as agent, Client(broker.port) as client:
            client.command("S", "start")
            client.command("S", "conclude", text="x" * 3800)
            client.command("T", "start")
            client.command("T", "finish")
            assert client.next("diagnosis")["study_id"] == "T"
            wait_until(lambda: codes(agent) == ["answer_too_large"])
            drain(client)
            assert not agent.healthy
            assert (broker.folder / "log").read_text().count("as hrm-agent-room1") <= 3
            with (
                Console(BrokerSettings(broker=broker.url, mqtt_version=version)) as console,
                pytest.raises(HrmError, match="over the broker's limit"),
            ):
                console.send(wire.receive("T", "1", swallows.simulated()[0].swallow, "supine"))
        broker.stop()
    with (
        Mosquitto(tmp_path / "broker") as broker,
        Client(broker.port) as client,
        serving(settings(broker, version)) as agent,
    ):
        assert client.next("diagnosis", study_id="S")["conclusion"] == "x" * 3800
        assert agent.healthy


@VERSIONS
def test_a_retained_swallow_never_counts_and_clearing_it_alarms_nobody(broker, client, settings, version):
    first, second, third = swallows.study()[:3]
    with serving(settings(broker, version)):
        client.publish("swallow", first, retain=True)
        client.next("rejected", code="retained", swallow_id="1")
    client.publish("swallow", second, retain=True)
    client.publish("swallow", third)
    with serving(settings(broker, version)) as agent:
        assert client.next("result")["swallow_id"] == "3"
        drain(client)
        client.command("next", "start")
        client.next("progress", study_id="next")
    with serving(settings(broker, version)) as agent:
        client.publish("swallow", b"", retain=True)
        drain(client)
        assert agent.last_refusal is None
        assert list(agent.study("S").entries) == ["3"]
    assert {each["code"] for each in client.heard["rejected"]} == {"retained", "unknown_study"}


def test_a_refusal_and_a_lost_queue_outlast_a_restart_but_not_their_patient(broker, client, settings):
    room = settings(broker)
    with serving(room):
        client.publish("swallow", swallows.study()[0])
        client.publish("swallow", swallows.study()[1] | {"position": "prone"})
        client.next("rejected")
    broker.wipe()
    broker.start()
    client.wait(lambda: client.subscriptions == 2)
    for _ in range(2):
        with serving(room) as agent:
            drain(client)
            assert (agent.last_refusal[0].swallow_id, codes(agent)) == ("2", ["session_lost"])
            reports = [each.command for each in agent.current.corrections]
            assert [each.reason for each in reports].count("the broker lost its queue") == 1
    for _ in range(2):
        with serving(room) as agent:
            client.command("next", "start")
            drain(client)
            assert (agent.last_refusal, codes(agent)) == (None, [])


def test_deleting_a_study_also_ends_what_the_screen_and_the_broker_say_of_it(broker, client, settings):
    room = settings(broker)
    with serving(room):
        client.publish("swallow", swallows.study("gone")[0])
        client.publish("swallow", swallows.study("gone")[1] | {"position": "prone"})
        client.next("rejected")
    assert cli("delete", "gone", "--yes", "--state-dir", room.folder).returncode == 0
    assert b'"gone"' not in (room.folder / "studies.db").read_bytes()
    with serving(room) as agent:
        client.next("progress", study_id=None)
        assert agent.last_refusal is None


def test_a_hung_broker_is_told_of_and_its_connection_is_kept(broker, settings, monkeypatch):
    monkeypatch.setattr(pulse, "_ANSWER_S", 0.5)
    with serving(settings(broker)) as agent:
        broker.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: (False, False) in agent.told[1:])
        broker.process.send_signal(signal.SIGCONT)
        wait_until(lambda: agent.told[-1] == (True, True))
        assert b"hrm_broker_connections_total 1.0" in agent.metrics()


def test_neither_a_busy_agent_nor_a_long_message_is_silence(monkeypatch):
    clock = type("Clock", (), {"now": 0, "monotonic": lambda self: self.now})()
    monkeypatch.setattr(pulse, "time", clock)
    beat = pulse.Pulse(lambda: None)
    for clock.now, readable, silent in (
        (60, False, False),
        (120, True, False),
        (121, False, False),
        *((second, True, False) for second in range(122, 180)),
        (181, False, False),
        (185, False, True),
        (186, True, False),
    ):
        beat.take(readable)
        assert beat.silent == silent


def test_a_store_that_another_program_holds_is_noticed_with_no_message_waiting(broker, settings):
    with serving(settings(broker)) as agent:
        with contextlib.closing(sqlite3.connect(agent.archive.path)) as other:
            other.execute("BEGIN IMMEDIATE")
            wait_until(lambda: agent.told[-1] == (True, False))
            assert codes(agent) == ["disk_full"]
        wait_until(lambda: agent.told[-1] == (True, True))


def test_a_store_that_cannot_grow_is_noticed_with_no_message_waiting(agent, client):
    resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, (100_000, resource.RLIM_INFINITY))
    assert client.next("status", healthy=False)["warnings"][0]["code"] == "disk_full"
