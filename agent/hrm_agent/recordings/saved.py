"""A saved study: JSON Lines of the contract's swallows and commands, under a line with its criteria."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import ValidationError

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.contract.messages import Command, Confirm, Finish, Move
from hrm_agent.contract.wire import Received, decode_command, decode_swallow, encode_swallow, readdressed
from hrm_agent.domain.record import Record
from hrm_agent.errors import HrmError
from hrm_agent.study.clock import Moment
from hrm_agent.study.record import Study

# Inside a JSON string, the quotation marks would be escaped.
_TELLING_KEY = re.compile(r'"(hrm_agent_study|action|probe)"\s*:')


class Head(Record):
    hrm_agent_study: Literal[1]
    """The version of this format."""
    criteria: Criteria
    opened: Moment | None = None


def is_saved(text: str) -> bool:
    return bool(re.match(r'\s*\{ *"', text))


def parse(text: str) -> tuple[Head | None, list[Received | Command]]:
    """A capture of a console's messages has no first line of criteria, and is read too."""
    head = None
    messages: list[Received | Command] = []
    for number, line in enumerate(text.split("\n"), 1):
        key = _TELLING_KEY.search(line)
        try:
            if key and key[1] == "hrm_agent_study":
                head = Head.model_validate_json(line)
            elif key and key[1] == "probe":
                continue  # A capture also holds the agent's tests of its own hearing.
            elif key:
                messages.append(decode_command(line.encode()))
            elif line.strip():
                messages.append(decode_swallow(line.encode()))
        except ValidationError:
            raise HrmError(f"Line {number} is damaged, or a newer hrm-agent saved this study.") from None
        except HrmError as error:
            raise HrmError(f"Line {number} is not a swallow or a command. {error}") from None
    return head, messages


def renamed(message: Received | Command, new_id: str) -> Received | Command:
    if isinstance(message, Received):
        return readdressed(message, study_id=new_id)
    return message.model_copy(update={"study_id": new_id})


def starts_s(swallows: dict[str, Received]) -> dict[str, float]:
    """Its windows share no clock, so they are laid end to end."""
    durations_s = (each.swallow.duration_s for each in swallows.values())
    return dict(zip(swallows, itertools.accumulate(durations_s, initial=0.0), strict=False))


def lines(study: Study, history: Iterable[Received | Command]) -> Iterator[str]:
    """The swallows that were moved to another study are in that study's file alone."""
    yield Head(hrm_agent_study=1, criteria=study.criteria, opened=study.opened).model_dump_json()
    by_id, gone = (
        study.waits_s,
        {each.result.swallow_id for each in study.moved} - {*study.entries, *study.lost},
    )
    waits_s = {each.digest: by_id[each.swallow_id] for each in (*study.superseded, *study.entries.values())}
    for message in history:
        if isinstance(message, Received):
            # The pauses are kept as they were timed, since the calendar may have jumped between arrivals.
            yield encode_swallow(
                readdressed(message, waited_s=round(waits_s.get(message.digest, 0), 3))
            ).decode()
        elif isinstance(message, Finish | Confirm) and message.swallow_ids:
            swallow_ids = [each for each in message.swallow_ids if each not in gone]
            yield message.model_copy(update={"swallow_ids": swallow_ids}).model_dump_json(exclude_none=True)
        elif not isinstance(message, Move):
            yield message.model_dump_json(exclude_none=True)
