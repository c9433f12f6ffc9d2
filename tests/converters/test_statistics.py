import numpy as np
import pytest

from hrm_converters.evaluation.statistics import Bootstrap, calibration_error, confusion, reliability


def test_kappa_matches_one_worked_by_hand():
    true, said = np.repeat([0, 0, 1, 1], [20, 5, 10, 15]), np.repeat([0, 1, 0, 1], [20, 5, 10, 15])
    assert confusion(true, said, 2).tolist() == [[20, 5], [10, 15]]
    assert Bootstrap(50).kappa(true, said, np.arange(50), 2).value == pytest.approx(0.4)


def test_the_interval_is_as_wide_as_the_studies_allow_not_the_swallows():
    study = np.arange(100).repeat(15)
    estimate = Bootstrap(100).mean(study < 50, study)
    assert (estimate.low, estimate.value, estimate.high) == pytest.approx((0.4, 0.5, 0.6), abs=0.02)


def test_calibration_error_weighs_each_bin_by_its_count():
    confidence, right = np.repeat([0.95, 0.55], [8, 2]), np.repeat([1, 0, 1], [6, 2, 2])
    assert calibration_error(reliability(confidence, right)) == pytest.approx(0.8 * 0.2 + 0.2 * 0.45)
