"""Knows a recording again by its pressures, and turns a later version of it into corrections."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np
import xxhash
from numpy.typing import NDArray
from pydantic import Field

from hrm_agent.chicago.thresholds import REPEAT_S
from hrm_agent.contract.messages import Choose, Command, NoteSymptom, Reopen, Sync, Undo
from hrm_agent.contract.wire import Received
from hrm_agent.domain.pressures import Pressures
from hrm_agent.domain.record import Record
from hrm_agent.domain.vocabulary import STILL_TESTS
from hrm_agent.recordings.annotations import Mark
from hrm_agent.recordings.cutting import time_zero_s
from hrm_agent.recordings.events import new_id
from hrm_agent.recordings.file_study import FileStudy

_PRINT_S = 1
"""So much of the pressures, noise and all, is never the same in two recordings."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Sent(Record):
    """One event, as it was last published."""

    fingerprint: int | None
    """Of the pressures at its time zero, or a still test's mark. None where they are too flat to know."""
    content: str
    excluded_by: str | None = None
    """The command that left it out, once a later version no longer marked it."""


class Published(Record):
    study_id: str
    version: int
    saved_ns: int
    """When the file was saved that it was last published from."""
    swallows: dict[str, Sent]
    symptoms: dict[str, str] = Field(default_factory=dict)
    """The id of each command that noted a symptom, by a digest of what it said."""


def next_version(
    study: FileStudy, whole: Pressures, known: Iterable[Published], saved_ns: int
) -> tuple[FileStudy, Published]:
    """What to publish, and what to note afterwards. An excerpt of a published study is a study of its own."""
    # The numbers are taken as the file has them, so that a corrected unit changes nothing here.
    prints = _Fingerprints(replace(whole, pressure=study.recording.pressure) if study.recording else whole)
    # A file that has gone back to its first version has the study's id, but no longer all its swallows.
    versions = (each for each in known if each.study_id == study.study_id or prints.holds(each))
    earlier = max(versions, key=lambda each: len(each.swallows), default=None)
    before = earlier.swallows if earlier else {}
    study_id, version = (earlier.study_id, earlier.version + 1) if earlier else (study.study_id, 1)

    unmatched_s = {swallow_id: prints.time_s(sent.fingerprint) for swallow_id, sent in before.items()}
    now = dict(before)
    swallows: list[Received | Command] = []
    ids: dict[str, str] = {}
    for own_id, each in study.swallows.items():
        mark = study.marks[own_id]
        at_s = mark.at_s if mark.is_still else time_zero_s(whole, mark.at_s)
        same = (name for name, old_s in unmatched_s.items() if _is_same(name, old_s, mark, at_s))
        swallow_id = ids[own_id] = next(same, _unused_id(own_id, now) if earlier else own_id)
        unmatched_s.pop(swallow_id, None)
        now[swallow_id] = Sent(fingerprint=prints.at(at_s), content=f"{each.digest}{each.header.unmarked:d}")
        old = before.get(swallow_id)
        if old and old.excluded_by:
            # An `include` would count it even if it is unusable.
            swallows.append(_undo(study_id, old.excluded_by))
        if not old or old.content != now[swallow_id].content:
            header = each.header.model_copy(
                update={"study_id": study_id, "swallow_id": swallow_id, "replace": bool(old)}
            )
            swallows.append(replace(each, header=header))

    for swallow_id in (each for each in unmatched_s if not before[each].excluded_by):
        command_id = f"file-{version}-exclude-{swallow_id}"
        now[swallow_id] = before[swallow_id].model_copy(update={"excluded_by": command_id})
        reason = "The corrected file no longer marks it."
        swallows.append(
            Choose(
                action="exclude",
                command_id=command_id,
                study_id=study_id,
                swallow_id=swallow_id,
                reason=reason,
            )
        )

    notes = [each for each in study.messages if isinstance(each, NoteSymptom)]
    changes, symptoms = _symptoms(notes, ids, earlier.symptoms if earlier else {}, study_id, version)
    swallows += changes

    opening: list[Received | Command] = []
    if earlier and swallows:
        # Either is refused if the study has been deleted, so that no part of it comes back.
        own = {"command_id": f"file-{version}", "study_id": study_id}
        opening = [Reopen(action="reopen", **own) if len(now) > len(before) else Sync(action="sync", **own)]
    revised = replace(
        study, study_id=study_id, messages=opening + swallows, version=version, earlier_ids=list(before)
    )
    return revised, Published(
        study_id=study_id, version=version, saved_ns=saved_ns, swallows=now, symptoms=symptoms
    )


def _kind(swallow_id: str) -> str | None:
    """The `rest` of `rest-1`."""
    return swallow_id.rpartition("-")[0] or None


def _unused_id(own_id: str, taken: Collection[str]) -> str:
    return new_id(_kind(own_id), taken)


def _is_same(old_id: str, old_s: float | None, mark: Mark, at_s: float) -> bool:
    """A swallow may turn out to be of another kind, or one of a run, but never a baseline or a leg raise."""
    if old_s is None or ((mark.is_still or _kind(old_id) in STILL_TESTS) and _kind(old_id) != mark.bolus):
        return False
    return abs(old_s - at_s) < REPEAT_S or (mark.is_run and mark.away_s(old_s) < REPEAT_S)


def _symptoms(
    notes: Iterable[NoteSymptom],
    ids: Mapping[str, str],
    before: Mapping[str, str],
    study_id: str,
    version: int,
) -> tuple[list[Command], dict[str, str]]:
    """The commands that bring the agent's symptoms into line with the file's, and what then stands."""
    now: dict[str, str] = {}
    new: list[Command] = []
    for note in notes:
        swallow_id = note.swallow_id and ids[note.swallow_id]
        # The ledger is a plain file, so it names no symptom.
        key = xxhash.xxh3_64_hexdigest(f"{note.command_id} {swallow_id}".encode())
        # A symptom that was taken back needs a new id if it returns.
        now[key] = before.get(key) or note.command_id + f"-{version}" * (version > 1)
        if key not in before:
            changed = {"command_id": now[key], "study_id": study_id, "swallow_id": swallow_id}
            new.append(note.model_copy(update=changed))
    return [*(_undo(study_id, each) for key, each in before.items() if key not in now), *new], now


def _undo(study_id: str, command_id: str) -> Undo:
    return Undo(action="undo", command_id=f"undo-{command_id}", study_id=study_id, undoes=command_id)


class _Fingerprints:
    """One for the second that starts at each row, so that a swallow is found wherever the file starts."""

    def __init__(self, whole: Pressures) -> None:
        self._rate_hz = whole.sample_rate_hz
        rows = np.zeros(len(whole.pressure), np.uint64)
        for sensor in np.nan_to_num(whole.pressure + np.float32(0)).view(np.uint32).T:
            rows = (rows ^ (rows >> np.uint64(29)) ^ sensor) * _MIXER
        totals = np.cumsum(rows)
        span = min(round(_PRINT_S * self._rate_hz), len(rows) - 1)
        self._prints: NDArray[np.uint64] = np.subtract(totals[span:], totals[:-span], dtype=np.uint64)
        prints, first, counts = np.unique(self._prints, return_index=True, return_counts=True)
        self._rows = dict(zip(prints[counts == 1].tolist(), first[counts == 1].tolist(), strict=True))

    def at(self, time_s: float) -> int | None:
        fingerprint = int(self._prints[min(round(time_s * self._rate_hz), len(self._prints) - 1)])
        return fingerprint if fingerprint in self._rows else None

    def time_s(self, fingerprint: int | None) -> float | None:
        return self._rows[fingerprint] / self._rate_hz if fingerprint in self._rows else None

    def holds(self, study: Published) -> bool:
        """Whether the recording has the pressures of all its swallows. A baseline may be trimmed off."""
        sent = {
            name: each for name, each in study.swallows.items() if each.fingerprint and not each.excluded_by
        }
        needed = [each for name, each in sent.items() if _kind(name) is None] or list(sent.values())
        return bool(needed) and all(each.fingerprint in self._rows for each in needed)
