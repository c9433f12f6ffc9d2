import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hrm_agent.domain.pressures import Pressures


@given(st.floats(10, 500))
def test_resampling_keeps_a_ramp_on_time_at_any_rate(rate_hz):
    seconds = (np.arange(int(5 * rate_hz) + 1) + 0.5) / rate_hz
    ramp = np.tile(seconds[:, None], 12).astype(np.float32)
    resampled = Pressures(ramp, rate_hz, np.arange(12.0)).resampled()
    assert resampled[:50, 0] == pytest.approx(np.arange(50) / 10 + 0.05, abs=0.015)


@pytest.mark.parametrize("rate_hz", [100, 25])
def test_a_missing_sample_is_left_out_of_its_row_not_taken_as_zero(rate_hz):
    pressure = np.full((rate_hz, 12), 40, np.float32)
    pressure[3, 0] = pressure[:, 1] = np.nan
    resampled = Pressures(pressure, rate_hz, np.arange(12.0)).resampled()
    assert resampled[:, 0] == pytest.approx(40)
    assert np.isnan(resampled[:, 1]).all()
