"""Laborie / MMS CSV. The `Name=` line is never looked at."""

import re
from dataclasses import replace

import numpy as np

from hrm_agent.domain.pressures import Floats
from hrm_agent.errors import HrmError
from hrm_agent.recordings.columns import Family, bare, named_impedance
from hrm_agent.recordings.impedance import Channels, left_out
from hrm_agent.recordings.lexicon import Lexicon
from hrm_agent.recordings.recording import Recording
from hrm_agent.recordings.rows import Row, head_rows, number
from hrm_agent.recordings.table import read_samples

_INDEX = "sample number"
_TRIMMED = "The file is trimmed or unfinished: it lacks pressures that its lines Min= and Max= list."


def is_header(row: Row) -> bool:
    return _INDEX in row.cells and "p1" in map(bare, row.cells)


def read(text: str, header: Row, lexicon: Lexicon) -> Recording:
    cells = list(map(bare, header.cells))
    names = [f"p{n + 1}" for n in range(sum(bool(re.fullmatch(r"p\d+", cell)) for cell in cells))]
    if absent := [name for name in names if name not in cells]:
        raise HrmError(f"The header in line {header.line} has no column {absent[0].upper()}.")
    rates_hz = set(_setting(text, "sf=")[: len(names)])
    if len(rates_hz) != 1 or min(rates_hz) <= 0:
        raise HrmError("A Laborie export needs a line Sf= that gives one sample rate for all pressures.")
    rate_hz = rates_hz.pop()

    # P1 is the lowest sensor.
    columns = [cells.index(name) for name in reversed(names)]
    named, strays = named_impedance(header.cells, [], lexicon)
    channels = named.top_down if named else []
    samples = read_samples(text, header, cells.index(_INDEX), columns, lexicon, channels=channels)
    if samples.step != 1:
        raise HrmError("The sample numbers must go up in steps of 1, written with no thousands separator.")
    marker = cells.index("marker") if "marker" in cells else None
    trimmed = _lacks_extremes(text, samples.values)
    return Recording(
        samples.on_grid(samples.values, rate_hz),
        rate_hz,
        samples.markers_s(marker, rate_hz),
        samples.annotations(rate_hz, lexicon),
        units=samples.units(text, header, columns),
        impedance=_impedance(named, samples.on_grid(samples.channels, rate_hz)) if named else None,
        notices=[_TRIMMED] * trimmed + left_out(strays),
        cut_off=samples.cut_off,
        may_go_on=trimmed,
    )


def _impedance(family: Family, values: Floats) -> Channels:
    channels = Channels.of(family, values)
    assumed = "The first impedance channel was taken as the lowest, as P1 is among the pressures."
    return channels if family.by_level else replace(channels, values=values[:, ::-1], assumed=assumed)


def _setting(text: str, key: str) -> list[float]:
    """The numbers in a line of the preamble."""
    for row in head_rows(text):
        if any(cell.replace(" ", "") == key for cell in row.cells):
            return [value for value in map(number, row.cells) if value is not None]
    return []


def _lacks_extremes(text: str, pressure: Floats) -> bool:
    """The layout has no last line, but its preamble gives each channel's lowest and highest pressure."""
    sensors = pressure.shape[1]
    listed = np.array(_setting(text, "min=")[:sensors] + _setting(text, "max=")[:sensors])
    if len(listed) != 2 * sensors or len(set(listed)) <= 2:
        return False
    reached = np.concatenate([np.fmin.reduce(pressure)[::-1], np.fmax.reduce(pressure)[::-1]])
    short = (listed - reached) * np.repeat([-1, 1], sensors)
    return bool(short.max() > 1 and short.min() >= -1)
