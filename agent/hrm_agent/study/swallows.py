"""Takes a swallow into its study: repeats, replacements, duplicates and ids that are used twice."""

from dataclasses import replace

from hrm_agent.anatomy.sameness import same_swallow
from hrm_agent.contract.messages import MAX_SWALLOWS, Refused
from hrm_agent.contract.wire import Received
from hrm_agent.domain.findings import Reading
from hrm_agent.study.answers import answer, reread
from hrm_agent.study.clock import Moment
from hrm_agent.study.closing import bridged, too_late
from hrm_agent.study.entry import Entry
from hrm_agent.study.landmarks import read_again
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Step, Study

MAX_REPLACEMENTS = 3 * MAX_SWALLOWS
_UNREAD = Reading(usable=False, notes=[], learned=None, measured=None)


def take(study: Study, received: Received, reader: Reader, now: Moment | None = None) -> Step:
    """Raises Refused for what the study cannot keep. A swallow under another's id is kept, and refused."""
    header, now = received.header, now or Moment.now()
    if header.system not in (None, study.criteria.system):
        raise Refused(
            "invalid_field",
            f"system: the swallow is from a {header.system} system, and the study is read by the IRP limits "
            f"of {study.criteria.system}. Check the station, and the agent's setting.",
        )
    if gone := study.departed(header.swallow_id, received.digest):
        return Step(study, [gone.result], None)
    namesakes = [
        each for each in study.entries.values() if header.swallow_id in (each.swallow_id, each.sent_as)
    ]
    if not namesakes:
        return _add(study, _entry(study, received, now), received, reader)
    for old in namesakes:
        # The original may come again after its replacement, and must not undo it.
        versions = [old] if header.replace else [old, *study.superseded]
        known = any((each.swallow_id, each.digest) == (old.swallow_id, received.digest) for each in versions)
        if known and not (header.replace and header.unmarked != old.unmarked):
            return _told(
                Step(study, [study.result(old.swallow_id)], study.diagnosis if old.counted else None)
            )
    for old in namesakes:
        if not _is_version_of(old, received, reader):
            continue
        if header.replace:
            return _told(_replace(study, old, received, reader))
        raise Refused(
            "conflict",
            "swallow_id: the study has another version of this swallow. Set replace to supersede it.",
        )
    entry = _entry(study, received, now, study.free_id(header.swallow_id))
    return _told(_add(study, entry, received, reader))


def _is_version_of(old: Entry, received: Received, reader: Reader) -> bool:
    recorded_at = received.header.recorded_at
    if recorded_at and old.recorded_at and recorded_at != old.recorded_at:
        return False
    same_samples = received.pressure_digest == old.pressure_digest
    return same_samples or same_swallow(reader.pressures(old), received.swallow)


def _told(step: Step) -> Step:
    """The console waits for an answer under the id that it sent, so it also gets a refusal."""
    entry = step.study.entries[step.results[0].swallow_id]
    if not (entry.sent_as and entry.held):
        return step
    refusal = Refused(
        "conflict",
        f"swallow_id: another swallow of the study has this id, so this one is kept as {entry.swallow_id} "
        "and not counted. Give each swallow an id of its own, and each patient a study_id.",
    )
    return replace(step, refusal=refusal)


def _entry(study: Study, received: Received, now: Moment, other_id: str | None = None) -> Entry:
    header = received.header
    swallow_id = other_id or header.swallow_id
    return Entry(
        swallow_id=swallow_id,
        sent_as=header.swallow_id if other_id else None,
        digest=received.digest,
        pressure_digest=received.pressure_digest,
        sent_position=header.position,
        bolus=header.bolus,
        unmarked=header.unmarked,
        arrived=now,
        waited_s=header.waited_s,
        recorded_at=header.recorded_at,
        machine=_UNREAD,
        duplicate_of=original(received.pressure_digest, [*study.entries.values(), *study.superseded]),
        awaited=other_id is None and swallow_id in study.lost,
        expected=study.reopened is not None and not study.closed_by(now),
        revision=study.first_revision(swallow_id),
    )


def _add(study: Study, entry: Entry, received: Received, reader: Reader) -> Step:
    if len(study.entries) >= MAX_SWALLOWS:
        raise Refused(
            "study_full", f"study_id: a study holds at most {MAX_SWALLOWS} swallows. Start a new one."
        )
    reader.learn(received)
    if entry.sent_as or too_late(study, entry, reader):
        return _hold(study, entry.but(held=True), reader)
    # A swallow that was refused for its id, and now comes under a new one, must not count twice.
    copies = [
        each.but(duplicate_of=entry.swallow_id, revision=each.revision + 1)
        for each in study.entries.values()
        if each.sent_as and each.held and each.pressure_digest == entry.pressure_digest
    ]
    study, let_in = bridged(study.with_entries(entry, *copies).but(reopened=None))
    return reread(study, reader, [entry.swallow_id, *let_in, *(each.swallow_id for each in copies)])


def _hold(study: Study, entry: Entry, reader: Reader) -> Step:
    """It is read with the other held swallows alone, so the study's own readings stay just as they were."""
    held = {each.swallow_id: each for each in (*study.entries.values(), entry) if each.held}
    apart, outdated = read_again(study.but(entries=held), reader, [entry.swallow_id])
    if not (entry.sent_as or study.finished):
        study = study.but(timed_out=True, reopened=None)
    changed = [each.swallow_id for each in (entry, *outdated)]
    return answer(study.with_entries(*apart.entries.values()), reader, changed)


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
    if header.position != old.sent_position:
        entry = entry.but(clinician_position=None)
    study = study.but(superseded=[*study.superseded, old]).with_entries(entry)
    reader.keep_only(study)
    reader.learn(received)
    return reread(study, reader, [entry.swallow_id], announce=old.counted)


def original(pressure_digest: str, others: list[Entry]) -> str | None:
    """The swallow that already has these pressures. One that was refused for its id has no claim to them."""
    for other in others:
        refused = other.sent_as and other.held
        if other.pressure_digest == pressure_digest and other.duplicate_of is None and not refused:
            return other.swallow_id
    return None
