"""Small simulated exports."""

import csv
from functools import cache

import numpy as np

from hrm_agent.analysis import study_of
from hrm_agent.contract.wire import check_command
from hrm_agent.recordings.catheters import CATHETERS
from hrm_agent.recordings.studies import read_study, with_id
from hrm_agent.recordings.writing import write_recording
from hrm_agent.simulator import simulate_recording

PERFUSED = ["--system", "water-perfused", "--catheter", "water-perfused-22"]


@cache
def simulated(layout, seed=3, supine=2, upright=1):
    """On the catheter and at the rate that the layout's consoles use."""
    perfused = {"catheter_cm": np.array(CATHETERS["water-perfused-22"], float), "sample_rate_hz": 20}
    console = {} if layout == "manoview" else {"system": "water-perfused", **perfused}
    return simulate_recording(seed, "normal", supine=supine, upright=upright, **console)


def export(path, layout, *, marked=True, **study):
    made = simulated(layout, **study)
    marks = [(at_s, each.position, "wet") for at_s, each in zip(made.onsets_s, made.swallows, strict=True)]
    write_recording(path, made.recording, layout, marks if marked else ())
    return path


def marks_s(study, bolus="wet"):
    """The marks of a file's study, in seconds from the start of the file."""
    marked = [each.header for each in study.swallows.values() if each.header.bolus == bolus]
    return [study.starts_s[each.swallow_id] + each.onset_s for each in marked]


def read_table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def corrected_study(folder, bundle, *commands, study_id="S-1"):
    """A study of three swallows, after commands given as dicts."""
    source = with_id(read_study(export(folder / "source.txt", "manoview")), study_id)
    for number, command in enumerate(commands):
        source.messages.append(check_command({"command_id": number, "study_id": study_id, **command}))
    return study_of(source, bundle)


@cache
def whole_study(layout="table", impedance=False):
    """Two swallows in each position, among the further tests."""
    tests = ("baseline", "rapid_swallows", "leg_raise", "second_baseline", "drink")
    rate_hz = 100 if layout == "manoview" else 20
    return simulate_recording(
        3, "normal", supine=2, upright=2, sample_rate_hz=rate_hz, tests=tests, impedance=impedance
    )


def annotated(path, recording, texts):
    """A plain table with text at these times. None is a bare marker."""
    write_recording(path, recording, "table")
    header, *lines = path.read_text().splitlines()
    cells = {
        round(at_s * recording.sample_rate_hz): ",1" if text is None else f'"{text}",0'
        for at_s, text in texts.items()
    }
    rows = (line + cells.get(row, ",0") for row, line in enumerate(lines))
    path.write_text("\n".join([f"{header},marker", *rows, ""]), "utf-8")
    return path
