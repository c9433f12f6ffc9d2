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

# A step's time leaves out that of the steps inside it.
STEPS = {
    "Decoding": ["wire.decode_swallow"],
    "Measured reader": ["reader.examine"],
    "The picture and three CNNs": ["reader.picture_of", "learned.bundle.Bundle.read"],
    "XGBoost and the ANN": ["learned.study_models.StudyModels.__call__"],
    "The study's rules, features and reasons": ["service.worker.take"],
    "Writing the study, and the synced commit": ["service.worker.Worker.handle"],
}


def serve_with_timers():
    from hrm_agent.cli import main

    spent_ms, inner_s = defaultdict(list), [0]

    def timed(function, name):
        def call(*arguments, **more):
            inner_s.append(0)
            started_s = time.perf_counter()
            answer = function(*arguments, **more)
            span_s = time.perf_counter() - started_s
            spent_ms[name].append(1000 * (span_s - inner_s.pop()))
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
            # The bundle's check at the start runs the study models once more.
            own_ms = [sum(np.array(spent_ms[n][-len(whole_ms) :]) for n in names) for names in STEPS.values()]
            columns.append(np.median([*own_ms, whole_ms - sum(own_ms), whole_ms], axis=1))
    click.echo(f"{'Median ms':<44}{'packed':>8}{'rows':>8}")
    for step, *times_ms in zip([*STEPS, "Broker and MQTT clients", "In all"], *columns, strict=True):
        click.echo(f"{step:<44}" + "".join(f"{each:8.1f}" for each in times_ms))


if __name__ == "__main__":
    serve_with_timers() if sys.argv[1:2] == ["run"] else main()
