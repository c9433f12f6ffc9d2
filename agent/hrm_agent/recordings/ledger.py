"""What a watch has published, kept across restarts. It names no file, whose name may be a patient's."""

import contextlib
import hashlib
from pathlib import Path

from pydantic import ValidationError

from hrm_agent.errors import HrmError
from hrm_agent.recordings.versions import Published


class Ledger:
    """A line is the digest of something that was seen, or the latest state of a study."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._write()
        lines = path.read_text(encoding="ascii", errors="replace").split()
        self._digests = {line for line in lines if not line.startswith("{")}
        self.studies: dict[str, Published] = {}
        for line in (each for each in lines if each.startswith("{")):
            with contextlib.suppress(ValidationError):  # The power failed while it was written.
                study = Published.model_validate_json(line)
                self.studies[study.study_id] = study

    def __contains__(self, key: str) -> bool:
        return digest(key) in self._digests

    def add(self, *keys: str, study: Published | None = None) -> None:
        digests = [digest(key) for key in keys]
        self._write(*([study.model_dump_json()] if study else []), *digests)
        self._digests.update(digests)
        if study:
            self.studies[study.study_id] = study

    def _write(self, *lines: str) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="ascii") as file:
                file.write("".join(f"\n{each}" for each in lines))
        except OSError as error:
            raise HrmError(
                f"Cannot write {self._path}: {error.strerror}. Name another with --ledger."
            ) from None


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]
