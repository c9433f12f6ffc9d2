"""What a change to a study publishes."""

from collections.abc import Iterable, Iterator, Sequence

import xxhash

from hrm_agent.chicago.context import Context
from hrm_agent.contract.messages import Diagnosis
from hrm_agent.domain.findings import ReviewReason
from hrm_agent.study.diagnosis import Evidence, diagnose
from hrm_agent.study.entry import Entry
from hrm_agent.study.identity import Sign, signs
from hrm_agent.study.landmarks import read_again
from hrm_agent.study.plausibility import drift_mmhg, implausible
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Step, Study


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
    if last is None and not announce:
        return Step(study, results, None)
    if last and study.conclusion and study.concluded_on is None:
        study = study.but(concluded_on=_gist(last))  # It was concluded under a release that kept no digest.
    found = signs(study, reader)
    study = study.but(suspects=[*dict.fromkeys(each for sign in found for each in sign.swallow_ids)])
    diagnosis = _diagnosis(study, reader, found, last.revision if last else study.revision_floor)
    if study.conclusion and _gist(diagnosis) != study.concluded_on:
        diagnosis = diagnosis.model_copy(update={"conclusion_stale": True})
    if diagnosis == last and not announce:
        return Step(study, results, None)
    diagnosis = diagnosis.model_copy(update={"revision": diagnosis.revision + 1})
    return Step(study.but(diagnosis=diagnosis), results, diagnosis)


def readings_digest(study: Study, reader: Reader) -> str:
    """Of what a conclusion that is written now would be drawn from."""
    return _gist(_diagnosis(study, reader, signs(study, reader), 0))


def _gist(diagnosis: Diagnosis) -> str:
    readings = (diagnosis.counts, diagnosis.measured.reasons, diagnosis.blend.label)
    gist = (*readings, diagnosis.doubts("identity"), sorted(diagnosis.lost_swallow_ids))
    return xxhash.xxh3_64_hexdigest(repr(gist).encode())


def _doubts(study: Study, reader: Reader, found: list[Sign]) -> Iterator[ReviewReason]:
    if found:
        sentences = ["This may be two patients.", *(each.words for each in found)]
        advice = "Confirm that it is one, or move the other's swallows to a study of their own."
        yield ReviewReason(code="identity", message=" ".join([*sentences, advice]))
    if odd := implausible(study, reader):
        yield ReviewReason(code="implausible", message=odd)


def _diagnosis(study: Study, reader: Reader, found: list[Sign], revision: int) -> Diagnosis:
    counted, spoilt = [], []
    for entry in study.entries.values():
        if entry.counted:
            counted.append(entry)
        elif entry.is_wet and entry.choice != "exclude":
            spoilt.append(entry)
    limits = []
    if forced := sorted(entry.swallow_id for entry in counted if entry.forced):
        limits.append(f"Included by a clinician, though the agent would not count them: {', '.join(forced)}.")
    if lost := study.lost:
        limits.append(f"Sent, but never received, or refused: {', '.join(lost)}.")
    # A list of all the swallows that were sent settles what an unnamed loss leaves open.
    if not study.announced and (unnamed := [each for each in study.losses if each.swallow_id is None]):
        limits.append(f"Swallows may be missing ({unnamed[0].reason or 'reported by the console'}).")
    verdict = diagnose(
        _evidence(counted),
        study.criteria,
        reader.bundle,
        uncounted=_evidence(spoilt),
        tests=[
            (each.position, each.reading.test)
            for each in study.entries.values()
            if each.supports and each.reading.test
        ],
        context=Context(study.dysphagia, study.chest_pain, study.opioids, study.confirmed_by),
        limits=limits,
        doubts=list(_doubts(study, reader, found)),
        drift_mmhg=drift_mmhg(study, reader),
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
        symptoms=study.symptoms,
        lost_swallow_ids=lost,
        conclusion=study.conclusion,
    )


def _evidence(entries: list[Entry]) -> list[Evidence]:
    return [
        Evidence(entry.position, entry.reading, entry.clinician_type, entry.unmarked) for entry in entries
    ]
