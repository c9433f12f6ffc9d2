"""Whole simulated studies, labelled from the pressures that they turned out to have."""

import itertools
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.chicago.tally import Tally
from hrm_agent.chicago.v3 import classify_v3
from hrm_agent.domain.notes import SPOILING, Fault, TestFault
from hrm_agent.domain.pressures import Floats, Pressures
from hrm_agent.domain.vocabulary import MERGED, Bolus, FurtherStep, Label, Outcome, Position, System
from hrm_agent.errors import HrmError
from hrm_agent.simulator.catheter import STANDARD_CM, Catheter
from hrm_agent.simulator.further import SimulatedTest, with_further_tests
from hrm_agent.simulator.patient import draw_patient
from hrm_agent.simulator.sitting import SimulatedSwallow, Sitting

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
_TRIES = 200


@dataclass(frozen=True)
class SimulatedStudy:
    system: System
    outcome: Outcome
    """By Chicago 3.0, from the true measurements of the supine swallows that count."""
    swallows: list[SimulatedSwallow]
    """The wet ones."""
    events: list[SimulatedSwallow | SimulatedTest]
    """Those and the further tests, in the order of the protocol."""

    @property
    def label(self) -> Label:
        return MERGED[self.outcome]


@dataclass(frozen=True)
class SimulatedRecording(SimulatedStudy):
    recording: Pressures
    marks: list[tuple[float, Position, Bolus]]
    """When each event starts."""

    @property
    def onsets_s(self) -> list[float]:
        """Of the wet swallows."""
        return [at_s for at_s, _, bolus in self.marks if bolus == "wet"]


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
    tests: Collection[FurtherStep] = (),
    test_faults: Mapping[FurtherStep, TestFault] | None = None,
    impedance: bool = False,
) -> SimulatedStudy:
    """A seeded study with this diagnosis, or with one drawn from the case mix.

    `faults` spoils swallows by their index. `spacious` lengthens each window to about 30 s, and
    `disturbances` then puts coughs and belches into the added time.

    Neither the further `tests` nor `impedance` changes the pressures of a seed's wet swallows.
    A test with one of `test_faults` is done twice, badly at first.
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
        impedance_rng = np.random.default_rng([seed, 1]) if impedance else None
        sitting = Sitting(rng, patient, catheter, sample_rate_hz, spacious, disturbances, impedance_rng)
        taken = (sitting.take(at, faults.get(i), i / len(positions)) for i, at in enumerate(positions))
        first = list(itertools.islice(taken, primary))
        counted = [each.truth for each in first if each.fault not in SPOILING]
        if not counted or classify_v3(Tally.of_measured(counted), criteria)[0] == wanted:
            swallows = [*first, *taken]
            events = with_further_tests(sitting, swallows, wanted, tests, test_faults or {})
            return SimulatedStudy(system, wanted, swallows, events)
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
    tests: Collection[FurtherStep] = (),
    impedance: bool = False,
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
        tests=tests,
        impedance=impedance,
    )
    windows = [each.swallow for each in study.events]
    overlap = round(sample_rate_hz)
    recording = replace(
        windows[0], pressure=_joined([each.pressure for each in windows], overlap), onset_s=None
    )
    if first := windows[0].impedance:
        kiloohm = _joined([each.impedance.kiloohm for each in windows if each.impedance], overlap)
        recording = replace(recording, impedance=replace(first, kiloohm=kiloohm))
    starts = itertools.accumulate((len(each.pressure) - overlap for each in windows), initial=0)
    marks = [
        (start / sample_rate_hz + each.onset_s, each.position, each.bolus)
        for start, each in zip(starts, study.events, strict=False)
    ]
    return SimulatedRecording(system, study.outcome, study.swallows, study.events, recording, marks)


def _joined(windows: list[Floats], overlap: int) -> Floats:
    """Each fades into the next over this many rows."""
    fade = np.linspace(0, 1, overlap, dtype=np.float32)[:, None]
    pieces = [each.copy() for each in windows]
    for before, after in itertools.pairwise(pieces):
        after[:overlap] = fade * after[:overlap] + (1 - fade) * before[-overlap:]
    return np.concatenate([*(each[:-overlap] for each in pieces[:-1]), pieces[-1]])
