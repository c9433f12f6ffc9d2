"""A copy of the store in one file."""

import contextlib
import fcntl
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from hrm_agent.errors import HrmError
from hrm_agent.store import database
from hrm_agent.store.archive import Archive
from hrm_agent.store.locks import opened, take

_SCRATCH = ".copying-"
_POINTER = "studies.copying-"
"""A link in the state folder to each copy that is being made, by which an interrupted one is found."""


def back_up(state_dir: Path, destination: Path) -> tuple[Path, int]:
    """Returns the file and its number of studies. A folder gets a file named for the time."""
    if destination.is_dir():
        destination /= f"{state_dir.resolve().name}-{stamp()}.db"
    if destination.exists():
        raise HrmError(f"{destination} exists already, and a backup never overwrites. Choose another name.")
    with checked_copy(state_dir / database.FILE, destination.parent, state_dir) as (copy, studies):
        fault = None
        try:
            with Archive(copy.parent, database.connect(copy, upgrading=True)) as archive:
                archive.verify_studies()
        except HrmError as error:
            # One rotten swallow must not cost the only copy of the rest.
            fault, destination = error, destination.with_stem(f"{destination.stem}-damaged-{stamp()}")
        copy.rename(destination)
    if fault:
        raise HrmError(f"{fault} The copy, with its sound studies, is {destination}.")
    return destination, studies


def remove_partial_copies(state_dir: Path) -> list[Path]:
    """Of backups and restores that were killed. Returns those that could not be removed."""
    stuck = []
    with opened(state_dir) as folder:
        if not take(folder, fcntl.LOCK_EX):
            return []  # One is being made.
        for found in (*state_dir.glob(f"{_POINTER}*"), *state_dir.glob(f"{_SCRATCH}*")):
            scratch = found.resolve()
            try:
                # A link that leads nowhere stays, since its disk may be mounted again.
                if scratch.name.startswith(_SCRATCH) and scratch.exists():
                    for file in scratch.glob(f"{database.FILE}*"):
                        file.unlink()
                    scratch.rmdir()
                    found.unlink(missing_ok=True)
            except OSError:
                stuck.append(scratch)
    return stuck


@contextlib.contextmanager
def checked_copy(source: Path, folder: Path, state_dir: Path) -> Iterator[tuple[Path, int]]:
    """A private copy of one moment of `source`, for the caller to move to its place in `folder`."""
    try:
        with (
            contextlib.closing(database.connect(source, upgrading=True)) as original,
            _scratch(folder, state_dir) as scratch,
        ):
            copy = scratch / database.FILE
            copy.touch(0o600)
            database.verify(original, source)
            with database.explained(copy), contextlib.closing(sqlite3.connect(copy)) as connection:
                original.backup(connection)
                connection.execute("PRAGMA journal_mode = DELETE")
                connection.execute("PRAGMA secure_delete = ON")
                # After a restore, these would bring a past patient's answers and warnings to the room.
                with connection:
                    connection.execute("DELETE FROM outbox")
                    connection.execute("DELETE FROM facts WHERE name IN ('refusal', 'queue_lost')")
                studies = connection.execute("SELECT count(*) FROM studies").fetchone()[0]
            original.close()
            yield copy, studies
        with opened(folder) as descriptor:
            os.fsync(descriptor)  # The new name must reach the disk too.
    except OSError as error:
        raise HrmError(f"Cannot write to {folder}: {error.strerror}.") from None


@contextlib.contextmanager
def _scratch(folder: Path, state_dir: Path) -> Iterator[Path]:
    remove_partial_copies(state_dir)
    with opened(state_dir) as held:
        fcntl.flock(held, fcntl.LOCK_SH)
        scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH, dir=folder)).resolve()
        pointer = state_dir / scratch.name.replace(_SCRATCH, _POINTER)
        with contextlib.suppress(OSError):  # A disk that is full or read-only needs its backup all the more.
            pointer.symlink_to(scratch)
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch)
            with contextlib.suppress(OSError):
                pointer.unlink()


def stamp() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"[:-3]
