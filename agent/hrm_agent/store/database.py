"""The store's file: its schema, its migrations, and what is said when it is damaged."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from hrm_agent.errors import HrmError
from hrm_agent.paths import is_file

FILE = "studies.db"
LOCK = "agent.lock"
_APPLICATION_ID = 0x48524D41
_CHECKED_WHOLE_BYTES = 64 * 2**20

MIGRATIONS = [
    """
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE studies (
        number INTEGER PRIMARY KEY, study_id TEXT NOT NULL UNIQUE, changed_at REAL NOT NULL,
        study TEXT NOT NULL
    );
    -- Every swallow and command that changed a study. A command has no digest.
    CREATE TABLE history (
        number INTEGER PRIMARY KEY, study_id TEXT NOT NULL, digest TEXT, arrived_at TEXT NOT NULL,
        message TEXT NOT NULL, packing TEXT, samples BLOB
    );
    CREATE INDEX history_by_study ON history (study_id, digest);
    CREATE TABLE outbox (
        number INTEGER PRIMARY KEY AUTOINCREMENT, study_id TEXT, topic TEXT NOT NULL, payload TEXT NOT NULL
    );
    -- total_bytes runs on from row to row, so that the oldest can be dropped without adding them up.
    CREATE TABLE refused (
        number INTEGER PRIMARY KEY, total_bytes INTEGER NOT NULL, arrived_at REAL NOT NULL, study_id TEXT,
        topic TEXT NOT NULL, rejected TEXT NOT NULL, payload BLOB NOT NULL
    );
    CREATE INDEX refused_by_size ON refused (total_bytes);
    CREATE TABLE bundles (model_id TEXT, name TEXT, content BLOB NOT NULL, PRIMARY KEY (model_id, name));
    """,
]
"""Each takes the schema up one version. A released one is never edited."""


class StoreUnavailable(HrmError):
    """The store is sound, but cannot be used just now: a full disk, say."""


class StoreDamaged(HrmError):
    def __init__(self, path: Path, fault: object) -> None:
        self.fault = fault
        super().__init__(
            f"The store {path} is damaged ({fault}), and has been left as it is. Put a backup in its place "
            "with `hrm-agent restore`, or move every file out of its folder to start with no studies."
        )


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if type(error) is sqlite3.DatabaseError or getattr(error, "sqlite_errorname", "") == "SQLITE_ERROR":
            raise StoreDamaged(path, error) from None
        if isinstance(error, sqlite3.OperationalError):
            raise StoreUnavailable(f"Cannot use {path}: {error}. Check its free space and owner.") from None
        raise


def create(path: Path) -> None:
    """Builds it under another name, so that a store that exists is always a whole one."""
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.touch(0o600)
    with explained(path), contextlib.closing(sqlite3.connect(draft, isolation_level=None)) as connection:
        connection.execute("PRAGMA page_size = 8192")
        connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        migrate(connection)
    draft.rename(path)


def connect(path: Path, *, write: bool = False, upgrading: bool = False) -> sqlite3.Connection:
    try:
        if not is_file(path):
            raise HrmError(f"There is no store at {path}. Check --state-dir.")
    except OSError as error:
        raise HrmError(f"Cannot open {path}: {error.strerror}. Run this as the agent's user.") from None
    with explained(path), contextlib.ExitStack() as on_failure:
        uri = f"{path.resolve().as_uri()}?mode={'rw' if write else 'ro'}"
        connection = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
        on_failure.callback(connection.close)
        # The error for text that has rotted would quote it, finding and all.
        connection.text_factory = lambda text: text.decode(errors="replace")
        if _pragma(connection, "application_id") != _APPLICATION_ID:
            raise StoreDamaged(path, "it is empty, or not a store of hrm-agent")
        version = _pragma(connection, "user_version")
        if version > len(MIGRATIONS):
            raise HrmError(
                f"The store {path} has schema version {version}, newer than this agent's {len(MIGRATIONS)}. "
                "Upgrade hrm-agent, or restore a backup from before the newer one ran."
            )
        if version < len(MIGRATIONS) and not upgrading:
            raise HrmError(
                f"The store {path} is from an earlier version. Start the agent once to upgrade it."
            )
        if write:
            connection.execute("PRAGMA synchronous = FULL")  # NORMAL can lose a commit to a power cut.
            connection.execute("PRAGMA secure_delete = ON")
        on_failure.pop_all()
    return connection


def migrate(connection: sqlite3.Connection) -> None:
    for version in range(_pragma(connection, "user_version"), len(MIGRATIONS)):
        with connection:
            connection.executescript(f"BEGIN; {MIGRATIONS[version]}; PRAGMA user_version = {version + 1};")


def verify(connection: sqlite3.Connection, path: Path, tables: tuple[str, ...] = ()) -> None:
    """Reads every page of the tables, or of the whole file."""
    with explained(path):
        for scope in [f"({table})" for table in tables] or [""]:
            if (verdict := connection.execute(f"PRAGMA quick_check{scope}").fetchone()[0]) != "ok":
                raise StoreDamaged(path, verdict.splitlines()[-1])


def quick_scope(path: Path) -> tuple[str, ...]:
    """What the agent has time to `verify`. Years of pressures would hold it up; `check` does read them."""
    return () if path.stat().st_size < _CHECKED_WHOLE_BYTES else ("facts", "outbox")


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])
