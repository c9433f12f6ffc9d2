"""A table as consoles and spreadsheets save it: its samples in time, and what its other columns say."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hrm_agent.domain.pressures import Floats
from hrm_agent.errors import HrmError
from hrm_agent.recordings import times
from hrm_agent.recordings.annotations import Annotation
from hrm_agent.recordings.cells import MISSING, WORD, Remark, as_number, other_columns, read_cells
from hrm_agent.recordings.columns import patient_columns
from hrm_agent.recordings.lexicon import Lexicon, fold
from hrm_agent.recordings.rows import Row, head_lines, split
from hrm_agent.recordings.units import UNIT, stated_units

_TICKS = dict.fromkeys(("x", "*", "y", "yes", "true"), "1") | dict.fromkeys(("n", "no", "false"), "0")
_SHORTEST_STUDY_ROWS = 100


@dataclass(frozen=True, eq=False)
class Samples:
    """The rows of a table, each with its place on an even grid of time."""

    values: Floats
    """Rows x the columns that were asked for."""
    channels: Floats
    """The same for those that may hold impedance."""
    places: NDArray[np.int64]
    start: float
    step: float
    """In the unit of the time column, like `start`."""
    by_clock: bool
    """The time column holds clock times, which are in seconds whatever its name says."""
    others: pl.DataFrame
    """The remaining columns as text, by their index, and each row's `line` and `place`."""
    remarks: list[Remark]
    """With their places for times."""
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
        value = as_number(str(column)).fill_nan(0).fill_null(0)
        pressed = self.others.filter((value != 0) & (value != value.shift(fill_value=0)))
        return [place / sample_rate_hz for place in pressed["place"]]

    def annotations(self, sample_rate_hz: float, lexicon: Lexicon) -> list[Annotation]:
        texts = [(text, place, place) for place, text in self.remarks if place is not None]
        for column in self.others.drop("line", "place"):
            if column.str.contains(WORD).any() and not column.str.contains(times.CLOCK).all():
                texts += (
                    self.others.group_by(pl.col(column.name).rle_id().alias("run"), maintain_order=True)
                    .agg(pl.first(column.name), at=pl.first("place"), until=pl.last("place"))
                    .filter(pl.col(column.name).str.contains(WORD))
                    .drop("run")
                    .iter_rows()
                )
        lexicon = lexicon.for_file(text for text, _, _ in texts)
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
        beside = [cell for column, cell in enumerate(header.cells) if column not in sensors]
        return stated_units(own, around, [*beside, *map(str, self.others.row(0))])


def read_samples(
    text: str,
    header: Row,
    time: int,
    sensors: Sequence[int],
    lexicon: Lexicon,
    others: bool = True,
    end: int | None = None,
    channels: Sequence[int] = (),
) -> Samples:
    """Reads the rows under a header. `time`, `sensors` and `channels` are column indexes.

    The table may `end` before the text does, which spares the caller a copy of it.
    """
    rest = other_columns(header, time, [*sensors, *channels]) if others else []
    frame, remarks = read_cells(text, header, time, sensors, rest, end, channels)
    for column, certain in patient_columns(header.cells, lexicon).items():
        if str(column) in rest and _names_one_patient(frame[str(column)], header.written[column], certain):
            rest.remove(str(column))

    moments = frame[str(time)].to_numpy()
    places, step = times.grid(moments, frame["line"].to_numpy())
    start = float(moments[0])
    last = split(text[text.rfind("\n", 0, end) + 1 : end], header.separator)
    has_footer = any(at is None for at, _ in remarks)
    return Samples(
        frame.select(map(str, sensors)).to_numpy(order="c", writable=True),
        frame.select(map(str, channels)).to_numpy(order="c"),
        places,
        start,
        step,
        frame["by_clock"][0],
        frame.with_columns(place=places).select(*map(_ticks_as_numbers, rest), "line", "place"),
        [(None if at is None else (at - start) / step, remark) for at, remark in remarks],
        "its last row is incomplete" if any(last) and len(last) <= max(sensors) and not has_footer else None,
    )


def _names_one_patient(cells: pl.Series, name: str, certain: bool) -> bool:
    """False for a column that turns out to be something else, such as a row's number or an event's name."""
    values = cells.str.strip_chars(' "').str.to_lowercase().replace(MISSING, None).drop_nulls()
    count = values.n_unique()
    if count > 1 + len(cells) / _SHORTEST_STUDY_ROWS or (not certain and len(values) < len(cells) / 2):
        return False
    if count > 1:
        # The name is made of known words, so it is nobody's own.
        raise HrmError(
            f"The column {name} has {count} different values, so the file may hold more than one patient or "
            "study. Export one study a file."
        )
    return True


def _ticks_as_numbers(column: str) -> pl.Expr:
    word = pl.col(column).str.strip_chars(' "').str.to_lowercase()
    return word.replace_strict(_TICKS, default=pl.col(column))
