"""Whole simulated studies, labelled from the pressures that they turned out to have."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.chicago.tally import Tally
from hrm_agent.chicago.v3 import classify_v3
from hrm_agent.domain.findings import Measured
from hrm_agent.domain.notes import SPOILING, Fault
from hrm_agent.domain.pressures import Floats, Pressures
from hrm_agent.domain.vocabulary import MERGED, Label, Outcome, Position, System
from hrm_agent.errors import HrmError
from hrm_agent.simulator.catheter import STANDARD_CM, Catheter
from hrm_agent.simulator.effort import draw_belch, draw_cough, draw_effort
from hrm_agent.simulator.faults import sensor_levels, spoil_effort, spoil_recording
from hrm_agent.simulator.patient import Patient, draw_patient
from hrm_agent.simulator.pressures import render
from hrm_agent.simulator.truth import true_measures

# The case mix of Kou et al. (2022). Its merged classes are shared out between their two outcomes.
CASE_MIX: dict[Outcome, float] = {
    "normal": 0.46,
    "egjoo": 0.17,
    "ineffective": 0.115,
    "fragmented": 0.025,
    "achalasia_2": 0.07,
    "achalasia_3": 0.03,
    "spasm": 0.02,
    "absent_contractility": 0.05,
    "achalasia_1": 0.04,
    "hypercontractile": 0.02,
}
RENDER_HZ = 20
BEFORE_S = 4
AFTER_S = 20
_TRIES = 200


@dataclass(frozen=True)
class SimulatedSwallow:
    swallow: Pressures
    position: Position
    truth: Measured
    """With the known landmarks and bolus, after offsets and spacing but before noise and faults."""
    fault: Fault | None


@dataclass(frozen=True)
class SimulatedStudy:
    system: System
    outcome: Outcome
    """By Chicago 3.0, from the true measurements of the supine swallows that count."""
    swallows: list[SimulatedSwallow]

    @property
    def label(self) -> Label:
        return MERGED[self.outcome]


@dataclass(frozen=True)
class SimulatedRecording(SimulatedStudy):
    recording: Pressures
    onsets_s: list[float]


def simulate_study(
    seed: int,
    diagnosis: Outcome | None = None,
    *,
    system: System = "medtronic",
    catheter_cm: NDArray[np.float64] | None = None,
    sample_rate_hz: float = 100,
    supine: int = 10,
    upright: int = 5,
    faults: Mapping[int, Fault] | None = None,
    noise_mmhg: float | None = None,
    spacious: bool = False,
    disturbances: bool = False,
) -> SimulatedStudy:
    """A seeded study with this diagnosis, or with one drawn from the case mix.

    `faults` spoils swallows by their index. `spacious` lengthens each window to about 30 s, and
    `disturbances` then puts coughs and belches into the added time.
    """
    rng = np.random.default_rng(seed)
    wanted = diagnosis or list(CASE_MIX)[rng.choice(len(CASE_MIX), p=list(CASE_MIX.values()))]
    criteria = Criteria(system, primary="supine" if supine else "upright")
    positions_cm = STANDARD_CM if catheter_cm is None else np.asarray(catheter_cm, float)
    positions: list[Position] = [
        "supine" if index < supine else "upright" for index in range(supine + upright)
    ]
    primary = supine or upright
    faults = faults or {}

    anatomy = None
    for _ in range(_TRIES):
        patient = draw_patient(rng, wanted, criteria.cutoff_mmhg("supine"), positions_cm, anatomy)
        anatomy = patient.anatomy
        catheter = Catheter.draw(rng, positions_cm, noise_mmhg, anatomy.les_cm)
        sitting = _Sitting(rng, patient, catheter, sample_rate_hz, spacious, disturbances)
        taken = (sitting.take(at, faults.get(i), i / len(positions)) for i, at in enumerate(positions))
        first = list(itertools.islice(taken, primary))
        counted = [each.truth for each in first if each.fault not in SPOILING]
        if not counted or classify_v3(Tally.of_measured(counted), criteria)[0] == wanted:
            return SimulatedStudy(system, wanted, [*first, *taken])
    raise HrmError(f"No simulated patient had {wanted} in {primary} swallows. Ask for more swallows.")


def simulate_recording(
    seed: int,
    diagnosis: Outcome | None = None,
    *,
    system: System = "medtronic",
    catheter_cm: NDArray[np.float64] | None = None,
    sample_rate_hz: float = 100,
    supine: int = 10,
    upright: int = 5,
    disturbances: bool = False,
) -> SimulatedRecording:
    """A study as one continuous recording, with no dry swallows between its test swallows."""
    study = simulate_study(
        seed,
        diagnosis,
        system=system,
        catheter_cm=catheter_cm,
        sample_rate_hz=sample_rate_hz,
        supine=supine,
        upright=upright,
        spacious=True,
        disturbances=disturbances,
    )
    overlap = round(sample_rate_hz)
    fade = np.linspace(0, 1, overlap, dtype=np.float32)[:, None]
    pieces: list[Floats] = []
    onsets_s: list[float] = []
    for each in study.swallows:
        piece = each.swallow.pressure.copy()
        if pieces:
            piece[:overlap] = fade * piece[:overlap] + (1 - fade) * pieces[-1][-overlap:]
            pieces[-1] = pieces[-1][:-overlap]
        onsets_s.append(sum(map(len, pieces)) / sample_rate_hz + each.truth.onset_s)
        pieces.append(piece)
    recording = replace(study.swallows[0].swallow, pressure=np.concatenate(pieces), onset_s=None)
    return SimulatedRecording(system, study.outcome, study.swallows, recording, onsets_s)


@dataclass(frozen=True)
class _Sitting:
    """One patient with one catheter in place."""

    rng: Generator
    patient: Patient
    catheter: Catheter
    sample_rate_hz: float
    spacious: bool
    disturbances: bool

    def take(self, position: Position, fault: Fault | None, progress: float) -> SimulatedSwallow:
        rng, positions_cm = self.rng, self.catheter.positions_cm
        patient = self.patient.in_one_swallow(rng)
        anatomy = patient.anatomy
        effort = spoil_effort(rng, draw_effort(rng, patient, position), fault)
        onset_s, length_s = BEFORE_S + rng.uniform(-0.3, 0.3), BEFORE_S + AFTER_S
        if self.spacious:
            onset_s, length_s = onset_s + 3, int(rng.integers(30, 36))
            effort = replace(effort, onsets_s=tuple(at for at in effort.onsets_s if at <= 0))
        if self.disturbances:
            coughs = (draw_cough(rng, rng.uniform(13, 21)),) if rng.random() < 0.35 else ()
            belches = (draw_belch(rng, rng.uniform(15, 21)),) if rng.random() < 0.25 else effort.belches
            effort = replace(effort, coughs=coughs, belches=belches)

        times_s = (np.arange(length_s * RENDER_HZ) + 0.5) / RENDER_HZ - onset_s
        levels_cm = sensor_levels(rng, positions_cm, anatomy, fault)
        rendered = render(rng, patient, effort, times_s, levels_cm)
        pressure = self.catheter.biased(rendered.pressure, progress)
        clean = Pressures(pressure, RENDER_HZ, positions_cm)
        truth = true_measures(clean, rendered.in_bolus, anatomy, effort, onset_s)

        # The operator marks the first swallow of a run, give or take.
        mark_s = onset_s + min(effort.onsets_s, default=0) + float(np.clip(rng.normal(0, 0.7), -3, 3))
        recorded = self.catheter.record(rng, pressure, RENDER_HZ, self.sample_rate_hz)
        swallow = Pressures(recorded, self.sample_rate_hz, positions_cm, round(max(mark_s, 0), 2))
        return SimulatedSwallow(spoil_recording(rng, swallow, onset_s, fault), position, truth, fault)
