"""The window operations against plain loops."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hrm_agent.anatomy.signals import held, highest_near, pulses, runs

SHAPES = st.tuples(st.integers(1, 30), st.integers(1, 3))
TRACES = arrays(np.float32, SHAPES, elements=st.integers(-99, 99))


@given(TRACES, st.integers(0, 40), st.integers(0, 40))
def test_highest_near_is_the_maximum_around_each_row(values, back, ahead):
    expected = [values[max(row - back, 0) : row + ahead + 1].max(0) for row in range(len(values))]
    np.testing.assert_array_equal(highest_near(values, back / 10, ahead / 10), expected)


@given(TRACES, st.integers(1, 40))
def test_a_pulse_stands_above_the_higher_of_its_two_troughs(values, reach):
    troughs = [
        np.maximum(values[max(row - reach, 0) : row + 1].min(0), values[row : row + reach + 1].min(0))
        for row in range(len(values))
    ]
    np.testing.assert_array_equal(pulses(values, reach / 10), values - troughs)


@given(arrays(bool, SHAPES), st.integers(1, 40))
def test_only_runs_that_last_are_held(mask, length):
    for given_column, kept_column in zip(mask.T, held(mask, length / 10).T, strict=True):
        assert runs(kept_column) == [
            (start, end) for start, end in runs(given_column) if end - start >= length
        ]
