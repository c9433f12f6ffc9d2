"""Deletes studies from everywhere that the state folder keeps or knows of them."""

import contextlib
import math
import mmap
import shutil
import time
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Self

from pydantic_core import to_json

from hrm_agent.store import retention
from hrm_agent.store.backups import remove_partial_copies
from hrm_agent.store.database import StoreDamaged, StoreUnavailable
from hrm_agent.store.folder import unattended
from hrm_agent.store.restoring import former_stores, open_sound
from hrm_agent.store.writer import Store
from hrm_agent.study.clock import Moment
from hrm_agent.study.record import Study

_LARGEST_LOG_BYTES = 32 * 2**20
_AGENT_WIPES_S = 5
"""The agent empties the log in its first idle second."""
_POLL_S = 0.05


class Eraser:
    """For whoever has borrowed the reserve. `owner` is the agent, which alone checkpoints while it runs."""

    def __init__(self, store: Store, *, owner: bool) -> None:
        self._store, self._owner = store, owner
        self._stores = [store]
        self._damaged: list[Path] = []
        with contextlib.ExitStack() as stack:
            for folder in former_stores(store.path.parent):
                if former := open_sound(folder, quickly=owner):
                    self._stores.append(stack.enter_context(former))
                else:
                    self._damaged.append(folder)
            self._opened = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def unknown(self, study_ids: Iterable[str]) -> list[str]:
        known = {each for store in self._stores for each in (*store.study_ids(), *store.refused_study_ids())}
        return sorted(each for each in set(study_ids) - known if not self.damaged_stores_with([each]))

    def expired(self, days: int, now: Moment) -> list[str]:
        """A study that is in several stores goes by its latest change."""
        by_store = [(store, retention.expired(store, days, now)) for store in self._stores]
        kept = {each for store, old in by_store for each in set(store.study_ids()).difference(old)}
        return list(dict.fromkeys(each for _, old in by_store for each in old if each not in kept))

    def damaged_stores_with(self, study_ids: list[str], before: datetime | None = None) -> list[Path]:
        """Those that hold one of the studies, or only such as are from `before`. They can only go whole."""
        return [
            folder
            for folder in self._damaged
            if (before and _older(folder, before)) or _mentions(folder, study_ids)
        ]

    def erase(self, study_ids: list[str], refused_before: datetime | None = None) -> list[str]:
        """Returns what the user must be told."""
        state_dir, remarks = self._store.path.parent, []
        # This comes first, since it may make room.
        for folder in remove_partial_copies(state_dir):
            remarks.append(f"An interrupted backup left {folder}, which this user cannot remove. Delete it.")
        origins = [each for study_id in study_ids for each in _origins(self._store, study_id)]
        emptied = [each.study_id for each in origins if not each.entries]
        self._erase_from(self._store, [*study_ids, *emptied], refused_before)
        for former in self._stores[1:]:
            try:
                unparted = [each.study_id for each in origins if _still_holds_moved(former, each)]
                self._erase_from(former, [*study_ids, *unparted], refused_before)
            except StoreDamaged:
                self._damaged.append(former.path.parent)
        for folder in self.damaged_stores_with(study_ids, refused_before):
            try:
                shutil.rmtree(folder)
            except OSError as error:
                raise StoreUnavailable(f"Cannot remove {folder}: {error.strerror}.") from None
            remarks.append(f"The damaged former store {folder} held a deleted study, and has been removed.")
        if any(store.wipe_owed for store in self._stores if store.path.parent not in self._damaged):
            remarks.append(
                "The store is being read, as by a backup, so the deleted bytes are not yet overwritten. "
                "A running agent does that as soon as it can."
            )
        return remarks

    def _erase_from(self, store: Store, study_ids: list[str], refused_before: datetime | None) -> None:
        """One commit each, so that a running agent never waits long."""
        for study_id in study_ids:
            self._in_parts(store, partial(store.delete, study_id))
        # A message with no readable id may be any study's. Retention spares those that a kept study precedes.
        before_s = refused_before.timestamp() if refused_before else -math.inf
        unnamed_before_s = store.next_change_s(refused_before) if refused_before else math.inf
        self._in_parts(
            store, partial(store.delete_refused, before_s, unnamed_before_s if study_ids else before_s)
        )
        self._wipe(store)

    def _in_parts(self, store: Store, delete: Callable[[int], bool]) -> None:
        done = False
        while not done:
            if store.log_bytes > min(_LARGEST_LOG_BYTES, store.free_bytes // 2):
                with store.transaction():
                    store.owe_wipe()
                self._wipe(store)
                if store.wipe_owed and store.log_bytes > store.free_bytes:
                    raise StoreUnavailable(
                        f"The disk of {store.path} is full, and its log cannot be emptied. "
                        "Let any backup end, or free a few MB, and delete again."
                    )
            with store.transaction():
                done = delete(store.free_bytes // 2)

    def _wipe(self, store: Store) -> None:
        deadline = time.monotonic() + _AGENT_WIPES_S
        while store.wipe_owed and time.monotonic() < deadline:
            with unattended(store.path.parent) as alone:
                if alone or self._owner:
                    store.checkpoint(wipe=True)
                    return
            time.sleep(_POLL_S)


def _origins(store: Store, study_id: str) -> list[Study]:
    """The studies from which swallows were moved into this one."""
    with contextlib.suppress(StoreDamaged):
        study = store.study(study_id)
        origin_ids = {each.moved_from for each in study.corrections} if study else set()
        return [origin for each in origin_ids if each and (origin := store.study(each))]
    return []


def _still_holds_moved(former: Store, origin: Study) -> bool:
    """Whether a former store has this study as it was before swallows were moved out of it."""
    old = former.study(origin.study_id)
    moved = {each.digest for each in origin.moved}
    return old is not None and any(each.digest in moved for each in old.entries.values())


def _older(folder: Path, than: datetime) -> bool:
    written = (each for each in folder.iterdir() if not each.name.endswith("-shm"))  # Reading touches that.
    return all(each.stat().st_mtime < than.timestamp() or not each.stat().st_size for each in written)


def _mentions(folder: Path, study_ids: list[str]) -> bool:
    """Whether a store that cannot be read has one of these ids among its bytes, as a study's id."""
    wanted = [b'"study_id":' + to_json(each) for each in study_ids]
    for path in folder.iterdir():
        if wanted and path.stat().st_size:
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                if any(content.find(each) >= 0 for each in wanted):
                    return True
    return False
