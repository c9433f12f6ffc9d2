"""The names of the files that a study is written to, and a safe way to write them."""

import contextlib
import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from hrm_agent.errors import HrmError

OTHER_FORMATS = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".txt", ".csv", ".xlsx", ".json", ".png", ".jpg")
"""A report with one of these endings would not open as the web page that it is."""


def file_stem(study_id: str) -> str:
    """The id itself where any file system takes it, and else a name that no other id has."""
    safe = re.sub(r"^\W|[^\w.-]", "_", study_id, flags=re.ASCII)
    return safe if safe == study_id else f"{safe}-{hashlib.sha256(study_id.encode()).hexdigest()[:8]}"


@contextlib.contextmanager
def private_file(path: Path, encoding: str = "utf-8") -> Iterator[IO[str]]:
    """Only its owner can read it, and it takes the place of an older one only once it is whole."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(".tmp", ".", path.parent)
        try:
            with os.fdopen(descriptor, "w", encoding=encoding, errors="backslashreplace", newline="") as file:
                yield file
            Path(name).replace(path)
        finally:
            Path(name).unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise HrmError(f"Cannot write {path}: {error.strerror}.") from None
