"""Unseen simulated studies, and the checks that only a simulator can set: noise and faults."""

from functools import partial

import numpy as np

from hrm_agent.learned.bundle import Bundle
from hrm_agent.measured.quality import usable
from hrm_agent.measured.reader import examine
from hrm_agent.simulator import CASE_MIX, FAULTS, Fault, simulate_study
from hrm_agent.simulator.catheter import draw_spacing
from hrm_converters.corpus import LabelledStudy
from hrm_converters.evaluation.answers import learned_answers, measured_answers
from hrm_converters.evaluation.tables import Cell, Comparison, Table
from hrm_converters.progress import on_all_cores
from hrm_converters.simulated import Case, cases, labelled, varied_study

NOISE_MMHG = (1.5, 3, 5, 8)
_SWALLOWS_A_STUDY = 15


def _study(case: Case, noise_mmhg: float | None) -> LabelledStudy:
    # Noise is drawn for each sample, so it does most harm at the lowest rate.
    return labelled(varied_study(case, (20,) if noise_mmhg else (20, 50, 100), noise_mmhg))


def unseen_studies(count: int, seed: int, noise_mmhg: float | None = None) -> list[LabelledStudy]:
    jobs = cases(count, seed, CASE_MIX, unseen=True)
    studies = on_all_cores(partial(_study, noise_mmhg=noise_mmhg), jobs, "Simulating")
    return [study for study in studies if study.examples]


def counted_share(studies: list[LabelledStudy], count: int) -> float:
    return sum(len(study.examples) for study in studies) / (count * _SWALLOWS_A_STUDY)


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
        seed, outcome, catheter_cm=spacing, sample_rate_hz=20, supine=12, upright=0, faults=faults
    )
    notes = {fault: examine(study.swallows[index].swallow).notes for index, fault in faults.items()}
    return {fault: (any(note.code == fault for note in said), usable(said)) for fault, said in notes.items()}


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
