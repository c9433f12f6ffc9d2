"""A lab's own labels, from a simple table. No error quotes a cell, which may hold a name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

import click

from hrm_agent.domain.vocabulary import (
    LABEL_NAMES,
    LABELS,
    MERGED,
    OUTCOME_NAMES,
    PRESSURIZATIONS,
    SWALLOW_TYPES,
)
from hrm_agent.errors import HrmError
from hrm_agent.recordings.formats import read_text
from hrm_agent.recordings.table import head_rows, number, split

Value = str | float

_COLUMN_NAMES = {"file": "study", "study_id": "study", "swallow_id": "swallow", "irp": "irp_mmhg"}
_LOOSE_NAMES = {"file": "study", "filename": "study", "swallow_type": "type"}
_FILLER = re.compile(r"_(id|no|number|code|name|label)$")
_OF_STUDY = ("patient", "diagnosis")
_OF_SWALLOW = ("type", "pressurization", "irp_mmhg")
_KNOWN = ("study", "swallow", *_OF_STUDY, *_OF_SWALLOW)
_IRP_RANGE_MMHG = (-30, 300)


def _key(text: str) -> str:
    return "_".join(text.lower().replace("-", " ").replace("(", " ").replace(")", " ").split())


_WORDS: dict[str, Mapping[str, str]] = {
    "type": {kind: kind for kind in SWALLOW_TYPES} | {"intact": "normal"},
    "pressurization": {kind: kind for kind in PRESSURIZATIONS} | {"none": "normal"},
    "diagnosis": {
        _key(word): label
        for word, label in (
            *zip(LABELS, LABELS, strict=True),
            *MERGED.items(),
            *((name, label) for label, name in LABEL_NAMES.items()),
            *((name, MERGED[outcome]) for outcome, name in OUTCOME_NAMES.items()),
        )
    },
}


@dataclass
class Given:
    """What the table says of one study or swallow."""

    line: int
    values: dict[str, Value] = field(default_factory=dict)
    swallows: dict[str, "Given"] = field(default_factory=dict)

    def add(self, column: str, cell: str, line: int) -> None:
        value = _value(column, cell, line)
        if self.values.setdefault(column, value) != value:
            raise HrmError(f"Line {line} of the label table gives another {column} than an earlier line.")


def read_labels(path: Path) -> dict[str, Given]:
    """By the study's name in lower case."""
    text = read_text(path)
    for header in head_rows(text):
        columns = _columns(header.cells)
        if "study" in columns and not set(columns).isdisjoint(_OF_STUDY + _OF_SWALLOW):
            break
    else:
        others = ", ".join(_OF_STUDY + _OF_SWALLOW)
        raise HrmError(f"The label table needs a header with study and at least one of {others}.")
    _check_unknown(columns)

    studies: dict[str, Given] = {}
    for line, content in enumerate(text.split("\n")[header.line :], header.line + 1):
        cells = split(content, header.separator)
        if any(cells[len(columns) :]):
            raise HrmError(f"Line {line} of the label table has more cells than its header.")
        row = {column: cell for column, cell in zip(columns, cells, strict=False) if cell}
        if not row:
            continue
        if "study" not in row:
            raise HrmError(f"Line {line} of the label table names no study.")
        study = studies.setdefault(row["study"].replace("\\", "/"), Given(line))
        for column in row.keys() & _OF_STUDY:
            study.add(column, row[column], line)
        for column in row.keys() & _OF_SWALLOW:
            if "swallow" not in row:
                raise HrmError(f"Line {line} of the label table gives a {column} but names no swallow.")
            study.swallows.setdefault(row["swallow"], Given(line)).add(column, row[column], line)
    return studies


def _columns(cells: list[str]) -> list[str]:
    """A looser name, such as "Patient ID", counts where no column has the proper one."""
    columns = [_COLUMN_NAMES.get(_key(cell), _key(cell).replace("isation", "ization")) for cell in cells]
    for place, column in enumerate(columns):
        bare = _FILLER.sub("", column)
        if (meant := _LOOSE_NAMES.get(bare, bare)) in _KNOWN and meant not in columns:
            columns[place] = meant
    return columns


def _check_unknown(columns: list[str]) -> None:
    """Passing over a column of labels in silence would put the measured reader's in their place."""
    absent = [name for name in _KNOWN if name not in columns]
    unknown = {place: column for place, column in enumerate(columns, 1) if column and column not in _KNOWN}
    for place, column in unknown.items():
        if meant := get_close_matches(column, absent, 1, 0.8):
            raise HrmError(
                f"Column {place} of the label table looks like {meant[0]}. Name it so, or remove it."
            )
    if unknown:
        click.echo(f"Unknown columns of the label table were passed over: {list(unknown)}.", err=True)


def _value(column: str, cell: str, line: int) -> Value:
    if column == "patient":
        return cell
    if column == "irp_mmhg":
        low, high = _IRP_RANGE_MMHG
        if (mmhg := number(cell)) is None or not low <= mmhg <= high:
            raise HrmError(f"Line {line} of the label table: irp_mmhg must be a number from {low} to {high}.")
        return mmhg
    words = _WORDS[column]
    word = _key(cell).replace("ised", "ized").replace("oesoph", "esoph").replace("pan_", "pan")
    if word not in words:
        known = ", ".join(dict.fromkeys(words.values()))
        raise HrmError(f"Line {line} of the label table: {column} must be one of {known}.")
    return words[word]
