"""Laborie / MMS CSV. The `Name=` line is never looked at."""

import re

import numpy as np

from hrm_agent.domain.pressures import Floats
from hrm_agent.errors import HrmError
from hrm_agent.recordings.recording import Recording
from hrm_agent.recordings.table import Row, head_rows, number, read_samples

_INDEX = "sample number"


def is_header(row: Row) -> bool:
    return _INDEX in row.cells and "p1" in row.cells


def read(text: str, header: Row) -> Recording:
    names = [f"p{n + 1}" for n in range(sum(bool(re.fullmatch(r"p\d+", cell)) for cell in header.cells))]
    if absent := [name for name in names if name not in header.cells]:
        raise HrmError(f"The header in line {header.line} has no column {absent[0].upper()}.")
    rates_hz = set(_setting(text, "sf=")[: len(names)])
    if len(rates_hz) != 1 or min(rates_hz) <= 0:
        raise HrmError("A Laborie export needs a line Sf= that gives one sample rate for all pressures.")
    rate_hz = rates_hz.pop()

    # P1 is the lowest sensor.
    columns = [header.cells.index(name) for name in reversed(names)]
    samples = read_samples(text, header, header.cells.index(_INDEX), columns)
    if samples.step != 1:
        raise HrmError("The sample numbers must go up in steps of 1, written with no thousands separator.")
    marker = header.cells.index("marker") if "marker" in header.cells else None
    return Recording(
        samples.pressure,
        rate_hz,
        samples.markers_s(marker, rate_hz),
        samples.annotations(rate_hz),
        cut_off=samples.cut_off or _lacks_extremes(text, samples.pressure),
    )


def _setting(text: str, key: str) -> list[float]:
    """The numbers in a line of the preamble."""
    for row in head_rows(text):
        if any(cell.replace(" ", "") == key for cell in row.cells):
            return [value for value in map(number, row.cells) if value is not None]
    return []


def _lacks_extremes(text: str, pressure: Floats) -> str | None:
    """The layout has no last line, but its preamble gives each channel's lowest and highest pressure."""
    sensors = pressure.shape[1]
    listed = np.array(_setting(text, "min=")[:sensors] + _setting(text, "max=")[:sensors])
    if len(listed) != 2 * sensors or len(set(listed)) <= 2:
        return None
    reached = np.concatenate([np.fmin.reduce(pressure)[::-1], np.fmax.reduce(pressure)[::-1]])
    short_mmhg = (listed - reached) * np.repeat([-1, 1], sensors)
    lacking = short_mmhg.max() > 1 and short_mmhg.min() >= -1
    return "it lacks pressures that its lines Min= and Max= list" if lacking else None
