"""Simulated patients: what stays the same from one swallow to the next."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hrm_agent.domain.vocabulary import Outcome


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


@dataclass(frozen=True)
class Anatomy:
    """Levels are in cm from the top sensor, and widths are Gaussian sigmas."""

    ues_cm: float
    ues_width_cm: float
    transition_cm: float
    les_cm: float
    les_width_cm: float
    diaphragm_cm: float
    diaphragm_width_cm: float
    inversion_cm: float

    @property
    def les_top_cm(self) -> float:
        return self.les_cm - 1.3 * self.les_width_cm

    @property
    def les_bottom_cm(self) -> float:
        return self.les_cm + 1.3 * self.les_width_cm


@dataclass(frozen=True)
class Resting:
    """The pressures between swallows. Those of the junction are above gastric pressure."""

    ues_mmhg: float
    chest_mmhg: float
    gastric_mmhg: float
    pouch_mmhg: float
    les_mmhg: float
    crura_mmhg: float
    breath_s: float
    breath_chest_mmhg: float
    breath_gastric_mmhg: float
    breath_crura_mmhg: float
    breath_descent_cm: float
    breath_shadow: float
    """How much of the chest's breathing is lost behind the heart."""
    heart_hz: float
    vessels: tuple[tuple[float, float, float, float], ...]
    """Where the heart or the aorta presses on the wall: level, width, steady pressure and pulse."""
    unrest: float
    """How much tone and strength wander, from 0 (a textbook picture) to 1."""


@dataclass(frozen=True)
class Motility:
    """The centre of the patient's swallows. Each swallow is drawn around it."""

    dci: float
    dci_spread: float
    failed_share: float
    latency_s: float
    premature_share: float
    gap_cm: float
    contraction_s: float
    repetitive: float
    residual_mmhg: float
    pressurized_share: float
    pressurized_mmhg: float
    trapped_share: float
    lift_cm: float
    pharynx_mmhg: float
    ampulla: float
    """How much longer the last few cm hold their contraction."""
    fading: float
    """How much of its strength the contraction has lost in the last few cm."""
    striated_mmhg: float
    repeat_share: float


@dataclass(frozen=True)
class Habits:
    """What makes a study untidy. Each share is of the patient's swallows."""

    belch_share: float
    dry_share: float
    """How often dry swallows follow, 5 to 10 s apart."""
    faint_repeats: bool
    """Whether the upper pharynx hardly joins in a quick second swallow."""
    irp_scatter: float
    """How many times the usual amount the IRP varies from one swallow to the next."""
    stray_share: float
    stray: Motility
    """That share of the swallows is drawn around this motility, which is a neighbouring diagnosis's."""


@dataclass(frozen=True)
class Patient:
    anatomy: Anatomy
    rest: Resting
    motility: Motility
    habits: Habits

    def in_one_swallow(self, rng: Generator) -> Patient:
        return replace(self, motility=self.habits.stray) if rng.random() < self.habits.stray_share else self


# The diagnoses whose swallows turn up among a patient's own, and the largest share that they take.
_NEIGHBOURS: dict[Outcome, dict[Outcome, float]] = {
    "normal": {"ineffective": 0.6, "fragmented": 0.6, "spasm": 0.3, "hypercontractile": 0.2},
    "ineffective": {"normal": 0.6, "absent_contractility": 0.9, "spasm": 0.2},
    "fragmented": {"normal": 0.5, "ineffective": 0.4},
    "absent_contractility": {"ineffective": 0.2},
    "spasm": {"normal": 0.7, "ineffective": 0.5, "hypercontractile": 0.5},
    "hypercontractile": {"normal": 0.8, "spasm": 0.2},
    "egjoo": {"achalasia_1": 0.9, "achalasia_2": 0.9, "achalasia_3": 0.8, "hypercontractile": 0.6},
    "achalasia_1": {"achalasia_2": 0.3},
    "achalasia_2": {"achalasia_1": 0.8},
    "achalasia_3": {"achalasia_2": 0.8, "ineffective": 0.5},
}
_ACHALASIAS = ("achalasia_1", "achalasia_2", "achalasia_3")
_OWN_IN_EVERY_SWALLOW = ("residual_mmhg", "lift_cm", "pharynx_mmhg", "striated_mmhg", "repeat_share")


def draw_patient(
    rng: Generator,
    phenotype: Outcome,
    cutoff_mmhg: float,
    catheter_cm: NDArray[np.float64],
    anatomy: Anatomy | None = None,
) -> Patient:
    """A patient who tends to `phenotype`. The ranges overlap, so the swallows may turn out otherwise."""
    motility = _draw_motility(rng, phenotype, cutoff_mmhg)
    anatomy = anatomy or _draw_anatomy(
        rng, phenotype, float(catheter_cm[-1]), float(np.diff(catheter_cm)[-1])
    )
    # What is untidy has random numbers of its own, so that more of it never changes a seed's anatomy.
    (untidy,) = rng.spawn(1)
    if untidy.random() < 0.15:
        motility = replace(motility, residual_mmhg=cutoff_mmhg + untidy.normal(0, 3))
    rest = _draw_rest(rng, phenotype, anatomy, motility)
    if untidy.random() < 0.1:
        rest = replace(rest, ues_mmhg=untidy.uniform(0, 12))
    return Patient(anatomy, rest, motility, _draw_habits(untidy, phenotype, cutoff_mmhg, motility))


def _draw_habits(rng: Generator, phenotype: Outcome, cutoff_mmhg: float, own: Motility) -> Habits:
    neighbours = list(_NEIGHBOURS[phenotype].items())
    neighbour, most = neighbours[rng.integers(len(neighbours))]
    kept = {name: getattr(own, name) for name in _OWN_IN_EVERY_SWALLOW}
    return Habits(
        belch_share=rng.uniform(0.2, 0.8) * (rng.random() < 0.1),
        dry_share=rng.uniform(0.3, 1) * (rng.random() < 0.08),
        faint_repeats=rng.random() < 0.4,
        irp_scatter=1 + rng.random() ** 2,
        stray_share=rng.uniform(0.1, most) * (rng.random() < 0.6),
        stray=replace(_draw_motility(rng, neighbour, cutoff_mmhg), **kept),
    )


def _draw_anatomy(rng: Generator, phenotype: Outcome, tip_cm: float, last_gap_cm: float) -> Anatomy:
    herniated = rng.random() < (0.06 if phenotype in _ACHALASIAS else 0.25)
    hernia = min(1.5 + rng.exponential(1.8), 7) if herniated else rng.uniform(0, 1.2)
    # The operator advances the catheter until its tip is in the stomach, even if that costs the pharynx.
    lowest_les = tip_cm - max(rng.uniform(3, 5), last_gap_cm) - hernia
    length = min(float(np.clip(rng.normal(25, 2.8), 19, 31)), lowest_les - rng.uniform(0.5, 3.5))
    ues = min(rng.uniform(0.8, 7.5), lowest_les - length)
    les = ues + length
    above_les = herniated and rng.random() < 0.2
    return Anatomy(
        ues_cm=ues,
        ues_width_cm=rng.uniform(0.8, 1.5),
        transition_cm=ues + length * rng.uniform(0.2, 0.4),
        les_cm=les,
        les_width_cm=rng.uniform(0.55, 1.4),
        diaphragm_cm=les + hernia,
        diaphragm_width_cm=rng.uniform(0.6, 1.2),
        inversion_cm=(les if above_les else les + hernia) - rng.uniform(0, 1.2),
    )


def _draw_rest(rng: Generator, phenotype: Outcome, anatomy: Anatomy, motility: Motility) -> Resting:
    chest = rng.uniform(-14, 5)
    gastric = max(rng.uniform(-3, 16), chest + rng.uniform(0, 5))
    if phenotype in _ACHALASIAS and rng.random() < 0.4:
        chest = gastric + rng.uniform(-4, 4)  # Retained fluid fills the esophagus.
    slack = rng.random() < (0.5 if phenotype in ("absent_contractility", "ineffective") else 0.15)
    tone = rng.uniform(0, 8) if slack else log_uniform(rng, 8, 45)
    body = anatomy.les_cm - anatomy.ues_cm
    vessels = tuple(
        (
            anatomy.ues_cm + body * rng.uniform(0.3, 0.87),
            rng.uniform(0.5, 1.4),
            rng.uniform(0, 14) * rng.random(),
            log_uniform(rng, 3, 28),
        )
        for _ in range(rng.choice(3, p=[0.45, 0.4, 0.15]))
    )
    return Resting(
        ues_mmhg=log_uniform(rng, 18, 150),
        chest_mmhg=chest,
        gastric_mmhg=gastric,
        pouch_mmhg=rng.uniform(-4, 8),
        les_mmhg=max(motility.residual_mmhg, 0) * rng.uniform(0.9, 1.3) + tone,
        crura_mmhg=rng.uniform(0, 8) * rng.random(),
        breath_s=rng.uniform(2.8, 6.5),
        breath_chest_mmhg=log_uniform(rng, 2.5, 13),
        breath_gastric_mmhg=rng.uniform(0.5, 5),
        breath_crura_mmhg=log_uniform(rng, 3, 40),
        breath_descent_cm=rng.uniform(0, 1.2),
        breath_shadow=max(rng.uniform(-1.5, 1), 0),
        heart_hz=rng.uniform(0.95, 1.7),
        vessels=vessels,
        unrest=min(rng.uniform(0, 1.3), 1),
    )


def _draw_motility(rng: Generator, phenotype: Outcome, cutoff_mmhg: float) -> Motility:
    uniform = rng.uniform
    values = {
        "dci": log_uniform(rng, 480, 5200),
        "dci_spread": uniform(0.15, 0.5),
        "failed_share": uniform(0, 0.3) * (rng.random() < 0.35),
        "latency_s": uniform(5.2, 9),
        "premature_share": 0.04 * (rng.random() < 0.2),
        "gap_cm": uniform(-2.5, 4.2),
        "contraction_s": uniform(1.8, 5),
        "repetitive": 0.25 * rng.random() ** 2,
        "residual_mmhg": uniform(-3, 0.8 * cutoff_mmhg),
        "pressurized_share": 0.0,
        "pressurized_mmhg": log_uniform(rng, 34, 95),
        "trapped_share": 0.1 * (rng.random() < 0.2),
        "lift_cm": uniform(0, 3.3),
        "pharynx_mmhg": log_uniform(rng, 45, 220),
        "ampulla": max(uniform(-1.5, 1.5), 0),
        "fading": uniform(0.3, 0.75) * (rng.random() < 0.25),
        "striated_mmhg": log_uniform(rng, 35, 150),
        "repeat_share": 0.6 * rng.random() ** 4,
    }
    obstructed = {"residual_mmhg": cutoff_mmhg + log_uniform(rng, 2, 48) - 2, "lift_cm": uniform(0, 2) ** 2}
    aperistaltic = {"failed_share": 1.0, "trapped_share": 0.0, "striated_mmhg": log_uniform(rng, 12, 130)}
    spastic = {
        "dci": log_uniform(rng, 800, 8500),
        "contraction_s": uniform(2.2, 7),
        "repetitive": uniform(0, 0.6),
        "gap_cm": uniform(-3, 3),
    }
    match phenotype:
        case "achalasia_1":
            values |= obstructed | aperistaltic | {"pressurized_share": 0.08 * rng.random()}
        case "achalasia_2":
            values |= obstructed | aperistaltic | {"pressurized_share": min(uniform(0.2, 1.3), 1)}
        case "achalasia_3":
            values |= obstructed | spastic
            values |= {"premature_share": 1.0, "failed_share": max(uniform(-0.4, 0.7), 0)}
            values |= {"pressurized_share": max(uniform(-0.5, 0.5), 0), "trapped_share": uniform(0, 0.3)}
        case "egjoo":
            values |= {
                "residual_mmhg": cutoff_mmhg + log_uniform(rng, 3, 50) - 4,
                "dci": log_uniform(rng, 350, 7000),
                "trapped_share": min(uniform(0, 1.4), 1),
                "pressurized_share": 0.2 * (rng.random() < 0.15),
            }
        case "absent_contractility":
            values |= aperistaltic | {"residual_mmhg": uniform(-3, 0.7 * cutoff_mmhg)}
        case "spasm":
            values |= spastic | {"premature_share": uniform(0.2, 0.9), "latency_s": uniform(4.8, 7)}
        case "hypercontractile":
            values |= spastic | {"dci": log_uniform(rng, 6000, 17000), "contraction_s": uniform(4, 9)}
            values |= {"repetitive": uniform(0, 0.8), "latency_s": uniform(5.2, 8)}
        case "ineffective":
            values |= {"dci": log_uniform(rng, 130, 520), "dci_spread": uniform(0.25, 0.8)}
            values |= {"failed_share": max(uniform(-0.2, 0.7), 0), "gap_cm": uniform(0, 7)}
            values |= {"contraction_s": uniform(1.8, 4)}
        case "fragmented":
            values |= {"dci": log_uniform(rng, 600, 2600), "gap_cm": uniform(4.8, 9)}
    return Motility(**values)
