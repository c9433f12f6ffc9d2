"""Elapsed time on a box whose calendar clock may jump."""

import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from hrm_agent.domain.record import Record

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_LINUX = _BOOT_ID.exists()
_BOOT = _BOOT_ID.read_text()[:13] if _LINUX else uuid.uuid4().hex
_STARTED_S = time.monotonic()


class Moment(Record):
    time: datetime
    boot: str
    uptime_s: float

    @classmethod
    def now(cls) -> Moment:
        # Unlike the monotonic clock, this one runs on while the box is suspended.
        uptime_s = time.clock_gettime(time.CLOCK_BOOTTIME) if _LINUX else time.monotonic() - _STARTED_S
        return cls(time=datetime.now(UTC), boot=_BOOT, uptime_s=round(uptime_s, 3))

    def seconds_since(self, earlier: Moment) -> float:
        if self.boot == earlier.boot and self.uptime_s >= earlier.uptime_s:
            return self.uptime_s - earlier.uptime_s
        # Across a reboot only the calendar is left, but no less than the uptime has passed.
        return max(abs((self.time - earlier.time).total_seconds()), self.uptime_s)
