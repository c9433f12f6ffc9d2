"""The short, seeded form of each part of the soak."""

import subprocess
import sys

import pytest

SHORT = {
    "durability": (["--kills", "4", "--restarts", "3"], "105 swallows stored once"),
    "bad": (["--bad", "600"], "600 bad messages refused"),
    "limits": ([], "13 limits"),
    "endurance": (["--swallows", "600"], "600 swallows"),
}


@pytest.mark.usefixtures("broker")  # Skips where there is no Mosquitto.
@pytest.mark.parametrize("part", SHORT)
def test_soak(part, pytestconfig):
    flags, figures = SHORT[part]
    command = [
        sys.executable,
        pytestconfig.rootpath / "benchmarks/soak.py",
        "--untimed",
        "--only",
        part,
        *flags,
    ]
    soaked = subprocess.run(command, capture_output=True, text=True)
    assert soaked.returncode == 0, soaked.stderr
    assert figures in soaked.stdout
