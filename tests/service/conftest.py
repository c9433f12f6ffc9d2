import pytest

from support.mosquitto import Mosquitto
from support.station import AgentProcess, Client


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path / "broker") as broker:
        yield broker


@pytest.fixture
def agent(broker, tmp_path):
    with AgentProcess(broker.url, tmp_path / "agent") as agent:
        yield agent


@pytest.fixture
def client(broker):
    with Client(broker.port) as client:
        yield client
