"""The signs that a study holds a second patient. Each stands until a person has answered it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from hrm_agent.anatomy import likeness
from hrm_agent.chicago.thresholds import MIN_PRIMARY_SWALLOWS
from hrm_agent.domain.vocabulary import POSITIONS
from hrm_agent.study.entry import Entry
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Study, idle_limit_s

_PAUSE_S = 5 * 60
"""No catheter goes from one patient into the next in less."""
_OTHER_VISIT_S = 4 * 3600
"""No patient keeps a catheter in through so long a pause."""
_SURPLUS_SWALLOWS = 5
"""A nurse may take a few more swallows than the protocol asks for, but seldom this many."""
_FEWEST_A_SIDE = 2
"""One odd window is no sign of another patient."""


class Sign(NamedTuple):
    words: str
    swallow_ids: list[str]
    """The swallows that may be the second patient's."""


class _Course(NamedTuple):
    entries: list[Entry]
    """The study's own swallows, in order."""
    pauses_s: list[float]
    """Before each."""
    timed: bool
    """Whether both go by the times of recording, and not by those of arrival."""


def signs(study: Study, reader: Reader) -> list[Sign]:
    confirmed = study.confirmed
    held = [each for each in study.entries.values() if each.held and each.swallow_id not in confirmed]
    course = _course(study)
    found = [
        _sign("came under ids that other swallows had", [each for each in held if each.sent_as]),
        _sign("came after the study had closed", [each for each in held if not each.sent_as]),
        next(_breaks(study, reader, course), None) or next(_strangers(study, reader, course.entries), None),
    ]
    return [each for each in found if each and each.swallow_ids]


def plainly_two(study: Study, reader: Reader) -> bool:
    """Leaves out the signs that one patient's interrupted study shows too."""
    entries, pauses_s, timed = _course(study)
    return (timed and max(pauses_s) > _OTHER_VISIT_S) or any(_strangers(study, reader, entries))


def _sign(what: str, entries: Sequence[Entry]) -> Sign:
    count = len(entries)
    return Sign(f"{count} swallow{'s' * (count > 1)} {what}.", [each.swallow_id for each in entries])


def _breaks(study: Study, reader: Reader, course: _Course) -> Iterator[Sign]:
    """The places in the study's course at which another patient may have come."""
    entries, pauses_s, timed = course
    confirmed, primary = study.confirmed, study.criteria.primary
    edges = [0, *(at for at in range(1, len(entries)) if pauses_s[at] >= _PAUSE_S), len(entries)]
    arrival = list(study.entries.values()).index
    for at in range(1, len(entries)):
        back_to_primary = entries[at].position == primary != entries[at - 1].position
        # A further test may take a patient back to the first position, with no more wet swallows to come.
        back_to_primary &= any(each.is_wet and each.position == primary for each in entries[at:])
        if pauses_s[at] < _PAUSE_S and not (timed and back_to_primary):
            continue
        before, after = entries[:at], entries[at:]
        # Of the two sittings that meet here, a person answers for the one that began to arrive later.
        earlier = entries[max(edge for edge in edges if edge < at) : at]
        later = entries[at : min(edge for edge in edges if edge > at)]
        newcomer = max(min(earlier, key=arrival), min(later, key=arrival), key=arrival)
        if newcomer.swallow_id in confirmed or (newcomer.expected and pauses_s[at] <= _OTHER_VISIT_S):
            continue
        suspects = [each.swallow_id for each in (after if newcomer in later else earlier)]
        done, again = (
            sum(each.counted and each.position == primary for each in side) for side in (before, after)
        )
        pause, what = f"came after a pause of {pauses_s[at] / 60:.0f} minutes", None
        if pauses_s[at] < _PAUSE_S:
            what = "started the protocol over" if min(done, again) >= MIN_PRIMARY_SWALLOWS else None
        elif pauses_s[at] > idle_limit_s(study.completed_by(before)):
            what = pause
        elif done >= study.criteria.needed(primary) and (back_to_primary or again >= _SURPLUS_SWALLOWS):
            what = f"{pause}, and started the protocol over"
        elif unalike(reader, before, after):
            what = f"{pause}, with other resting pressures"
        if what:
            yield Sign(_sign(what, after).words, suspects)


def _course(study: Study) -> _Course:
    own = [each for each in study.entries.values() if each.belongs]
    times = {each.swallow_id: each.recorded_at.timestamp() for each in own if each.recorded_at}
    if len(times) < len(own):
        waits_s = study.waits_s
        return _Course(own, [waits_s[each.swallow_id] for each in own], timed=False)
    course = sorted(own, key=lambda each: (times[each.swallow_id], each.position != study.criteria.primary))
    times_s = [times[each.swallow_id] for each in course]
    return _Course(course, [0, *(then - now for now, then in pairwise(times_s))], timed=True)


def _strangers(study: Study, reader: Reader, own: list[Entry]) -> Iterator[Sign]:
    """The swallows whose anatomy is not that of the others. Their order only says which came second."""
    confirmed = study.confirmed
    seen = [each for each in own if each.shapes_landmarks and likeness.comparable(reader.window(each))]
    by_position = [[each for each in seen if each.position == position] for position in POSITIONS]
    for position, entries in zip(POSITIONS, by_position, strict=True):
        if len(entries) < 2 * _FEWEST_A_SIDE:
            continue
        sides = likeness.sides([reader.window(each) for each in entries])
        first, second = (
            [each for each, side in zip(entries, sides, strict=True) if (side == sides[0]) == same]
            for same in (True, False)
        )
        if not _in_question(first, second, confirmed):
            continue
        difference = _difference(reader, first, second)
        surplus = study.counts[position] >= study.criteria.needed(position) + _SURPLUS_SWALLOWS
        if difference.other_anatomy or (difference.unalike and surplus):
            yield Sign(f"The {position} swallows show two anatomies.", [each.swallow_id for each in second])
    first, second = sorted(by_position, key=lambda entries: entries[:1] != seen[:1])
    if _in_question(first, second, confirmed) and _difference(reader, first, second).other_length:
        words = "The esophagus has another length in each position."
        yield Sign(words, [each.swallow_id for each in second])


def _in_question(first: list[Entry], second: list[Entry], confirmed: set[str]) -> bool:
    enough = min(len(first), len(second)) >= _FEWEST_A_SIDE
    return enough and confirmed.isdisjoint(each.swallow_id for each in second)


def unalike(reader: Reader, *groups: list[Entry]) -> bool:
    """Whether two groups of swallows rest at other pressures, within a position where both have one."""
    seen = [[each for each in group if likeness.comparable(reader.window(each))] for group in groups]
    within = [[[each for each in group if each.position == at] for group in seen] for at in POSITIONS]
    pairs = [pair for pair in within if all(pair)] or [seen]
    return any(all(pair) and _difference(reader, *pair).unalike for pair in pairs)


def _difference(reader: Reader, *groups: list[Entry]) -> likeness.Difference:
    first, second = ([reader.window(each) for each in group] for group in groups)
    return likeness.difference(first, second)
