"""Delimited text as consoles and spreadsheets save it. No error quotes a cell, which may hold a name."""

import csv
import io
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hrm_agent.contract.messages import MIN_SENSORS
from hrm_agent.domain.pressures import Floats
from hrm_agent.errors import HrmError
from hrm_agent.recordings.annotations import Annotation

HEAD_CHARACTERS = 65_536
_HEAD_LINES = 100
_UNNAMED_COLUMNS = 4
# Polars panics on a lone quotation mark where it expects a number.
_UNPARSED = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_WORD = r"\p{L}{2}"
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "-")
_TICKS = dict.fromkeys(("x", "*", "y", "yes", "true"), "1") | dict.fromkeys(("n", "no", "false"), "0")


@dataclass(frozen=True)
class Row:
    """A line near the top of a file, split by one of the usual separators."""

    line: int
    """Counted from 1."""
    separator: str
    cells: list[str]
    """Trimmed, and in lower case."""


def split(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[:HEAD_CHARACTERS]], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip().lower() for cell in cells]


def head_rows(text: str) -> Iterator[Row]:
    for index, line in enumerate(text[:HEAD_CHARACTERS].split("\n")[:_HEAD_LINES]):
        # Decimal commas may outnumber the semicolons or tabs between them.
        separator = max(
            "\t;,", key=lambda each: (line.count(each) >= MIN_SENSORS and each != ",", line.count(each))
        )
        yield Row(index + 1, separator, split(line, separator))


def number(cell: str) -> float | None:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


@dataclass(frozen=True, eq=False)
class Samples:
    """The rows of a table on an even grid of time, with NaN where rows were left out."""

    pressure: Floats
    start: float
    step: float
    """In the unit of the time column, like `start`."""
    others: pl.DataFrame
    """The remaining columns as text, by their index, and each row's `place` on the grid."""
    cut_off: str | None

    def markers_s(self, column: int | None, sample_rate_hz: float) -> list[float]:
        """Where a marker column leaves zero. A key that was held down marks once."""
        if column is None:
            return []
        value = _as_number(str(column)).fill_nan(0).fill_null(0)
        pressed = self.others.filter((value != 0) & (value != value.shift(fill_value=0)))
        return [place / sample_rate_hz for place in pressed["place"]]

    def annotations(self, sample_rate_hz: float) -> list[Annotation]:
        found: list[Annotation] = []
        for column in self.others.drop("place"):
            if column.str.contains(_WORD).any():
                runs = (
                    self.others.group_by(pl.col(column.name).rle_id().alias("run"), maintain_order=True)
                    .agg(pl.first(column.name), at=pl.first("place"), until=pl.last("place"))
                    .filter(pl.col(column.name).str.contains(_WORD))
                )
                found += (
                    Annotation.of(text, at / sample_rate_hz, until / sample_rate_hz)
                    for _, text, at, until in runs.iter_rows()
                )
        return found


def read_samples(
    text: str, header: Row, time: int, sensors: Sequence[int], others: bool = True, end: int | None = None
) -> Samples:
    """Reads the rows from a header to `end` in the text. `time` and `sensors` are column indexes."""
    _refuse_surplus_numbers(text[:HEAD_CHARACTERS][:end], header)
    width = len(header.cells) + _UNNAMED_COLUMNS
    numeric = {str(time): pl.Float64} | {str(column): pl.Float32 for column in sensors}
    rest = [str(column) for column in range(width) if others and str(column) not in numeric]
    frame = _parse(text[:end].encode(), header, width, numeric, rest)

    frame = frame.filter(pl.any_horizontal(pl.col(*numeric).is_not_null()))
    if frame.height < 2:
        raise HrmError("The file has no rows of pressures under its header.")
    _refuse(frame, ~pl.col(str(time)).is_finite().fill_null(False), time, "has no time")
    for column in sensors:
        _refuse(frame, pl.col(str(column)).is_infinite(), column, "is not a finite number")

    times = frame[str(time)].to_numpy()
    places, step = _grid(times, frame["line"].to_numpy())
    pressure: Floats = frame.select(map(str, sensors)).to_numpy(order="c", writable=True)
    if places[-1] >= len(places):
        present, pressure = pressure, np.full((places[-1] + 1, len(sensors)), np.nan, np.float32)
        pressure[places] = present
    remaining = frame.with_columns(place=places).select(*map(_ticks_as_numbers, rest), "place")
    last = split(text[text.rfind("\n", 0, end) + 1 : end], header.separator)
    cut_off = "its last row is incomplete" if any(last) and len(last) <= max(sensors) else None
    return Samples(pressure, float(times[0]), step, remaining, cut_off)


def _parse(
    source: bytes, header: Row, width: int, numeric: Mapping[str, type[pl.DataType]], rest: list[str]
) -> pl.DataFrame:
    as_text = dict.fromkeys(map(str, range(width)), pl.String)

    def read(types: Mapping[str, type[pl.DataType]]) -> pl.DataFrame:
        rows = pl.scan_csv(
            source,
            has_header=False,
            separator=header.separator,
            skip_lines=header.line,
            schema={**as_text, **types},
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
        )
        return rows.select(*numeric, *rest).collect().with_row_index("line", header.line + 1)

    try:
        return read(numeric)
    except _UNPARSED:
        pass
    # Decimal commas, stray spaces and words among the numbers need this slower way.
    try:
        cells = read({})
    except _UNPARSED:
        raise HrmError(
            "The rows cannot be split into columns. Look for an unclosed quotation mark."
        ) from None
    frame = cells.with_columns(_as_number(name).cast(kind) for name, kind in numeric.items())
    # A row with no number at all is a row of units, a footer or the like.
    has_numbers = frame.select(pl.any_horizontal(pl.col(*numeric).is_not_null())).to_series()
    for name in numeric:
        unread = cells.select("line", name).filter(has_numbers & frame[name].is_null())
        word = ~pl.col(name).str.strip_chars().str.to_lowercase().is_in(_MISSING)
        _refuse(unread, word, int(name), "is not a number")
    return frame


def _as_number(column: str) -> pl.Expr:
    plain = pl.col(column).str.strip_chars(' \t\xa0"')
    # Some locales write a true minus sign.
    plain = plain.str.replace_many({",": ".", "\u2212": "-"})
    return plain.cast(pl.Float64, strict=False)


def _ticks_as_numbers(column: str) -> pl.Expr:
    word = pl.col(column).str.strip_chars(' "').str.to_lowercase()
    return word.replace_strict(_TICKS, default=pl.col(column))


def _refuse(frame: pl.DataFrame, faulty: pl.Expr, column: int, fault: str) -> None:
    lines = frame.select(pl.col("line").filter(faulty)).to_series()
    if len(lines):
        raise HrmError(f"Line {lines[0]}, column {column + 1} {fault}. Correct it, or delete the row.")


def _refuse_surplus_numbers(head: str, header: Row) -> None:
    """Unquoted decimal commas between commas would put every pressure under the wrong sensor."""
    named = max(index for index, cell in enumerate(header.cells) if cell) + 1
    lines = itertools.islice(io.StringIO(head), header.line, header.line + 20)
    for line, content in enumerate(lines, header.line + 1):
        surplus = split(content.rstrip("\n"), header.separator)[named:]
        if sum(number(cell) is not None for cell in surplus) > _UNNAMED_COLUMNS:
            raise HrmError(
                f"Line {line} has more numbers than the header has columns. "
                "With decimal commas, save the file with semicolons or tabs between the columns."
            )


def _grid(times: NDArray[np.float64], lines: NDArray[np.integer]) -> tuple[NDArray[np.int64], float]:
    """Each row's place on an even grid, and the grid's step. Times may be rounded, and rows missing."""
    steps = np.diff(times)
    if (steps <= 0).any():
        raise HrmError(
            f"The time does not advance at line {lines[(steps <= 0).argmax() + 1]}. "
            "Keep the rows in order, one recording a file, and all the decimals of the time."
        )
    regular = steps < 1.75 * np.median(steps)
    counts = np.where(regular, 1, np.rint(steps / steps[regular].mean()))
    if counts.sum() > 5 * len(times):
        raise HrmError(
            f"The time jumps at line {lines[steps.argmax() + 1]}: most of the recording is missing."
        )
    places = np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)
    step = float(times[-1] - times[0]) / int(places[-1])
    astray = np.abs(times - times[0] - places * step)
    if astray.max() > 5 * step:
        raise HrmError(
            f"The samples are not evenly spaced in time, least so at line {lines[astray.argmax()]}."
        )
    return places, step
