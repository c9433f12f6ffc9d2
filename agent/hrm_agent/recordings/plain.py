"""A plain table: a column of time, and a column for each sensor."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from hrm_agent.contract.messages import MIN_SENSORS
from hrm_agent.domain.pressures import Floats
from hrm_agent.errors import HrmError
from hrm_agent.recordings import columns
from hrm_agent.recordings.catheters import sensor_positions
from hrm_agent.recordings.columns import Family
from hrm_agent.recordings.lexicon import Lexicon
from hrm_agent.recordings.recording import Recording
from hrm_agent.recordings.rows import Row, head_rows, number
from hrm_agent.recordings.table import read_samples
from hrm_agent.recordings.times import CLOCK

_MILLISECOND_STEPS = (2, 100)
"""Those of the rates that are allowed. As seconds, they would be far too slow."""


def find_header(rows: Sequence[Row], lexicon: Lexicon) -> Row | None:
    """The row above the samples that names most sensors. A table with no header gets one as line 0."""
    wide = [row for row in rows if len(row.cells) > MIN_SENSORS]
    above = list(itertools.takewhile(lambda row: not _is_sample(row), wide))
    if wide and wide[0].line == 1 and not above:
        names = [str(column) if cell else "" for column, cell in enumerate(wide[0].cells)]
        return Row(0, wide[0].separator, ["time", *names[1:]])
    sensors = {
        row.line: sum(len(each.columns) for each in columns.sensor_families(row.cells, [], lexicon))
        for row in above
    }
    headers = [
        row
        for row in above
        if sensors[row.line] >= MIN_SENSORS or columns.time_column(row.cells, lexicon) is not None
    ]
    return max(headers, key=lambda row: sensors[row.line], default=None)


def _is_sample(row: Row) -> bool:
    first, *others = row.cells
    numbers = [number(cell) for cell in others if cell]
    return (number(first) is not None or bool(re.match(CLOCK, first))) and None not in numbers[:MIN_SENSORS]


def read(text: str, header: Row, lexicon: Lexicon) -> Recording:
    notes = _notes(text, header)
    families = columns.sensor_families(header.cells, notes, lexicon)
    time = _time_column(header, families, lexicon)
    candidates = _candidates(families, header)
    samples = read_samples(
        text, header, time, [column for each in candidates for column in each.top_down], lexicon
    )
    sensors, pressure = _pressures(candidates, samples.values, header)

    notices = []
    seconds = columns.seconds_per_unit(f"{header.cells[time]} {notes[time]}")
    least, most = _MILLISECOND_STEPS
    if samples.by_clock:
        seconds = 1
    elif seconds is None and least <= round(samples.step, 2) <= most:
        seconds = 0.001
        notices.append(f"Times in steps of {samples.step:.3g}, with no unit, were taken as milliseconds.")
    rate_hz = round(1 / (samples.step * (seconds or 1)), 2)
    if rate_hz < 2:
        raise HrmError(
            f"The time in column {time + 1} goes in steps of {samples.step:.3g}, far too slow for a recording. "
            "It must be in seconds, in milliseconds under a name such as time_ms, or a clock time, "
            "and not a count of samples."
        )
    return Recording(
        samples.on_grid(pressure, rate_hz),
        rate_hz,
        samples.markers_s(columns.marker_column(header.cells, lexicon), rate_hz),
        samples.annotations(rate_hz, lexicon),
        sensor_positions_cm=sensor_positions(sorted(sensors.columns)) if sensors.by_level else None,
        units=samples.units(text, header, sensors.top_down),
        notices=notices,
        cut_off=samples.cut_off,
    )


def _notes(text: str, header: Row) -> list[str]:
    """For each column, its cell in a row of units, or else the heading over its group of columns."""
    rows = {row.line: row.cells for row in head_rows(text) if len(row.cells) > MIN_SENSORS}
    below = rows.get(header.line + 1, [])
    if sum(number(cell) is not None for cell in below) >= MIN_SENSORS:
        below = []
    # A title that stands alone over the table is no heading.
    above = rows.get(header.line - 1, [])
    notes, heading = [], ""
    for _, over, under in itertools.zip_longest(header.cells, above * any(above[1:]), below, fillvalue=""):
        heading = over or heading
        notes.append(under or heading)
    return notes


def _time_column(header: Row, families: Sequence[Family], lexicon: Lexicon) -> int:
    """With no name that is known, the first column."""
    time = columns.time_column(header.cells, lexicon) or 0
    if any(time in family.top_down for family in families):
        raise HrmError(f"The header in line {header.line} names no column of time, such as time_s.")
    return time


def _candidates(families: Sequence[Family], header: Row) -> list[Family]:
    """The families that are large enough to be the catheter. One that is named as pressure comes first."""
    for first, second in itertools.combinations(families, 2):
        if (first.name, first.by_level) == (second.name, second.by_level) and (
            (first.says_pressure and second.says_pressure) or len(first.columns) < columns.FEWEST_IMPEDANCES
        ):
            raise HrmError(
                f"The header in line {header.line} names a sensor twice, or its levels out of order."
            )
    large = [each for each in families if len(each.columns) >= MIN_SENSORS]
    if not large:
        most = max((len(each.columns) for each in families), default=0)
        raise HrmError(
            f"The header in line {header.line} names {most} sensors, and {MIN_SENSORS} are needed. "
            "Name them from the top down as 1, 2, ... or P1, P2, ..., or by their level as 0cm, 2cm, ..."
        )
    return [each for each in large if each.says_pressure] or large


def _pressures(families: Sequence[Family], values: Floats, header: Row) -> tuple[Family, Floats]:
    """Impedance is told by its values, wherever the table has room for other channels."""
    alone = len(families) == 1 and (
        families[0].says_pressure or sum(map(bool, header.cells)) - len(families[0].columns) < MIN_SENSORS
    )
    parts = np.split(values, np.cumsum([len(each.columns) for each in families])[:-1], axis=1)
    left = [
        (family, np.ascontiguousarray(part))
        for family, part in zip(families, parts, strict=True)
        if alone or not columns.looks_like_impedance(part)
    ]
    if len(left) != 1:
        raise HrmError(
            f"The header in line {header.line} does not show which columns are the pressures. "
            "Name those P1, P2, ..., and any impedance Z1, Z2, ..."
        )
    return left[0]
