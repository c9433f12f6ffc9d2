"""A simulated patient's further tests. Their right answers owe nothing to the measured reader."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hrm_agent.chicago import thresholds
from hrm_agent.domain.notes import TestFault
from hrm_agent.domain.pressures import Array, Pressures
from hrm_agent.domain.vocabulary import OBSTRUCTED, POSITIONS, Bolus, FurtherStep, Outcome, Position
from hrm_agent.simulator.effort import Effort, draw_effort
from hrm_agent.simulator.patient import log_uniform
from hrm_agent.simulator.pressures import render
from hrm_agent.simulator.sitting import RENDER_HZ, SimulatedSwallow, Sitting, times_around

TEST_FAULTS: dict[FurtherStep, TestFault] = {
    "baseline": "swallowed",
    "second_baseline": "swallowed",
    "rapid_swallows": "too_few_swallows",
    "drink": "too_few_swallows",
    "leg_raise": "no_abdominal_rise",
}
"""The way in which each test can be spoilt."""
_RESERVE_SHARE: dict[Outcome, float] = {"ineffective": 0.5, "fragmented": 0.6}
_USUAL_RESERVE_SHARE = 0.8
_UNINHIBITED: tuple[Outcome, ...] = ("achalasia_3", "spasm")
_BEFORE_S = 8
_WAVE_MMHG = 10


@dataclass(frozen=True)
class SimulatedTest:
    swallow: Pressures
    position: Position
    bolus: Bolus
    onset_s: float
    """When it starts."""
    truth: Mapping[str, float]
    """Under the names of the result's `test`. Like a swallow's, it is after offsets and before noise."""
    fault: TestFault | None


def with_further_tests(
    sitting: Sitting,
    swallows: Sequence[SimulatedSwallow],
    outcome: Outcome,
    tests: Collection[FurtherStep],
    faults: Mapping[FurtherStep, TestFault],
) -> list[SimulatedSwallow | SimulatedTest]:
    """The wet swallows and the tests, in the order of the protocol."""
    primary = swallows[0].position
    events: list[SimulatedSwallow | SimulatedTest] = []
    for position in sorted(POSITIONS, key=lambda each: each != primary):
        own = [each for each in swallows if each.position == position]
        taker = _Taker(
            sitting, outcome, position, sum(each.bolus == "wet" for each in events) / len(swallows)
        )
        before: FurtherStep = "baseline" if position == primary else "second_baseline"
        after: list[FurtherStep] = ["rapid_swallows"] if position == primary else []
        after += ["leg_raise"] if position == "supine" else ["drink", "solids"]
        if own and before in tests:
            events += taker.take(before, faults.get(before), own)
        events += own
        taker = replace(taker, progress=taker.progress + len(own) / len(swallows))
        for step in (each for each in after if each in tests):
            events += taker.take(step, faults.get(step), own)
    return events


@dataclass(frozen=True)
class _Taker:
    sitting: Sitting
    outcome: Outcome
    position: Position
    progress: float
    """How far the study has come, and with it the sensors' drift."""

    def take(
        self, step: FurtherStep, fault: TestFault | None, swallows: Sequence[SimulatedSwallow]
    ) -> Iterator[SimulatedSwallow | SimulatedTest]:
        if step == "solids":
            for _ in range(thresholds.SOLID_SWALLOWS):
                yield self.sitting.take(self.position, None, self.progress, "solid")
        elif step == "rapid_swallows":
            yield from self._runs(fault, float(np.mean([each.truth.dci for each in swallows])))
        else:
            do = {"drink": self._drink, "leg_raise": self._leg_raise}.get(step, self._baseline)
            yield from map(do, [fault, None] if fault else [None])

    def _baseline(self, fault: TestFault | None) -> SimulatedTest:
        rng, anatomy = self.sitting.rng, self.sitting.patient.anatomy
        effort = replace(self._effort(), onsets_s=(0,) if fault else ())
        start_s = -rng.uniform(8, 18) if fault else 0
        window, clean, _, t = self._record(effort, start_s, start_s + 34, before_s=3)
        z = window.sensor_positions_cm
        above = (clean - self._stomach(clean)[:, None])[t > start_s].clip(0).mean(axis=0)
        # Each sensor speaks for the catheter as far as halfway to its neighbours.
        span_cm = (anatomy.les_top_cm - 1, max(anatomy.les_bottom_cm, anatomy.diaphragm_cm + 1) + 1)
        lengths_cm = np.diff(np.r_[z[0], (z[1:] + z[:-1]) / 2, z[-1]].clip(*span_cm))
        truth = {
            "hernia_cm": anatomy.diaphragm_cm - anatomy.les_cm,
            "contractile_integral_mmhg_cm": above @ lengths_cm,
        }
        return SimulatedTest(window, self.position, "rest", start_s - t[0], truth, fault)

    def _runs(self, fault: TestFault | None, mean_dci: float) -> Iterator[SimulatedTest]:
        """A nurse tries again while the reserve seems absent."""
        rng = self.sitting.rng
        has_reserve = rng.random() < _RESERVE_SHARE.get(self.outcome, _USUAL_RESERVE_SHARE)
        if fault:
            yield self._run(mean_dci, fault)
        for _ in range(thresholds.RUN_TRIES):
            times = log_uniform(rng, 1.05, 2.5) if has_reserve else rng.uniform(0, 0.9)
            yield (run := self._run(mean_dci * times, None))
            if run.truth["dci_after"] > max(mean_dci, thresholds.FAILED_DCI):
                return

    def _run(self, dci: float, fault: TestFault | None) -> SimulatedTest:
        rng, anatomy = self.sitting.rng, self.sitting.patient.anatomy
        onsets_s = self._onsets(3 if fault else int(rng.choice([4, 5, 5, 5, 5, 6])), 1.9, 3.1)
        effort = replace(self._effort(), onsets_s=onsets_s, dci=dci, pressurized_mmhg=None)
        if self.outcome in _UNINHIBITED and rng.random() < 0.6:
            effort = replace(effort, other_wave_s=-effort.latency_s - rng.uniform(4, 6))
        window, clean, wave, t = self._record(
            replace(effort, bolus_mmhg=min(effort.bolus_mmhg, 18)), onsets_s[0], 22
        )
        z = window.sensor_positions_cm
        lengths_cm = np.gradient(z) * ((z >= anatomy.transition_cm) & (z < anatomy.les_top_cm - 0.5))
        # A vessel, a bolus or a lifted sphincter may cross the contour too, where no wave is passing.
        excess = ((clean - thresholds.CONTOUR_MMHG).clip(0) * (wave > _WAVE_MMHG)) @ lengths_cm / RENDER_HZ
        truth = {"swallows": len(onsets_s), "dci_after": excess[(t > 0) & (t < 20)].sum()}
        return SimulatedTest(window, self.position, "mrs", onsets_s[0] - t[0], truth, fault)

    def _drink(self, fault: TestFault | None) -> SimulatedTest:
        rng, patient = self.sitting.rng, self.sitting.patient
        held_back = self.outcome in OBSTRUCTED and rng.random() < (0.6 if self.outcome == "egjoo" else 0.95)
        pace_s = rng.uniform(1, 2.2 if held_back else 1.7)
        onsets_s = self._onsets(3 if fault else int(rng.integers(8, 21)), 0.9 * pace_s, 1.25 * pace_s)
        effort = self._effort()
        effort = replace(
            effort,
            onsets_s=onsets_s,
            dci=effort.dci * (rng.random() < 0.5),
            # A junction that can open does so more fully for a drink than for one swallow.
            residual_mmhg=effort.residual_mmhg
            if held_back
            else min(effort.residual_mmhg, rng.uniform(-3, 5)),
            bolus_mmhg=min(effort.bolus_mmhg, patient.rest.gastric_mmhg + 2, 12),
            pressurized_mmhg=None,
        )
        if held_back and rng.random() < (0.9 if self.outcome == "achalasia_2" else 0.5):
            effort = replace(effort, filling=(onsets_s[0], 0, log_uniform(rng, 18, 70)))
        window, clean, _, t = self._record(effort, onsets_s[0], max(22, onsets_s[0] + 33))
        z, anatomy = window.sensor_positions_cm, patient.anatomy
        sleeve = (z >= anatomy.les_top_cm - 1) & (
            z <= max(anatomy.les_bottom_cm, anatomy.diaphragm_cm + 1) + 1
        )
        across = clean[:, sleeve].max(axis=1) - self._stomach(clean)
        first = (t > onsets_s[0]) & (t < onsets_s[0] + thresholds.DRINK_IRP_S)
        truth = {
            "swallows": len(onsets_s),
            "duration_s": -onsets_s[0],
            "irp_mmhg": np.sort(across[first])[: thresholds.IRP_LOWEST_S * RENDER_HZ].mean(),
            "pressurized_mmhg": effort.filling[2] if effort.filling else effort.bolus_mmhg,
        }
        return SimulatedTest(window, self.position, "rdc", onsets_s[0] - t[0], truth, fault)

    def _leg_raise(self, fault: TestFault | None) -> SimulatedTest:
        rng, patient = self.sitting.rng, self.sitting.patient
        hernia_cm = patient.anatomy.diaphragm_cm - patient.anatomy.les_cm
        gives_way = patient.rest.les_mmhg < 10 or hernia_cm > thresholds.LARGE_HERNIA_CM
        stomach_mmhg = 0 if fault else rng.uniform(16, 45)
        share = rng.uniform(0.5, 1) if rng.random() < (0.75 if gives_way else 0.15) else rng.uniform(0, 0.25)
        raised = (rng.uniform(4.5, 7), stomach_mmhg, share * stomach_mmhg)
        window, *_, t = self._record(
            replace(self._effort(), onsets_s=(), leg_raise=raised), 0, 20, before_s=11
        )
        truth = {"abdominal_rise_mmhg": raised[1], "esophageal_rise_mmhg": raised[2]}
        return SimulatedTest(window, self.position, "leg_raise", -t[0], truth, fault)

    def _effort(self) -> Effort:
        effort = draw_effort(self.sitting.rng, self.sitting.patient, self.position)
        return replace(effort, other_wave_s=None, coughs=(), belches=())

    def _onsets(self, swallows: int, least_s: float, most_s: float) -> tuple[float, ...]:
        """The last is at time zero."""
        before_s = self.sitting.rng.uniform(least_s, most_s, swallows - 1).cumsum()
        return (*(-before_s[::-1]).tolist(), 0)

    def _stomach(self, clean: Array) -> Array:
        z, anatomy = self.sitting.catheter.positions_cm, self.sitting.patient.anatomy
        top_cm = min(max(anatomy.les_bottom_cm, anatomy.diaphragm_cm + 1) + 2, z[-1])
        return np.asarray(np.median(clean[:, (z >= top_cm) & (z <= top_cm + 6)], axis=1))

    def _record(
        self, effort: Effort, start_s: float, end_s: float, before_s: float = _BEFORE_S
    ) -> tuple[Pressures, Array, Array, Array]:
        """The console's window, the pressures without noise, the wave alone, and the times from time zero."""
        sitting, zero_s = self.sitting, before_s - start_s
        times_s = times_around(zero_s, math.ceil(zero_s + end_s))
        rendered = render(sitting.rng, sitting.patient, effort, times_s, sitting.catheter.positions_cm)
        clean = sitting.catheter.biased(rendered.pressure, self.progress)
        mark_s = before_s + float(np.clip(sitting.rng.normal(0, 0.7), -2, 2))
        return sitting.record(clean, rendered, effort, times_s, mark_s)[0], clean, rendered.wave, times_s
