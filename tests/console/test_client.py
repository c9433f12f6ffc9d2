import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from hrm_agent.broker.settings import BrokerSettings
from hrm_agent.console.client import Console
from hrm_agent.contract import wire
from hrm_agent.contract.messages import Result
from hrm_agent.errors import HrmError
from support.mosquitto import Mosquitto
from support.station import AgentProcess, cli
from support.swallows import simulated


def swallow(number):
    return wire.receive("S", str(number), simulated()[number].swallow, "supine")


def test_with_no_agent_it_says_so(tmp_path):
    with Mosquitto(tmp_path) as broker, Console(BrokerSettings(broker=broker.url), timeout_s=0.2) as console:
        with pytest.raises(HrmError, match="No agent is online for station room1"):
            console.wait_for_agent()
        with pytest.raises(HrmError, match="No agent answered"):
            console.send(swallow(1))


def test_a_swallow_that_the_broker_lost_is_sent_again_and_heard_once(tmp_path):
    heard = []
    with (
        Mosquitto(tmp_path / "broker") as broker,
        AgentProcess(broker.url, tmp_path) as agent,
        Console(BrokerSettings(broker=broker.url), heard.append, timeout_s=120) as console,
        ThreadPoolExecutor() as pool,
    ):
        assert console.command("S", "finish").code == "unknown_study"
        assert console.send(swallow(1)) == console.send(swallow(1))
        agent.kill()
        sending = pool.submit(console.send, swallow(2))
        broker.wipe()
        broker.start()
        agent.start()
        assert sending.result().counted
        assert console.command("S", "finish", swallow_ids=[1, 2]).counts["supine"] == 2
    assert [each.swallow_id for each in heard if isinstance(each, Result)] == ["1", "2"]


def test_simulate_saves_an_export_that_analyze_reads_and_refuses_an_impossible_catheter(tmp_path):
    save = ("simulate", "--save", tmp_path / "study.csv", "--supine", 2, "--upright", 0, "--sample-rate", 20)
    assert "12 to 64 sensors" in cli(*save, "--sensor-positions", "0,1").stderr
    assert cli(*save).returncode == 0
    analysed = json.loads(cli("analyze", tmp_path / "study.csv", "--system", "medtronic", "--json").stdout)
    assert len(analysed["swallows"]) == 2
