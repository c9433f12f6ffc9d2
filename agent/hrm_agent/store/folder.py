"""The state folder: who may use it, and which message was being read when the agent last died."""

import contextlib
import fcntl
import os
import random
import struct
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import xxhash

from hrm_agent.errors import HrmError
from hrm_agent.store import database
from hrm_agent.store.archive import has_store
from hrm_agent.store.locks import opened, take
from hrm_agent.store.reserve import Reserve
from hrm_agent.store.writer import Store

_MARK = struct.Struct("<16sB")
_SUSPECT_PAUSE_S = (0.3, 1.5)
_STATION_BYTES = 256
_VISITOR_PAUSE_S = 0.05


@contextlib.contextmanager
def unattended(path: Path) -> Iterator[bool]:
    """Whether no agent holds the folder. One that starts meanwhile waits."""
    if (path / database.LOCK).exists():
        with opened(path / database.LOCK) as lock:
            yield take(lock, fcntl.LOCK_SH)
    else:
        yield True


def last_station(path: Path) -> str | None:
    """The station that was last served from the folder. This outlasts a damaged store."""
    lock = path / database.LOCK
    return (
        (lock.read_bytes()[_MARK.size :].decode(errors="replace").strip() or None) if lock.exists() else None
    )


class StateFolder:
    """Held by one process at a time. The kernel lets go of it however that process ends."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            path.mkdir(0o700, parents=True, exist_ok=True)
            # A folder that holds other things too, such as /tmp, is not ours to close. The files are private.
            if all(each.name.startswith(("studies.", database.LOCK)) for each in path.iterdir()):
                path.chmod(0o700)
            self._lock = os.open(path / database.LOCK, os.O_RDWR | os.O_CREAT, 0o600)
        except OSError as error:
            raise HrmError(f"Cannot use the state folder {path}: {error.strerror}.") from None
        while not take(self._lock, fcntl.LOCK_EX):
            if not take(self._lock, fcntl.LOCK_SH):
                os.close(self._lock)
                raise HrmError(
                    f"Another agent is already running on {path}. Stop it first. No two rooms share a folder."
                )
            fcntl.flock(self._lock, fcntl.LOCK_UN)  # It is only `hrm-agent delete`, emptying the log.
            time.sleep(_VISITOR_PAUSE_S)
        mark = os.pread(self._lock, _MARK.size, 0)
        self._suspect, self._crashes = _MARK.unpack(mark.ljust(_MARK.size, b"\0"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._lock)

    def open_store(self) -> Store:
        file = self.path / database.FILE
        try:
            if not has_store(self.path):
                database.create(file)
            file.chmod(0o600)
            self._mark(self._suspect, self._crashes)
        except OSError as error:
            raise database.StoreUnavailable(f"Cannot write to {self.path}: {error.strerror}.") from None
        store = Store(self.path, upgrading=True)
        store.verify(*database.quick_scope(file))
        store.prepare()
        Reserve(self.path).cover(store.log_bytes)
        return store

    def name_station(self, store: Store, station: str) -> None:
        """So that `restore` can tell this room's backups from another's."""
        with contextlib.suppress(OSError, database.StoreUnavailable):
            os.pwrite(self._lock, station.encode().ljust(_STATION_BYTES), _MARK.size)
            if store.fact("station") != station:
                store.set_fact("station", station)

    def begin_reading(self, payload: bytes) -> int:
        """Returns how often the agent has died while reading this message.

        The mark need only outlive the process, not the power, so it costs no sync.
        """
        digest = xxhash.xxh3_128_digest(payload)
        crashes: int = self._crashes if digest == self._suspect else 0
        if crashes:
            # The suspect comes first after a restart, so kills that follow each start closely would all be
            # blamed on it. After a random pause, only a fault of its own is likely to hit it again.
            time.sleep(random.uniform(*_SUSPECT_PAUSE_S))
        self._mark(digest, crashes + 1)
        return crashes

    def end_reading(self, payload: bytes) -> None:
        # Other messages may come first after a restart, and must not wipe the suspect's count.
        if self._crashes and xxhash.xxh3_128_digest(payload) == self._suspect:
            self._crashes = 0
        self._mark(self._suspect, self._crashes)

    def _mark(self, digest: bytes, crashes: int) -> None:
        with contextlib.suppress(OSError):  # A full disk shows at the commit.
            os.pwrite(self._lock, _MARK.pack(digest, min(crashes, 255)), 0)
