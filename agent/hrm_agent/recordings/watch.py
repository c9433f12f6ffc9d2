"""Notices exports as a console saves them."""

import hashlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hrm_agent.errors import HrmError
from hrm_agent.recordings.file_study import FileStudy
from hrm_agent.recordings.folders import find_files
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.studies import read_study


class Ledger:
    """What has been published, kept across restarts as digests: a file's name may be a patient's."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._write("")
        self._digests = set(path.read_text(encoding="ascii", errors="replace").split())

    def __contains__(self, key: str) -> bool:
        return digest(key) in self._digests

    def add(self, *keys: str) -> None:
        digests = [digest(key) for key in keys]
        self._write("".join(f"\n{each}" for each in digests))
        self._digests.update(digests)

    def _write(self, text: str) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="ascii") as file:
                file.write(text)
        except OSError as error:
            raise HrmError(
                f"Cannot write {self._path}: {error.strerror}. Name another with --ledger."
            ) from None


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]


@dataclass(frozen=True)
class Version:
    """A file as it is at one moment."""

    path: Path
    size_bytes: int
    saved_ns: int

    @classmethod
    def of(cls, path: Path) -> "Version | None":
        try:
            status = path.stat()
        except OSError:
            return None
        return cls(path.resolve(), status.st_size, status.st_mtime_ns)

    def __str__(self) -> str:
        """Enough to find the file, without its name."""
        saved = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(self.saved_ns / 1e9))
        return f"The file of {self.size_bytes} bytes saved at {saved}"


@dataclass
class Watcher:
    """Polls, because consoles save to network shares, which send no events."""

    folder: Path
    options: Options
    ledger: Ledger
    settle_s: float
    """How long a file must stay unchanged before it is read."""
    _due_s: dict[Version, float] = field(default_factory=dict)

    def arrivals(self, now_s: float) -> Iterator[tuple[Version, FileStudy | HrmError]]:
        """The files that are complete and not yet published. One that cannot be read is told of once."""
        versions = filter(None, map(Version.of, find_files([self.folder])))
        self._due_s = {
            version: self._due_s.get(version, now_s + self.settle_s)
            for version in versions
            if repr(version) not in self.ledger
        }
        for version in [version for version, due_s in self._due_s.items() if due_s <= now_s]:
            study = self._read(version.path)
            if Version.of(version.path) != version:
                continue
            if isinstance(study, HrmError):
                self.set_aside(version)
            elif study.study_id in self.ledger:
                self.published(version, study)
                continue
            yield version, study

    def published(self, version: Version, study: FileStudy) -> None:
        self.ledger.add(repr(version), study.study_id)

    def set_aside(self, version: Version) -> None:
        """Passes over the file until it changes, or the watch is started again."""
        self._due_s[version] = math.inf

    def _read(self, path: Path) -> FileStudy | HrmError:
        try:
            study = read_study(path, self.options)
        except HrmError as error:
            return error
        if study.cut_off:
            return HrmError(f"It looks unfinished: {study.cut_off}. It is read again when it changes.")
        return study
