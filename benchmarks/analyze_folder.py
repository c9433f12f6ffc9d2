"""Times `hrm-agent analyze` on a folder of ManoView studies, and on one study at ten times the length."""

import contextlib
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import psutil

from hrm_agent.recordings.writing import write_recording
from hrm_agent.simulator import simulate_recording


def write_study(path: Path, seed: int, minutes: float, marked: bool, repeats: int = 1) -> None:
    """Fifteen swallows, and then the patient at rest until the time is up."""
    made = simulate_recording(seed, disturbances=True)
    pressure, rate_hz = made.recording.pressure, made.recording.sample_rate_hz
    rest = pressure[-round(4 * rate_hz) :]
    filler = np.resize(rest, (max(round(minutes * 60 * rate_hz) - len(pressure), 0), pressure.shape[1]))
    once = np.concatenate([pressure, filler])
    # An offset keeps repeated swallows from being taken as duplicates.
    whole = np.concatenate([once + np.float32(0.01 * n) for n in range(repeats)])
    marks = [
        (n * len(once) / rate_hz + at_s, each.position)
        for n in range(repeats)
        for at_s, each in zip(made.onsets_s, made.swallows, strict=True)
    ]
    write_recording(path, replace(made.recording, pressure=whole), "manoview", marks if marked else ())


def measure(title: str, path: Path, out: Path) -> None:
    command = [str(Path(sys.executable).with_name("hrm-agent")), "analyze", str(path), "--out", str(out)]
    started_s, peak_bytes, cpu_before_s = time.monotonic(), 0, children_cpu_s()
    process = psutil.Popen(
        [*command, "--positions", "supine"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(each.memory_info().rss for each in family))
        time.sleep(0.05)
    if process.returncode:
        raise click.ClickException(f"{' '.join(command)} failed.")
    elapsed_s, cpu_s = time.monotonic() - started_s, children_cpu_s() - cpu_before_s
    click.echo(
        f"{title}: {elapsed_s:.1f} s, {cpu_s:.1f} s of processor time, {peak_bytes / 1e6:.0f} MB at most"
    )


def children_cpu_s() -> float:
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system


@click.command()
@click.option("--studies", default=100, show_default=True)
@click.option("--minutes", default=15.0, show_default=True, help="The length of a study.")
@click.option("--marked/--unmarked", default=True, show_default=True)
def main(studies: int, minutes: float, marked: bool) -> None:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        (root / "folder").mkdir()
        for seed in range(studies):
            write_study(root / "folder" / f"{seed}.txt", seed, minutes, marked)
        write_study(root / "long.txt", 0, minutes, marked, repeats=10)
        size_mb = (root / "folder" / "0.txt").stat().st_size / 1e6
        measure(f"One study of {minutes:g} min ({size_mb:.0f} MB)", root / "folder" / "0.txt", root / "out")
        measure("One study ten times as long", root / "long.txt", root / "out")
        measure(f"{studies} studies", root / "folder", root / "out")


if __name__ == "__main__":
    main()
