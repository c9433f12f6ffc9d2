"""Tells systemd that the agent is ready, alive or stopping. Does nothing when systemd did not start it."""

import contextlib
import os
import socket
import time


class Notifier:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        self.feed_every_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 / 4 or float("inf")
        self._fed = time.monotonic()

    def notify(self, state: str) -> None:
        if self._address:
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
                sock.sendto(state.encode(), socket.MSG_DONTWAIT, self._address)

    def feed_watchdog(self) -> None:
        if time.monotonic() - self._fed >= self.feed_every_s:
            self._fed = time.monotonic()
            self.notify("WATCHDOG=1")
