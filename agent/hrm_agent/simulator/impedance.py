"""The impedance along a simulated catheter. A bolus lowers it until a wave strips the bolus away."""

import numpy as np
from numpy.random import Generator

from hrm_agent.domain.pressures import Array, Impedance, interpolation
from hrm_agent.simulator.effort import Effort
from hrm_agent.simulator.patient import Patient
from hrm_agent.simulator.pressures import step, wander

_STRIPS_MMHG = 25
"""A weaker wave does not close the lumen, so the bolus escapes it."""
_HOLDS_BACK_MMHG = 25
"""A junction that presses harder than this keeps some of the bolus above it."""
_POOL_CM = 7


def render_impedance(
    rng: Generator, patient: Patient, effort: Effort, wave: Array, times_s: Array, sensors_cm: Array
) -> tuple[Impedance, bool | None]:
    """With whether the bolus left the lower half of the body, if there was one."""
    anatomy, t = patient.anatomy, times_s[:, None]
    z = np.arange(1, sensors_cm[-1] + 0.1, 2)
    wave = wave @ interpolation(sensors_cm, z)
    in_body = (z > anatomy.ues_cm) & (z < anatomy.les_cm)
    wall = rng.uniform(1.2, 3.2) * np.exp(0.15 * wander(rng, z, 5))
    kiloohm = np.where(in_body, wall, np.where(z < anatomy.les_cm, 5, 0.5)) * (1 + 0.04 * wander(rng, t, 2))
    cleared = None
    if effort.onsets_s:
        enters_s = min(effort.onsets_s) + 0.3 + (z - anatomy.ues_cm) / rng.uniform(8, 20)
        stripped = wave[times_s > 0].max(axis=0) > _STRIPS_MMHG
        stripped &= ~((effort.residual_mmhg > _HOLDS_BACK_MMHG) & (z > anatomy.les_top_cm - _POOL_CM))
        leaves_s = np.where(stripped, times_s[times_s > 0][wave[times_s > 0].argmax(axis=0)] - 0.5, np.inf)
        there = in_body * step(t - enters_s, 0.15) * step(np.maximum(leaves_s, enters_s + 1) - t, 0.4)
        # A contraction squeezes the fluid off the rings for a moment, even where it fails to move it on.
        filled = there * (1 - np.clip(wave / 60, 0, 0.9) * ~stripped)
        kiloohm += filled * (rng.uniform(0.15, 0.4) - kiloohm)
        lower = (z >= (anatomy.ues_cm + anatomy.les_top_cm) / 2) & (z <= anatomy.les_top_cm - 1)
        cleared = bool(stripped[lower].all())
    kiloohm *= 1 + 0.03 * rng.standard_normal(kiloohm.shape)
    return Impedance(np.asarray(kiloohm, np.float32), z), cleared
