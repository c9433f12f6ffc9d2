"""Saves a recording, such as a simulated one, in the layout of a console's export."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from hrm_agent.domain.pressures import Floats, Pressures
from hrm_agent.domain.vocabulary import BOLUS_NAMES, Bolus, Position
from hrm_agent.errors import HrmError
from hrm_agent.recordings.catheters import CATHETERS, MANOVIEW_CHANNELS_CM

Layout = Literal["manoview", "laborie", "table"]
_Mark = tuple[float, Position] | tuple[float, Position, Bolus]
_WET: Bolus = "wet"


def write_recording(path: Path, recording: Pressures, layout: Layout, marks: Sequence[_Mark] = ()) -> None:
    """`marks` gives the time, position and, unless it is wet, the kind of each event. It may be empty."""
    events = []
    counts: Counter[Bolus] = Counter()
    for mark in marks:
        at_s, position, bolus = mark if len(mark) == 3 else (*mark, _WET)
        counts[bolus] += 1
        events.append((at_s, f"{BOLUS_NAMES[bolus]} {counts[bolus]} {position}"))
    write = {"manoview": _manoview, "laborie": _laborie, "table": _table}[layout]
    content = write(recording, events)
    try:
        path.write_bytes(content.encode())
    except OSError as error:
        raise HrmError(f"Cannot write {path}: {error.strerror}.") from None


def _manoview(recording: Pressures, events: list[tuple[float, str]]) -> str:
    standard = np.array_equal(recording.sensor_positions_cm, CATHETERS["solid-state-36"])
    if not standard or recording.sample_rate_hz != 100:
        raise HrmError("A ManoView export has 36 sensors 1 cm apart at 100 Hz. Choose another layout.")
    names = [str(n) for n in range(1, 37)]
    rows = _columns(recording.pressure, names).select(_time(recording).alias("TIME:"), pl.all())
    if impedance := recording.impedance:
        if not np.array_equal(impedance.positions_cm, MANOVIEW_CHANNELS_CM):
            raise HrmError("A ManoView export has 18 impedance channels 2 cm apart. Choose another layout.")
        # The channels are numbered from 1 again, after an empty column.
        numbers = names[: len(MANOVIEW_CHANNELS_CM)]
        channels = _columns(impedance.kiloohm, [f"Z{n}" for n in numbers])
        rows, names = rows.with_columns(gap=None).hstack(channels), [*names, "", *numbers]
    header = "\t".join(["TIME:", *names])
    samples = rows.write_csv(separator="\t", float_precision=2, include_header=False)
    trailer = "".join(f"{at_s:.2f}\t{text}\n" for at_s, text in events)
    return f"{header}\n{samples}Annotations:\n{trailer}"


def _laborie(recording: Pressures, events: list[tuple[float, str]]) -> str:
    names = [f"P{n}" for n in range(len(recording.sensor_positions_cm), 0, -1)]
    event = _event(recording, events)
    channels = _columns(recording.pressure, names).select(reversed(names))
    if impedance := recording.impedance:
        names = [f"Z{n}" for n in range(len(impedance.positions_cm), 0, -1)]
        channels = channels.hstack(_columns(impedance.kiloohm, names).select(reversed(names)))
    channels = channels.with_columns(Marker=event.is_not_null() * 100)
    preamble: dict[str, Sequence[float]] = {
        "Channels": [channels.width],
        "Sf": [recording.sample_rate_hz] * channels.width,
        "Min": channels.min().fill_null(0).row(0),
        "Max": channels.max().fill_null(0).row(0),
    }
    settings = "".join(f"{key}=, {', '.join(f'{each:g}' for each in row)}\n" for key, row in preamble.items())
    rows = channels.with_columns(Event=event).with_row_index("Sample number")
    return f"Name=, \n{settings}\n{rows.write_csv(float_precision=2)}"


def _table(recording: Pressures, events: list[tuple[float, str]]) -> str:
    rows = _columns(recording.pressure, [f"{level_cm:g}cm" for level_cm in recording.sensor_positions_cm])
    if impedance := recording.impedance:
        names = [f"Z {level_cm:g}cm (kOhm)" for level_cm in impedance.positions_cm]
        rows = rows.hstack(_columns(impedance.kiloohm, names))
    time = _time(recording).round(5).cast(pl.String).alias("time_s")
    return rows.select(time, pl.all(), event=_event(recording, events)).write_csv(float_precision=2)


def _columns(values: Floats, names: list[str]) -> pl.DataFrame:
    return pl.DataFrame(values, names, orient="row").fill_nan(None)


def _time(recording: Pressures) -> pl.Expr:
    return pl.int_range(pl.len()) / recording.sample_rate_hz


def _event(recording: Pressures, events: list[tuple[float, str]]) -> pl.Expr:
    by_row = {round(at_s * recording.sample_rate_hz): text for at_s, text in events}
    return pl.int_range(pl.len()).replace_strict(by_row, default=None, return_dtype=pl.String)
