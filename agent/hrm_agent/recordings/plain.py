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
from hrm_agent.recordings.impedance import Channels, left_out
from hrm_agent.recordings.lexicon import Lexicon
from hrm_agent.recordings.recording import Recording
from hrm_agent.recordings.rows import Row, head_lines, number, split
from hrm_agent.recordings.table import Samples, read_samples
from hrm_agent.recordings.times import CLOCK

_Part = tuple[Family, Floats]
_MILLISECOND_STEPS = (2, 100)
"""Those of the rates that are allowed. As seconds, they would be far too slow."""


def find_header(rows: Sequence[Row], lexicon: Lexicon) -> Row | None:
    """The first row that names the sensors, or else the time. A table with no header gets one as line 0."""
    wide = [row for row in rows if len(row.cells) > MIN_SENSORS]
    if wide and wide[0].line == 1 and _is_sample(wide[0]):
        names = [str(column) if cell else "" for column, cell in enumerate(wide[0].cells)]
        return Row(0, wide[0].separator, ["time", *names[1:]])

    def names_sensors(row: Row) -> bool:
        families = columns.sensor_families(row.cells, [], lexicon)
        # A row of numbers names sensors only if it counts them.
        return any(
            len(each.columns) >= MIN_SENSORS and each.in_order for each in families
        ) and not _is_sample(row)

    timed = (row for row in wide if columns.time_column(row.cells, lexicon) is not None)
    return next(itertools.chain(filter(names_sensors, wide), timed), None)


def _is_sample(row: Row) -> bool:
    time, *others = row.cells
    return (number(time) is not None or bool(re.match(CLOCK, time))) and all(
        number(cell) is not None for cell in others[:MIN_SENSORS] if cell
    )


def read(text: str, header: Row, lexicon: Lexicon) -> Recording:
    units = _row_of_units(text, header)
    families = columns.sensor_families(header.cells, units, lexicon)
    time = _time_column(header, families, lexicon)
    candidates = _candidates(families, header)
    named, strays = columns.named_impedance(header.cells, units, lexicon)
    beside = [named] if named else []
    beside += [e for e in families if e not in candidates and len(e.columns) >= columns.FEWEST_IMPEDANCES]
    samples = read_samples(text, header, time, _top_down(candidates), lexicon, channels=_top_down(beside))
    parts = _parts(candidates, samples.values)
    sensors, pressure = _pressures(parts, header)
    others = [each for each in (*_parts(beside, samples.channels), *parts) if each[0] is not sensors]
    channels = _impedance(others, named)
    strays += sum(len(family.columns) for family, _ in others) - (len(channels[0].columns) if channels else 0)
    top_cm = min(sensors.columns) if sensors.by_level else None

    rate_hz, notices = _rate_hz(samples, time, f"{header.cells[time]} {units[time]}")
    return Recording(
        samples.on_grid(pressure, rate_hz),
        rate_hz,
        samples.markers_s(columns.marker_column(header.cells, lexicon), rate_hz),
        samples.annotations(rate_hz, lexicon),
        sensor_positions_cm=sensor_positions(sorted(sensors.columns)) if sensors.by_level else None,
        units=samples.units(text, header, sensors.top_down),
        impedance=channels and Channels.of(channels[0], samples.on_grid(channels[1], rate_hz), top_cm),
        notices=[*notices, *left_out(strays)],
        cut_off=samples.cut_off,
    )


def _rate_hz(samples: Samples, time: int, name: str) -> tuple[float, list[str]]:
    """With what was assumed of the time's unit."""
    seconds = columns.seconds_per_unit(name)
    notices = []
    least, most = _MILLISECOND_STEPS
    if samples.by_clock:
        seconds = 1
    elif seconds is None and least <= round(samples.step, 2) <= most:
        seconds = 0.001
        notices.append(f"Steps of {samples.step:.3g} in a time with no unit were taken as milliseconds.")
    rate_hz = round(1 / (samples.step * (seconds or 1)), 2)
    if rate_hz < 2:
        raise HrmError(
            f"The time in column {time + 1} goes in steps of {samples.step:.3g}, which is far too slow. "
            "It must be in seconds, in milliseconds under a name such as time_ms, or a clock time, "
            "and not a count of samples."
        )
    return rate_hz, notices


def _row_of_units(text: str, header: Row) -> list[str]:
    """A cell for each column, empty where the file has no such row."""
    lines = head_lines(text)[header.line : header.line + 1]
    cells = split("".join(lines), header.separator)
    is_sample = sum(number(cell) is not None for cell in cells) >= MIN_SENSORS
    return [*([] if is_sample else cells), *[""] * len(header.cells)]


def _time_column(header: Row, families: Sequence[Family], lexicon: Lexicon) -> int:
    """With no name that is known, the first column."""
    time = columns.time_column(header.cells, lexicon) or 0
    if any(time in family.top_down for family in families):
        raise HrmError(f"The header in line {header.line} names no column of time, such as time_s.")
    return time


def _candidates(families: Sequence[Family], header: Row) -> list[Family]:
    """The families that are large enough to be the catheter. One that is named as pressure comes first."""
    for first, second in itertools.combinations(families, 2):
        both_pressures = first.says_pressure and second.says_pressure
        too_few = min(len(first.columns), len(second.columns)) < columns.FEWEST_IMPEDANCES
        if (first.name, first.by_level) == (second.name, second.by_level) and (both_pressures or too_few):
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


def _top_down(families: Sequence[Family]) -> list[int]:
    return [column for each in families for column in each.top_down]


def _parts(families: Sequence[Family], values: Floats) -> list[_Part]:
    edges = itertools.pairwise(itertools.accumulate((len(each.columns) for each in families), initial=0))
    return [(family, values[:, first:until]) for family, (first, until) in zip(families, edges, strict=True)]


def _impedance(others: Sequence[_Part], named: Family | None) -> _Part | None:
    """The columns that are named as impedance, or else the only ones that look like it."""
    fitting = [each for each in others if each[0] is named] or [
        each for each in others if columns.looks_like_impedance(each[1])
    ]
    return fitting[0] if len(fitting) == 1 else None


def _pressures(parts: Sequence[_Part], header: Row) -> _Part:
    """Impedance is told by its values, wherever the table has room for other channels."""
    families = [family for family, _ in parts]
    alone = len(families) == 1 and (
        families[0].says_pressure or sum(map(bool, header.cells)) - len(families[0].columns) < MIN_SENSORS
    )
    left = [
        (family, np.ascontiguousarray(part))
        for family, part in parts
        if alone or not columns.looks_like_impedance(part)
    ]
    if len(left) != 1:
        raise HrmError(
            f"The header in line {header.line} does not show which columns are the pressures. "
            "Name those P1, P2, ..., and any impedance Z1, Z2, ..."
        )
    return left[0]
