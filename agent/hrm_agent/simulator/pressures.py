"""Turns a patient and one effort into the pressure along the catheter.

Times are a column and levels a row, so that each part is written as a formula over the whole field.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hrm_agent.chicago.thresholds import CONTOUR_MMHG, FRONT_MMHG, PREMATURE_DL_S, REPEAT_S, WEAK_DCI
from hrm_agent.domain.pressures import Array, Floats
from hrm_agent.simulator.effort import Effort
from hrm_agent.simulator.patient import Patient, log_uniform


def bell(distance: Array, width: Array | float) -> Array:
    return np.asarray(np.exp(-0.5 * np.minimum(np.square(distance / width), 60)), np.float32)


def step(distance: Array, width: float) -> Array:
    """Rises smoothly from 0 to 1 as `distance` passes zero."""
    return np.asarray(0.5 + 0.5 * np.tanh(distance / width), np.float32)


def wander(rng: Generator, along: Array, scale: float) -> Array:
    """A smooth random curve of unit variance that turns about once in `scale`."""
    pace = rng.uniform(0.4, 1.6, 4) * np.pi / scale
    return np.asarray(np.sin(along[..., None] * pace + rng.uniform(0, 7, 4)).sum(-1) / 2**0.5, np.float32)


class Rendered(NamedTuple):
    pressure: Floats
    """The true pressures, before the catheter adds its errors."""
    in_bolus: Array
    """Where the sensors lie in fluid that the contraction has yet to reach."""
    wave: Array
    """The contraction alone."""


def render(
    rng: Generator, patient: Patient, effort: Effort, times_s: Array, levels_cm: NDArray[np.float64]
) -> Rendered:
    t, z = times_s.astype(np.float32)[:, None], levels_cm.astype(np.float32)[None, :]
    anatomy, rest = patient.anatomy, patient.rest
    swallowed = bool(effort.onsets_s)

    breath = _breathing(rng, patient, t, swallowed)
    lifted = swallowed * step(t - effort.latency_s * rng.uniform(0.3, 0.8), 1.5)
    lifted *= step(effort.latency_s + rng.uniform(2, 7) - t, 2)
    les_cm = anatomy.les_cm + rest.breath_descent_cm * (breath - 0.3) - effort.lift_cm * lifted
    below_ues = step(z - anatomy.ues_cm, 0.7)
    below_les = step(z - les_cm, 0.6)
    in_body = below_ues * (1 - below_les)

    in_abdomen = step(z - anatomy.inversion_cm, 0.6)
    in_pouch = below_les * step(anatomy.diaphragm_cm - z - 0.5, 0.6)
    gastric = rest.gastric_mmhg + rest.unrest * 0.8 * wander(rng, t, 9)
    chest = rest.chest_mmhg + rest.unrest * 1.2 * wander(rng, t, 7)
    field = in_body * chest + below_les * gastric + in_pouch * rest.pouch_mmhg
    in_chest = (1 - in_abdomen) * (1 - rest.breath_shadow * bell(z - anatomy.les_cm + 3, 3))
    in_chest *= 1 + 0.2 * rest.unrest * wander(rng, z, 2)
    swing = in_abdomen * rest.breath_gastric_mmhg - in_chest * rest.breath_chest_mmhg
    field += (breath - 0.3) * (below_ues * swing)

    wave, in_bolus = np.zeros_like(field), np.zeros(field.shape, bool)
    if swallowed:
        front_s, wave = _contraction(rng, patient, effort, t, z, in_body)
        cavity = in_body * _cavity(rng, patient, effort, t, z, front_s, wave)
        field += cavity
        in_bolus = (cavity > 1) & (t < front_s + 0.6)
        if effort.other_wave_s is not None:
            source = np.arange(len(t)) - round(effort.other_wave_s / float(t[1, 0] - t[0, 0]))
            other = wave[source.clip(0, len(t) - 1)] * step(z - anatomy.transition_cm, 1)
            wave = np.maximum(wave, rng.uniform(0.4, 1) * other * (source < len(t))[:, None])
    if effort.filling:
        start_s, end_s, mmhg = effort.filling
        filled = step(t - start_s - 3, 1.5) * step(end_s + 3 - t, 1.5)
        field = np.maximum(field, in_body * filled * mmhg + (1 - in_body * filled) * field)
    # A wall that has closed on the catheter shields it from the bolus, in part.
    excess = np.maximum(field - rest.chest_mmhg, 0) * (rng.uniform(0.5, 1) * in_body)
    field += wave - np.minimum(wave, excess)
    in_bolus &= wave <= excess

    les = _les_tone(rng, patient, effort, t) + gastric
    field += bell(z - les_cm, anatomy.les_width_cm) * np.maximum(les - field, 0)
    crura = rest.crura_mmhg + rest.breath_crura_mmhg * breath**2 * (1 - rng.uniform(0, 0.7) * _open(t, 7))
    crura_cm = anatomy.diaphragm_cm + rest.breath_descent_cm * (breath - 0.3)
    field += bell(z - crura_cm, anatomy.diaphragm_width_cm) * crura

    field += _throat(rng, patient, effort, t, z)
    field += _heart(rng, patient, t, z) * (1 - below_les)
    for at_s, width_s, mmhg in effort.coughs:
        reach = 0.1 + 0.9 * below_ues + bell(z - anatomy.ues_cm, anatomy.ues_width_cm)
        field += mmhg * bell(t - at_s, width_s) * reach * (1 + 0.08 * wander(rng, z, 8))
    if effort.leg_raise:
        length_s, stomach_mmhg, esophagus_mmhg = effort.leg_raise
        raised = step(t - 0.3, 0.3) * step(length_s + 0.3 - t, 0.3)
        field += raised * (in_abdomen * stomach_mmhg + below_ues * (1 - in_abdomen) * esophagus_mmhg)
    for at_s, mmhg in effort.belches:
        field = np.maximum(field, field + in_body * (chest + mmhg - field) * bell(t - at_s + 0.5, 0.8))
    return Rendered(np.asarray(field, np.float32), in_bolus, wave)


def _open(t: Array, until_s: float) -> Array:
    return step(t - 0.5, 0.5) * step(until_s - t, 0.6)


def _breathing(rng: Generator, patient: Patient, t: Array, swallowed: bool) -> Array:
    """0 at the end of expiration, about 1 at the height of inspiration."""
    rest = patient.rest
    phase = t / rest.breath_s + rng.random() + 0.12 * rest.unrest * wander(rng, t, 7)
    breath = (0.5 - 0.5 * np.cos(2 * np.pi * phase)) ** rng.uniform(1, 2)
    breath *= np.exp(0.25 * rest.unrest * wander(rng, t, 6))
    if swallowed and rng.random() < 0.6:
        breath *= 1 - step(t + 0.5, 0.4) * step(rng.uniform(1, 3.5) - t, 0.4)  # Swallowing halts the breath.
    return np.asarray(breath, np.float32)


def _contraction(
    rng: Generator, patient: Patient, effort: Effort, t: Array, z: Array, in_body: Array
) -> tuple[Array, Array]:
    """When the front reaches each level, and the contraction of both muscle segments."""
    anatomy, motility, rest = patient.anatomy, patient.motility, patient.rest
    transition, end = anatomy.transition_cm, anatomy.les_top_cm
    # A front that is on time slows further up where the ampulla is long.
    knee = end - rng.uniform(0.5, 2.8) - 1.5 * motility.ampulla * (effort.latency_s > PREMATURE_DL_S)
    leaves_s = effort.latency_s - effort.sweep_s
    striated_s = min(leaves_s, rng.uniform(2, 3.6))
    slow_cm_s = rng.uniform(0.8, 2) if effort.sweep_s > 1 else rng.uniform(1.5, 8)
    front_s = np.interp(
        z,
        [anatomy.ues_cm, transition - 0.5, transition + 0.5, knee, knee + 10],
        [0.7, striated_s, leaves_s, effort.latency_s, effort.latency_s + 10 / slow_cm_s],
    ).astype(np.float32)
    front_s += 0.12 * rest.unrest * wander(rng, z, 4)

    strength, striated_reach = _strength(rng, patient, effort, z)
    rise_s = motility.contraction_s * rng.uniform(0.16, 0.26) * np.exp(0.15 * rest.unrest * wander(rng, z, 6))
    rise_s = np.minimum(rise_s * (0.8 + 0.4 * np.clip((z - transition) / (end - transition), 0, 1)), 1.1)
    hold_s = max(motility.contraction_s - 4.5, 0) + rng.uniform(0, 0.6) * rng.random()
    fall = rng.uniform(0.8, 1.6) + motility.ampulla * rng.uniform(0.3, 1.5) * bell(z - end + 1.5, 1.5)
    texture = in_body * np.exp(0.07 * rest.unrest * wander(rng, t, 0.8) * wander(rng, z, 2.5))
    ripple_hz = rng.uniform(0.35, 0.9)

    def pulse(peak_s: Array) -> Array:
        since = t - peak_s
        shape = bell(np.minimum(since, 0) + np.maximum(since - hold_s, 0) / fall, rise_s)
        ripple = np.sin(np.float32(np.pi * ripple_hz) * np.maximum(since, 0)) ** 2
        return np.asarray(shape * (1 - motility.repetitive * ripple) * texture * strength, np.float32)

    gain = _gain_for(effort.dci, pulse(front_s + 1.5 * rise_s), rest.chest_mmhg, t, z) if effort.dci else 0
    if not effort.dci and rng.random() < 0.5:
        gain = rng.uniform(0, 0.8) * max(CONTOUR_MMHG - rest.chest_mmhg, 0) / strength.max()
    # A stronger contraction crosses the front's contour longer before its peak.
    height = gain * strength / max(FRONT_MMHG - rest.chest_mmhg, 10)
    smooth = gain * pulse(front_s + rise_s * np.sqrt(2 * np.log(np.maximum(height, 1.3))))

    width_s = log_uniform(rng, 0.4, 1.5)
    striated = motility.striated_mmhg * rng.uniform(0.75, 1.25) * striated_reach
    wave = np.maximum(smooth, striated * bell(t - np.minimum(front_s, striated_s) - 1.3 * width_s, width_s))
    for onset_s in effort.onsets_s:
        if onset_s:  # A repeated or dry swallow gets no further than the striated muscle.
            passing = bell(t - onset_s - 1.1 - 0.2 * (z - anatomy.ues_cm), 0.35)
            wave = np.maximum(wave, rng.uniform(0, 0.8) * striated * passing)
    return front_s, wave


def _strength(rng: Generator, patient: Patient, effort: Effort, z: Array) -> tuple[Array, Array]:
    """The relative strength of the smooth and of the striated segment at each level."""
    anatomy = patient.anatomy
    transition, end = anatomy.transition_cm, anatomy.les_top_cm
    along = (z - transition) / (end - transition)
    hump = rng.uniform(0.1, 0.7)
    strength = 1 - hump + hump * bell(along - rng.uniform(0.35, 0.9), rng.uniform(0.2, 0.45))
    strength *= np.exp((0.04 + 0.2 * patient.rest.unrest) * wander(rng, z, 3.5))
    strength *= 1 - rng.uniform(0, 0.6) * rng.random() * bell(along - rng.uniform(0.45, 0.75), 0.09)
    strength *= step(end + rng.uniform(-0.8, 1.2) - z, rng.uniform(0.6, 1.5))
    strength *= 1 - patient.motility.fading * step(along - rng.uniform(0.62, 0.85), 0.08)

    at_transition = effort.gap_cm if effort.gap_level is None else rng.uniform(-2, 2)
    above = min(at_transition * rng.uniform(0.2, 0.55), transition - anatomy.ues_cm - 3)
    edge_cm = rng.uniform(0.8, 1.8)
    above = max(above, edge_cm if effort.dci < WEAK_DCI else 0)
    strength *= step(z - transition - (at_transition - above) - 0.5 * edge_cm, edge_cm)
    if effort.gap_level is not None and effort.gap_cm > 0:
        middle = transition + effort.gap_level * (end - transition)
        strength *= step(np.abs(z - middle) - effort.gap_cm / 2 - 0.4, 0.8)
    striated = step(z - anatomy.ues_cm - 0.5, 0.8) * step(transition - above - z, edge_cm)
    return strength, striated


def _gain_for(dci: float, shape: Array, base_mmhg: float, t: Array, z: Array) -> float:
    """The peak pressure at which `shape` has about this DCI."""
    gains = np.geomspace(8, 700, 12, dtype=np.float32) / max(float(shape.max()), 1e-3)
    cell = 5 * float(t[1, 0] - t[0, 0]) * np.abs(np.gradient(z[0]))
    excess = np.maximum(gains[:, None, None] * shape[::5] + (base_mmhg - CONTOUR_MMHG), 0)
    return float(np.interp(dci, excess.sum(1) @ cell, gains))


def _cavity(
    rng: Generator, patient: Patient, effort: Effort, t: Array, z: Array, front_s: Array, wave: Array
) -> Array:
    """Bolus pressure above that of the chest. It is the same throughout the fluid."""
    chest, anatomy = patient.rest.chest_mmhg, patient.anatomy
    # Fluid escapes past a contraction that is not above it.
    smooth = (z[0] > anatomy.transition_cm) & (z[0] < anatomy.les_top_cm)
    sealed = max(rng.uniform(0.65, 0.95) * float(np.median(wave.max(axis=0)[smooth])), 18 - chest)
    filled = step(t - min(effort.onsets_s) - 0.6, 0.4) * step(effort.latency_s + rng.uniform(0.5, 2) - t, 0.7)
    # The fluid is squeezed once the smooth muscle starts, or already by the striated wave.
    squeezed_s = effort.latency_s - effort.sweep_s * rng.uniform(0.6, 1.3)
    squeezed_s = min(squeezed_s, rng.uniform(1, 3)) if rng.random() < 0.3 else squeezed_s
    squeezed = step(t - squeezed_s, rng.uniform(0.1, 1))
    highest = min(max(effort.bolus_mmhg - chest, 0), sealed)
    early = min(highest * rng.uniform(0, 1), max(rng.uniform(8, 18) - chest, 0))
    cavity = filled * (early + (highest - early) * squeezed) * step(front_s + 0.6 - t, 0.3)
    if effort.pressurized_mmhg is None:
        return np.asarray(cavity)
    start_s, length_s = rng.uniform(0.8, 4), log_uniform(rng, 1.6, 11)
    held = step(t - start_s, rng.uniform(0.2, 0.9)) * step(start_s + length_s - t, rng.uniform(0.3, 1.5))
    held *= 1 - rng.uniform(0, 0.5) * rng.random() * (1 + np.sin(t * rng.uniform(1.2, 3.5)))
    held *= max(effort.pressurized_mmhg - chest, 0) / held.max()
    return np.asarray(np.maximum(cavity, held * (1 + rng.uniform(0, 0.06) * wander(rng, z, 9))))


def _les_tone(rng: Generator, patient: Patient, effort: Effort, t: Array) -> Array:
    rest = patient.rest
    tone = rest.les_mmhg * effort.tone * np.exp(0.15 * rest.unrest * wander(rng, t, 4))
    if not effort.onsets_s:
        return np.asarray(tone)
    closes_s = max(effort.latency_s + rng.uniform(0.8, 3), rng.uniform(5.5, 8))
    relaxed = step(t - min(effort.onsets_s) - rng.uniform(0.2, 1.6), rng.uniform(0.3, 0.9))
    relaxed *= step(closes_s - t, 0.5)
    for onset_s in effort.onsets_s:
        if onset_s > 0:
            relaxed = np.maximum(relaxed, rng.uniform(0.3, 1) * _open(t - onset_s, 6))
    residual = effort.residual_mmhg * np.exp(0.08 * rest.unrest * wander(rng, t, 3))
    squeeze = min(effort.dci, 6000) ** 0.5 * rng.uniform(0, 1.5)
    after = squeeze * step(t - closes_s, 0.5) * bell(t - closes_s, rng.uniform(1, 4))
    return np.asarray(tone + (residual - tone) * relaxed + after)


def _throat(rng: Generator, patient: Patient, effort: Effort, t: Array, z: Array) -> Array:
    """The upper sphincter, which the larynx pulls up as it opens, and the pharyngeal stripping wave."""
    anatomy, motility, rest = patient.anatomy, patient.motility, patient.rest
    tone = rest.ues_mmhg * np.exp(0.22 * rest.unrest * wander(rng, t, 2.5))
    raised = np.zeros_like(t)
    opened = np.zeros_like(t)
    pharynx = np.zeros((len(t), z.size), np.float32)
    in_pharynx = step(anatomy.ues_cm - 0.5 - z, 0.8) * np.exp(0.25 * wander(rng, z, 3))
    in_pharynx *= rng.random() > 0.05 or rest.ues_mmhg < 40  # The sensors may miss the pharynx's narrow wall.
    for earlier_s, onset_s in pairwise((-np.inf, *effort.onsets_s)):
        since, open_s = t - onset_s, rng.uniform(0.45, 0.9)
        opened = np.maximum(opened, step(since - 0.05, 0.08) * step(open_s - since, 0.08))
        raised = np.maximum(raised, bell(since - 0.4, 0.45))
        clamp = step(since - open_s, 0.1) * bell(since - open_s, rng.uniform(0.4, 1.3))
        tone = tone + clamp * rng.uniform(0.3, 1.2) * motility.pharynx_mmhg
        arrives_s = np.maximum(open_s + 0.15 + (z - anatomy.ues_cm) / rng.uniform(8, 16), 0.3)
        stripping = bell(since - arrives_s, rng.uniform(0.1, 0.2))
        strength = rng.uniform(0.8, 1.2) * in_pharynx
        if patient.habits.faint_repeats and onset_s - earlier_s < REPEAT_S:
            strength *= 1 - rng.uniform(0.6, 1) * step(anatomy.ues_cm - rng.uniform(1, 3.5) - z, 0.5)
        pharynx += motility.pharynx_mmhg * strength * stripping
    for at_s, _ in effort.belches:
        opened = np.maximum(opened, bell(t - at_s, 0.3) * (rng.random() < 0.6))
        clamp = step(t - at_s - 0.3, 0.15) * bell(t - at_s - 0.5, rng.uniform(0.3, 1.5))
        tone = tone + clamp * rng.uniform(20, 160)
    tone += (rng.uniform(-4, 8) - tone) * opened
    level_cm = anatomy.ues_cm - rng.uniform(0, 1.5) * raised
    return np.asarray(np.maximum(pharynx, tone * bell(z - level_cm, anatomy.ues_width_cm)))


def _heart(rng: Generator, patient: Patient, t: Array, z: Array) -> Array:
    anatomy, rest = patient.anatomy, patient.rest
    beat = (0.5 + 0.5 * np.sin(np.float32(2 * np.pi * rest.heart_hz) * t + rng.uniform(0, 7))) ** 2
    steady = np.zeros_like(z)
    pulse = 2.5 * rest.unrest * bell(z - anatomy.les_cm + 8, 6)
    for level_cm, width_cm, steady_mmhg, pulse_mmhg in rest.vessels:
        pressed = rng.uniform(0.6, 1.1) * bell(z - level_cm, width_cm)
        steady += steady_mmhg * pressed
        pulse += pulse_mmhg * pressed
    return np.asarray(steady + pulse * beat)
