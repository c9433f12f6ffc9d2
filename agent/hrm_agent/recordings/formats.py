"""Recognises an export by its content."""

from pathlib import Path

import charset_normalizer

from hrm_agent.errors import HrmError
from hrm_agent.recordings import laborie, manoview, plain
from hrm_agent.recordings.lexicon import Lexicon, load_lexicon
from hrm_agent.recordings.recording import Recording
from hrm_agent.recordings.rows import head_rows
from hrm_agent.recordings.spaced import spaces_to_tabs
from hrm_agent.recordings.workbook import is_workbook, workbook_text

MAX_FILE_BYTES = 1_000_000_000
# Unicode, and the code pages of the shipped languages. The last takes any byte, so a name refuses no file.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp932", "cp1256"]


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise HrmError(f"The file is larger than {MAX_FILE_BYTES / 1e9:g} GB. Export one study a file.")
        content = path.read_bytes()
    except OSError as error:
        raise HrmError(f"The file cannot be read: {error.strerror}.") from None
    if is_workbook(content):
        return workbook_text(content)
    decoded = charset_normalizer.from_bytes(
        content, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if decoded is None:
        raise HrmError("Not a known export: the file is neither text nor a workbook.")
    return str(decoded).replace("\r\n", "\n").replace("\r", "\n")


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
