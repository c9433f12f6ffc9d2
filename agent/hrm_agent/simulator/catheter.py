"""Simulated catheters: their spacings, and what their sensors add to the truth."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hrm_agent.domain.pressures import Floats
from hrm_agent.simulator.patient import log_uniform

STANDARD_CM = np.arange(36.0)


def draw_spacing(rng: Generator) -> NDArray[np.float64]:
    """Mostly 36 sensors 1 cm apart; else an even or a junction-dense layout."""
    match rng.choice(4, p=[0.55, 0.25, 0.1, 0.1]):
        case 0:
            return STANDARD_CM
        case 1:
            dense = rng.choice([26, 28, 30, 30, 30])
            fine = np.arange(dense, dense + rng.choice([6, 6, 8]))
            return np.array([*range(0, dense, 2), *fine, fine[-1] + rng.choice([3, 5, 5])], np.float64)
        case 2:
            return np.arange(0, rng.uniform(36, 43), rng.choice([1.5, 2]))
        case _:
            return np.arange(int(rng.integers(32, 45)), dtype=np.float64) * float(rng.choice([1, 1, 1.2]))


@dataclass(frozen=True, eq=False)
class Catheter:
    positions_cm: NDArray[np.float64]
    offsets_mmhg: NDArray[np.float64]
    drift_mmhg: NDArray[np.float64]
    """What each offset has grown by at the end of the study."""
    noise_mmhg: float
    whole_numbers: bool

    @classmethod
    def draw(
        cls, rng: Generator, positions_cm: NDArray[np.float64], noise_mmhg: float | None, les_cm: float
    ) -> Catheter:
        sensors = len(positions_cm)
        own_noise = log_uniform(rng, 0.3, 4)
        (untidy,) = rng.spawn(1)
        # A few neighbouring sensors beside the lower sphincter may all read well below zero.
        sunk = np.abs(positions_cm - les_cm - untidy.uniform(-5, 1)) < untidy.uniform(1, 1.5)
        sunk_mmhg = sunk * untidy.uniform(10, 20) * (untidy.random() < 0.04)
        return cls(
            positions_cm,
            offsets_mmhg=rng.normal(0, 5 * rng.random() ** 2, sensors) - sunk_mmhg,
            drift_mmhg=rng.uniform(0, 4) * rng.random() * rng.normal(1, 0.4, sensors),
            noise_mmhg=own_noise if noise_mmhg is None else noise_mmhg,
            whole_numbers=rng.random() < 0.3,
        )

    def biased(self, pressure: Floats, progress: float) -> Floats:
        """The pressures with the errors that no reader can tell from the truth."""
        return pressure + (self.offsets_mmhg + progress * self.drift_mmhg).astype(np.float32)

    def record(self, rng: Generator, pressure: Floats, from_hz: float, to_hz: float) -> Floats:
        """The pressures at the console's rate, with noise."""
        pressure = at_rate(pressure, from_hz, to_hz)
        noisy = pressure + np.float32(self.noise_mmhg) * rng.standard_normal(pressure.shape, np.float32)
        return np.asarray(np.round(noisy, 0 if self.whole_numbers else 1), np.float32)


def at_rate(values: Floats, from_hz: float, to_hz: float) -> Floats:
    if to_hz == from_hz:
        return values
    place = (np.arange(int(len(values) * to_hz / from_hz)) + 0.5) * from_hz / to_hz - 0.5
    before = np.clip(place.astype(int), 0, len(values) - 2)
    share = np.clip(place - before, 0, 1).astype(np.float32)[:, None]
    return np.asarray(values[before] * (1 - share) + values[before + 1] * share)
