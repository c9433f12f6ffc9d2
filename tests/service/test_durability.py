"""Nothing lost and nothing counted twice, whatever fails."""

import contextlib
import json
import os
import resource
import shutil
import signal
import socket
import sys
import time

import pytest

from hrm_agent.learned.bundle import SHIPPED
from hrm_agent.store.archive import Archive
from hrm_agent.store.folder import StateFolder
from support import swallows
from support.mosquitto import Mosquitto, wait_until
from support.station import AgentProcess, Client, cli


def sabotaged(code):
    """The agent's command, with a fault put in first."""
    return (sys.executable, "-c", f"import os\n{code}\nfrom hrm_agent.cli import main\nmain()")


def stored(agent, study_id="S"):
    with Archive(agent.state) as archive:
        return [each.header.swallow_id for each in archive.history(study_id) if hasattr(each, "header")]


def warning(client, code):
    while True:
        status = client.next("status")
        if code in [note["code"] for note in status["warnings"]]:
            return status


def test_what_was_sent_during_downtime_arrives_even_across_a_broker_restart(broker, agent, client):
    agent.kill()
    for message in swallows.study():
        client.publish("swallow", message)
    broker.stop()
    broker.start()
    client.wait(lambda: client.subscriptions == 2)
    agent.start()
    assert client.next("diagnosis", stage="final")["revision"] == 15


@pytest.mark.parametrize("method", ["_record", "handle"], ids=["before the commit", "before the answer"])
def test_a_crash_in_mid_swallow_neither_loses_nor_doubles_it(broker, client, tmp_path, method):
    dying = sabotaged(
        "from hrm_agent.service.worker import Worker\n"
        f"real = Worker.{method}\n"
        f"Worker.{method} = lambda *a, **k: (real(*a, **k), os._exit(9))"
    )
    with AgentProcess(broker.url, tmp_path, program=dying) as agent:
        client.publish("swallow", swallows.study()[0])
        assert agent.process.wait(60) == 9
        assert stored(agent) == (["1"] if method == "handle" else [])
    if method == "handle":
        # With the broker's copy gone too, the answer can only come from the outbox.
        broker.wipe()
        broker.start()
        client.wait(lambda: client.subscriptions == 2)
    with AgentProcess(broker.url, tmp_path) as agent:
        assert client.next("diagnosis")["revision"] == 1
        assert stored(agent) == ["1"]


def test_a_message_that_kills_the_agent_three_times_is_set_aside(broker, client, tmp_path):
    poisoned = sabotaged(
        "from hrm_agent.contract import wire\n"
        "real = wire.decode_swallow\n"
        "wire.decode_swallow = lambda p: "
        "os._exit(9) if b'poison!' in p else 1 / 0 if b'bug!' in p else real(p)"
    )
    good = swallows.study()[0]
    with AgentProcess(broker.url, tmp_path, program=poisoned) as agent:
        for swallow_id in ("poison!", "bug!", "1"):
            client.publish("swallow", good | {"swallow_id": swallow_id})
        for _ in range(3):
            assert agent.process.wait(60) == 9
            agent.start(wait=False)
        client.next("rejected", swallow_id="poison!", code="set_aside")
        client.next("rejected", swallow_id="bug!", code="internal_error")
        assert client.next("result")["swallow_id"] == "1"
        assert (
            json.loads(cli("refused", 1, "--state-dir", agent.state).stdout)["pressure"] == good["pressure"]
        )


def test_kills_that_follow_each_start_are_not_blamed_on_the_waiting_swallow(tmp_path, monkeypatch):
    def killed(_seconds):
        raise SystemExit

    with StateFolder(tmp_path) as folder:
        folder.begin_reading(b"swallow")
    with monkeypatch.context() as patched:
        patched.setattr(time, "sleep", killed)
        for _ in range(3):
            with StateFolder(tmp_path) as folder, pytest.raises(SystemExit):
                folder.begin_reading(b"swallow")
    with StateFolder(tmp_path) as folder:
        assert folder.begin_reading(b"swallow") == 1


def test_the_broker_may_be_absent_at_boot_and_at_shutdown(tmp_path):
    broker = Mosquitto(tmp_path / "broker")
    with AgentProcess(broker.url, tmp_path, wait=False) as agent:
        agent.wait_for_log("cannot be reached")
        with broker, Client(broker.port) as client:
            assert client.next("status")["warnings"] == []
            client.publish("swallow", swallows.study()[0])
            client.next("result")
        agent.wait_for_log("was lost")
        assert agent.stop() == 0


def test_shutdown_does_not_wait_for_a_frozen_broker(broker, agent):
    broker.process.send_signal(signal.SIGSTOP)
    assert agent.stop() == 0


def test_a_wiped_broker_is_noticed_and_subscribed_to_again(broker, agent, client):
    client.publish("swallow", swallows.study()[0])
    client.next("result")
    broker.wipe()
    broker.start()
    assert warning(client, "session_lost")["state"] == "online"
    client.publish("swallow", swallows.study()[2])
    client.command("S", "finish", swallow_ids=[1, 2, 3])
    assert client.next("diagnosis", finished=True)["lost_swallow_ids"] == ["2"]


def test_an_oversized_message_costs_no_connection(agent, client):
    client.publish("swallow", json.dumps(swallows.study()[0]).encode().ljust(8 * 2**20))
    client.publish("swallow", b" " * 40 * 2**20)
    client.publish("swallow", swallows.study()[0])
    client.next("rejected", code="too_large", swallow_id="1")
    client.next("result")
    assert "no broker" not in agent.log


@pytest.mark.parametrize("then", ["room is made", "the agent is killed"])
def test_on_a_full_disk_nothing_is_acknowledged_until_there_is_room(agent, client, then):
    def limit_files_to(size):
        resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit_files_to(100_000)
    for message in swallows.study():
        client.publish("swallow", message)
    assert not warning(client, "disk_full")["healthy"]
    assert not client.heard["result"]
    if then == "room is made":
        limit_files_to(resource.RLIM_INFINITY)
    else:
        agent.kill()
        agent.start()
    client.next("status", healthy=True, warnings=[])
    assert client.next("diagnosis", stage="final")["revision"] == 15
    assert stored(agent) == [str(number) for number in range(1, 16)]


def test_a_second_agent_on_the_same_state_or_station_leaves_the_first_alone(broker, agent, client, tmp_path):
    same_state = cli("run", *agent.flags, "--station", "other")
    same_station = cli("run", *agent.flags, "--state-dir", tmp_path / "second")
    assert same_state.returncode == same_station.returncode == 78
    assert "already running" in same_state.stderr
    assert "already serving station room1" in same_station.stderr
    client.publish("swallow", swallows.study()[0])
    client.next("result")
    assert {each["state"] for each in client.heard["status"]} == {"online"}
    assert "no broker" not in agent.log


def test_an_online_status_left_by_a_dead_agent_does_not_block_the_next(agent, client):
    online = client.next("status")
    agent.stop()
    client.publish("status", online, retain=True)
    agent.start()
    client.wait(lambda: client.heard["status"][-1]["instance"] != online["instance"])


def test_a_damaged_store_or_bundle_stops_the_start_and_is_left_alone(agent, client, tmp_path):
    client.publish("swallow", swallows.study()[0])
    client.next("result")
    agent.stop()
    models = shutil.copytree(SHIPPED, tmp_path / "models")
    (models / "irp.tflite").write_bytes(b"x")
    started = cli("run", *agent.flags, "--models", models)
    assert (started.returncode, "irp.tflite" in started.stderr) == (78, True)

    file = agent.state / "studies.db"
    sound = file.read_bytes()
    for content in (
        b"",
        b"not a store" * 999,
        sound[: len(sound) // 2],
        sound[:8192] + b"\xff" * (len(sound) - 8192),
        None,
    ):
        file.unlink() if content is None else file.write_bytes(content)
        started = cli("run", *agent.flags)
        assert (started.returncode, "hrm-agent restore" in started.stderr) == (78, True), started.stderr
        assert "Traceback" not in started.stderr
        assert (file.read_bytes() if file.exists() else None) == content


def test_systemd_hears_ready_with_no_broker_then_the_watchdog_only_while_the_loop_turns(tmp_path):
    def hear(state):
        while not systemd.recv(4096).startswith(state):
            pass

    hanging = sabotaged(
        "import sys, time\n"
        "from hrm_agent.contract import wire\n"
        "wire.decode_command = lambda _: (print('hung', flush=True), time.sleep(999))"
    )
    broker, name = Mosquitto(tmp_path / "broker"), f"hrm-test-{os.getpid()}"
    env = {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "200000"}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{name}")
        systemd.settimeout(60)
        with AgentProcess(broker.url, tmp_path, env=env, wait=False, program=hanging) as agent:
            assert systemd.recv(4096) == b"READY=1"
            for state in (b"STATUS=The broker", b"WATCHDOG=1", b"WATCHDOG=1"):
                hear(state)
            agent.process.terminate()
            hear(b"STOPPING=1")
            assert agent.process.wait(60) == 0

            with broker, Client(broker.port) as client:
                agent.start(wait=False)
                hear(b"STATUS=Serving")
                client.command("S", "start")
                agent.wait_for_log("hung")
                systemd.settimeout(1)
                with contextlib.suppress(TimeoutError):
                    for _ in range(1000):
                        systemd.recv(4096)
                with pytest.raises(TimeoutError):
                    systemd.recv(4096)


def test_ten_rooms_share_a_broker_and_nothing_crosses(broker, tmp_path):
    with contextlib.ExitStack() as stack:
        rooms = [f"room{number}" for number in range(10)]
        agents = [
            stack.enter_context(AgentProcess(broker.url, tmp_path / room, station=room, wait=False))
            for room in rooms
        ]
        clients = [stack.enter_context(Client(broker.port, room)) for room in rooms]
        for agent in agents:
            agent.wait_for_log('"event": "online"')
        for message in swallows.study():
            for room, client in zip(rooms, clients, strict=True):
                client.publish(
                    "swallow", message | {"swallow_id": f"{room}-{message['swallow_id']}"}, wait=False
                )
        for room, agent, client in zip(rooms, agents, clients, strict=True):
            assert client.next("diagnosis", stage="final")["revision"] == 15
            own = [f"{room}-{number}" for number in range(1, 16)]
            assert [each["swallow_id"] for each in client.heard["result"] if each["revision"] == 1] == own
            assert {each["swallow_id"] for each in client.heard["result"]} == set(own)
            assert stored(agent) == own
            assert not client.heard["rejected"]


def test_answers_that_the_broker_refuses_are_kept_until_it_takes_them(tmp_path):
    acl = tmp_path / "acl"
    acl.write_text("topic readwrite #\ntopic deny hrm/v1/room1/result\n")
    with (
        Mosquitto(tmp_path / "broker", f"allow_anonymous true\nacl_file {acl}\n") as broker,
        AgentProcess(broker.url, tmp_path) as agent,
        Client(broker.port) as client,
    ):
        client.publish("swallow", swallows.study()[0])
        assert not warning(client, "publish_refused")["healthy"]
        agent.stop()
        acl.write_text("topic readwrite #\n")
        broker.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "Reloading config" in (broker.folder / "log").read_text())
        agent.start()
        assert client.next("result")["swallow_id"] == "1"
