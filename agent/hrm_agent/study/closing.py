"""Which swallows a study holds apart because they came after it had closed."""

from datetime import datetime

from hrm_agent.study.entry import Entry
from hrm_agent.study.identity import unalike
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import IDLE_LIMIT_S, Study, idle_limit_s


def too_late(study: Study, entry: Entry, reader: Reader) -> bool:
    """Only the times of recording close a study by themselves. A pause between arrivals may be an outage."""
    if entry.expected:
        return False
    confirmed = study.confirmed
    held = [each for each in study.entries.values() if each.held and each.swallow_id not in confirmed]
    gap_s = _gap_s(study, entry.recorded_at)
    if study.finished:
        # The next patient may come under the id of a lost swallow, so that id is not enough.
        own = [each for each in study.entries.values() if each.shapes_landmarks]
        mistimed = any(each.sent_as for each in held) if gap_s is None else gap_s > IDLE_LIMIT_S
        return not entry.awaited or mistimed or unalike(reader, own, [entry])
    if entry.recorded_at is None or gap_s is None:
        return study.timed_out
    # A delayed swallow from this side of the pause belongs here. One from beyond it is held with the others.
    beyond = any((_gap_s(study, each.recorded_at) or 0) <= gap_s for each in held if not each.sent_as)
    return gap_s > (0 if study.timed_out and beyond else _limit_s(study, entry.recorded_at))


def bridged(study: Study) -> tuple[Study, list[str]]:
    """Lets in the held swallows whose pause a delayed one has filled, and names them."""
    let_in: list[str] = []
    while study.timed_out and not study.finished:
        waiting = [each for each in study.entries.values() if each.held and not each.sent_as]
        gaps_s = ((each, _gap_s(study, each.recorded_at)) for each in waiting)
        near = [
            each for each, gap_s in gaps_s if gap_s is not None and gap_s <= _limit_s(study, each.recorded_at)
        ]
        study = study.with_entries(*(each.but(held=False, revision=each.revision + 1) for each in near))
        study = study.but(timed_out=len(near) < len(waiting))
        let_in += [each.swallow_id for each in near]
        if not near:
            break
    return study, let_in


def _limit_s(study: Study, recorded_at: datetime | None) -> float:
    """Only the swallows that were recorded before a pause can have completed the protocol by then."""
    earlier = (
        each
        for each in study.entries.values()
        if not (recorded_at and each.recorded_at) or each.recorded_at <= recorded_at
    )
    return idle_limit_s(study.completed_by(earlier))


def _gap_s(study: Study, recorded_at: datetime | None) -> float | None:
    """Swallows may arrive out of order, so the gap is taken to whichever end of the study is nearer."""
    times = [each.recorded_at for each in study.entries.values() if each.recorded_at and not each.held]
    if recorded_at is None or not times:
        return None
    return max(recorded_at - max(times), min(times) - recorded_at).total_seconds()
