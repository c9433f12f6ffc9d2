"""Writes a station's store."""

import contextlib
import os
import resource
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from hrm_agent.contract.messages import Command, Rejected, Topic
from hrm_agent.contract.wire import Received
from hrm_agent.store import database, floors
from hrm_agent.store.archive import Archive
from hrm_agent.study.record import Study

KEPT_REFUSALS = 1000
KEPT_REFUSAL_BYTES = 64 * 2**20
_SWALLOW_BYTES = 2**20
"""Room for an ordinary swallow, in the log and in the file."""


class Outgoing(NamedTuple):
    number: int
    topic: Topic
    payload: str


class Store(Archive):
    """It belongs to one thread. Every change is made inside `transaction`."""

    def __init__(self, state_dir: Path, *, upgrading: bool = False) -> None:
        super().__init__(
            state_dir, database.connect(state_dir / database.FILE, write=True, upgrading=upgrading)
        )
        self._data_version = None
        self._log = Path(f"{self.path}-wal")
        # SQLite before 3.51.3 can lose a commit when two processes checkpoint, so only the agent does.
        self._query("PRAGMA wal_autocheckpoint = 0")

    def prepare(self) -> None:
        """For the agent, which holds the folder's lock."""
        with database.explained(self.path):
            database.migrate(self._connection)
        self._query("PRAGMA journal_mode = WAL")
        # The agent checkpoints when idle. This is for a stream that never lets up.
        self._query("PRAGMA wal_autocheckpoint = 4000")
        self._query("PRAGMA busy_timeout = 1000")

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        with database.explained(self.path), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def changed_elsewhere(self) -> bool:
        """Whether another process, such as `hrm-agent delete`, has written since this was last asked."""
        before, self._data_version = self._data_version, self._query("PRAGMA data_version")[0][0]
        return bool(before != self._data_version)

    @property
    def free_bytes(self) -> int:
        return shutil.disk_usage(self.path.parent).free

    @property
    def log_bytes(self) -> int:
        try:
            return self._log.stat().st_size
        except FileNotFoundError:
            return 0

    @property
    def cramped(self) -> bool:
        """Whether one more swallow could leave the log too large to be moved into the file."""
        return self.free_bytes < self.log_bytes + _SWALLOW_BYTES

    def require_room(self) -> None:
        """For the agent, which stops short of a log that cannot be emptied, and so never wiped."""
        if self.cramped and self.log_bytes:
            self.checkpoint(wipe=True)
        if self.cramped:
            raise database.StoreUnavailable(f"Cannot use {self.path}: its disk is full.")

    def require_writable(self, *, prove: bool) -> None:
        """Finds out what can be known without wearing the disk. `prove` also writes."""
        if not os.access(self.path, os.W_OK):
            raise database.StoreUnavailable(f"Cannot use {self.path}: it is read-only, or has gone.")
        if 0 <= resource.getrlimit(resource.RLIMIT_FSIZE)[0] <= max(self.path.stat().st_size, self.log_bytes):
            raise database.StoreUnavailable(f"Cannot use {self.path}: it is over the limit on a file's size.")
        self.require_room()
        with self.transaction():  # This fails while another program holds the store.
            if prove:
                self.set_fact("trial", uuid.uuid4().hex)

    @property
    def wipe_owed(self) -> bool:
        """Whether something was deleted that is still in the log, or not yet overwritten in the file."""
        return self.fact("wipe_owed") is not None

    def checkpoint(self, *, wipe: bool = False) -> None:
        """For the store's one owner. `wipe` also empties the log, unless a reader holds that off."""
        owed = self.fact("wipe_owed")
        busy = self._query(f"PRAGMA wal_checkpoint({'TRUNCATE' if wipe else 'PASSIVE'})")[0][0]
        if owed and wipe and not busy:
            self._query("DELETE FROM facts WHERE name = 'wipe_owed' AND value = ?", owed)

    def set_fact(self, name: str, value: str | None) -> None:
        if value is None:
            self._query("DELETE FROM facts WHERE name = ?", name)
        else:
            self._query("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, value)

    def revision_floor(self, study_id: str) -> int:
        """No lower than any revision that may have been published under this id, and is no longer stored."""
        return floors.of(self, study_id)

    def floor_facts(self) -> dict[str, str]:
        return dict(self._query("SELECT name, value FROM facts WHERE name GLOB ?", f"{floors.PREFIX}*"))

    def has_floors(self) -> bool:
        return bool(self._query("SELECT 1 FROM facts WHERE name GLOB ? LIMIT 1", f"{floors.PREFIX}*"))

    def save(self, study: Study, causes: Iterable[Received | Command], at: datetime) -> None:
        self._query(
            "INSERT INTO studies (study_id, changed_at, study) VALUES (?, ?, ?) "
            "ON CONFLICT (study_id) DO UPDATE SET changed_at = excluded.changed_at, study = excluded.study",
            *(study.study_id, at.timestamp(), study.model_dump_json()),
        )
        for cause in causes:
            self._remember(study.study_id, cause, at)

    def forget(self, study: Study, numbers: Iterable[int]) -> None:
        """Drops the rows of the history that were moved out of the study, and the refused copies of them."""
        self._connection.executemany("DELETE FROM history WHERE number = ?", zip(numbers))
        self._connection.executemany(
            "DELETE FROM refused WHERE study_id = ?1 "
            "AND coalesce(json_extract(rejected, '$.kept_as'), json_extract(rejected, '$.swallow_id')) = ?2",
            [(study.study_id, each.result.swallow_id) for each in study.moved],
        )

    def _remember(self, study_id: str, cause: Received | Command, at: datetime) -> None:
        row = (
            (cause.digest, cause.header.model_dump_json(), cause.packing.model_dump_json(), cause.samples)
            if isinstance(cause, Received)
            else (None, cause.model_dump_json(), None, None)
        )
        self._query(
            "INSERT INTO history (study_id, arrived_at, digest, message, packing, samples) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            *(study_id, at.isoformat(), *row),
        )

    def keep_refused(self, topic: str, payload: bytes, rejected: Rejected, at: datetime) -> None:
        last = self._query("SELECT number, total_bytes FROM refused ORDER BY number DESC LIMIT 1")
        number, total_bytes = last[0] if last else (0, 0)
        number, total_bytes = number + 1, total_bytes + len(payload)
        self._query(
            "DELETE FROM refused WHERE number <= ? OR total_bytes <= ?",
            *(number - KEPT_REFUSALS, total_bytes - KEPT_REFUSAL_BYTES),
        )
        self._query(
            "INSERT INTO refused VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(
                number,
                total_bytes,
                at.timestamp(),
                rejected.study_id,
                topic,
                rejected.model_dump_json(),
                payload,
            ),
        )

    def times_refused(self, rejected: Rejected) -> int:
        return len(self._query("SELECT 1 FROM refused WHERE rejected = ?", rejected.model_dump_json()))

    def keep_bundle(self, model_id: str, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            self._query("INSERT OR IGNORE INTO bundles VALUES (?, ?, ?)", model_id, name, content)

    def enqueue(self, study_id: str | None, topic: Topic, payload: str) -> Outgoing:
        insert = "INSERT INTO outbox (study_id, topic, payload) VALUES (?, ?, ?)"
        return Outgoing(
            self._connection.execute(insert, (study_id, topic, payload)).lastrowid or 0, topic, payload
        )

    def outbox(self) -> list[Outgoing]:
        return [
            Outgoing(*row) for row in self._query("SELECT number, topic, payload FROM outbox ORDER BY number")
        ]

    def dequeue(self, numbers: Iterable[int]) -> None:
        self._connection.executemany("DELETE FROM outbox WHERE number = ?", zip(numbers))

    def delete(self, study_id: str, most_bytes: int) -> bool:
        """Whether it is all gone. Overwriting goes through the log, so a full disk takes several calls."""
        self.owe_wipe()
        if floor := floors.highest(self, study_id):
            self.set_fact(floors.name(study_id), str(max(floor, floors.own(self, study_id))))
        if not self._delete_rows(most_bytes, "study_id = ?", study_id, tables=("history", "refused")):
            return False
        for table in ("studies", "outbox"):
            self._query(f"DELETE FROM {table} WHERE study_id = ?", study_id)
        self._query("DELETE FROM facts WHERE name = 'current' AND value = ?", study_id)
        named = "coalesce(json_extract(value, '$.rejected.study_id'), ?1) = ?1"
        self._query(f"DELETE FROM facts WHERE name = 'refusal' AND {named}", study_id)
        return True

    def delete_refused(self, before_s: float, unnamed_before_s: float, most_bytes: int) -> bool:
        """As `delete`, by the time of arrival. Messages with no readable id have a time of their own."""
        old = "arrived_at < ? OR (study_id IS NULL AND arrived_at < ?)"
        return self._delete_rows(most_bytes, old, before_s, unnamed_before_s, tables=("refused",))

    def next_change_s(self, after: datetime) -> float:
        """When the oldest of the studies that have changed since then last did so."""
        rows = self._query("SELECT min(changed_at) FROM studies WHERE changed_at >= ?", after.timestamp())
        return float(rows[0][0] or "inf")

    def _delete_rows(self, most_bytes: int, where: str, *values: object, tables: tuple[str, ...]) -> bool:
        deleted_bytes = 0
        for table in tables:
            content = "samples" if table == "history" else "payload"
            sizes = f"SELECT number, coalesce(length({content}), 0) FROM {table} WHERE {where}"
            for number, size in self._query(sizes, *values):
                if deleted_bytes and deleted_bytes + size > most_bytes:
                    return False
                self._query(f"DELETE FROM {table} WHERE number = ?", number)
                self.owe_wipe()
                deleted_bytes += size
        return True

    def owe_wipe(self) -> None:
        self.set_fact("wipe_owed", uuid.uuid4().hex)
