"""The integrator's page, run as it is written."""

import json
import re
import subprocess
from typing import get_args

import pytest
from click.testing import CliRunner

from hrm_agent.cli import main
from hrm_agent.contract.messages import ANSWERS, RefusalCode


@pytest.fixture
def page(pytestconfig):
    return (pytestconfig.rootpath / "docs/integration.md").read_text()


def test_the_mosquitto_pub_example_gets_its_result(page, broker, agent, tmp_path):
    script = re.search(r"```bash\n(.*?)```", page, re.S)[1].replace("1883", str(broker.port))
    ran = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True, timeout=120, check=True)
    result = json.loads(ran.stdout)
    assert (result["study_id"], result["counted"], result["notes"][0]["code"]) == (
        "S-0001",
        False,
        "no_swallow",
    )


@pytest.mark.parametrize("topic", ["swallow", "command", *ANSWERS])
def test_the_schemas_are_those_of_the_models(topic, pytestconfig):
    generated = CliRunner().invoke(main, ["schema", topic]).output
    published = (pytestconfig.rootpath / f"docs/schemas/{topic}.json").read_text()
    assert json.loads(published) == json.loads(generated), (
        f"hrm-agent schema {topic} > docs/schemas/{topic}.json"
    )


def test_every_refusal_that_a_console_can_get_is_explained(page):
    assert [code for code in get_args(RefusalCode) if f"`{code}`" not in page] == ["unavailable"]
