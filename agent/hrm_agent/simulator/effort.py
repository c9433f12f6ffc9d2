"""One swallow of a patient, as numbers: what varies from one swallow to the next."""

import math
from dataclasses import dataclass

from numpy.random import Generator

from hrm_agent.chicago.thresholds import FAILED_DCI
from hrm_agent.domain.vocabulary import Position
from hrm_agent.simulator.patient import Patient, log_uniform


@dataclass(frozen=True)
class Effort:
    """Times are in seconds from the onset of the swallow that is measured."""

    onsets_s: tuple[float, ...]
    """Every relaxation of the upper sphincter. With none, the patient did not swallow."""
    dci: float
    latency_s: float
    sweep_s: float
    """How long the front takes from the transition zone to the deceleration point."""
    gap_cm: float
    gap_level: float | None
    """Where the gap lies, as a share of the smooth-muscle segment. None is the transition zone."""
    residual_mmhg: float
    tone: float
    bolus_mmhg: float
    """The highest pressure between the front and the junction, against the atmosphere."""
    pressurized_mmhg: float | None
    lift_cm: float
    other_wave_s: float | None
    """When the last swallow's wave, or a secondary one, passes, relative to this one's."""
    coughs: tuple[tuple[float, float, float], ...] = ()
    """Coughs and strains: middle, width and pressure."""
    belches: tuple[tuple[float, float], ...] = ()
    """When the upper sphincter lets each go or clamps on it, and how far its gas raises the body."""
    filling: tuple[float, float, float] | None = None
    """A drink that the junction holds back: when it starts and ends, and how far it raises the body."""
    leg_raise: tuple[float, float, float] | None = None
    """How long it lasts from time zero, and how far it raises the stomach and the esophagus."""


def draw_effort(rng: Generator, patient: Patient, position: Position) -> Effort:
    motility, rest, habits = patient.motility, patient.rest, patient.habits
    upright = position == "upright"
    dci = motility.dci * math.exp(rng.normal(0, motility.dci_spread)) * (0.72 if upright else 1)
    if rng.random() < motility.failed_share:
        dci = 0 if rng.random() < 0.6 else log_uniform(rng, 1, 70 if motility.failed_share == 1 else 140)

    if rng.random() < motility.premature_share:
        latency = rng.uniform(2.2, 4.5)
        sweep = rng.uniform(-0.2, 0.45) * latency
    else:
        latency = motility.latency_s + rng.normal(-0.3 * upright, 0.45)
        # A front may be rapid, even simultaneous, and still arrive on time.
        sweep = latency * (rng.uniform(0, 0.25) if rng.random() < 0.1 else rng.uniform(0.3, 0.58))

    scatter = habits.irp_scatter * (1.8 + 0.07 * abs(motility.residual_mmhg))
    residual = motility.residual_mmhg + rng.normal(-3 * upright, scatter)
    # A bolus passes only once it is above the pressure of the junction.
    bolus = rest.gastric_mmhg + min(residual * rng.uniform(0.2, 1), 12) + rng.uniform(-6, 3) - 2 * upright
    if rng.random() < 0.12:  # A bolus that meets no resistance leaves no trace.
        bolus = rest.chest_mmhg
    if dci < FAILED_DCI:
        bolus = min(bolus, rest.chest_mmhg + rng.uniform(0, 14))
    elif rng.random() < motility.trapped_share:
        bolus = rng.uniform(26, 70)

    pressurized = None
    if rng.random() < motility.pressurized_share:
        pressurized = motility.pressurized_mmhg * math.exp(rng.normal(0, 0.15))
    elif residual > 12 and rng.random() < (0.4 if motility.failed_share == 1 else 0.15):
        pressurized = rng.uniform(12, 29)

    return Effort(
        onsets_s=_draw_onsets(rng, motility.repeat_share, habits.dry_share),
        dci=dci,
        latency_s=latency,
        sweep_s=sweep,
        gap_cm=motility.gap_cm + rng.normal(0.6 * upright, 1.1),
        gap_level=rng.uniform(0.4, 0.8) if rng.random() < 0.15 else None,
        residual_mmhg=residual,
        tone=math.exp(rng.normal(-0.15 * upright, 0.15)),
        bolus_mmhg=bolus,
        pressurized_mmhg=pressurized,
        lift_cm=motility.lift_cm * rng.uniform(0.6, 1.2),
        other_wave_s=_draw_other_wave(rng, latency + motility.contraction_s),
        coughs=(draw_cough(rng, rng.uniform(13, 19)),) if rng.random() < 0.02 else (),
        belches=(draw_belch(rng, _belch_s(rng)),) if rng.random() < habits.belch_share else (),
    )


def draw_belch(rng: Generator, at_s: float) -> tuple[float, float]:
    return at_s, rng.uniform(8, 26)


def _belch_s(rng: Generator) -> float:
    return rng.uniform(-3.2, -2) if rng.random() < 0.3 else rng.uniform(2.5, 16)


def draw_cough(rng: Generator, at_s: float) -> tuple[float, float, float]:
    if rng.random() < 0.25:
        return at_s, rng.uniform(0.4, 0.9), rng.uniform(25, 60)
    return at_s, rng.uniform(0.08, 0.25), rng.uniform(40, 160)


def _draw_other_wave(rng: Generator, ends_s: float) -> float | None:
    chance = rng.random()
    if chance < 0.05:
        return -ends_s - rng.uniform(2, 5)
    return rng.uniform(12, 15) if chance < 0.08 and ends_s < 11 else None


def _draw_onsets(rng: Generator, repeat_share: float, dry_share: float) -> tuple[float, ...]:
    """The swallow, with the repeats and later dry swallows that do not keep it from counting."""
    onsets = [0.0]
    while len(onsets) < 3 and rng.random() < repeat_share / len(onsets):
        onsets.insert(0, onsets[0] - rng.uniform(1.2, 2.2))
    if rng.random() < dry_share:
        onsets += rng.uniform(5.6, 10, 2).cumsum().tolist()
    elif rng.random() < 0.04 + repeat_share / 2:
        onsets.append(rng.uniform(7, 19))
    return tuple(onsets)
