"""Knows a recording again by its pressures, and turns a later version of it into corrections."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hrm_agent.chicago.thresholds import REPEAT_S
from hrm_agent.contract.messages import Choose, Command, Reopen, Sync, Undo
from hrm_agent.contract.wire import Received
from hrm_agent.domain.pressures import Pressures
from hrm_agent.domain.record import Record
from hrm_agent.recordings.cutting import time_zero_s
from hrm_agent.recordings.file_study import FileStudy

_PRINT_S = 1
"""So much of the pressures, noise and all, is never the same in two recordings."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Sent(Record):
    """One swallow, as it was last published."""

    fingerprint: int | None
    """Of the pressures at its time zero. None where they are too flat to know again."""
    content: str
    excluded_by: str | None = None
    """The command that left it out, once a later version no longer marked it."""


class Published(Record):
    study_id: str
    version: int
    saved_ns: int
    """When the file was saved that it was last published from."""
    swallows: dict[str, Sent]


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
    for own_id, each in study.swallows.items():
        at_s = time_zero_s(whole, study.starts_s[own_id] + (each.header.onset_s or 0))
        same = (
            name for name, old_s in unmatched_s.items() if old_s is not None and abs(old_s - at_s) < REPEAT_S
        )
        swallow_id = next(same, str(len(now) + 1))
        unmatched_s.pop(swallow_id, None)
        now[swallow_id] = Sent(fingerprint=prints.at(at_s), content=f"{each.digest}{each.header.unmarked:d}")
        old = before.get(swallow_id)
        if old and old.excluded_by:
            # An `include` would count it even if it is unusable.
            swallows.append(
                Undo(
                    action="undo",
                    command_id=f"undo-{old.excluded_by}",
                    study_id=study_id,
                    undoes=old.excluded_by,
                )
            )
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

    opening: list[Received | Command] = []
    if earlier and swallows:
        # Either is refused if the study has been deleted, so that no part of it comes back.
        ids = {"command_id": f"file-{version}", "study_id": study_id}
        opening = [Reopen(action="reopen", **ids) if len(now) > len(before) else Sync(action="sync", **ids)]
    revised = replace(
        study, study_id=study_id, messages=opening + swallows, version=version, earlier_ids=list(before)
    )
    return revised, Published(study_id=study_id, version=version, saved_ns=saved_ns, swallows=now)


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
        """Whether the recording has the pressures of all its swallows."""
        prints = [
            each.fingerprint for each in study.swallows.values() if each.fingerprint and not each.excluded_by
        ]
        return bool(prints) and all(each in self._rows for each in prints)
