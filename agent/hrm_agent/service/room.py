"""Which study the room is on. The screen and `progress` follow the patient on the table."""

from collections.abc import Sequence
from typing import NamedTuple

from hrm_agent.contract.messages import Command, Move, Reopen, Start
from hrm_agent.contract.wire import Received
from hrm_agent.service.intake import Change
from hrm_agent.study.clock import Moment
from hrm_agent.study.entry import Entry
from hrm_agent.study.record import Study

_UNDER_WAY_S = 3 * 60
"""A patient who swallowed this recently, and has not finished the protocol, is still on the table."""
_LIVE_PACE_S = 10
"""Swallows that arrive this far apart are being recorded now. A backlog comes all at once."""


class Stray(NamedTuple):
    """A new swallow that the room did not turn to. The screen announces it."""

    study_id: str
    entry: Entry


class Room(NamedTuple):
    study: Study | None = None
    stray: Stray | None = None

    def updated(self, changes: Sequence[Change]) -> Room:
        """Still on the same study."""
        studies = {change.step.study.study_id: change.step.study for change in changes}
        return self._replace(study=self.study and studies.get(self.study.study_id, self.study))

    def after(self, message: Received | Command, changes: Sequence[Change], now: Moment) -> Room:
        room, (stored, step, causes, _) = self.updated(changes), changes[0]
        study = step.study
        own = self.study is not None and self.study.study_id == study.study_id
        if not causes:
            return room
        if isinstance(message, Move):
            # The patient on the table is the one who swallowed last.
            followed = own and stored and next(reversed(stored.entries)) in message.swallow_ids
            return Room(changes[1].step.study if followed else room.study)
        if not isinstance(message, Received):
            # Should a `start` be a mistake, the next swallow turns the room back.
            turns = isinstance(message, Start) or (room.study is None and isinstance(message, Reopen))
            return Room(study) if turns else room
        if own or (stored and len(stored.entries) == len(study.entries)):
            return room
        entry = study.entries[step.results[0].swallow_id]
        if room.study is None or _turns(study, entry, room.study, now):
            return Room(study)
        return Room(room.study, Stray(study.study_id, entry))


def _turns(study: Study, entry: Entry, current: Study, now: Moment) -> bool:
    """`entry` is new in `study`, which is not the room's."""
    free = current.closed_by(now)
    if study.closed:
        # If it is the next patient under an old id, the nurse must see that.
        return free and entry.held
    times = [each.recorded_at for each in current.entries.values() if each.recorded_at and each.belongs]
    if not (entry.recorded_at and times and entry.recorded_at < max(times)):
        return True

    # It was recorded before the room's last swallow. Either it is late, or the console's clock was put back.
    ages_s = [now.seconds_since(each.arrived) for each in current.entries.values()]
    own_ages_s = [now.seconds_since(each.arrived) for each in study.entries.values() if each is not entry]
    second_in_a_row = bool(own_ages_s) and own_ages_s[-1] < ages_s[-1]
    if own_ages_s and own_ages_s[0] > ages_s[0]:
        # The room has moved on from this study, and goes back only if the swallows keep coming.
        return second_in_a_row and _LIVE_PACE_S <= own_ages_s[-1] < _UNDER_WAY_S
    return second_in_a_row or free or current.stage == "final" or ages_s[-1] > _UNDER_WAY_S
