"""Times whole commands as a user types them, on a small and a large input each."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.room import open_room
from support.station import HRM_AGENT, environment
from support.swallows import simulated

LONG = ["--supine", "100", "--upright", "50"]


def timed(title, program, *arguments, times=3, cwd):
    spans_s = []
    for attempt in range(times):
        command = [HRM_AGENT.with_name(program), *(str(each).format(attempt) for each in arguments)]
        started_s = time.perf_counter()
        subprocess.run(command, cwd=cwd, env=environment(), check=True, capture_output=True)
        spans_s.append(time.perf_counter() - started_s)
    click.echo(f"{title:<48}{statistics.median(spans_s):7.2f} s")


@click.command()
@click.option("--stored", default=50, show_default=True, help="Studies in the store, for export.")
def main(stored):
    with tempfile.TemporaryDirectory() as folder:

        def agent(title, *arguments, times=3):
            timed(title, "hrm-agent", *arguments, times=times, cwd=folder)

        agent("hrm-agent --help", "--help", times=9)
        timed("hrm-convert --help", "hrm-convert", "--help", times=9, cwd=folder)
        for swallows, more in ((15, []), (150, LONG)):
            export = f"{swallows}.txt"
            save = ["--seed", "77", "--layout", "manoview", *more, "--save"]
            agent(f"simulate --save, {swallows} swallows", "simulate", *save, export, times=1)
            agent(f"analyze, {swallows} swallows", "analyze", export)
            agent(
                f"analyze --report, {swallows} swallows",
                "analyze",
                export,
                "--report",
                f"{swallows}-{{}}.html",
            )
        agent("demo --exit", "demo", "--exit", "--http", "127.0.0.1:0")

        with open_room(Path(folder) / "room") as room:
            for number in range(stored):
                room.study_id = f"S-{number}"
                room.play(simulated())
            state = ["--state-dir", room.agent.state]
            agent("report", "report", "S-0", *state, "-o", "-")
            agent(f"check, {stored} studies", "check", *room.agent.flags)
            agent(f"backup, {stored} studies", "backup", ".", *state)
            for swallows in (15, 150):
                once = ["--broker", room.broker.url, "--study-id", f"R-{swallows}-{{}}"]
                agent(f"replay, {swallows} swallows", "replay", f"{swallows}.txt", *once)
            for kind in ("csv", "fhir"):
                for count, ids in ((1, ["S-0"]), (stored, [f"S-{n}" for n in range(stored)])):
                    out = ["--format", kind, "--out", f"{kind}-{count}-{{}}"]
                    agent(f"export {kind}, {count} of {stored} studies", "export", *ids, *state, *out)

        for studies in (40, 400):
            run = ["--studies", studies, "--epochs", 1, "--out", f"run-{studies}"]
            timed(f"train, {studies} studies, 1 epoch", "hrm-convert", "train", *run, times=1, cwd=folder)


if __name__ == "__main__":
    main()
