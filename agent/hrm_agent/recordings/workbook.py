"""A spreadsheet's workbook as the text that it would have been saved as."""

import csv
import io
from datetime import date

from hrm_agent.contract.messages import MIN_SENSORS
from hrm_agent.errors import HrmError

MAX_WORKBOOK_BYTES = 200_000_000
"""A workbook is compressed, and takes some twenty times its size in memory."""
_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FEWEST_ROWS = 120
"""The shortest swallow at the lowest rate. A sheet with fewer rows is a summary."""


def is_workbook(content: bytes) -> bool:
    return content.startswith(_SIGNATURES)


def workbook_text(content: bytes) -> str:
    """The sheet with the recording, or else the first. Other sheets follow as remarks, for their unit."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    if len(content) > MAX_WORKBOOK_BYTES:
        raise HrmError(f"The workbook is larger than {MAX_WORKBOOK_BYTES / 1e6:g} MB. Save it as CSV.")
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        sheets = [
            sheet for name in names if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height
        ]
    except CalamineError:
        raise HrmError("The file is no workbook, or one that is damaged or has a password.") from None
    recordings = [each for each in sheets if each.width > MIN_SENSORS and each.height >= _FEWEST_ROWS]
    if len(recordings) > 1:
        raise HrmError(f"The workbook has {len(recordings)} sheets of samples. Save one recording a file.")
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for sheet in recordings or sheets[:1]:
        writer.writerows(map(_cell, row) for row in sheet.to_python(skip_empty_area=False))
    for sheet in (each for each in sheets if recordings and each not in recordings):
        rows = sheet.to_python(nrows=_FEWEST_ROWS)
        writer.writerows([f"Sheet: {' / '.join(map(_cell, row))}"] for row in rows)
    return text.getvalue()


def _cell(value: object) -> str:
    """A workbook has no whole numbers and no midnight, and its cells may have several lines."""
    if type(value) is float:
        return repr(value).removesuffix(".0")
    return f"{value} 00:00:00" if type(value) is date else " ".join(str(value).split())
