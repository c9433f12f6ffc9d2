"""Revisions that were published, and that the store no longer holds. A console keeps the highest it has seen.

A floor outlasts its study, so it is kept under a digest of the id.
"""

import hashlib
import re
from datetime import UTC, datetime

from hrm_agent.domain.record import Record
from hrm_agent.store.archive import Archive
from hrm_agent.store.database import StoreDamaged
from hrm_agent.study.clock import Moment

PREFIX = "floor:"
FOR_ALL = f"{PREFIX}all"
JUMP = 10_000
"""More revisions than one study's limits on swallows and commands allow."""
_FOR_ALL_S = 24 * 3600
"""No console is still on a study from before the restore after this long."""
_EPOCH = datetime(2026, 1, 1, tzinfo=UTC)
_REVISION = re.compile(r'[{,]"revision":(\d+)')
"""Wherever the record keeps one. Inside a user's text the quotes are escaped."""


class ForAll(Record):
    """Stands for the studies of a store that was lost, whose ids are not known."""

    revision: int
    since: Moment


def name(study_id: str) -> str:
    return PREFIX + hashlib.sha256(study_id.encode()).hexdigest()


def of(archive: Archive, study_id: str) -> int:
    return max(own(archive, study_id), for_all(archive))


def own(archive: Archive, study_id: str) -> int:
    return int(archive.fact(name(study_id)) or 0)


def for_all(archive: Archive) -> int:
    if text := archive.fact(FOR_ALL):
        floor = ForAll.model_validate_json(text)
        if Moment.now().seconds_since(floor.since) < _FOR_ALL_S:
            return floor.revision
    return 0


def highest(archive: Archive, study_id: str) -> int:
    """The highest revision of a stored study, or a guess above it if the study has rotted."""
    try:
        study = archive.study(study_id)
    except StoreDamaged:
        return above(of(archive, study_id))
    return max(map(int, _REVISION.findall(study.model_dump_json())), default=0) if study else 0


def above(known: int) -> int:
    """A guess. It rises with the clock, and so clears an earlier guess of which no record is left."""
    return max(known, int((Moment.now().time - _EPOCH).total_seconds())) + JUMP
