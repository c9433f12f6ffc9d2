import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hrm_agent.domain.findings import Reading
from hrm_agent.domain.pressures import Pressures
from hrm_agent.errors import HrmError
from hrm_agent.simulator import simulate_study
from support.alone import read_swallow
from support.fields import drawn, inside

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SOURCE = simulate_study(3, "normal", sample_rate_hz=10, supine=1, upright=0).swallows[0].swallow


def assert_sound(reading):
    """NaN would not survive JSON, and a swallow that does not count must say why."""
    assert Reading.model_validate_json(reading.model_dump_json()) == reading
    if reading.usable:
        assert reading.measured.irp_mmhg is not None and reading.learned.irp_mmhg is not None
    else:
        assert reading.notes


@settings(max_examples=400)
# Three sensors lie at the level of the upper sphincter.
@example(seed=226, sensors=12, span_cm=0.01, seconds=5, gain=0, noise=1, missing=0)
@given(
    seed=st.integers(0, 2**32),
    sensors=st.integers(12, 64),
    span_cm=st.sampled_from([0.01, 3, 12, 25, 35, 40, 70, 1000]),
    seconds=st.sampled_from([0.01, 0.5, 1.5, 2.1, 5, 7.3, 13, 24, 120]),
    gain=st.sampled_from([0, 0.01, 1, 1, 1, -1, 30, 1e30]),
    noise=st.sampled_from([0, 1, 50]),
    missing=st.sampled_from([0, 0, 0.1, 0.9]),
)
def test_any_matrix_within_the_limits_gets_an_answer(
    bundle, seed, sensors, span_cm, seconds, gain, noise, missing
):
    rng = np.random.default_rng(seed)
    rows = (np.arange(max(round(seconds * 10), 1)) + rng.choice([0, 0, 37, 100])) % 240
    pressure = gain * SOURCE.pressure[rows][:, np.linspace(0, 35, sensors).astype(int)]
    pressure += rng.normal(0, noise, pressure.shape).astype(np.float32)
    pressure[rng.random(pressure.shape) < missing] = np.nan
    steps = rng.exponential(1, sensors - 1) ** rng.choice([0, 1, 4]) + 1e-3
    positions_cm = np.r_[0, steps.cumsum()] * span_cm / steps.sum()
    mark_s = rng.choice([None, rng.uniform(0, seconds)])
    assert_sound(read_swallow(Pressures(pressure, 10, positions_cm, mark_s), bundle))


@settings(max_examples=200)
@given(
    st.dictionaries(
        st.sampled_from(["ues", "transition", "les_top", "les_bottom", "diaphragm", "gastric"]),
        st.floats(0, 35),
    )
)
def test_landmarks_anywhere_are_measured_from_or_refused(bundle, moved_cm):
    try:
        reading = read_swallow(SOURCE, bundle, moved_cm)
    except HrmError as error:
        assert re.fullmatch(r"[A-Z][^_]* (must lie|would lie|is too far above) [^_]*\.", str(error))
    else:
        assert_sound(reading)
        at = reading.measured.landmarks_cm
        assert at["les_top"] - at["ues"] >= 11.9 and (at["diaphragm"] or 35) >= at["les_top"]
        assert reading.learned == read_swallow(SOURCE, bundle).learned
        assert {name: reading.measured.landmarks_cm[name] for name in moved_cm} == pytest.approx(
            moved_cm, abs=0.06
        )


def test_reading_leaves_the_pressures_untouched(bundle):
    pressure = SOURCE.pressure.copy()
    pressure[5:9, 7] = np.nan
    given_pressure = pressure.copy()
    read_swallow(replace(SOURCE, pressure=given_pressure), bundle)
    np.testing.assert_array_equal(given_pressure, pressure)


def test_the_networks_read_shapes_that_they_never_trained_on(bundle):
    def pressurized(t, z):
        return inside(z, 5, 28) * inside(t, 3, 8) * 55

    normal = read_swallow(drawn(), bundle).learned
    achalasia = read_swallow(
        drawn(wave_mmhg=0, les_mmhg=45, relaxed_mmhg=40, extra=pressurized), bundle
    ).learned
    assert (normal.type, normal.pressurization) == ("normal", "normal")
    assert (achalasia.type, achalasia.pressurization) == ("failed", "panesophageal")
    assert normal.irp_mmhg < 12 and achalasia.irp_mmhg > 25


@pytest.mark.parametrize(
    "swallow", [drawn(positions_cm=np.arange(26)), replace(drawn(), pressure=drawn().pressure[: 12 * 50])]
)
def test_neither_reader_gives_an_irp_short_of_the_junction_or_of_10_s(bundle, swallow):
    reading = read_swallow(swallow, bundle)
    assert (reading.learned.irp_mmhg, reading.measured.irp_mmhg) == (None, None)
