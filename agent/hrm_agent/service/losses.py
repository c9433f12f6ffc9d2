"""The swallows that the agent knows to have gone astray, as the commands that tell their study."""

import re
from datetime import datetime

import xxhash
from pydantic import TypeAdapter

from hrm_agent.contract.messages import Rejected, ReportLost, Time
from hrm_agent.contract.wire import salvaged
from hrm_agent.domain.vocabulary import Position
from hrm_agent.study.clock import Moment
from hrm_agent.study.entry import Entry
from hrm_agent.study.record import Study

_TIME: TypeAdapter[datetime] = TypeAdapter(Time)
_POSITION: TypeAdapter[Position] = TypeAdapter(Position)
_NUMBERED = re.compile(r"(.*?)(\d{1,9})")
_BACKLOG_S = 60
"""The broker has handed over its queue within this time of the agent's return."""
_LONGEST_GAP = 15
"""A longer leap in the numbering is the console's own."""


def refused(study: Study, rejected: Rejected) -> ReportLost:
    return _lost(study, rejected.swallow_id, f"refused as {rejected.code}")


def refused_now(study: Study, rejected: Rejected, payload: bytes) -> ReportLost:
    """Under an id that the study has, it is a loss only if it is plainly another swallow."""
    swallow_id = rejected.swallow_id
    namesakes = [each for each in study.entries.values() if swallow_id in (each.swallow_id, each.sent_as)]
    # These two codes are given to a swallow that the study may well have.
    if not (swallow_id and namesakes) or rejected.code in ("conflict", "retained"):
        return refused(study, rejected)
    recorded_at, position = salvaged(payload, "recorded_at", _TIME), salvaged(payload, "position", _POSITION)

    def is_another(entry: Entry) -> bool:
        if recorded_at and entry.recorded_at:
            return recorded_at != entry.recorded_at
        return study.closed or position not in (None, entry.sent_position)

    if all(map(is_another, namesakes)):
        return _lost(study, study.free_id(swallow_id), f"refused as {rejected.code}, under a used id")
    return refused(study, rejected)


def skipped(study: Study, entry: Entry, back: Moment | None) -> list[ReportLost]:
    """The numbers that a new swallow leaps over, if the agent came `back` from an absence at that point.

    A broker whose queue is full drops messages, and tells nobody.
    """
    if back is None or not (named := _NUMBERED.fullmatch(entry.swallow_id)):
        return []
    prefix, digits = named.groups()
    found = ((_NUMBERED.fullmatch(each.swallow_id), each) for each in study.entries.values())
    numbered = {int(name[2]): each for name, each in found if name and name[1] == prefix}
    last = max((number for number in numbered if number < int(digits)), default=0)
    # A study may have begun during the absence, but other ids may have come before this kind.
    if int(digits) - last > _LONGEST_GAP or (last not in numbered and study.entries):
        return []
    now = entry.arrived
    gap_s = now.seconds_since(numbered[last].arrived) if last in numbered else 0
    if now.seconds_since(back) > gap_s + _BACKLOG_S:
        return []
    width = len(digits) if digits.startswith("0") else 0
    swallow_ids = (f"{prefix}{number:0{width}}" for number in range(last + 1, int(digits)))
    return [_lost(study, each, "skipped while the agent was away") for each in swallow_ids]


def _lost(study: Study, swallow_id: str | None, reason: str) -> ReportLost:
    command_id = f"lost-{xxhash.xxh3_64_hexdigest(repr(swallow_id).encode())}"
    return ReportLost(
        action="report_lost",
        command_id=command_id,
        study_id=study.study_id,
        swallow_id=swallow_id,
        reason=reason,
    )
