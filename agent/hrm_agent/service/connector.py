"""Connects to the broker on a thread of its own, so that the screen and a shutdown never wait for it."""

import threading
from collections.abc import Callable

from hrm_agent.broker.hearing import TOPICS, Hearing
from hrm_agent.broker.link import Link
from hrm_agent.broker.presence import serving_agent
from hrm_agent.broker.settings import BrokerSettings
from hrm_agent.contract.messages import Status
from hrm_agent.errors import HrmError

_FIRST_PAUSE_S = 0.1
_LONGEST_PAUSE_S = 2


class StationTaken(HrmError):
    def __init__(self, station: str) -> None:
        super().__init__(
            f"Another agent is already serving station {station}. Stop it, or choose another --station."
        )


class Connector(threading.Thread):
    """Tries until it has a link, and reports each attempt."""

    def __init__(
        self,
        settings: BrokerSettings,
        last_will: Status,
        stopping: threading.Event,
        report: Callable[[tuple[Link, Hearing] | HrmError], None],
        pause_s: float,
    ) -> None:
        super().__init__(name="connector", daemon=True)
        self._settings, self._last_will, self._stopping, self._report = settings, last_will, stopping, report
        self._pause_s = pause_s

    def run(self) -> None:
        while not self._stopping.wait(self._pause_s):
            try:
                self._report(self._connect())
                return
            except HrmError as error:
                self._report(error)
            self._pause_s = min(max(2 * self._pause_s, _FIRST_PAUSE_S), _LONGEST_PAUSE_S)

    def _connect(self) -> tuple[Link, Hearing]:
        # Two agents of one station share a client id, and would throw each other off in turn.
        with Link.open(self._settings, ["status"]) as scout:
            if serving_agent(scout, besides=self._last_will.instance):
                raise StationTaken(self._settings.station)
            hearing = Hearing(scout)
        return Link.open(
            self._settings, [*TOPICS, "probe"], self._last_will.model_dump_json().encode()
        ), hearing
