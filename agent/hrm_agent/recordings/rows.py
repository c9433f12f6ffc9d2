"""Single lines of delimited text, split into cells."""

import csv
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from hrm_agent.contract.messages import MIN_SENSORS
from hrm_agent.errors import HrmError

HEAD_CHARACTERS = 65_536
_HEAD_LINES = 100
_SEPARATORS = "\t;|,"
# Between spaces, a name may be quoted, or have a word before its number and a unit after it.
_SPACED_NAME = re.compile(
    r'"[^"]*"|(?:(?:elapsed|sample|patient|study|(?:ch|channel|sensor|pressure)(?= \d)) )?\S+'
    r"(?: (?:[(\[].*?[)\]]|(?:cm|mmhg|kpa|cmh2o)(?!\S)))*",
    re.IGNORECASE,
)
_DATE_AND_TIME = re.compile(r"^( *[\d./-]{8,10}) (?=\d+:)", re.MULTILINE)


@dataclass(frozen=True)
class Row:
    """A line near the top of a file, split by one of the usual separators."""

    line: int
    """Counted from 1."""
    separator: str
    written: list[str]
    """Its cells, trimmed."""

    @property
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


def spaces_to_tabs(text: str) -> str:
    """Rewrites a table whose columns are parted by spaces. Its last column may hold several words."""
    head = head_lines(text)
    first = next((index for index, line in enumerate(head) if _spaced_numbers(line) > MIN_SENSORS), None)
    if first is None or any(each in head[first] for each in _SEPARATORS[:-1]):
        return text
    lines = _DATE_AND_TIME.sub(r"\1T", text).split("\n")
    # A header may be made of numbers, as in "time 1 2 3".
    first += number(lines[first].split()[0].replace(":", "").replace("T", "").replace("-", "")) is None
    above = [_SPACED_NAME.findall(line) for line in lines[:first]]
    width = max(map(len, above[-2:]), default=0)
    rows = [line.split(None, width - 1 if width > MIN_SENSORS else -1) for line in lines[first:]]
    least = min(map(_spaced_numbers, filter(str.strip, lines[first : first + 2])), default=0)
    for line, cells in enumerate(rows[:-1], first + 1):
        if MIN_SENSORS < len(cells) < least:
            raise HrmError(
                f"Line {line} lacks a number, and spaces do not show which. Write NaN in its place."
            )
    return "\n".join(map("\t".join, [*above, *rows]))


def _spaced_numbers(line: str) -> int:
    return sum(number(cell) is not None for cell in line.split())
