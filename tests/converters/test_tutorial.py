"""The tutorial of docs/training.md, word for word."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

from support.convert import convert, evaluation
from support.station import cli

PAGE = (Path(__file__).parents[2] / "docs/training.md").read_text()


def block(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_a_lab_with_an_unfamiliar_catheter_gets_a_better_bundle(tmp_path):
    subprocess.run([sys.executable, "-c", block("python")], cwd=tmp_path, check=True)
    *building, evaluating = (shlex.split(line)[1:] for line in block("sh").splitlines())
    for arguments in building:
        convert(tmp_path, *arguments)
    report = json.loads(convert(tmp_path, *evaluating, "--json").stdout)

    assert "Scored on the lab's patients that the run held out." in report["caveats"]
    overall = report["tables"]["Overall"]
    assert set(overall["Swallow type"]) == {"learned", "old", "float"}
    assert overall["IRP error, mmHg"]["learned"]["value"] < overall["IRP error, mmHg"]["old"]["value"]
    assert overall["Swallow type"]["learned"]["value"] >= overall["Swallow type"]["old"]["value"]

    manifest = (tmp_path / "bundle/manifest.json").read_text()
    assert json.loads(manifest)["training"]["details"]["swallows_from_table"] > 800
    assert "exports" not in manifest
    again = ["--data", "exports", "--labels", "labels.csv", "--system", "medtronic"]
    tables = evaluation(tmp_path, "bundle", *again)
    assert tables["Labels"]["Diagnoses"] == {"all": 60, "labelled": 60, "scored": 9, "left out": 51}
    assert {row["why"] for row in tables["Studies left out"].values()} == {"A bundle was trained on it."}
    analysed = cli(
        "analyze", "exports/0.csv", "--system", "medtronic", "--models", "bundle", "--json", cwd=tmp_path
    )
    assert json.loads(analysed.stdout)["diagnosis"]["model"]["trained_on"] == "lab+simulation"
