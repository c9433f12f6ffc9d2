"""A copy of the store in one file, and the way back."""

import contextlib
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from hrm_agent.errors import HrmError
from hrm_agent.store import database
from hrm_agent.store.archive import Archive
from hrm_agent.store.folder import StateFolder


def back_up(state_dir: Path, destination: Path) -> tuple[Path, int]:
    """Returns the file and its number of studies. A folder gets a file named for the time."""
    if destination.is_dir():
        destination /= f"{state_dir.resolve().name}-{_stamp()}.db"
    if destination.exists():
        raise HrmError(f"{destination} exists already, and a backup never overwrites. Choose another name.")
    with _checked_copy(state_dir / database.FILE, destination.parent) as (copy, studies):
        fault = None
        try:
            with Archive(copy.parent, database.connect(copy, upgrading=True)) as archive:
                archive.verify_studies()
        except HrmError as error:
            # One rotten swallow must not cost the only copy of the rest.
            fault, destination = error, destination.with_stem(f"{destination.stem}-damaged-{_stamp()}")
        copy.rename(destination)
    if fault:
        raise HrmError(f"{fault} The copy, with its sound studies, is {destination}.")
    return destination, studies


def restore(backup: Path, state_dir: Path) -> tuple[Path | None, int]:
    """Returns where the former store was put, if there was one, and the number of studies now."""
    if not backup.is_file():
        raise HrmError(f"There is no backup at {backup}.")
    aside = state_dir / f"studies.replaced-{_stamp()}"
    try:
        with StateFolder(state_dir), _checked_copy(backup, state_dir) as (copy, studies):
            for file in list(state_dir.glob(f"{database.FILE}*")):
                aside.mkdir(0o700, exist_ok=True)
                file.rename(aside / file.name)
            if os.geteuid() == 0:
                owner = state_dir.stat()
                for file in (copy, *state_dir.iterdir()):
                    if file.name.startswith(("studies.", "agent.")):
                        os.chown(file, owner.st_uid, owner.st_gid, follow_symlinks=False)
            copy.rename(state_dir / database.FILE)
    except database.StoreDamaged as error:
        raise HrmError(f"The backup {backup} is damaged ({error.fault}). Nothing was changed.") from None
    return aside if aside.exists() else None, studies


@contextlib.contextmanager
def _checked_copy(source: Path, folder: Path) -> Iterator[tuple[Path, int]]:
    """A private copy of one moment of `source`, for the caller to move to its place in `folder`."""
    try:
        with tempfile.TemporaryDirectory(prefix=".copying-", dir=folder) as scratch:
            copy = Path(scratch, database.FILE)
            copy.touch(0o600)
            with contextlib.closing(database.connect(source, upgrading=True)) as original:
                database.verify(original, source)
                with database.explained(copy), contextlib.closing(sqlite3.connect(copy)) as connection:
                    original.backup(connection)
                    connection.execute("PRAGMA journal_mode = DELETE")
                    # After a restore, these would bring a past patient's answers to the console.
                    with connection:
                        connection.execute("DELETE FROM outbox")
                    studies = connection.execute("SELECT count(*) FROM studies").fetchone()[0]
            yield copy, studies
        # The new name must reach the disk too.
        descriptor = os.open(folder, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)
    except OSError as error:
        raise HrmError(f"Cannot write to {folder}: {error.strerror}.") from None


def _stamp() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"[:-3]
