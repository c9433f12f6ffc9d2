"""What a change to a study publishes."""

from collections.abc import Iterable, Sequence

from hrm_agent.contract.messages import Diagnosis
from hrm_agent.domain.findings import ReviewReason
from hrm_agent.study.diagnosis import Evidence, diagnose
from hrm_agent.study.landmarks import read_again
from hrm_agent.study.plausibility import implausible
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Entry, Step, Study


def reread(study: Study, reader: Reader, changed: Sequence[str], *, announce: bool = False) -> Step:
    """Answers a change that may move the landmarks. The `changed` swallows have their new revisions."""
    after, outdated = read_again(study, reader, changed)
    announce |= any(after.entries[swallow_id].counted for swallow_id in changed)
    announce |= any(entry.counted != after.entries[entry.swallow_id].counted for entry in outdated)
    return answer(after, reader, [*changed, *(entry.swallow_id for entry in outdated)], announce=announce)


def answer(study: Study, reader: Reader, changed: Iterable[str] = (), *, announce: bool = False) -> Step:
    """Diagnoses the study anew. Unless `announce` is set, only a diagnosis that differs is published."""
    results = [study.result(swallow_id) for swallow_id in changed]
    last = study.diagnosis
    if not announce and (last is None or _diagnosis(study, reader, last.revision) == last):
        return Step(study, results, None)
    diagnosis = _diagnosis(study, reader, last.revision + 1 if last else 1)
    return Step(study.but(diagnosis=diagnosis), results, diagnosis)


def _diagnosis(study: Study, reader: Reader, revision: int) -> Diagnosis:
    counted, spoilt = [], []
    for entry in study.entries.values():
        if entry.counted:
            counted.append(entry)
        elif entry.is_test and entry.choice != "exclude":
            spoilt.append(entry)
    limits = []
    if forced := sorted(entry.swallow_id for entry in counted if entry.forced):
        limits.append(f"Included by a clinician, though the agent would not count them: {', '.join(forced)}.")
    if lost := study.lost:
        limits.append(f"Sent, but never received: {', '.join(lost)}.")
    verdict = diagnose(
        _evidence(counted),
        study.criteria,
        reader.bundle,
        uncounted=_evidence(spoilt),
        limits=limits,
        doubts=[ReviewReason(code="implausible", message=odd)] if (odd := implausible(study, reader)) else [],
        prior_surgery=study.prior_surgery,
        finished=study.finished,
    )
    return Diagnosis(
        **vars(verdict),
        study_id=study.study_id,
        revision=revision,
        stage=study.stage,
        counts=study.counts,
        system=study.criteria.system,
        finished=study.finished,
        landmarks_cm=study.landmarks_cm,
        lost_swallow_ids=lost,
        conclusion=study.conclusion,
    )


def _evidence(entries: list[Entry]) -> list[Evidence]:
    return [
        Evidence(entry.position, entry.reading, entry.clinician_type, entry.unmarked) for entry in entries
    ]
