"""Single lines of delimited text, split into cells."""

import csv
import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from hrm_agent.contract.messages import MIN_SENSORS

HEAD_CHARACTERS = 65_536
_HEAD_LINES = 100
_SEPARATORS = "\t;|,"


@dataclass(frozen=True)
class Row:
    """A line near the top of a file, split by one of the usual separators."""

    line: int
    """Counted from 1."""
    separator: str
    written: list[str]
    """Its cells, trimmed."""

    @functools.cached_property
    def cells(self) -> list[str]:
        """In lower case."""
        return [cell.lower() for cell in self.written]


def split(line: str, separator: str) -> list[str]:
    """Trimmed, and in lower case."""
    return [cell.lower() for cell in _as_written(line, separator)]


def _as_written(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[:HEAD_CHARACTERS]], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def head_lines(text: str) -> list[str]:
    return text[:HEAD_CHARACTERS].split("\n")[:_HEAD_LINES]


def head_rows(text: str) -> Iterator[Row]:
    for index, line in enumerate(head_lines(text)):
        # Decimal commas may outnumber the semicolons or tabs between them.
        separator = max(
            _SEPARATORS, key=lambda each: (line.count(each) >= MIN_SENSORS and each != ",", line.count(each))
        )
        yield Row(index + 1, separator, _as_written(line, separator))


def number(cell: str) -> float | None:
    try:
        value = float(cell.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
