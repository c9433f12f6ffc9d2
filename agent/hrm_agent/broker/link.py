"""One connection to the broker, driven by the thread that holds it.

With no network thread a swallow is read on the thread that received it. A lost connection is never revived,
so no acknowledgement or queued message can outlive it.
"""

import select
import socket
import ssl
import time
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

from paho.mqtt.client import PINGREQ, Client, ConnectFlags, MQTTMessage, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from hrm_agent.broker.outflow import Outflow, Packet
from hrm_agent.broker.pulse import Pulse
from hrm_agent.broker.settings import BrokerSettings
from hrm_agent.contract.messages import Topic, topic
from hrm_agent.errors import HrmError

_KEEPALIVE_S = 15
_PATIENCE_S = 10
_LOOK_S = 0.25
_SESSION_NEVER_EXPIRES = 0xFFFFFFFF
# paho holds whole packets in memory, so the broker is asked for few at a time, and for no huge one.
_IN_FLIGHT = 2
_LARGEST_PACKET_BYTES = 32 * 2**20
_ECHO = b'{"probe": true}'


class BrokerError(HrmError):
    """The broker cannot be reached, or will not have us."""


class _NoAnswer(BrokerError):
    """As from a broker that does not speak this version of MQTT."""


@dataclass(frozen=True)
class Delivery:
    topic: Topic
    """The last level only."""
    payload: bytes
    retained: bool | None
    """None where only `Link.retains` can tell."""
    blank: bool
    """It only tests its topic, or clears what was retained there."""
    acknowledge: Callable[[], object]


class Link:
    def __init__(self, settings: BrokerSettings, v5: bool, last_will: bytes | None) -> None:
        self.inbox: deque[Delivery] = deque()
        self.out = Outflow(
            lambda packet: self._client.publish(packet.topic, packet.payload, 1, packet.retain).mid
        )
        # paho has no public way to ping.
        self.pulse = Pulse(lambda: self._client._send_simple_command(PINGREQ))
        self.awaited_echoes: set[Topic] = set()
        self.probe: bytes | None = None
        """The last message on that topic, which jumps the queue."""
        self.session_present = False
        self._settings, self._v5, self._lasting = settings, v5, last_will is not None
        self._connack: ReasonCode | None = None
        self._suback: list[ReasonCode] | None = None
        self._unsubscribed = self._dropped = False
        self._lookout: Link | None = None
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            f"hrm-agent-{settings.station}" if self._lasting else f"hrm-{uuid.uuid4().hex[:19]}",
            clean_session=None if v5 else not self._lasting,
            protocol=MQTTv5 if v5 else MQTTv311,
            reconnect_on_failure=False,
            manual_ack=self._lasting,
        )
        client.max_inflight_messages = 0  # paho's window is fixed before the broker has named its own.
        client.username_pw_set(*settings.login())
        if context := settings.tls():
            client.tls_set_context(context)
        if last_will is not None:
            client.will_set(topic(settings.station, "status"), last_will, qos=1, retain=True)
        client.on_socket_open = lambda _, __, sock: sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore[attr-defined]
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_unsubscribe = self._on_unsubscribe
        client.on_publish = self._on_publish
        client.on_message = self._on_message

    @classmethod
    def open(cls, settings: BrokerSettings, topics: Sequence[Topic], last_will: bytes | None = None) -> Link:
        """Returns once subscribed.

        A last will marks the station's agent, whose session lasts, and who acknowledges each delivery itself.
        """
        try:
            return cls(settings, settings.mqtt_version != "3.1.1", last_will)._connect(topics)
        except _NoAnswer:
            if settings.mqtt_version != "auto":
                raise
        return cls(settings, False, last_will)._connect(topics)

    @property
    def alive(self) -> bool:
        return not self._dropped and self._client.socket() is not None

    def publish(
        self, name: Topic, payload: bytes | str, *, retain: bool = False, receipt: int | None = None
    ) -> None:
        if self.alive:
            content = payload.encode() if isinstance(payload, str) else payload
            self.out.add(Packet(topic(self._settings.station, name), content, retain, receipt))

    def send_echo(self, name: Topic) -> None:
        """A test that no agent takes for a message. At QoS 0 it is not queued for one that is away."""
        self.awaited_echoes.add(name)
        self._client.publish(topic(self._settings.station, name), _ECHO)

    def retains(self, delivery: Delivery) -> bool | None:
        """Whether the broker keeps this very message. None if it did not answer, which ends the link.

        MQTT 3.1.1 shows the retain flag only to a new subscriber. That needs a second connection: on this
        one, the copy would wait behind the swallows that are not yet acknowledged.
        """
        if self._lookout is None:
            return False
        kept = self._lookout._fetch_retained(delivery.topic)
        if kept is None:
            self._drop()
            return None
        return delivery.payload in kept

    def subscribe(self, topics: Sequence[Topic]) -> None:
        """Returns once the broker has agreed."""
        wanted: list[Any] = []
        for name in topics:
            qos = 0 if name == "probe" else 1  # A probe asks about the present, so it must not be queued.
            options = SubscribeOptions(qos, retainAsPublished=self._lasting) if self._v5 else qos
            wanted.append((topic(self._settings.station, name), options))
        self._suback = None
        self._client.subscribe(wanted)
        self.wait(lambda: self._suback is not None, _PATIENCE_S)
        if self._suback is None:
            raise self._error("did not answer the subscription")
        for name, answer in zip(topics, self._suback, strict=False):
            if answer.is_failure and name != "probe":
                raise self._error(f"refused the subscription to {name}. Check its ACL")

    def pump(self, timeout_s: float, *, waker: socket.socket | None = None, read: bool = True) -> None:
        """Waits for traffic, or for `waker` to be readable, and moves what it can."""
        sock: Any = self._client.socket()
        if not self.alive:
            return
        buffered = read and isinstance(sock, ssl.SSLSocket) and sock.pending()
        readers = [each for each in (sock if read else None, waker) if each]
        writers = [sock] if self._client.want_write() else []
        readable, writable, _ = select.select(readers, writers, [], 0 if buffered else timeout_s)
        if read:
            self.pulse.take(bool(buffered) or sock in readable)
        if buffered or sock in readable:
            self._client.loop_read()
            self.out.flush()
        if writable:
            self._client.loop_write()
        self._client.loop_misc()
        if lookout := self._lookout:
            lookout.pump(0)
            if not (self.alive and lookout.alive):
                self._drop()

    def wait(self, done: Callable[[], object], timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while not done() and self.alive and (left_s := deadline - time.monotonic()) > 0:
            self.pump(min(left_s, _LOOK_S))
        return bool(done())

    def close(self) -> None:
        if self._lookout:
            self._lookout.close()
        self._client.disconnect()
        self._drop()

    def __enter__(self) -> Link:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self, topics: Sequence[Topic]) -> Link:
        if self._lasting and not self._v5:
            self._lookout = Link(self._settings, False, None)._connect([])
        options: dict[str, Any] = {}
        if self._v5:
            properties: Any = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            if self._lasting:
                properties.SessionExpiryInterval = _SESSION_NEVER_EXPIRES
                properties.ReceiveMaximum = _IN_FLIGHT
                properties.MaximumPacketSize = _LARGEST_PACKET_BYTES
            options = {"clean_start": not self._lasting, "properties": properties}
        try:
            self._client.connect(self._settings.host, self._settings.port, _KEEPALIVE_S, **options)
        except ssl.SSLCertVerificationError as error:
            cause = error.verify_message.rstrip(".")
            raise self._error(f"has a certificate that cannot be trusted ({cause}). Check ca_file") from None
        except ssl.SSLError as error:
            raise self._error(
                f"failed the TLS handshake ({error.reason}). Check the port and cert_file"
            ) from None
        except OSError as error:
            advice = "Check that it is running" + ", with TLS on this port" * self._settings.encrypted
            raise self._error(f"cannot be reached ({error.strerror or error}). {advice}") from None
        self.wait(lambda: self._connack is not None, _PATIENCE_S)
        if self._connack is None or self._connack == "Unsupported protocol version":
            raise self._error(
                "did not accept the connection. Check whether it needs TLS or a cert_file", _NoAnswer
            )
        if self._connack.is_failure:
            raise self._error(f"refused the connection ({self._connack}). Check username and password")
        if topics:
            self.subscribe(topics)
        return self

    def _fetch_retained(self, name: Topic) -> list[bytes] | None:
        """What is retained comes after the answer to subscribing, and before that to unsubscribing."""
        self._suback, self._unsubscribed = None, False
        self._client.subscribe(topic(self._settings.station, name))
        if self.wait(lambda: self._suback or self.pulse.silent, _PATIENCE_S) and self._suback:
            self._client.unsubscribe(topic(self._settings.station, name))
            self.wait(lambda: self._unsubscribed or self.pulse.silent, _PATIENCE_S)
        kept = [each.payload for each in self.inbox if each.retained]
        self.inbox.clear()
        return kept if self._unsubscribed else None

    def _error(self, what: str, kind: type[BrokerError] = BrokerError) -> BrokerError:
        self._drop()
        return kind(f"The broker at {self._settings.address} {what}.")

    def _drop(self) -> None:
        if self._lookout:
            self._lookout._drop()
        if sock := self._client.socket():
            sock.close()
        self._dropped = True

    def _on_connect(self, _: Client, __: Any, flags: ConnectFlags, reason: ReasonCode, limits: Any) -> None:
        self._connack, self.session_present = reason, flags.session_present
        self.out.obey(limits)

    def _on_subscribe(self, _: Client, __: Any, ___: int, reasons: list[ReasonCode], ____: Any) -> None:
        self._suback = reasons

    def _on_unsubscribe(self, *_: Any) -> None:
        self._unsubscribed = True

    def _on_publish(self, _: Client, __: Any, mid: int, reason: ReasonCode, ___: Any) -> None:
        self.out.settle(mid, str(reason) if reason.is_failure else None)

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        name, mid, qos = cast(Topic, message.topic.rpartition("/")[2]), message.mid, message.qos
        payload = bytes(message.payload)
        if name == "probe":
            self.probe = payload
            client.ack(mid, qos)
            return
        if echo := payload == _ECHO:
            self.awaited_echoes.discard(name)
        retained = message.retain or (False if self._v5 else None)
        blank = echo or (not payload and retained is not False)
        self.inbox.append(
            Delivery(name, payload, retained, blank, lambda: self.alive and client.ack(mid, qos))
        )
