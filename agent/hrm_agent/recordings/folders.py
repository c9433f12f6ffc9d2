"""The files to read, from the files and folders that were named."""

from collections.abc import Iterable
from pathlib import Path

from hrm_agent.errors import HrmError
from hrm_agent.paths import is_file

# What programs call a file while they are still writing it.
_UNFINISHED = (".tmp", ".part", ".partial", ".crdownload")


def find_files(paths: Iterable[Path]) -> list[Path]:
    """Each file once. Folders are searched to any depth, passing over hidden and temporary files."""
    found: dict[Path, Path] = {}
    for path in paths:
        try:
            files = (
                sorted(each for each in path.rglob("*") if _wanted(each, path)) if path.is_dir() else [path]
            )
        except OSError as error:
            raise HrmError(f"Cannot search {path}: {error.strerror}.") from None
        for each in files:
            found.setdefault(each.resolve(), each)
    return list(found.values())


def _wanted(path: Path, folder: Path) -> bool:
    hidden = any(part.startswith((".", "~")) for part in path.relative_to(folder).parts)
    return not hidden and path.suffix.lower() not in _UNFINISHED and is_file(path)
