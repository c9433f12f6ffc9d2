"""Saves a recording, such as a simulated one, in the layout of a console's export."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from hrm_agent.domain.pressures import Pressures
from hrm_agent.domain.vocabulary import Position
from hrm_agent.errors import HrmError
from hrm_agent.recordings.catheters import CATHETERS

Layout = Literal["manoview", "laborie", "table"]


def write_recording(
    path: Path, recording: Pressures, layout: Layout, marks: Sequence[tuple[float, Position]] = ()
) -> None:
    """`marks` gives the time and position of each wet swallow. Without them the file has no markers."""
    events = [(at_s, f"Wet swallow {n} {position}") for n, (at_s, position) in enumerate(marks, 1)]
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
    rows = _pressures(recording, [str(n) for n in range(1, 37)]).select(
        _time(recording).alias("TIME:"), pl.all()
    )
    trailer = "".join(f"{at_s:.2f}\t{text}\n" for at_s, text in events)
    return f"{rows.write_csv(separator=chr(9), float_precision=2)}Annotations:\n{trailer}"


def _laborie(recording: Pressures, events: list[tuple[float, str]]) -> str:
    names = [f"P{n}" for n in range(len(recording.sensor_positions_cm), 0, -1)]
    event = _event(recording, events)
    channels = _pressures(recording, names).select(*reversed(names), Marker=event.is_not_null() * 100)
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
    rows = _pressures(recording, [f"{level_cm:g}cm" for level_cm in recording.sensor_positions_cm])
    time = _time(recording).round(5).cast(pl.String).alias("time_s")
    return rows.select(time, pl.all(), event=_event(recording, events)).write_csv(float_precision=2)


def _pressures(recording: Pressures, names: list[str]) -> pl.DataFrame:
    return pl.DataFrame(recording.pressure, names, orient="row").fill_nan(None)


def _time(recording: Pressures) -> pl.Expr:
    return pl.int_range(pl.len()) / recording.sample_rate_hz


def _event(recording: Pressures, events: list[tuple[float, str]]) -> pl.Expr:
    by_row = {round(at_s * recording.sample_rate_hz): text for at_s, text in events}
    return pl.int_range(pl.len()).replace_strict(by_row, default=None, return_dtype=pl.String)
