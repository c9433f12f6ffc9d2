"""Recognises an export by its content."""

from pathlib import Path

from hrm_agent.errors import HrmError
from hrm_agent.recordings import laborie, manoview, plain
from hrm_agent.recordings.recording import Recording
from hrm_agent.recordings.table import head_rows

MAX_FILE_BYTES = 1_000_000_000


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise HrmError(f"The file is larger than {MAX_FILE_BYTES / 1e9:g} GB. Export one study a file.")
        # All that is read is ASCII, so names and remarks may be in any code page.
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise HrmError(f"The file cannot be read: {error.strerror}.") from None


def parse_recording(text: str) -> Recording:
    rows = [row for row in head_rows(text) if any(row.cells)]
    if not rows:
        raise HrmError("The file is empty.")
    for layout in (laborie, manoview, plain):
        if header := next(filter(layout.is_header, rows), None):
            recording: Recording = layout.read(text, header)
            return recording
    if plain.is_first_sample(rows[0]):
        return plain.read_headless(text, rows[0])
    raise HrmError(
        "Not a known export. Expected a header with Sample number and P1 (Laborie), TIME: (ManoView) or "
        "time and the sensors (a plain table), or a saved study. "
        "From a spreadsheet, save as CSV, not as a workbook or as UTF-16 text."
    )
