"""Runs `hrm-convert` as a user would."""

import json
import subprocess
import sys
from pathlib import Path

HRM_CONVERT = Path(sys.executable).with_name("hrm-convert")


def convert(folder, *arguments, fails=False):
    done = subprocess.run([HRM_CONVERT, *map(str, arguments)], cwd=folder, capture_output=True, text=True)
    assert (done.returncode != 0) == fails and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done


def evaluation(folder, *arguments):
    return json.loads(convert(folder, "evaluate", "--json", *arguments).stdout)["tables"]
