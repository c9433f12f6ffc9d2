"""Takes a swallow into its study: repeats, replacements, duplicates and closed studies."""

from datetime import datetime

from hrm_agent.contract.messages import MAX_SWALLOWS, Refused
from hrm_agent.contract.wire import Received
from hrm_agent.domain.findings import Reading
from hrm_agent.study.answers import reread
from hrm_agent.study.clock import Moment
from hrm_agent.study.landmarks import read_again
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Entry, Step, Study

MAX_REPLACEMENTS = 3 * MAX_SWALLOWS
_UNREAD = Reading(usable=False, notes=[], learned=None, measured=None)


def take(study: Study, received: Received, reader: Reader, now: Moment | None = None) -> Step:
    """Raises Refused for a conflict or a full study."""
    header, now = received.header, now or Moment.now()
    old = study.entries.get(header.swallow_id)
    if old is None:
        return _add(study, received, reader, now)
    # The original may come again after its replacement, and must not undo it.
    versions = [old] if header.replace else [old, *study.superseded]
    if any((each.swallow_id, each.digest) == (old.swallow_id, received.digest) for each in versions):
        return Step(study, [study.result(old.swallow_id)], study.diagnosis if old.counted else None)
    if not header.replace:
        raise Refused(
            "conflict",
            "swallow_id: the study already has this swallow, with other content. "
            "Set replace to supersede it, or use a new swallow_id, or a new study_id for a new patient.",
        )
    return _replace(study, old, received, reader)


def _add(study: Study, received: Received, reader: Reader, now: Moment) -> Step:
    header = received.header
    awaited = header.swallow_id in study.announced
    if len(study.entries) >= MAX_SWALLOWS:
        raise Refused(
            "study_full", f"study_id: a study holds at most {MAX_SWALLOWS} swallows. Start a new one."
        )
    held = not awaited and _too_late(study, header.recorded_at, now)
    entry = Entry(
        swallow_id=header.swallow_id,
        digest=received.digest,
        pressure_digest=received.pressure_digest,
        sent_position=header.position,
        bolus=header.bolus,
        unmarked=header.unmarked,
        arrived=now,
        recorded_at=header.recorded_at,
        machine=_UNREAD,
        duplicate_of=_original(received, [*study.entries.values(), *study.superseded]),
        held=held,
    )
    study = study.but(timed_out=study.timed_out or (held and not study.finished), reopened=None)
    reader.learn(received)
    if held:
        return _hold(study, entry, reader)
    return reread(study.with_entries(entry), reader, [entry.swallow_id])


def _hold(study: Study, entry: Entry, reader: Reader) -> Step:
    """It is read with the other held swallows alone, so the closed study stays just as it was."""
    held = {each.swallow_id: each for each in (*study.entries.values(), entry) if each.held}
    apart, outdated = read_again(study.but(entries=held), reader, [entry.swallow_id])
    study = study.with_entries(*apart.entries.values())
    return Step(study, [study.result(each.swallow_id) for each in (entry, *outdated)], None)


def _replace(study: Study, old: Entry, received: Received, reader: Reader) -> Step:
    """The clinician's corrections carry over, since a console resends without knowing of them."""
    if len(study.superseded) >= MAX_REPLACEMENTS:
        raise Refused("study_full", f"replace: a study takes at most {MAX_REPLACEMENTS} replacements.")
    header = received.header
    entry = old.but(
        digest=received.digest,
        pressure_digest=received.pressure_digest,
        sent_position=header.position,
        bolus=header.bolus,
        unmarked=header.unmarked,
        revision=old.revision + 1,
    )
    if received.pressure_digest != old.pressure_digest:
        others = [each for each in study.entries.values() if each is not old]
        entry = entry.but(duplicate_of=_original(received, others))
    if header.position != old.sent_position:
        entry = entry.but(clinician_position=None)
    study = study.but(superseded=[*study.superseded, old]).with_entries(entry)
    reader.keep_only(study)
    reader.learn(received)
    return reread(study, reader, [entry.swallow_id], announce=old.counted)


def _original(received: Received, others: list[Entry]) -> str | None:
    for other in others:
        if other.pressure_digest == received.pressure_digest and other.duplicate_of is None:
            return other.swallow_id
    return None


def _too_late(study: Study, recorded_at: datetime | None, now: Moment) -> bool:
    if study.finished:
        return True
    times = [each.recorded_at for each in study.entries.values() if each.recorded_at and not each.held]
    if recorded_at is None or not times:
        return study.closed_by(now)
    if study.reopened and not study.closed_by(now):
        return False
    # Swallows may arrive out of order, so the gap is taken to whichever end of the study is nearer.
    gap_s = max((recorded_at - max(times)).total_seconds(), (min(times) - recorded_at).total_seconds())
    # A delayed swallow from before the pause belongs here. One from after it is held with the others.
    held = [each.recorded_at for each in study.entries.values() if each.held]
    after_pause = study.timed_out and not all(time and recorded_at < time for time in held)
    return gap_s > (0 if after_pause else study.idle_limit_s)
