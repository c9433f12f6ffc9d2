"""Shows where a swallow's time goes, with timers around each step of a real agent behind Mosquitto."""

import atexit
import functools
import json
import os
import pkgutil
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import click
import numpy as np
from latency import AgentProcess, Console, Mosquitto, faultless_studies, packed, payload, rows

WHOLE_MESSAGE = "service.worker.Worker.handle"
# A step's time leaves out that of the steps inside it.
STEPS = {
    "Decoding": ["contract.wire.decode_swallow"],
    "Finding the swallow and the landmarks": ["study.reader.Reader.learn", "study.reader.Reader.survey"],
    "Measuring, with any earlier swallows again": ["study.reader.examine"],
    "The picture and three CNNs": ["study.reader.picture_of", "learned.bundle.Bundle.read"],
    "XGBoost and the ANN": ["learned.study_models.StudyModels.__call__"],
    "The checks for a second patient, the unit and the rate": [
        "study.answers.signs",
        "study.answers.implausible",
        "study.answers.drift_mmhg",
    ],
    "The study's rules, features and reasons": ["service.intake.take"],
    "Writing the study, and the synced commit": [WHOLE_MESSAGE],
}


def serve_with_timers():
    from hrm_agent.cli import main

    spent_ms, inner_s = [], [0]

    def timed(function, name):
        def call(*arguments, **more):
            if name == WHOLE_MESSAGE:
                spent_ms.append(defaultdict(float))
            inner_s.append(0)
            started_s = time.perf_counter()
            answer = function(*arguments, **more)
            span_s = time.perf_counter() - started_s
            own_s = span_s - inner_s.pop()
            if spent_ms:
                spent_ms[-1][name] += 1000 * own_s
            inner_s[-1] += span_s
            return answer

        return functools.wraps(function)(call)

    for name in (name for names in STEPS.values() for name in names):
        owner, _, attribute = f"hrm_agent.{name}".rpartition(".")
        owner = pkgutil.resolve_name(owner)
        setattr(owner, attribute, timed(getattr(owner, attribute), name))
    atexit.register(lambda: Path(os.environ["TIMERS"]).write_text(json.dumps(spent_ms)))
    main()


@click.command(context_settings={"show_default": True})
@click.option("--studies", default=3)
@click.option("--seed", default=900_000)
def main(studies, seed):
    patients, columns = list(faultless_studies(studies, seed)), []
    with tempfile.TemporaryDirectory(dir=".", prefix=".benchmark") as name:
        folder = Path(name).resolve()
        for form in (packed, rows):
            timers = folder / "timers.json"
            env = {"TIMERS": str(timers), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            with (
                Mosquitto(folder / form.__name__) as broker,
                AgentProcess(broker.url, broker.folder, env=env, program=(sys.executable, __file__)) as agent,
            ):
                console = Console(broker.port)
                whole_ms = [
                    console.time_ms("room1", payload(each, number, str(index), form), 1.1)
                    for index, swallows in enumerate(patients)
                    for number, each in enumerate(swallows)
                ]
                agent.stop()
            spent_ms = json.loads(timers.read_text())
            own_ms = [
                np.array([sum(each.get(n, 0) for n in names) for each in spent_ms])
                for names in STEPS.values()
            ]
            columns.append(np.mean([*own_ms, whole_ms - sum(own_ms), whole_ms], axis=1))
    click.echo(f"{'Mean ms':<56}{'packed':>8}{'rows':>8}")
    for step, *times_ms in zip([*STEPS, "Broker and MQTT clients", "In all"], *columns, strict=True):
        click.echo(f"{step:<56}" + "".join(f"{each:8.1f}" for each in times_ms))


if __name__ == "__main__":
    serve_with_timers() if sys.argv[1:2] == ["run"] else main()
