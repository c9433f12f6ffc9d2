"""What is wrong with the agent just now, in words for `status` and the screen."""

from collections.abc import Callable

import structlog

from hrm_agent.contract.messages import Alarm, AlarmCode

_MESSAGES: dict[AlarmCode, str] = {
    "disk_full": "The disk is full, or cannot be written. "
    "Swallows wait at the broker, unread, until there is room.",
    "disk_low": "The disk is nearly full. Free some space before the next study.",
    "session_lost": "The broker lost its queue, so swallows sent during the outage may be missing. "
    "Check the count, and send them again.",
    "cannot_hear": "The agent's own test messages do not reach it, so swallows or commands may not either. "
    "Let it read and write both topics in the broker's ACL.",
    "answer_too_large": "An answer is over the broker's limit, so the console lacks it. It is kept. "
    "Raise the limit (max_packet_size), and restart the broker.",
    "publish_refused": "The broker refuses the agent's answers. They are kept. Check the broker's ACL.",
    "station_taken": "Another agent is serving this station, so this one gets no swallows. Stop one of them.",
    "clock_jumped": "The clock has jumped ahead, so old studies are not being deleted. "
    "Set it right, or confirm it with `hrm-agent delete --older-than DAYS`.",
}
_STOPS_WORK = {"disk_full", "cannot_hear", "publish_refused", "answer_too_large", "station_taken"}

log = structlog.get_logger()


class Alarms:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._raised: frozenset[AlarmCode] = frozenset()

    def __contains__(self, alarm: AlarmCode) -> bool:
        return alarm in self._raised

    @property
    def raised(self) -> list[Alarm]:
        return [
            Alarm(code=code, message=message) for code, message in _MESSAGES.items() if code in self._raised
        ]

    @property
    def stop_work(self) -> bool:
        return not self._raised.isdisjoint(_STOPS_WORK)

    def set(self, alarm: AlarmCode, raised: bool, **details: str) -> None:
        if raised == (alarm in self._raised):
            return
        self._raised ^= {alarm}
        if raised:
            log.warning(_MESSAGES[alarm], code=alarm, **details)
        else:
            log.info("warning cleared", code=alarm)
        self._on_change()
