"""Room kept back for deleting, which overwrites through the log and so cannot begin on a full disk."""

import contextlib
import fcntl
import math
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from hrm_agent.store import database
from hrm_agent.store.locks import opened

_STEP_BYTES = 6 * 2**20
"""The largest message, and the pages that lead to it."""
_LEAST_BYTES = 2**20
_SHARE = 0.25
"""Of the room that is left, so that a disk that is nearly full still takes swallows."""


def _needed(log_bytes: int) -> int:
    return _STEP_BYTES * math.ceil((log_bytes + _LEAST_BYTES) / _STEP_BYTES)


class Reserve:
    """Its file is also the lock that lets one process delete at a time."""

    def __init__(self, state_dir: Path) -> None:
        self._folder, self._file = state_dir, state_dir / "studies.reserve"

    def cover(self, log_bytes: int) -> bool:
        """Grows if need be. Returns whether it has the room to move a log of this size into the file."""
        with contextlib.suppress(OSError):
            if not self._file.exists() or self._file.stat().st_size < _needed(log_bytes):
                with self._held(wait=False) as file:
                    self._grow(file, log_bytes)
            return self._file.stat().st_size >= log_bytes + _LEAST_BYTES
        return False

    @contextlib.contextmanager
    def borrowed(self, *, wait: bool = True) -> Iterator[None]:
        """Raises BlockingIOError if it is in use, and `wait` is false."""
        with contextlib.ExitStack() as stack:
            # Where the store is missing or not ours, opening it says so.
            if os.access(self._folder / database.FILE, os.W_OK):
                try:
                    file = stack.enter_context(self._held(wait=wait))
                except BlockingIOError:
                    raise
                except OSError as error:
                    raise database.StoreUnavailable(f"Cannot use {self._file}: {error.strerror}.") from None
                if shutil.disk_usage(self._folder).free < max(_STEP_BYTES, os.fstat(file).st_size):
                    os.ftruncate(file, 0)
                    os.fsync(file)
                    stack.callback(self._grow, file)
            yield

    @contextlib.contextmanager
    def _held(self, *, wait: bool) -> Iterator[int]:
        with opened(self._file, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW) as file:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            owner = self._folder.stat()
            if os.geteuid() == 0 and os.fstat(file).st_uid != owner.st_uid:
                os.fchown(file, owner.st_uid, owner.st_gid)
            yield file

    def _grow(self, file: int, log_bytes: int = 0) -> None:
        size = os.fstat(file).st_size
        room = size + max(shutil.disk_usage(self._folder).free - log_bytes, 0)
        wanted = min(_needed(log_bytes), room, max(int(_SHARE * room), _LEAST_BYTES))
        if wanted > size and sys.platform == "linux":
            with contextlib.suppress(OSError):
                os.posix_fallocate(file, 0, wanted)
