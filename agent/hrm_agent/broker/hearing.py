"""Whether what a console sends can arrive.

Mosquitto accepts a subscription that its ACL forbids, and then sends nothing. The only proof is a message
that comes through, so the agent sends itself one on each topic.
"""

import math
import time

from hrm_agent.broker.link import Link
from hrm_agent.contract.messages import Topic

TOPICS: tuple[Topic, ...] = ("swallow", "command")
_LULLS = 3
"""A test is lost once the broker has had nothing to send this often. Until then it may be in a backlog."""
_FIRST_TEST_S = 10
_TEST_EVERY_S = 300
"""Others who listen on these topics hear the tests too, so they are rare."""


class Hearing:
    def __init__(self, scout: Link) -> None:
        """Makes the first test, on a link that can be spared: some brokers hang up on what they forbid."""
        scout.subscribe(TOPICS)
        self._begin(scout)
        scout.wait(lambda: not scout.awaited_echoes or self._overdue(scout), _FIRST_TEST_S)
        self.deaf_to = sorted(scout.awaited_echoes)
        self._may_repeat = scout.alive
        self._testing = False

    def watch(self, link: Link, *, backlog: bool) -> None:
        """Tests again from time to time, since an ACL can change under a live connection."""
        if backlog:
            self._lulls_before = link.pulse.lulls
        elif self._testing:
            if not link.awaited_echoes or self._overdue(link):
                self.deaf_to, self._testing = sorted(link.awaited_echoes), False
        elif self._may_repeat and (self.deaf_to or time.monotonic() - self._begun_at >= _TEST_EVERY_S):
            self._begin(link)

    def test_soon(self) -> None:
        self._begun_at = -math.inf

    def swallow_came(self) -> None:
        """A console's swallow is better proof. If the test has failed, the agent merely may not write."""
        if "swallow" in self.deaf_to:
            self.deaf_to, self._testing, self._may_repeat = [], False, False

    def _begin(self, link: Link) -> None:
        self._testing, self._begun_at, self._lulls_before = True, time.monotonic(), link.pulse.lulls
        for name in TOPICS:
            link.send_echo(name)

    def _overdue(self, link: Link) -> bool:
        return link.pulse.lulls - self._lulls_before >= _LULLS
