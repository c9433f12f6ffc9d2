"""Simulated studies as a lab would meet them: any catheter, rate and system."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from hrm_agent.domain.vocabulary import SYSTEMS, Outcome
from hrm_agent.learned.picture import picture_of
from hrm_agent.measured.reader import Examined, examine_together
from hrm_agent.simulator import CASE_MIX, Fault, SimulatedStudy, SimulatedSwallow, simulate_study
from hrm_agent.simulator.catheter import draw_spacing
from hrm_converters.corpus import Example, LabelledStudy, Labels
from hrm_converters.progress import on_all_cores

Case = tuple[int, Outcome]

# Rare disorders are drawn more often than they occur, so that the networks see enough of their swallows.
TRAINING_MIX = {outcome: share**0.5 for outcome, share in CASE_MIX.items()}
_BROKEN_SENSOR_SHARE = 0.03


def cases(count: int, seed: int, mix: Mapping[Outcome, float], unseen: bool) -> list[Case]:
    """Seeds and diagnoses in the shares of `mix`. Unseen seeds are odd, and training only takes even ones."""
    outcomes, bounds = list(mix), np.cumsum(list(mix.values()))
    chosen = bounds.searchsorted((np.arange(count) + 0.5) / count * bounds[-1])
    return [(2 * ((seed << 32) + index) + unseen, outcomes[each]) for index, each in enumerate(chosen)]


def varied_study(case: Case, rates_hz: Sequence[float], noise_mmhg: float | None = None) -> SimulatedStudy:
    seed, outcome = case
    rng = np.random.default_rng([seed, 1])
    faults: dict[int, Fault] = {
        i: "sensor_repaired" for i in range(15) if rng.random() < _BROKEN_SENSOR_SHARE
    }
    return simulate_study(
        seed,
        outcome,
        system=SYSTEMS[rng.choice(len(SYSTEMS), p=[0.55, 0.15, 0.1, 0.2])],
        catheter_cm=draw_spacing(rng),
        sample_rate_hz=rates_hz[int(rng.integers(len(rates_hz)))],
        faults=faults,
        noise_mmhg=noise_mmhg,
    )


def examine_study(study: SimulatedStudy) -> list[Examined]:
    by_position = groupby(study.swallows, lambda each: each.position)
    return [
        examined for _, same in by_position for examined in examine_together([each.swallow for each in same])
    ]


def labelled(study: SimulatedStudy, patient: str = "") -> LabelledStudy:
    """The swallows that the agent would count, with their true labels."""
    examples = [
        Example(
            picture_of(examined.event), each.position, Labels.of(each.truth), examined.measured, each.truth
        )
        for each, examined in zip(study.swallows, examine_study(study), strict=True)
        if examined.usable and examined.event
    ]
    return LabelledStudy(patient, study.system, study.label, examples, simulated=True)


def training_study(case: Case) -> LabelledStudy:
    rng = np.random.default_rng([case[0], 2])
    study = varied_study(case, [20], noise_mmhg=0.2 + 7 * rng.random() ** 4)
    # Consoles and files do not always give the whole window.
    swallows = [_cropped(rng, each) if rng.random() < 0.1 else each for each in study.swallows]
    return labelled(replace(study, swallows=swallows), str(case[0]))


def _cropped(rng: np.random.Generator, whole: SimulatedSwallow) -> SimulatedSwallow:
    rate_hz = whole.swallow.sample_rate_hz
    skipped = int(rng.uniform(0, 3) * rate_hz)
    kept = whole.swallow.pressure[skipped : int(rng.uniform(18, 24) * rate_hz)]
    return replace(
        whole, swallow=replace(whole.swallow, pressure=kept, onset_s=whole.truth.onset_s - skipped / rate_hz)
    )


def training_studies(count: int, seed: int) -> Iterator[LabelledStudy]:
    return on_all_cores(training_study, cases(count, seed, TRAINING_MIX, unseen=False), "Simulating")
