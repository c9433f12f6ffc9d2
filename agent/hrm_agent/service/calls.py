"""Hands work from other threads to the agent's, and wakes it."""

import contextlib
import queue
import socket
from collections.abc import Callable


class Calls:
    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self.waker, self._sender = socket.socketpair()
        self.waker.setblocking(False)
        self._sender.setblocking(False)

    @property
    def pending(self) -> bool:
        return not self._queue.empty()

    def add(self, function: Callable[[], None]) -> None:
        """Makes `waker` readable. It is safe from any thread."""
        self._queue.put(function)
        with contextlib.suppress(OSError):
            self._sender.send(b"!")

    def run(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self.waker.recv(4096)
        while self.pending:
            self._queue.get()()

    def close(self) -> None:
        self.waker.close()
        self._sender.close()
