"""A plain table: a column of time, and a column for each sensor."""

import re

from hrm_agent.contract.messages import MIN_SENSORS
from hrm_agent.errors import HrmError
from hrm_agent.recordings.catheters import sensor_positions
from hrm_agent.recordings.recording import Recording
from hrm_agent.recordings.table import Row, number, read_samples

_TIME = re.compile(r"(?:t|time|timestamp|(?=sec))[\s_(\[]*(s|secs?|seconds|ms)?[)\]]?")
_UNIT = r"(?:[\s_(\[]*mmhg[)\]]?)?"
_BY_NUMBER = re.compile(rf"(?:p|s|c|ch|channel|sensor|pressure)?[\s_]*(\d+)(?:\.0+)?{_UNIT}")
_BY_LEVEL = re.compile(rf"(?:p|pressure)?[\s_]*(\d+(?:[.,]\d+)?)[\s_]*cm{_UNIT}")
_MARKERS = ("marker", "mark", "event", "swallow")


def is_header(row: Row) -> bool:
    return any(map(_TIME.fullmatch, row.cells)) and len(row.cells) > MIN_SENSORS


def is_first_sample(row: Row) -> bool:
    """Whether a table with no header starts here."""
    return row.line == 1 and len(row.cells) > MIN_SENSORS and None not in map(number, filter(None, row.cells))


def read_headless(text: str, first: Row) -> Recording:
    columns = [str(column) if cell else "" for column, cell in enumerate(first.cells)]
    return read(text, Row(0, first.separator, ["time", *columns[1:]]))


def read(text: str, header: Row) -> Recording:
    time, unit = next(
        (index, found[1]) for index, found in enumerate(map(_TIME.fullmatch, header.cells)) if found
    )
    by_level = _columns(header, _BY_LEVEL)
    sensors = by_level or _columns(header, _BY_NUMBER)
    if len(sensors) < MIN_SENSORS:
        raise HrmError(
            f"The header in line {header.line} names {len(sensors)} sensors, and {MIN_SENSORS} are needed. "
            "Name them from the top down as 1, 2, ... or P1, P2, ..., or by their level as 0cm, 2cm, ..."
        )
    samples = read_samples(text, header, time, list(sensors.values()))
    rate_hz = round((1000 if unit == "ms" else 1) / samples.step, 2)
    if not rate_hz:
        raise HrmError("The time must be in seconds, or in milliseconds under the name time_ms.")
    marker = next((header.cells.index(name) for name in _MARKERS if name in header.cells), None)
    return Recording(
        samples.pressure,
        rate_hz,
        samples.markers_s(marker, rate_hz),
        samples.annotations(rate_hz),
        sensor_positions_cm=sensor_positions(list(by_level)) if by_level else None,
        cut_off=samples.cut_off,
    )


def _columns(header: Row, name: re.Pattern[str]) -> dict[float, int]:
    """The columns with such a name, in the order of the number in it."""
    named = [
        (float(found[1].replace(",", ".")), column)
        for column, found in enumerate(map(name.fullmatch, header.cells))
        if found
    ]
    if len(dict(named)) < len(named):
        raise HrmError(f"The header in line {header.line} names a sensor twice.")
    return dict(sorted(named))
