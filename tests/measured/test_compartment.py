"""Bolus pressure against contraction, on shapes that owe nothing to the simulator."""

from dataclasses import replace

import numpy as np
import pytest

from support.alone import examine, read_swallow
from support.fields import drawn

SEEDS = range(100)


def swallow(seed, latency_s, sweep_s, bolus_mmhg):
    """A wave of 60 to 90 mmHg, uneven along the body, behind a junction that stays shut."""
    rng = np.random.default_rng(seed)
    base = drawn(
        wave_mmhg=0,
        les_mmhg=45,
        relaxed_mmhg=30,
        rate_hz=20,
        positions_cm=[None, np.arange(0, 38, 2)][seed % 2],
    )
    t, z = (np.arange(480)[:, None] + 0.5) / 20 - 4, base.sensor_positions_cm
    peak_mmhg, width_s, leaves_s = rng.uniform(60, 90), rng.uniform(0.6, 1.2), latency_s - sweep_s
    front_s = np.interp(z, (11, 25.5, 28), (leaves_s, latency_s, latency_s + 1.5))
    uneven = (1 - rng.uniform(0, 0.3) * ((z - 22) / 11) ** 2) * rng.normal(1, 0.04, len(z))
    wave = peak_mmhg * uneven * np.exp(-0.5 * ((t - front_s) / width_s - 1.3) ** 2)
    filling = ((t - rng.uniform(1, leaves_s)) / rng.choice([0.2, 1, 2])).clip(0, 1)
    bolus = min(bolus_mmhg, peak_mmhg - 8) * filling * (t < front_s + width_s)
    body = np.maximum(wave, bolus) * (z > 10.5) * (z < 27.6)
    pressure = np.where(body > 1, np.maximum(base.pressure, body), base.pressure) + rng.normal(
        0, 1, body.shape
    )
    return replace(base, pressure=pressure.astype(np.float32))


def test_bolus_pressure_nearly_as_high_as_the_wave_is_not_a_premature_contraction(bundle):
    readings = [
        read_swallow(swallow(seed, 5.5 + seed % 3, 2.5 + seed % 3, 40 + seed / 5), bundle) for seed in SEEDS
    ]
    for reader in ("measured", "learned"):
        said = [getattr(each, reader) for each in readings]
        assert sum(each.type == "premature" for each in said) <= 2
        assert sum(each.pressurization == "compartmentalized" for each in said) >= 90


def test_a_spasm_of_the_same_strength_is_not_bolus_pressure(bundle):
    readings = [read_swallow(swallow(seed, 3 + seed / 100, seed % 3 / 2, 0), bundle) for seed in SEEDS]
    assert sum(each.measured.type == "premature" for each in readings) >= 97
    assert sum(each.measured.pressurization == "normal" for each in readings) >= 95


@pytest.mark.parametrize("wave_mmhg", [35, 55, 80])
def test_a_wave_with_an_even_top_is_no_bolus(wave_mmhg):
    found = examine(drawn(wave_mmhg=wave_mmhg)).measured
    assert (found.pressurization, found.dci) == ("normal", pytest.approx((wave_mmhg - 20) * 3 * 16, rel=0.05))
