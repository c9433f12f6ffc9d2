"""`replay` and `export` against Mosquitto and a running agent."""

import contextlib
import json
import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from hrm_agent.analysis import analyze
from hrm_agent.domain.vocabulary import BOLUS_NAMES
from support import swallows
from support.exports import PERFUSED, annotated, export, read_table, whole_study
from support.mosquitto import Mosquitto, wait_until
from support.station import HRM_AGENT, AgentProcess, Client, cli, environment

PAGE = Path(__file__).parents[2] / "docs" / "files.md"


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("broker")) as broker:
        yield broker


@pytest.fixture(scope="module")
def agent(broker, tmp_path_factory):
    with AgentProcess(broker.url, tmp_path_factory.mktemp("agent")) as agent:
        yield agent


@pytest.fixture
def client(broker, agent):
    with Client(broker.port) as client:
        yield client


def heard_as_analysed(client, analysis):
    expected = analysis.model_dump(mode="json", exclude={"swallows": {"__all__": {"at_s"}}})
    client.next("diagnosis", revision=expected["diagnosis"]["revision"])
    latest = {each["swallow_id"]: each for each in client.heard["result"]}
    assert list(latest.values()) == expected["swallows"]
    assert client.heard["diagnosis"][-1] == expected["diagnosis"]


def test_replay_and_analyze_agree_and_a_second_replay_changes_nothing(tmp_path, broker, agent, client):
    path = export(tmp_path / "Surname.txt", "manoview", supine=10, upright=5)

    runs = [cli("replay", path, "--broker", broker.url) for _ in range(2)]

    assert [run.returncode for run in runs] == [0, 0]
    for run in runs:
        assert "Chicago 4.0" in run.stdout.rpartition("Swallow 15")[2].partition("final diagnosis")[2]
    heard_as_analysed(client, analyze(path))
    assert "Surname" not in agent.log + json.dumps(client.heard) + runs[0].stdout


def test_a_real_recording_through_the_broker(tmp_path, broker, recordings):
    path = recordings / "peristalsis-marked.csv"
    reference = json.loads((recordings / "reference.json").read_text())[path.name]["swallows"]
    with (
        AgentProcess(broker.url, tmp_path, "--system", "water-perfused", station="perfused"),
        Client(broker.port, "perfused") as client,
    ):
        run = cli("replay", path, "--broker", broker.url, "--station", "perfused", *PERFUSED)
        heard_as_analysed(
            client, analyze(path, system="water-perfused", sensor_positions="water-perfused-22")
        )

    assert "taken as supine" in run.stdout
    assert client.heard["diagnosis"][-1]["stage"] == "provisional"
    pairs = list(
        zip({each["swallow_id"]: each for each in client.heard["result"]}.values(), reference, strict=True)
    )
    for reader in ("learned", "measured"):
        assert sum(result[reader]["type"] in known["types"] for result, known in pairs) >= 9


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (PERFUSED, "IRP limits of medtronic"),
        ([], "--system"),
        (["--system", "medtronic", "--study-id", "x" * 65], "--study-id"),
    ],
)
def test_nothing_is_sent_that_would_be_misjudged_or_refused(tmp_path, broker, client, flags, cause):
    run = cli("replay", export(tmp_path / "a.csv", "table"), "--broker", broker.url, *flags)

    assert (run.returncode, client.heard["result"]) == (1, [])
    assert cause in run.stderr


@contextlib.contextmanager
def watching(folder, url, *more):
    log = folder.parent / "watch.log"
    command = [HRM_AGENT, "replay", "--watch", folder, "--broker", url, "--settle", "0.5", *more]
    with log.open("w") as file:
        env = environment(XDG_CONFIG_HOME=str(folder.parent), HOME=str(folder.parent))
        process = subprocess.Popen(command, stdout=file, stderr=file, env=env)
    try:
        yield log
    finally:
        process.terminate()
        assert process.wait(60) == 0


def test_watch_publishes_each_export_once_through_an_outage_and_a_restart(tmp_path):
    folder = tmp_path / "exports"
    folder.mkdir()
    (folder / "Surname notes.txt").write_text("Surname")
    export(folder / "Surname.txt", "manoview")
    with Mosquitto(tmp_path / "broker") as broker, AgentProcess(broker.url, tmp_path / "agent"):
        broker.stop()
        with watching(folder, broker.url) as log:
            wait_until(lambda: "Trying again" in log.read_text())
            broker.start()
            wait_until(lambda: "simulated" in log.read_text())
        first = log.read_text()

        export(folder / "second.txt", "manoview", seed=4)
        with watching(folder, broker.url) as log:
            wait_until(lambda: "simulated" in log.read_text())

    studies = [re.findall(r"Study (\S+): 3 swallows", text) for text in (first, log.read_text())]
    assert studies == [[analyze(folder / name).study.study_id] for name in ("Surname.txt", "second.txt")]
    assert first.count("was not published") == 1
    assert "Surname" not in first


def test_watch_corrects_a_finished_study_until_it_reads_as_the_file_does(tmp_path, broker, agent, client):
    folder = tmp_path / "exports"
    folder.mkdir()
    right = export(tmp_path / "right.txt", "manoview", seed=5, supine=3, upright=2).read_text()
    versions = [
        right.replace("Wet swallow 1 supine", "Supine").replace("4 upright", "4 supine"),
        right.replace("Wet swallow 2", "Cough").replace("Wet swallow 3", "Dry swallow"),
        right,
    ]

    with watching(folder, broker.url, "--finish") as log:
        for number, content in enumerate(versions, 1):
            (folder / f"{number}.txt").write_text(content)
            wait_until(lambda number=number: log.read_text().count("simulated") >= number)
            expected = analyze(folder / f"{number}.txt", finish=True).diagnosis.model_dump(mode="json")
            heard = client.next("diagnosis", finished=True, counts=expected["counts"])
            assert (heard["measured"], heard["lost_swallow_ids"]) == (expected["measured"], [])

    assert len({each["study_id"] for each in client.heard["result"]}) == 1
    assert client.heard["rejected"] == []


def test_a_saved_study_keeps_its_corrections_and_its_held_swallow(tmp_path, broker, agent, client):
    study_id, start = "../S 1", datetime(2026, 3, 1, tzinfo=UTC)
    for message, minutes in zip(swallows.study(study_id), (0, 1, 2, 90), strict=False):
        client.publish("swallow", message | {"recorded_at": (start + timedelta(minutes=minutes)).isoformat()})
    client.command(study_id, "exclude", swallow_id="1")
    client.command(study_id, "set_type", swallow_id="2", type="weak")
    client.command(study_id, "conclude", text="=Normal")
    client.next("diagnosis", conclusion="=Normal")

    for layout in ("study", "csv", "fhir"):
        run = cli("export", study_id, "--state-dir", agent.state, "--format", layout, "--out", tmp_path)
        assert run.returncode == 0, run.stderr

    (saved,) = tmp_path.glob("*.jsonl")
    analysis = analyze(saved)
    assert [each.counted for each in analysis.swallows] == [False, True, True, False]
    assert analysis.diagnosis.model_dump(mode="json") == client.heard["diagnosis"][-1]
    assert [row["conclusion"] for row in read_table(tmp_path / "studies.csv")] == ["'=Normal"]
    assert json.loads(saved.with_suffix(".fhir.json").read_text())["resourceType"] == "Bundle"

    with Client(broker.port) as listener:
        assert cli("replay", saved, "--broker", broker.url, "--study-id", "again").returncode == 0
        again = listener.next("diagnosis", conclusion="=Normal")
    assert again == analysis.diagnosis.model_dump(mode="json") | {"study_id": "again"}


def test_an_unknown_study_is_not_exported(tmp_path, agent):
    run = cli("export", "nobody", "--state-dir", agent.state, "--out", tmp_path / "out")

    assert (run.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "no study nobody" in run.stderr


def test_the_examples_in_the_docs_run(tmp_path, broker, agent):
    search_path = f"{HRM_AGENT.parent}{os.pathsep}{os.environ['PATH']}"
    env = environment(PATH=search_path, BROKER=broker.url, STATE_DIR=str(agent.state))
    shells = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}

    for language, code in re.findall(r"```(sh|python)\n(.*?)```", PAGE.read_text(), re.DOTALL):
        run = subprocess.run([*shells[language], code], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert run.returncode == 0, code + run.stderr

    assert len(read_table(tmp_path / "results" / "swallows.csv")) == 30
    assert (tmp_path / "first.html").exists()
    assert list(tmp_path.glob("fhir/*.fhir.json"))


def test_tests_impedance_and_symptoms_are_replayed_once(tmp_path, broker, agent, client):
    made = whole_study(impedance=True)
    texts = {at_s: f"{BOLUS_NAMES[bolus]} {position}" for at_s, position, bolus in made.marks}
    path = annotated(tmp_path / "a.csv", made.recording, texts | {20: "Heartburn"})

    runs = [cli("replay", path, "--broker", broker.url, "--system", "medtronic") for _ in range(2)]

    assert [(run.returncode, run.stderr) for run in runs] == [(0, "")] * 2
    analysis = analyze(path, system="medtronic")
    assert len(analysis.diagnosis.symptoms) == 1
    heard_as_analysed(client, analysis)
