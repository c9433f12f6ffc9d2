from dataclasses import replace

import numpy as np
import pytest

from hrm_agent.learned.picture import KNEE_MMHG, encode, picture_of, to_float
from support.alone import examine
from support.fields import drawn


def in_mmhg(picture):
    return KNEE_MMHG * np.sinh(to_float(picture)[..., 0])


def test_int8_keeps_half_a_mmhg_near_the_cutoff_and_reaches_600():
    low, high = np.arange(-10, 45, 0.1, np.float32), np.arange(45, 600, 1, np.float32)
    assert in_mmhg(encode(low)) == pytest.approx(low, abs=0.52)
    assert in_mmhg(encode(high)) == pytest.approx(high, rel=0.012)
    assert encode(np.array([-500, 5000], np.float32)).tolist() == [-128, 127]


def test_the_onset_stands_at_4_s_whatever_the_window():
    whole = drawn(rate_hz=100)
    cut = replace(whole, pressure=whole.pressure[250:1800], onset_s=1.5)
    first, second = (picture_of(examine(each).event) for each in (whole, cut))
    assert first.shape == second.shape == (36, 240)
    assert in_mmhg(second)[:, 25:180] == pytest.approx(in_mmhg(first)[:, 25:180], abs=2)
    assert in_mmhg(second)[20, 200] == pytest.approx(0, abs=2)


def test_a_long_catheter_keeps_its_scale_and_its_stomach():
    shown = in_mmhg(picture_of(examine(drawn(positions_cm=np.arange(50), diaphragm_cm=33)).event))
    assert (shown[:, 20:] > 80).any(axis=1)[6:].sum() == pytest.approx(16, abs=1)
    assert shown[-1].mean() == pytest.approx(8, abs=1)
