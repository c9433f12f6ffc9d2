"""One patient with one catheter in place, and the swallows that are recorded."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from hrm_agent.domain.findings import Measured
from hrm_agent.domain.notes import Fault
from hrm_agent.domain.pressures import Array, Floats, Pressures
from hrm_agent.domain.vocabulary import Bolus, Position
from hrm_agent.simulator.catheter import Catheter, at_rate
from hrm_agent.simulator.effort import Effort, draw_belch, draw_cough, draw_effort
from hrm_agent.simulator.faults import sensor_levels, spoil_effort, spoil_recording
from hrm_agent.simulator.impedance import render_impedance
from hrm_agent.simulator.patient import Patient
from hrm_agent.simulator.pressures import Rendered, render
from hrm_agent.simulator.truth import true_measures

RENDER_HZ = 20
BEFORE_S = 4
AFTER_S = 20


@dataclass(frozen=True)
class SimulatedSwallow:
    swallow: Pressures
    position: Position
    truth: Measured
    """With the known landmarks and bolus, after offsets and spacing but before noise and faults."""
    fault: Fault | None
    bolus: Bolus = "wet"

    @property
    def onset_s(self) -> float:
        return self.truth.onset_s


@dataclass(frozen=True)
class Sitting:
    rng: Generator
    patient: Patient
    catheter: Catheter
    sample_rate_hz: float
    spacious: bool
    disturbances: bool
    impedance_rng: Generator | None
    """Impedance has random numbers of its own, so that asking for it changes no pressure."""

    def take(
        self, position: Position, fault: Fault | None, progress: float, bolus: Bolus = "wet"
    ) -> SimulatedSwallow:
        rng, positions_cm = self.rng, self.catheter.positions_cm
        patient = self.patient.in_one_swallow(rng)
        anatomy = patient.anatomy
        effort = spoil_effort(rng, draw_effort(rng, patient, position), fault)
        if bolus == "solid":  # A solid calls for a stronger and slower wave.
            effort = replace(effort, dci=effort.dci * rng.uniform(1, 1.8), latency_s=effort.latency_s * 1.1)
        onset_s, length_s = BEFORE_S + rng.uniform(-0.3, 0.3), BEFORE_S + AFTER_S
        if self.spacious:
            onset_s, length_s = onset_s + 3, int(rng.integers(30, 36))
            effort = replace(effort, onsets_s=tuple(at for at in effort.onsets_s if at <= 0))
        if self.disturbances:
            coughs = (draw_cough(rng, rng.uniform(13, 21)),) if rng.random() < 0.35 else ()
            belches = (draw_belch(rng, rng.uniform(15, 21)),) if rng.random() < 0.25 else effort.belches
            effort = replace(effort, coughs=coughs, belches=belches)

        times_s = times_around(onset_s, length_s)
        levels_cm = sensor_levels(rng, positions_cm, anatomy, fault)
        rendered = render(rng, patient, effort, times_s, levels_cm)
        pressure = self.catheter.biased(rendered.pressure, progress)
        clean = Pressures(pressure, RENDER_HZ, positions_cm)
        truth = true_measures(clean, rendered.in_bolus, anatomy, effort, onset_s)

        # The operator marks the first swallow of a run, give or take.
        mark_s = onset_s + min(effort.onsets_s, default=0) + float(np.clip(rng.normal(0, 0.7), -3, 3))
        swallow, cleared = self.record(pressure, rendered, effort, times_s, mark_s)
        truth = truth.model_copy(update={"bolus_cleared": cleared})
        return SimulatedSwallow(spoil_recording(rng, swallow, onset_s, fault), position, truth, fault, bolus)

    def record(
        self, pressure: Floats, rendered: Rendered, effort: Effort, times_s: Array, mark_s: float
    ) -> tuple[Pressures, bool | None]:
        """The window as the console sends it. With impedance, also whether the bolus was cleared."""
        positions_cm, rate_hz = self.catheter.positions_cm, self.sample_rate_hz
        recorded = self.catheter.record(self.rng, pressure, RENDER_HZ, rate_hz)
        window = Pressures(recorded, rate_hz, positions_cm, round(max(mark_s, 0), 2))
        if self.impedance_rng is None:
            return window, None
        own, cleared = render_impedance(
            self.impedance_rng, self.patient, effort, rendered.wave, times_s, positions_cm
        )
        kiloohm = at_rate(own.kiloohm, RENDER_HZ, rate_hz).round(2)
        return replace(window, impedance=replace(own, kiloohm=kiloohm)), cleared


def times_around(onset_s: float, length_s: int) -> Array:
    """Of each row that is rendered, from time zero."""
    return (np.arange(length_s * RENDER_HZ) + 0.5) / RENDER_HZ - onset_s
