"""What one connection has to publish, within the broker's limits on size and number."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

_MOST_IN_FLIGHT = 20
"""Where the broker names no lower Receive Maximum. MQTT 3.1.1 cannot, and its brokers take this many."""
_HEADER_BYTES = 10
"""The most that MQTT adds to a topic and its payload."""


class Packet(NamedTuple):
    topic: str
    payload: bytes
    retain: bool
    receipt: int | None

    @property
    def size(self) -> int:
        return _HEADER_BYTES + len(self.topic.encode()) + len(self.payload)


class Outflow:
    def __init__(self, send: Callable[[Packet], int]) -> None:
        """`send` returns the number by which the broker will answer."""
        self.confirmed: list[int] = []
        """The receipts of the messages that the broker has taken."""
        self.refusal: str | None = None
        """Why the broker last refused a message. Only MQTT 5 tells."""
        self.too_large: set[int | None] = set()
        """The receipts of the messages that were left out, since the broker would hang up on them."""
        self._send = send
        self._waiting: deque[Packet] = deque()
        self._in_flight: dict[int, Packet] = {}
        self._suspects: set[Packet] = set()
        self._window = _MOST_IN_FLIGHT
        self._stated_bytes = self._learnt_bytes = math.inf

    @property
    def unconfirmed(self) -> int:
        return len(self._waiting) + len(self._in_flight)

    @property
    def receipts(self) -> set[int | None]:
        """Of the messages that are on their way."""
        return {packet.receipt for packet in (*self._waiting, *self._in_flight.values())}

    def obey(self, properties: object) -> None:
        """Takes the limits that an MQTT 5 broker states as it accepts the connection."""
        self._window = min(self._window, getattr(properties, "ReceiveMaximum", self._window))
        self._stated_bytes = getattr(properties, "MaximumPacketSize", math.inf)

    def learn_from(self, earlier: Outflow) -> None:
        """A broker that states no limit just hangs up. `earlier` is of the connection that was lost.

        The messages that were then in flight are tried alone. One that costs this connection too shows the
        limit. A connection that ends with none in flight forgets it, since the broker may have been mended.
        """
        self._suspects = set(earlier._in_flight.values())
        if self._suspects:
            self._learnt_bytes = earlier._learnt_bytes
        if len(self._suspects) == 1 and self._suspects <= earlier._suspects:
            self._learnt_bytes = self._suspects.pop().size - 1

    def add(self, packet: Packet) -> None:
        if packet.size > min(self._stated_bytes, self._learnt_bytes):
            self.too_large.add(packet.receipt)
        else:
            self._waiting.append(packet)
            self.flush()

    def flush(self) -> None:
        while self._waiting and self._has_room_for(self._waiting[0]):
            packet = self._waiting.popleft()
            self._in_flight[self._send(packet)] = packet

    def settle(self, number: int, refusal: str | None) -> None:
        """The broker has answered."""
        if packet := self._in_flight.pop(number, None):
            self._suspects.discard(packet)
            if refusal:
                self.refusal = refusal
            elif packet.receipt is not None:
                self.confirmed.append(packet.receipt)

    def _has_room_for(self, packet: Packet) -> bool:
        alone = self._suspects and not self._suspects.isdisjoint((packet, *self._in_flight.values()))
        return len(self._in_flight) < (1 if alone else self._window)
