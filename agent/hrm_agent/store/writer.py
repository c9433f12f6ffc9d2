"""Writes a station's store."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from hrm_agent.contract.messages import Command, Rejected, Topic
from hrm_agent.contract.wire import Received
from hrm_agent.store import database
from hrm_agent.store.archive import Archive
from hrm_agent.study.record import Study

KEPT_REFUSALS = 1000
KEPT_REFUSAL_BYTES = 64 * 2**20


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
        self.wipe_owed = False
        """Something may have been deleted that is still in the log, or not yet overwritten in the file."""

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
        changed = bool(before != self._data_version)
        self.wipe_owed |= changed
        return changed

    def checkpoint(self, *, wipe: bool = False) -> None:
        """`wipe` also empties the log. A reader, such as a backup, can hold that off until a later call."""
        wipe |= self.wipe_owed
        busy = self._query(f"PRAGMA wal_checkpoint({'TRUNCATE' if wipe else 'PASSIVE'})")[0][0]
        self.wipe_owed = wipe and bool(busy)

    def set_fact(self, name: str, value: str) -> None:
        self._query("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, value)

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

    def revision_floor(self, study_id: str) -> int:
        return 0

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

    def delete(self, study_id: str) -> None:
        for table in ("studies", "history", "outbox", "refused"):
            self._query(f"DELETE FROM {table} WHERE study_id = ?", study_id)
        self._query("DELETE FROM facts WHERE name = 'current' AND value = ?", study_id)

    def delete_refused(self, before: datetime) -> None:
        self._query("DELETE FROM refused WHERE arrived_at < ?", before.timestamp())
