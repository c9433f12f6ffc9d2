from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hrm_agent.anatomy.sameness import same_swallow
from support.swallows import simulated


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.sampled_from(["normal", "absent_contractility"]), st.sampled_from([0, 1, 3]))
def test_offsets_drift_gain_and_other_ends_leave_a_swallow_the_same(seed, diagnosis, decimals):
    rng = np.random.default_rng(seed)
    whole = simulated(1, diagnosis)[rng.integers(15)].swallow
    drift = np.linspace(0, 1, len(whole.pressure))[:, None] * rng.normal(0, 3, 36)
    mended = (whole.pressure * rng.uniform(0.8, 1.25, 36) + rng.normal(0, 12, 36) + drift).round(decimals)
    mended[rng.integers(0, 2400, 40), rng.integers(0, 36, 40)] = np.nan
    old, new = (
        replace(whole, pressure=each[rng.integers(300) : -rng.integers(1, 400)].astype(np.float32))
        for each in (whole.pressure, mended)
    )
    assert same_swallow(old, new)


def test_a_mended_unit_rate_or_sensor_order_leaves_it_the_same():
    swallow = simulated()[0].swallow
    for mistaken in (
        replace(swallow, pressure=(swallow.pressure / 7.5).round(2)),
        replace(swallow, sample_rate_hz=50),
        replace(swallow, pressure=swallow.pressure[:, ::-1]),
        replace(swallow, pressure=swallow.resampled(20), sample_rate_hz=20),
    ):
        assert same_swallow(mistaken, swallow)


@pytest.mark.parametrize("diagnosis", ["normal", "absent_contractility", "achalasia_1"])
def test_no_other_swallow_of_the_patient_is_the_same(diagnosis):
    first, *others = (each.swallow for each in simulated(1, diagnosis))
    flat = replace(first, pressure=np.zeros_like(first.pressure))
    assert not any(same_swallow(first, other) or same_swallow(other, first) for other in (*others, flat))
