"""Unseen simulated studies, and the checks that only a simulator can set: noise and faults."""

from collections.abc import Callable
from functools import partial

import numpy as np

from hrm_agent.domain.findings import Measured
from hrm_agent.learned.bundle import Bundle
from hrm_agent.simulator import CASE_MIX, FAULTS, Fault, simulate_study
from hrm_agent.simulator.catheter import draw_spacing
from hrm_converters.corpus import LabelledStudy
from hrm_converters.evaluation.answers import learned_answers, measured_answers
from hrm_converters.evaluation.tables import Cell, Comparison, Table
from hrm_converters.progress import on_all_cores
from hrm_converters.simulated import Case, cases, examine_study, labelled, varied_study

NOISE_MMHG = (1.5, 3, 5, 8)
_SWALLOWS_A_STUDY = 15
_SLACK_MMHG = 10
_LARGE_HERNIA_CM = 3


def _study(case: Case, noise_mmhg: float | None) -> LabelledStudy:
    # Noise is drawn for each sample, so it does most harm at the lowest rate.
    return labelled(varied_study(case, (20,) if noise_mmhg else (20, 50, 100), noise_mmhg))


def unseen_studies(count: int, seed: int, noise_mmhg: float | None = None) -> list[LabelledStudy]:
    jobs = cases(count, seed, CASE_MIX, unseen=True)
    studies = on_all_cores(partial(_study, noise_mmhg=noise_mmhg), jobs, "Simulating")
    return [study for study in studies if study.examples]


def counted_share(studies: list[LabelledStudy], count: int) -> float:
    return sum(len(study.examples) for study in studies) / (count * _SWALLOWS_A_STUDY)


def landmark_table(studies: list[LabelledStudy]) -> Table:
    groups: dict[str, Callable[[Measured], bool]] = {
        "All patients": lambda truth: True,
        f"Junction under {_SLACK_MMHG} at rest": lambda truth: (
            (truth.resting_junction_mmhg or 0) < _SLACK_MMHG
        ),
        f"Hernia over {_LARGE_HERNIA_CM}": lambda truth: (truth.hernia_cm or 0) > _LARGE_HERNIA_CM,
    }
    patients = [
        [(each.measured, each.truth) for each in study.examples if each.measured and each.truth]
        for study in studies
    ]
    rows: dict[str, dict[str, Cell]] = {}
    for name, is_in in groups.items():
        right = [_landmarks_hold(pairs) for pairs in patients if is_in(pairs[0][1])]
        les, hernia = np.mean(right, axis=0).tolist() if right else (None, None)
        rows[name] = {"n": len(right), "LES": les, "hernia": hernia}
    note = (
        "Shares of patients in all of whose counted swallows the top of the LES is within 2 cm of the truth "
        "and of the other swallows', and the hernia within 1 cm. The groups are in mmHg and cm."
    )
    return Table("Landmarks", rows, note)


def _landmarks_hold(pairs: list[tuple[Measured, Measured]]) -> tuple[bool, bool]:
    # A level that was not found becomes NaN, which is within no distance.
    tops_cm = np.array([[each.landmarks_cm["les_top"] for each in pair] for pair in pairs], float)
    hernias_cm = np.array([[each.hernia_cm for each in pair] for pair in pairs], float)
    return bool(np.ptp(tops_cm).round(1) <= 2), bool(np.abs(np.diff(hernias_cm)).max().round(1) <= 1)


def noise_table(bundle: Bundle, count: int, seed: int) -> Table:
    rows: dict[str, dict[str, Cell]] = {}
    for noise_mmhg in NOISE_MMHG:
        studies = unseen_studies(count, seed + 1, noise_mmhg)
        row = rows[f"{noise_mmhg:g}"] = {"counted": counted_share(studies, count)}
        comparison = Comparison(studies, {})
        for reader, said in (
            ("learned", learned_answers(studies, bundle)),
            ("measured", measured_answers(studies)),
        ):
            if said:
                row |= {
                    f"{reader} {what}": comparison.accuracy(said, what).value
                    for what in ("type", "diagnosis")
                }
    note = f"White noise in mmHg on each sample at 20 Hz, added after labelling. {count} studies a row."
    return Table("Sensor noise", rows, note)


def _fault_outcomes(case: Case) -> dict[Fault, tuple[bool, bool]]:
    seed, outcome = case
    faults = dict(enumerate(FAULTS, 2))
    spacing = draw_spacing(np.random.default_rng(seed))
    study = simulate_study(
        seed, outcome, catheter_cm=spacing, sample_rate_hz=20, supine=20, upright=0, faults=faults
    )
    examined = examine_study(study)
    return {
        fault: (any(note.code == fault for note in examined[index].notes), examined[index].usable)
        for index, fault in faults.items()
    }


def fault_table(count: int, seed: int, faultless_counted: float) -> Table:
    outcomes = list(on_all_cores(_fault_outcomes, cases(count, seed + 2, CASE_MIX, unseen=True), "Spoiling"))
    rows: dict[str, dict[str, Cell]] = {"none": {"named": None, "counted": faultless_counted}}
    for fault in FAULTS:
        named, counted = np.mean([each[fault] for each in outcomes], axis=0).tolist()
        rows[fault] = {"named": named, "counted": counted}
    return Table(
        "Faults",
        rows,
        f"Each fault in {count} patients: how often its note is given, and the swallow counted.",
    )
