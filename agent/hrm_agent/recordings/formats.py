"""Recognises an export by its content."""

from pathlib import Path

from bs4 import UnicodeDammit

from hrm_agent.errors import HrmError
from hrm_agent.recordings import laborie, manoview, plain
from hrm_agent.recordings.lexicon import Lexicon, load_lexicon
from hrm_agent.recordings.recording import Recording
from hrm_agent.recordings.rows import head_rows
from hrm_agent.recordings.spaced import spaces_to_tabs
from hrm_agent.recordings.workbook import is_workbook, workbook_text

MAX_FILE_BYTES = 1_000_000_000
# With no byte-order mark, the first that fits: a few words among numbers are too few to guess from.
# The last takes any byte, so that a patient's name refuses no file.
_ENCODINGS = ["utf-8", "cp1252", "cp932", "latin-1"]


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise HrmError(f"The file is larger than {MAX_FILE_BYTES / 1e9:g} GB. Export one study a file.")
        content = path.read_bytes()
    except OSError as error:
        raise HrmError(f"The file cannot be read: {error.strerror}.") from None
    if not content:
        raise HrmError("The file is empty.")
    if is_workbook(content):
        return workbook_text(content)
    text = UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def parse_recording(text: str, lexicon: Lexicon | None = None) -> Recording:
    lexicon, text = lexicon or load_lexicon(), spaces_to_tabs(text)
    rows = [row for row in head_rows(text) if any(row.cells)]
    if not rows:
        raise HrmError("The file is empty.")
    for layout in (laborie, manoview):
        if header := next(filter(layout.is_header, rows), None):
            recording: Recording = layout.read(text, header, lexicon)
            return recording
    if header := plain.find_header(rows, lexicon):
        return plain.read(text, header, lexicon)
    raise HrmError(
        "Not a known export. Expected a header with Sample number and P1 (Laborie), TIME: (ManoView) or "
        "time and the sensors (a plain table), or a saved study."
    )
