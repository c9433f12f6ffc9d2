"""The chores that wait until no message does."""

import contextlib
import shutil
import time
from datetime import timedelta

import structlog

from hrm_agent.service.alarms import Alarms
from hrm_agent.service.worker import Worker
from hrm_agent.store import retention
from hrm_agent.store.database import StoreUnavailable
from hrm_agent.store.erasing import Eraser
from hrm_agent.store.reserve import Reserve
from hrm_agent.store.writer import Store
from hrm_agent.study.clock import Moment

_LOW_BYTES = 200 * 2**20
_LOW_SHARE = 0.05
_RETENTION_EVERY_S = 3600
_DELETED_AT_ONCE = 5

log = structlog.get_logger()


class Upkeep:
    def __init__(self, store: Store, worker: Worker, alarms: Alarms, retention_days: int | None) -> None:
        self._store, self._worker, self._alarms, self._days = store, worker, alarms, retention_days
        self._retention_due = time.monotonic()
        self._reserve = Reserve(store.path.parent)

    def run(self) -> None:
        self._worker.refresh()
        disk = shutil.disk_usage(self._store.path.parent)
        self._alarms.set("disk_low", disk.free < min(_LOW_BYTES, _LOW_SHARE * disk.total))
        if self._days and time.monotonic() >= self._retention_due:
            # While `hrm-agent delete` has the reserve, retention waits.
            with contextlib.suppress(BlockingIOError), self._reserve.borrowed(wait=False):
                if not self._retain(self._days):
                    self._retention_due = time.monotonic() + _RETENTION_EVERY_S
        wipe = self._store.wipe_owed
        if wipe or self._worker.delivered:
            # In this order the tidying starts the log anew, which would cost the next swallow a second sync.
            self._store.checkpoint(wipe=wipe)
            self._worker.tidy()
        self.keep_room()

    def keep_room(self) -> None:
        """The disk may fill at any moment, and a deletion must then begin by emptying the log."""
        if not self._reserve.cover(self._store.log_bytes):
            with contextlib.suppress(StoreUnavailable):
                self._store.checkpoint()

    def _retain(self, days: int) -> bool:
        """Whether there is more to do soon."""
        now = Moment.now()
        self._alarms.set("clock_jumped", retention.clock_jumped(self._store, now))
        if "clock_jumped" in self._alarms:
            return True
        retention.trust_clock(self._store, now)
        current = self._worker.current
        under_way = current.study_id if current and not current.closed_by(now) else None
        with Eraser(self._store, owner=True) as eraser:
            expired = [each for each in eraser.expired(days, now) if each != under_way]
            batch = expired[:_DELETED_AT_ONCE]
            for remark in eraser.erase(batch, now.time - timedelta(days=days)):
                log.warning(remark)
        if current and current.study_id in batch:
            self._worker.current = None
        if batch:
            log.info("studies deleted", study_ids=batch, retention_days=days)
        return len(expired) > len(batch)
