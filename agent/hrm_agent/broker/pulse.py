"""Whether the broker still answers. MQTT's own keep-alive takes half a minute to tell."""

import time
from collections.abc import Callable

_QUIET_S = 1
"""After this long with no byte from the broker, it is asked for one."""
_ANSWER_S = 3


class Pulse:
    def __init__(self, ping: Callable[[], object]) -> None:
        self.silent = False
        self.lulls = 0
        """How often the broker has had nothing to send for a while."""
        self._ping = ping
        self._heard_at = time.monotonic()
        self._asked_at: float | None = None

    def take(self, readable: bool) -> None:
        """Judges only by a fresh look at the socket, so neither a busy box nor a long message is silence."""
        now = time.monotonic()
        if readable:
            self._heard_at, self._asked_at, self.silent = now, None, False
        elif self._asked_at is not None:
            self.silent = now - self._asked_at >= _ANSWER_S
        elif now - self._heard_at >= _QUIET_S:
            self._ping()
            self._asked_at = now
            self.lulls += 1
