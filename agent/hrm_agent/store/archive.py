"""Reads a station's store. Safe from any thread, and while the agent runs."""

import sqlite3
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from hrm_agent.contract import wire
from hrm_agent.contract.messages import Command, Refused, Rejected, SwallowHeader
from hrm_agent.domain.pressures import Pressures
from hrm_agent.errors import HrmError
from hrm_agent.store import database
from hrm_agent.study.record import Study


@dataclass(frozen=True)
class Refusal:
    number: int
    arrived_at: datetime
    topic: str
    rejected: Rejected


def has_store(state_dir: Path) -> bool:
    """False only for a folder that never had one: the lock file is empty until then."""
    file, lock = state_dir / database.FILE, state_dir / database.LOCK
    if not file.exists() and lock.exists() and lock.stat().st_size:
        raise database.StoreDamaged(file, "the file has gone")
    return file.exists()


class Archive:
    def __init__(self, state_dir: Path, connection: sqlite3.Connection | None = None) -> None:
        self.path = state_dir / database.FILE
        self._connection = connection or database.connect(self.path)
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def verify(self, *tables: str) -> None:
        with self._lock:
            database.verify(self._connection, self.path, tables)

    def verify_studies(self) -> None:
        """Reads every study and swallow. SQLite checks how its pages hang together, not what is in them."""
        if damaged := [study_id for study_id in self.study_ids() if not self._reads_back(study_id)]:
            named = ", ".join(map(repr, damaged[:20]))
            raise HrmError(
                f"The store is damaged, in {len(damaged)} of its studies: {named}. "
                "Restore an earlier backup, or give them up with `hrm-agent delete`."
            )

    def fact(self, name: str) -> str | None:
        return next((value for (value,) in self._query("SELECT value FROM facts WHERE name = ?", name)), None)

    def study(self, study_id: str) -> Study | None:
        return next(iter(self._studies("WHERE study_id = ?", study_id)), None)

    def study_ids(self, changed_before: datetime | None = None) -> list[str]:
        """Oldest first."""
        limit = changed_before.timestamp() if changed_before else float("inf")
        rows = self._query("SELECT study_id FROM studies WHERE changed_at < ? ORDER BY number", limit)
        return [study_id for (study_id,) in rows]

    def page(self, limit: int = 50, offset: int = 0, containing: str = "") -> list[Study]:
        """Newest first."""
        chosen = f"SELECT number FROM studies WHERE {_CONTAINS} ORDER BY number + 0 DESC LIMIT ? OFFSET ?"
        return self._studies(f"WHERE number IN ({chosen}) ORDER BY number DESC", containing, limit, offset)

    def count(self, containing: str = "") -> int:
        return int(self._query(f"SELECT count(*) FROM studies WHERE {_CONTAINS}", containing)[0][0])

    def received(self, study_id: str, digest: str) -> wire.Received:
        """The first message of the study with this content. Raises KeyError if there is none."""
        for _, *row in self._query(f"{_HISTORY} AND digest = ? LIMIT 1", study_id, digest):
            return self._received(*row)
        raise KeyError(digest)

    def swallow(self, study_id: str, digest: str) -> Pressures:
        return self.received(study_id, digest).swallow

    def pressures(self, study: Study) -> Callable[[str], Pressures]:
        return lambda swallow_id: self.swallow(study.study_id, study.entries[swallow_id].digest)

    def history(self, study_id: str) -> list[wire.Received | Command]:
        """All that changed the study, in order."""
        return [message for _, message in self.numbered_history(study_id)]

    def numbered_history(self, study_id: str) -> list[tuple[int, wire.Received | Command]]:
        rows = self._query(f"{_HISTORY} ORDER BY number", study_id)
        return [
            (number, self._received(*row) if row[0] else wire.decode_command(row[1])) for number, *row in rows
        ]

    def refusals(self) -> list[Refusal]:
        rows = self._query("SELECT number, arrived_at, topic, rejected FROM refused ORDER BY number")
        return [
            Refusal(number, datetime.fromtimestamp(at, UTC), topic, Rejected.model_validate_json(rejected))
            for number, at, topic, rejected in rows
        ]

    def refused_swallows(self, study_id: str) -> list[Rejected]:
        rows = self._query("SELECT rejected FROM refused WHERE study_id = ? AND topic = 'swallow'", study_id)
        return [Rejected.model_validate_json(rejected) for (rejected,) in rows]

    def refused_study_ids(self) -> list[str]:
        return [
            study_id for (study_id,) in self._query("SELECT study_id FROM refused WHERE study_id NOT NULL")
        ]

    def refused_payload(self, number: int) -> bytes | None:
        rows = self._query("SELECT payload FROM refused WHERE number = ?", number)
        return next((payload for (payload,) in rows), None)

    def bundle_files(self, model_id: str) -> dict[str, bytes]:
        return dict(self._query("SELECT name, content FROM bundles WHERE model_id = ?", model_id))

    def _query(self, sql: str, *values: object) -> list[Any]:
        with self._lock, database.explained(self.path):
            return self._connection.execute(sql, values).fetchall()

    def _reads_back(self, study_id: str) -> bool:
        try:
            study = self.study(study_id)
            kept = {each.digest for each in self.history(study_id) if isinstance(each, wire.Received)}
            whole = study is None or all(entry.digest in kept for entry in study.entries.values())
            return whole or self.study(study_id) is None  # It may have been deleted meanwhile.
        except database.StoreDamaged, Refused:
            return False

    def _studies(self, clause: str, *values: object) -> list[Study]:
        rows = self._query(f"SELECT CAST(study AS BLOB) FROM studies {clause}", *values)
        try:
            return [Study.model_validate_json(text) for (text,) in rows]
        except ValidationError:
            raise database.StoreDamaged(self.path, "a study cannot be read") from None

    def _received(self, digest: str, message: bytes, packing: str, samples: bytes) -> wire.Received:
        try:
            header = SwallowHeader.model_validate_json(message)
            received = wire.unpack(header, wire.Layout.model_validate_json(packing), samples)
        except ValueError, Refused:
            received = None
        if received is None or received.digest != digest:
            raise database.StoreDamaged(self.path, "a swallow no longer matches its digest")
        return received


_CONTAINS = "instr(lower(study_id), lower(?))"
_HISTORY = "SELECT number, digest, CAST(message AS BLOB), packing, samples FROM history WHERE study_id = ?"
