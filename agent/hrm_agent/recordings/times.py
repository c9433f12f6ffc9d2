"""A table's column of time: clock times to seconds, and rows to places on an even grid."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hrm_agent.errors import HrmError

CLOCK = (
    r"(?i)^(?:(?P<date>\d{1,4}[-./]\d\d?[-./]\d{1,4})[T ,]+)?"
    r"(?:(?P<hours>\d\d?):)?(?P<minutes>\d+):(?P<seconds>\d\d)"
    r"(?:[.,:](?P<fraction>\d+))? ?(?P<half>[ap]\.?m\.?)? ?(?:Z|UTC|[-+]\d\d:?(?:\d\d)?)?$"
)
LONGEST_GAP_S = 20 * 60
"""After a longer pause, the next patient may be on the table."""
_MOST_ROWS = 4_000_000
"""Two hours at the highest rate. The gaps take memory too."""
_HOUR_S = 3600


def clock_s(cells: pl.Series) -> pl.Series:
    """Seconds, or null where a cell is no clock time. They run on where the clock starts again from 0."""
    parts = cells.str.strip_chars(' "').str.extract_groups(CLOCK).struct.unnest()
    hours, minutes, seconds = (pl.col(each).cast(pl.Float64) for each in ("hours", "minutes", "seconds"))
    fraction = ("0." + pl.col("fraction").fill_null("0")).cast(pl.Float64)
    by_halves = pl.col("half").is_not_null()
    # A spreadsheet may show only minutes and seconds.
    turn_s = _HOUR_S * pl.when(hours.is_null()).then(1).when(by_halves).then(12).otherwise(24)
    hours = pl.when(by_halves).then(hours % 12).otherwise(hours).fill_null(0)
    time_s = hours * _HOUR_S + minutes * 60 + seconds + fraction
    step_s = time_s.forward_fill().diff().fill_null(0)
    turned = (step_s + turn_s).is_between(0, LONGEST_GAP_S) & (step_s < 0)
    # A new date that midnight does not explain is at least a day later.
    date = pl.col("date").forward_fill()
    another_day = (date != date.shift()).fill_null(False) & ~turned
    return parts.select(time_s + (turned * turn_s + another_day * 24 * _HOUR_S).cum_sum()).to_series()


def grid(times: NDArray[np.float64], lines: NDArray[np.integer]) -> tuple[NDArray[np.int64], float]:
    """Each row's place on an even grid, and the grid's step. Times may be rounded, and rows missing."""
    steps = np.diff(times)
    if (steps <= 0).any():
        raise HrmError(
            f"The time does not advance at line {lines[(steps <= 0).argmax() + 1]}. "
            "Keep the rows in order, one recording a file, and all the decimals of the time."
        )
    regular = steps < 1.75 * np.median(steps)
    counts = np.where(regular, 1, np.rint(steps / steps[regular].mean()))
    if counts.sum() > max(_MOST_ROWS, 2 * len(times)):
        raise jump(lines[steps.argmax() + 1])
    places = np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)
    step = float(times[-1] - times[0]) / int(places[-1])
    astray = np.abs(times - times[0] - places * step)
    if astray.max() > 5 * step:
        raise HrmError(
            f"The samples are not evenly spaced in time, least so at line {lines[astray.argmax()]}."
        )
    return places, step


def jump(line: int) -> HrmError:
    return HrmError(
        f"The time jumps at line {line}. After a gap of over {LONGEST_GAP_S // 60} minutes the rest may be "
        "another patient's: export one study a file."
    )
