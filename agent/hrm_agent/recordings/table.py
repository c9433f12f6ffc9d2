"""Delimited text as consoles and spreadsheets save it. No error quotes a cell, which may hold a name."""

import io
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hrm_agent.domain.pressures import Floats
from hrm_agent.errors import HrmError
from hrm_agent.recordings import times
from hrm_agent.recordings.annotations import Annotation
from hrm_agent.recordings.columns import patient_columns
from hrm_agent.recordings.lexicon import Lexicon, fold
from hrm_agent.recordings.rows import HEAD_CHARACTERS, Row, head_lines, number, split
from hrm_agent.recordings.units import UNIT, stated_units

_UNNAMED_COLUMNS = 4
# Polars panics on a lone quotation mark where it expects a number.
_UNPARSED = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_WORD = r"\p{L}{2}|\p{Han}"
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "-")
_TICKS = dict.fromkeys(("x", "*", "y", "yes", "true"), "1") | dict.fromkeys(("n", "no", "false"), "0")
_MOST_FOOTER_ROWS = 20
"""Of numbers, such as each sensor's mean. More are samples whose time cannot be read."""
_SHORTEST_STUDY_ROWS = 100


@dataclass(frozen=True, eq=False)
class Samples:
    """The rows of a table, each with its place on an even grid of time."""

    values: Floats
    """Rows x the columns that were asked for."""
    places: NDArray[np.int64]
    start: float
    step: float
    """In the unit of the time column, like `start`."""
    by_clock: bool
    """The time column holds clock times, which are in seconds whatever its name says."""
    others: pl.DataFrame
    """The remaining columns as text, by their index, and each row's `line` and `place`."""
    remarks: list[tuple[float | None, str]]
    """The rows that hold only text, each with its place. Those of the footer have none."""
    cut_off: str | None

    def on_grid(self, values: Floats, sample_rate_hz: float) -> Floats:
        """With NaN where rows were left out."""
        if self.places[-1] < len(self.places):
            return values
        gaps = np.diff(self.places)
        if gaps.max() > times.LONGEST_GAP_S * sample_rate_hz:
            raise times.jump(self.others["line"][int(gaps.argmax()) + 1])
        filled = np.full((self.places[-1] + 1, values.shape[1]), np.nan, np.float32)
        filled[self.places] = values
        return filled

    def markers_s(self, column: int | None, sample_rate_hz: float) -> list[float]:
        """Where a marker column leaves zero. A key that was held down marks once."""
        if str(column) not in self.others.columns:
            return []
        value = _as_number(str(column)).fill_nan(0).fill_null(0)
        pressed = self.others.filter((value != 0) & (value != value.shift(fill_value=0)))
        return [place / sample_rate_hz for place in pressed["place"]]

    def annotations(self, sample_rate_hz: float, lexicon: Lexicon) -> list[Annotation]:
        texts = [(text, place, place) for place, text in self.remarks if place is not None]
        for column in self.others.drop("line", "place"):
            if column.str.contains(_WORD).any() and not column.str.contains(times.CLOCK).any():
                texts += (
                    self.others.group_by(pl.col(column.name).rle_id().alias("run"), maintain_order=True)
                    .agg(pl.first(column.name), at=pl.first("place"), until=pl.last("place"))
                    .filter(pl.col(column.name).str.contains(_WORD))
                    .drop("run")
                    .iter_rows()
                )
        found = (
            Annotation.of(text, at / sample_rate_hz, until / sample_rate_hz, lexicon)
            for text, at, until in texts
        )
        # The same text on every row, such as the operator's name, describes no swallow in particular.
        length_s = self.places[-1] / sample_rate_hz
        return [each for each in found if each.understood or each.until_s - each.at_s < length_s]

    def units(
        self, text: str, header: Row, sensors: Sequence[int], more: Sequence[str] = ()
    ) -> frozenset[str]:
        """What the file says of the sensors' unit, in the table, around it, or in `more` lines."""
        above_samples = head_lines(text)[: self.others["line"][0] - 1]
        rows = [split(line, header.separator) for line in above_samples[max(header.line - 1, 0) :]]
        own = [row[column] for row in rows for column in sensors if column < len(row)]
        unit_column = [cell for cell in self.others.row(0) if UNIT.fullmatch(fold(str(cell).strip()))]
        below = [remark for place, remark in self.remarks if place is None]
        around = [
            *above_samples[: max(header.line - 1, 0)],
            *above_samples[header.line :],
            *unit_column,
            *below,
            *more,
        ]
        return stated_units(own, around)


def read_samples(
    text: str, header: Row, time: int, sensors: Sequence[int], lexicon: Lexicon, end: int | None = None
) -> Samples:
    """Reads the rows from a header to `end` in the text. `time` and `sensors` are column indexes."""
    _refuse_surplus_numbers(text[:HEAD_CHARACTERS][:end], header)
    width = len(header.cells) + _UNNAMED_COLUMNS
    numeric = {str(time): pl.Float64} | {str(column): pl.Float32 for column in sensors}
    rest = [str(column) for column in range(width) if str(column) not in numeric]
    frame = _parse(text[:end].encode(), header, width, numeric, rest)
    frame, remarks = _set_apart(frame, time, sensors, rest)
    if frame.height < 2:
        raise HrmError("The file has no rows of pressures under its header.")
    for column in sensors:
        _refuse(frame, pl.col(str(column)).is_infinite(), column, "is not a finite number")
    for column, certain in patient_columns(header.cells, lexicon).items():
        if str(column) in rest and _names_one_patient(frame[str(column)], header.written[column], certain):
            rest.remove(str(column))

    moments = frame[str(time)].to_numpy()
    places, step = times.grid(moments, frame["line"].to_numpy())
    start = float(moments[0])
    last = split(text[text.rfind("\n", 0, end) + 1 : end], header.separator)
    ends_in_sample = (
        text.count("\n", 0, end) <= frame["line"][-1] and last and number(last[0] or "0") is not None
    )
    return Samples(
        frame.select(map(str, sensors)).to_numpy(order="c", writable=True),
        places,
        start,
        step,
        frame["by_clock"][0],
        frame.with_columns(place=places).select(*map(_ticks_as_numbers, rest), "line", "place"),
        [(None if at is None else (at - start) / step, remark) for at, remark in remarks],
        "its last row is incomplete" if ends_in_sample and any(last) and len(last) <= max(sensors) else None,
    )


def _parse(
    source: bytes, header: Row, width: int, numeric: Mapping[str, type[pl.DataType]], rest: list[str]
) -> pl.DataFrame:
    """Adds each row's `line`, the `words` among its numbers, the `column` of the first, and `by_clock`."""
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
        return read(numeric).with_columns(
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
    frame = cells.with_columns(_as_number(name).cast(kind) for name, kind in numeric.items())
    if by_clock := cells[time].str.contains(r"\d:\d").sum() > frame[time].count():
        frame = frame.with_columns(times.clock_s(cells[time]).alias(time))
    # A header that is repeated says nothing new.
    repeats = cells[time].str.strip_chars().str.to_lowercase().eq_missing(header.cells[int(time)] or "time")
    unread = {
        name: pl.when(
            frame[name].is_null() & ~pl.col(name).str.strip_chars().str.to_lowercase().is_in(_MISSING)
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
) -> tuple[pl.DataFrame, list[tuple[float | None, str]]]:
    """The samples, and the text of the other rows with its time. A heading has that of the next sample."""
    moment = pl.col(str(time))
    timed = moment.is_finite().fill_null(False)
    measured = pl.any_horizontal(pl.col(*map(str, sensors)).is_not_null())
    text = pl.concat_str("words", *rest, separator=" ", ignore_nulls=True)
    worded = text.str.contains(_WORD)
    if frame.select((timed & measured & pl.col("column").is_null()).all()).item():
        return frame, []

    footer = pl.col("line") > pl.col("line").filter(timed & measured).max().fill_null(0)
    below = frame.filter(footer & (measured | worded))
    # A footer starts with a label or after an empty row. Anything else is a sample that has lost its time.
    last_line = frame.filter(~footer)["line"].max() or 0
    unlabelled = below.head(1).filter(
        ~worded & pl.col("column").is_null() & (pl.col("line") - 1 == last_line)
    )
    too_long = below.filter(measured).height > _MOST_FOOTER_ROWS
    body = frame.filter(measured & (too_long | ~footer))
    _refuse(body.vstack(unlabelled), ~timed, time, "has no time")
    for line, column in body.drop_nulls("column").select("line", "column").head(1).iter_rows():
        raise _faulty(line, column, "is not a number")

    remark = worded & (~measured | footer)
    at = (
        pl.when(timed & ~measured)
        .then(moment)
        .otherwise(pl.when(timed & measured).then(moment).backward_fill())
    )
    remarks = frame.with_columns(at=at, text=text).filter(remark).select("at", "text").rows()
    # A row of units has a word for each sensor.
    return frame.filter(timed & ~remark & ~footer), [
        (at, text) for at, text in remarks if at is None or len(text.split()) < len(sensors)
    ]


def _names_one_patient(cells: pl.Series, name: str, certain: bool) -> bool:
    """False for a column that turns out to be something else, such as a row's number or an event's name."""
    values = cells.str.strip_chars(' "').str.to_lowercase().replace(_MISSING, None).drop_nulls()
    count = values.n_unique()
    if not certain and not len(cells) / 2 < len(values) >= _SHORTEST_STUDY_ROWS * count:
        return False
    if count > 1:
        # The name is made of known words, so it is nobody's own.
        raise HrmError(
            f"The column {name} has {count} different values, so the file may hold more than one patient or "
            "study. Export one study a file."
        )
    return True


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
