"""Finds out whether an agent is serving a station."""

import contextlib

from pydantic import ValidationError

from hrm_agent.broker.link import Link
from hrm_agent.contract.messages import Status

_ANSWER_S = 3


def serving_agent(link: Link, besides: str | None = None) -> Status | None:
    """`link` has just subscribed to `status`. The instance `besides` is passed over."""
    # The retained status comes before the answer to any later request.
    link.subscribe(["probe"])
    status = _latest(link)
    if status is None or status.state != "online" or status.instance == besides:
        return None
    # A retained `online` outlives an agent that went down together with its broker.
    link.publish("probe", "{}")
    link.wait(lambda: link.inbox, _ANSWER_S)
    status = _latest(link)
    return status if status and status.state == "online" else None


def _latest(link: Link) -> Status | None:
    status = None
    while link.inbox:
        with contextlib.suppress(ValidationError):
            status = Status.model_validate_json(link.inbox.popleft().payload)
    return status
