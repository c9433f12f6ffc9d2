"""Makes the CNNs' readings of simulated swallows as faulty as those of real ones.

On their clinical test set, the networks of Kou et al. (2022) got 0.88 of the types and 0.93 of the
pressurizations right, and missed the IRP by 4.49 mmHg. Study models that never met such errors would trust
every swallow. The rates here bring our networks down to about those figures.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.random import Generator

from hrm_agent.domain.findings import Learned
from hrm_agent.domain.vocabulary import Pressurization, SwallowType

type Confusions[Name] = Mapping[Name, tuple[float, Sequence[Name]]]
"""For each label: how often it is missed, and what it is then taken for."""

# The paper's worst recalls are 0.28 for fragmented, 0.40 for premature and 0.39 for compartmentalized.
_TYPES: Confusions[SwallowType] = {
    "normal": (0.04, ("weak", "weak", "fragmented", "premature", "hypercontractile")),
    "weak": (0.14, ("normal", "failed")),
    "failed": (0.04, ("weak", "weak", "premature")),
    "fragmented": (0.7, ("normal", "normal", "weak")),
    "premature": (0.57, ("normal", "normal", "hypercontractile", "failed")),
    "hypercontractile": (0.2, ("normal",)),
}
_PRESSURIZATIONS: Confusions[Pressurization] = {
    "normal": (0.01, ("compartmentalized", "panesophageal")),
    "compartmentalized": (0.58, ("normal", "normal", "normal", "panesophageal")),
    "panesophageal": (0.1, ("normal", "compartmentalized")),
}
_IRP_SPREAD_MMHG, _IRP_SPREAD_SHARE = 2.8, 0.16
"""The deviation of the IRP's error is this much, plus this share of the IRP."""
_SHARED_BY_A_PATIENT = 0.5
"""One patient's swallows look alike, so this share of the errors' variance does not average out."""
_MOST_BLUR = 2.5
"""The networks are less sure of a patient who is unlike any that they know, by up to this temperature."""


def with_clinical_errors(rng: Generator, study: Sequence[Learned]) -> list[Learned]:
    types, pressurizations = _for_one_patient(rng, _TYPES), _for_one_patient(rng, _PRESSURIZATIONS)
    shared, own = np.sqrt([_SHARED_BY_A_PATIENT, 1 - _SHARED_BY_A_PATIENT])
    irp_errors = shared * rng.normal() + own * rng.normal(size=len(study))
    blur = rng.uniform(1, _MOST_BLUR)
    faulty = []
    for each, irp_error in zip(study, irp_errors.tolist(), strict=True):
        kind, type_odds = _mistaken(rng, each.type, _blurred(each.type_probabilities, blur), types)
        pressurization, odds = _mistaken(
            rng, each.pressurization, _blurred(each.pressurization_probabilities, blur), pressurizations
        )
        irp_mmhg = each.irp_mmhg
        if irp_mmhg is not None:
            irp_mmhg = round(irp_mmhg + irp_error * (_IRP_SPREAD_MMHG + _IRP_SPREAD_SHARE * abs(irp_mmhg)), 1)
        faulty.append(
            Learned(
                type=kind,
                pressurization=pressurization,
                irp_mmhg=irp_mmhg,
                type_probabilities=type_odds,
                pressurization_probabilities=odds,
            )
        )
    return faulty


def _for_one_patient[Name](rng: Generator, confusions: Confusions[Name]) -> Confusions[Name]:
    """Some patients are misread in nearly every swallow, and others in none."""
    weight = 1 / _SHARED_BY_A_PATIENT - 1
    return {
        name: (rng.beta(weight * rate, weight * (1 - rate)), others)
        for name, (rate, others) in confusions.items()
    }


def _blurred[Name](odds: dict[Name, float], temperature: float) -> dict[Name, float]:
    flatter = {name: share ** (1 / temperature) for name, share in odds.items()}
    total = sum(flatter.values())
    return {name: share / total for name, share in flatter.items()}


def _mistaken[Name](
    rng: Generator, name: Name, odds: dict[Name, float], confusions: Confusions[Name]
) -> tuple[Name, dict[Name, float]]:
    """The two labels trade their probabilities, so that a wrong reading looks as sure as a right one."""
    rate, others = confusions[name]
    if rng.random() >= rate:
        return name, odds
    other = others[int(rng.integers(len(others)))]
    return other, odds | {name: odds[other], other: odds[name]}
