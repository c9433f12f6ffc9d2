"""The cells under a header, as numbers and text. No error quotes a cell, which may hold a name."""

import io
import itertools
from collections.abc import Sequence

import polars as pl

from hrm_agent.errors import HrmError
from hrm_agent.recordings import times
from hrm_agent.recordings.rows import HEAD_CHARACTERS, Row, number, split

WORD = r"\p{L}{2}|\p{Han}"
MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "-")
_UNNAMED_COLUMNS = 4
# Polars panics on a lone quotation mark where it expects a number.
_UNPARSED = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_MOST_FOOTER_ROWS = 20
"""Of numbers, such as each sensor's mean. More are samples whose time cannot be read."""

_Types = dict[str, type[pl.DataType]]
Remark = tuple[float | None, str]
"""A row that holds only text, with its time. Those of the footer have none."""


def other_columns(header: Row, time: int, sensors: Sequence[int]) -> list[str]:
    """A frame's columns are named by their index."""
    return [str(each) for each in range(len(header.cells) + _UNNAMED_COLUMNS) if each not in (time, *sensors)]


def read_cells(
    text: str,
    header: Row,
    time: int,
    sensors: Sequence[int],
    rest: list[str],
    end: int | None = None,
    channels: Sequence[int] = (),
) -> tuple[pl.DataFrame, list[Remark]]:
    """The samples, with the `rest` of their columns as text, and the rows that are no samples.

    In the columns of `channels`, whatever is not a number is missing, and no fault.
    """
    _refuse_surplus_numbers(text[:HEAD_CHARACTERS][:end], header)
    numeric: _Types = {str(time): pl.Float64} | {str(column): pl.Float32 for column in sensors}
    lenient: _Types = {str(column): pl.Float32 for column in channels}
    frame = _parse(text[:end].encode(), header, numeric, lenient, rest)
    frame, remarks = _set_apart(frame, time, sensors, rest)
    if frame.height < 2:
        raise HrmError("The file has no rows of pressures under its header.")
    for column in sensors:
        _refuse(frame, pl.col(str(column)).is_infinite(), column, "is not a finite number")
    return frame, remarks


def _parse(source: bytes, header: Row, numeric: _Types, lenient: _Types, rest: list[str]) -> pl.DataFrame:
    """Adds each row's `line`, the `words` among its numbers, the `column` of the first, and `by_clock`."""
    as_text = dict.fromkeys(map(str, range(len(header.cells) + _UNNAMED_COLUMNS)), pl.String)

    def read(types: _Types) -> pl.DataFrame:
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
        return rows.select(*numeric, *lenient, *rest).collect().with_row_index("line", header.line + 1)

    try:
        return read(numeric | lenient).with_columns(
            words=pl.lit(None, pl.String), column=pl.lit(None, pl.Int32), by_clock=False
        )
    except _UNPARSED:
        pass
    # Decimal commas, clock times, stray spaces and words among the numbers need this slower way.
    try:
        cells = read({})
    except _UNPARSED:
        raise HrmError(
            "The rows cannot be split into columns. Look for an unclosed quotation mark."
        ) from None
    time = next(iter(numeric))
    frame = cells.with_columns(as_number(name).cast(kind) for name, kind in (numeric | lenient).items())
    if by_clock := cells[time].str.contains(r"\d:\d").sum() > frame[time].count():
        frame = frame.with_columns(times.clock_s(cells[time]).alias(time))
    # A header that is repeated says nothing new.
    repeats = cells[time].str.strip_chars().str.to_lowercase().eq_missing(header.cells[int(time)] or "time")
    unread = {
        name: pl.when(
            frame[name].is_null() & ~pl.col(name).str.strip_chars().str.to_lowercase().is_in(MISSING)
        )
        for name in numeric
        if name == time or frame[name].null_count() > cells[name].null_count()
    }
    words = cells.select(
        words=pl.concat_str(
            (word.then(name) for name, word in unread.items()), separator=" ", ignore_nulls=True
        ),
        column=pl.coalesce(word.then(int(name)) for name, word in unread.items()),
    )
    return frame.with_columns(words, by_clock=by_clock).filter(~repeats)


def _set_apart(
    frame: pl.DataFrame, time: int, sensors: Sequence[int], rest: list[str]
) -> tuple[pl.DataFrame, list[Remark]]:
    moment, line = pl.col(str(time)), pl.col("line")
    timed = moment.is_finite().fill_null(False)
    numbers = pl.sum_horizontal(pl.col(*map(str, sensors)).is_not_null())
    measured, full, unread = numbers > 0, numbers > len(sensors) / 2, pl.col("column").is_not_null()
    if frame.select((timed & full & ~unread).all()).item():
        return frame, []
    text = pl.concat_str("words", *rest, separator=" ", ignore_nulls=True)
    worded = text.str.contains(WORD)

    last_line = frame.select(line.filter(timed & full).max()).item() or 0
    footer = line > last_line
    # A footer starts with a label or an empty row, and is short. Else these are samples with no time.
    unlabelled = (line == last_line + 1) & ~worded & ~unread
    too_long = frame.filter(footer & full).height > _MOST_FOOTER_ROWS
    _refuse(frame, measured & ~timed & (~footer | unlabelled | too_long), time, "has no time")
    for faulty in frame.filter(measured & unread & ~footer).head(1).iter_rows(named=True):
        raise _faulty(faulty["line"], faulty["column"], "is not a number")

    # A heading has the time of the sample below it.
    at = pl.when(~footer).then(pl.when(timed).then(moment).backward_fill())
    remark = worded & (~measured | footer)
    remarks = frame.with_columns(at=at, text=text).filter(remark).select("at", "text").rows()
    # A row of units has a word for each sensor.
    remarks = [(at, text) for at, text in remarks if at is None or len(text.split()) < len(sensors)]
    return frame.filter(timed & ~remark & ~footer), remarks


def as_number(column: str) -> pl.Expr:
    plain = pl.col(column).str.strip_chars(' \t\xa0"')
    # Some locales write a true minus sign.
    plain = plain.str.replace_many({",": ".", "\u2212": "-"})
    return plain.cast(pl.Float64, strict=False)


def _refuse(frame: pl.DataFrame, faulty: pl.Expr, column: int, fault: str) -> None:
    lines = frame.select(pl.col("line").filter(faulty)).to_series()
    if len(lines):
        raise _faulty(lines[0], column, fault)


def _faulty(line: int, column: int, fault: str) -> HrmError:
    return HrmError(f"Line {line}, column {column + 1} {fault}. Correct it, or delete the row.")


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
