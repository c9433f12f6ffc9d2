"""A lab's own labels, from a simple table. No error quotes a cell, which may hold a name."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

import click

from hrm_agent.errors import HrmError
from hrm_agent.recordings.formats import read_text
from hrm_converters.corpus import OF_SWALLOW
from hrm_converters.spellings import Unclear, is_missing, plain_words, understood

Value = str | float

_COLUMN_NAMES = {"file": "study", "study_id": "study", "swallow_id": "swallow", "irp": "irp_mmhg"}
_LOOSE_NAMES = {
    "study": "file|filename|recording",
    "diagnosis": r"((final|clinical|clinician|manometric|chicago|cc)_)*(v_)?([34]_(0_)?)?(diagnosis|dx)"
    r"|chicago(_classification)?(_v)?(_[34](_0)?)?",
    "type": "(swallow|contraction|clinician)_type",
    "pressurization": "pressurization_(type|pattern)",
    "irp_mmhg": "irp(_4(_s)?)?(_mm_?hg)?",
}
_FILLER = re.compile(r"_(id|no|number|code|name|label)$")
_OF_STUDY = ("patient", "diagnosis")
_KNOWN = ("study", "swallow", *_OF_STUDY, *OF_SWALLOW)
_IRP_RANGE_MMHG = (-30, 300)
_IRP = re.compile(r"([+-]?\d*[.,]?\d+(?:e[+-]?\d+)?)\s*(?:mm ?hg)?")
_HEAD_LINES = 100
"""A title and remarks above the header take fewer."""


@dataclass
class Given:
    """What the table says of one study or swallow."""

    line: int
    values: dict[str, Value] = field(default_factory=dict)
    swallows: dict[str, Given] = field(default_factory=dict)

    def add(self, column: str, cell: str, line: int) -> None:
        try:
            value = _value(column, cell)
        except Unclear as cause:
            raise HrmError(f"Line {line} of the label table: {column} {cause}.") from None
        if self.values.setdefault(column, value) != value:
            raise HrmError(f"Line {line} of the label table gives another {column} than an earlier line.")


def read_labels(path: Path) -> dict[str, Given]:
    """By the study's name in lower case. A row with no label is passed over."""
    studies: dict[str, Given] = {}
    for line, cells in _rows(read_text(path).split("\n")):
        name = cells.pop("study", "")
        row = {column: cell for column, cell in cells.items() if not is_missing(cell)}
        if not row.keys() - {"swallow"}:
            continue
        if not name:
            raise HrmError(f"Line {line} of the label table names no study.")
        study = studies.setdefault(name.replace("\\", "/"), Given(line))
        for column, cell in row.items():
            if column in _OF_STUDY:
                study.add(column, cell, line)
            elif column in OF_SWALLOW:
                if "swallow" not in row:
                    raise HrmError(f"Line {line} of the label table gives a {column} but names no swallow.")
                study.swallows.setdefault(row["swallow"], Given(line)).add(column, cell, line)
    return studies


def _rows(lines: list[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """The line on which each row starts, and its cells under the known columns."""
    above, separator, columns = _header(lines)
    _check(columns)
    # Without `strict`, an unclosed quotation mark would hide the rest of the table in one cell.
    rows = csv.reader(
        (f"{each.strip(' ')}\n" for each in lines[above:]),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    line = above + 1
    try:
        for row in rows:
            cells = [cell.strip().lower() for cell in row]
            if any(cells[len(columns) :]):
                raise HrmError(
                    f"Line {line} of the label table has more cells than its header. "
                    "Put quotation marks around a cell that holds a comma."
                )
            if _columns(cells) != columns:  # Tables that were joined repeat their header.
                yield (
                    line,
                    {
                        name: cell
                        for name, cell in zip(columns, cells, strict=False)
                        if cell and name in _KNOWN
                    },
                )
            line = above + rows.line_num + 1
    except csv.Error:
        raise HrmError(f"Line {line} of the label table has a stray quotation mark.") from None


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line, its separator and its columns."""
    for number, line in enumerate(lines[:_HEAD_LINES], 1):
        for separator in ",;\t|":
            cells = csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
            columns = _columns(next(cells, []))
            if "study" in columns and not set(columns).isdisjoint(_OF_STUDY + OF_SWALLOW):
                return number, separator, columns
    raise HrmError(
        f"The label table needs a header with study and at least one of {', '.join(_OF_STUDY + OF_SWALLOW)}, "
        "parted by commas, semicolons or tabs."
    )


def _columns(cells: list[str]) -> list[str]:
    """A looser name, such as "Patient ID", counts where no column has the proper one."""
    keys = (plain_words(cell).replace(" ", "_").replace("isation", "ization") for cell in cells)
    columns = [_COLUMN_NAMES.get(key, key) for key in keys]
    taken = set(columns)
    for place, column in enumerate(columns):
        bare = _FILLER.sub("", column)
        meant = next((name for name, loose in _LOOSE_NAMES.items() if re.fullmatch(loose, bare)), bare)
        if meant in _KNOWN and meant not in taken:
            columns[place] = meant
    return columns


def _check(columns: list[str]) -> None:
    """Passing over a column of labels in silence would put the measured reader's in their place."""
    for name in _KNOWN[1:]:  # The tables of `analyze` name a study by its id, and then by its file.
        if len(places := [place for place, column in enumerate(columns, 1) if column == name]) > 1:
            raise HrmError(
                f"Columns {places[0]} and {places[1]} of the label table both give the {name}. "
                "Rename or remove the one that should not be used."
            )
    absent = [name for name in _KNOWN if name not in columns]
    unknown = {place: column for place, column in enumerate(columns, 1) if column and column not in _KNOWN}
    for place, column in unknown.items():
        if meant := get_close_matches(column, absent, 1, 0.8):
            raise HrmError(
                f"Column {place} of the label table looks like {meant[0]}. Name it so, or remove it."
            )
    if unknown:
        click.echo(f"Unknown columns of the label table were passed over: {list(unknown)}.", err=True)


def _value(column: str, cell: str) -> Value:
    if column == "patient":
        return cell
    if column != "irp_mmhg":
        return understood(column, cell)
    low, high = _IRP_RANGE_MMHG
    number = _IRP.fullmatch(unicodedata.normalize("NFKC", cell).replace("\u2212", "-"))
    if number and low <= (mmhg := float(number[1].replace(",", "."))) <= high:
        return mmhg
    raise Unclear(f"must be a number of mmHg from {low} to {high}, or empty")
