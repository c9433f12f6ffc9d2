import os
from pathlib import Path

import pytest
from hypothesis import settings

from support.mosquitto import Mosquitto
from support.station import AgentProcess, Client

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def recordings():
    """The folder of real recordings, which may not be distributed with the project."""
    if "HRM_RECORDINGS" not in os.environ:
        pytest.skip("set HRM_RECORDINGS to the folder of real recordings")
    return Path(os.environ["HRM_RECORDINGS"])


@pytest.fixture(scope="session")
def bundle():
    from hrm_agent.learned.bundle import Bundle

    return Bundle.load()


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


def pytest_sessionfinish(session):
    """In CI a skipped test is a failure."""
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if os.environ.get("CI") and skipped:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
