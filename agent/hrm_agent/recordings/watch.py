"""Notices exports as a console saves them."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hrm_agent.errors import HrmError
from hrm_agent.recordings.cutting import find_onsets
from hrm_agent.recordings.file_study import FileStudy
from hrm_agent.recordings.folders import find_files
from hrm_agent.recordings.ledger import Ledger
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.studies import read_study
from hrm_agent.recordings.versions import Published, next_version

PATIENCE_S = 20
"""The further wait for a file that may be whole or unfinished. If it grows later, its study is corrected."""
_SWALLOW_S = 10
"""A swallow further than this behind the last annotation has none of its own."""


@dataclass(frozen=True)
class Version:
    """A file as it is at one moment."""

    path: Path
    size_bytes: int
    saved_ns: int

    @classmethod
    def of(cls, path: Path) -> Version | None:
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

    _awaited: set[Version] = field(default_factory=set)
    _offered: dict[Version, tuple[str, Published | None]] = field(default_factory=dict)

    def arrivals(self, now_s: float) -> Iterator[tuple[Version, FileStudy | HrmError]]:
        """The files that are complete and not yet published. One that cannot be read is told of once."""
        versions = filter(None, map(Version.of, find_files([self.folder])))
        self._due_s = {
            version: self._due_s.get(version, now_s + self.settle_s)
            for version in versions
            if repr(version) not in self.ledger
        }
        self._awaited &= self._due_s.keys()
        due = [version for version, due_s in self._due_s.items() if due_s <= now_s]
        # Of two versions of a recording, the later one must have the last word.
        for version in sorted(due, key=lambda each: each.saved_ns):
            study = self._read(version.path)
            if Version.of(version.path) != version:
                continue
            if isinstance(study, HrmError):
                self.set_aside(version)
                yield version, study
            elif version not in self._awaited and _may_go_on(study):
                self._awaited.add(version)
                self._due_s[version] = now_s + PATIENCE_S
            elif news := self._news(version, study):
                yield version, news

    def published(self, version: Version) -> None:
        content_id, record = self._offered.pop(version)
        self.ledger.add(repr(version), content_id, study=record)

    def set_aside(self, version: Version) -> None:
        """Passes over the file until it changes, or the watch is started again."""
        self._due_s[version] = math.inf
        self._offered.pop(version, None)

    def _news(self, version: Version, study: FileStudy) -> FileStudy | None:
        """The whole study, or its corrections. None if the agent has it all, or has a later version."""
        news, record = study, None
        if study.whole:
            news, record = next_version(study, study.whole, self.ledger.studies.values(), version.saved_ns)
        earlier = self.ledger.studies.get(news.study_id)
        self._offered[version] = study.study_id, record
        if earlier and version.saved_ns < earlier.saved_ns and study.study_id in self.ledger:
            self._offered[version] = study.study_id, None
        elif news.messages and (earlier or study.study_id not in self.ledger):
            return news
        self.published(version)
        return None

    def _read(self, path: Path) -> FileStudy | HrmError:
        try:
            study = read_study(path, self.options)
        except HrmError as error:
            return error
        if cut_off := study.recording and study.recording.cut_off:
            return HrmError(f"It looks unfinished: {cut_off}. It is read again when it changes.")
        return study


def _may_go_on(study: FileStudy) -> bool:
    recording, whole = study.recording, study.whole
    if not recording or not whole:
        return False
    if recording.may_go_on or not recording.annotated_last:
        return recording.may_go_on
    last_s = max((each.at_s for each in recording.annotations), default=-math.inf)
    return any(at_s > last_s + _SWALLOW_S for at_s in find_onsets(whole))
