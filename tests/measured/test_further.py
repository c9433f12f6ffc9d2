"""Each further test against a drawn shape, whose measures are worked out beside it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from hrm_agent.anatomy.survey import survey
from hrm_agent.anatomy.window import Window
from hrm_agent.domain.pressures import Impedance, Pressures
from hrm_agent.measured import reader
from support.alone import examine
from support.fields import drawn, drawn_baseline, drawn_leg_raise, drawn_run, inside, times_s, with_impedance

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
WAVE_DCI = (90 - 20) * 3 * 16
"""70 mmHg above the contour, for 3 s, on 16 sensors."""


def in_a_study(test, bolus, **shape):
    windows = [Window(drawn(**shape)), Window(test, bolus)]
    return reader.examine(windows[1], survey(windows)[1])


def faults(examined):
    return [note.code for note in examined.notes if note.spoils]


@pytest.mark.parametrize("read", [in_a_study, lambda test, bolus: examine(test, bolus=bolus)])
@pytest.mark.parametrize("les_mmhg", [6, 25])
def test_a_baseline_gives_the_junction_with_or_without_a_swallow(read, les_mmhg):
    examined = read(drawn_baseline(les_mmhg=les_mmhg), "rest")
    rest = examined.test
    assert (examined.notes, examined.measured, rest.type) == ([], None, 1)
    assert (rest.mean_mmhg, rest.end_expiratory_mmhg, rest.ues_mmhg) == approx(
        (les_mmhg, les_mmhg, 70), abs=0.5
    )
    # Three sensors, 1 cm apart, stand this far above the stomach.
    assert rest.contractile_integral_mmhg_cm == approx(3 * les_mmhg, rel=0.03)
    assert rest.les_length_cm == approx(3, abs=0.5)


def test_the_diaphragms_pinch_adds_to_the_mean_but_not_at_the_end_of_expiration():
    def pinch(t, z):
        breath = np.sin(2 * np.pi * t / 4)
        return inside(z, 28, 30.5) * (8 + 1.5 * breath + 10 + 30 * np.maximum(breath, 0))

    rest = in_a_study(drawn_baseline(les_mmhg=10, extra=pinch), "rest").test
    # The upper half of a sine has a mean of 1 / pi over the whole breath.
    assert (rest.end_expiratory_mmhg, rest.mean_mmhg) == approx((10, 10 + 30 / np.pi), abs=0.5)
    assert rest.contractile_integral_mmhg_cm == approx(3 * (10 + 30 / np.pi), rel=0.02)
    assert (rest.end_s - rest.start_s) / 4 == approx(round((rest.end_s - rest.start_s) / 4), abs=0.05)


@pytest.mark.parametrize(("apart_cm", "kind"), [(0, 1), (1.5, 2), (3, 3), (4.5, 3)])
def test_the_junctions_type_follows_the_distance_between_its_two_bands(apart_cm, kind):
    def with_bands(swallow, relaxes):
        t = (np.arange(len(swallow.pressure))[:, None] / swallow.sample_rate_hz) - swallow.onset_s
        z, breath = swallow.sensor_positions_cm - 27, 0.5 + 0.5 * np.sin(2 * np.pi * t / 4)
        cavities = np.where(z < apart_cm, -5 * breath, 8 + 3 * breath)
        sphincter = np.where(relaxes & inside(t, 0.5, 9), 4, 25) * np.exp(-0.5 * z**2)
        crura = (3 + 20 * breath) * np.exp(-0.5 * ((z - apart_cm) / 0.8) ** 2)
        lower = np.maximum(cavities + sphincter + crura, np.where(z < -2, swallow.pressure, -99))
        return replace(swallow, pressure=np.where(z > -5, lower, swallow.pressure).astype(np.float32))

    windows = [Window(with_bands(drawn(), True)), Window(with_bands(drawn_baseline(), False), "rest")]
    rest = reader.examine(windows[1], survey(windows)[1]).test
    assert (rest.type, rest.hernia_cm) == (kind, approx(apart_cm, abs=0.55))


def cough(at_s, seconds=0.5):
    return lambda t, z: inside(t, at_s, at_s + seconds) * (z > 2) * 90


def test_a_baseline_is_measured_around_a_cough_or_after_a_swallow():
    swallowed = replace(drawn(after_s=45), onset_s=1.0)
    for window in (drawn_baseline(extra=cough(12)), swallowed):
        examined = in_a_study(window, "rest")
        assert (examined.notes, examined.test.contractile_integral_mmhg_cm) == ([], approx(75, rel=0.03))


@pytest.mark.parametrize(("swallows", "wave_mmhg"), [(5, 90), (4, 55), (6, 0)])
def test_rapid_swallows_are_counted_and_the_contraction_after_them_measured(swallows, wave_mmhg):
    examined = in_a_study(drawn_run(swallows, wave_mmhg=wave_mmhg), "mrs")
    run = examined.test
    assert (examined.notes, examined.measured, run.swallows) == ([], None, swallows)
    assert run.swallows_s == approx(6 + 2.5 * np.arange(swallows), abs=0.2)
    assert (run.irp_mmhg, run.dci_during) == approx((5, 0), abs=0.5)
    assert run.dci_after == approx(WAVE_DCI * max(wave_mmhg - 20, 0) / 70, rel=0.05)


def test_a_contraction_during_the_run_is_kept_apart_from_the_one_after_it():
    run = in_a_study(drawn_run(extra=lambda t, z: inside(t, -6, -4) * inside(z, 18, 23) * 70), "mrs").test
    assert (run.dci_during, run.dci_after) == approx(((70 - 20) * 2 * 5, WAVE_DCI), rel=0.05)


@pytest.mark.parametrize(
    ("irp_mmhg", "filled_mmhg", "pressurized"),
    [(3, 0, False), (20, 16, False), (30, 24, True), (50, 60, True)],
)
def test_the_drink_gives_its_irp_and_any_pressurization(irp_mmhg, filled_mmhg, pressurized):
    def filled(t, z):
        return inside(t, -12, 1) * inside(z, 5, 28) * filled_mmhg

    shape = {"wave_mmhg": 0, "les_mmhg": 60, "relaxed_mmhg": irp_mmhg}
    examined = in_a_study(drawn_run(14, 1.2, extra=filled, **shape), "rdc", **shape)
    drink = examined.test
    assert (examined.notes, drink.swallows, drink.pressurized, drink.dci_during) == ([], 14, pressurized, 0)
    assert (drink.duration_s, drink.irp_mmhg) == approx((13 * 1.2, irp_mmhg), abs=0.5)


def test_a_drink_is_read_however_quick_broken_or_long():
    assert in_a_study(drawn_run(20, 0.8), "rdc").test.swallows == 20
    bouts = drawn(onsets_s=(-20, -18.5, -17, -15.5, -4.5, -3, -1.5, 0), opens_s=-19.5, before_s=24)
    assert in_a_study(replace(bouts, onset_s=4.0), "rdc").test.duration_s == approx(20, abs=0.3)
    unfinished = drawn_run(21, 1.5, after_s=1.2, les_mmhg=40, relaxed_mmhg=25)
    for examined in (in_a_study(unfinished, "rdc"), examine(unfinished, bolus="rdc")):
        assert (examined.notes, examined.test.irp_mmhg) == ([], approx(25, abs=1))


def test_a_relaxation_with_no_swallow_is_left_out_of_a_baseline():
    window = drawn_baseline(after_s=40)
    window.pressure[:, 28:31] -= inside(times_s(window), 10, 24) * np.float32(24)
    assert in_a_study(window, "rest").test.contractile_integral_mmhg_cm == approx(75, rel=0.03)


@pytest.mark.parametrize(
    ("shape", "effective"), [({}, True), ({"wave_mmhg": 38}, False), ({"gap_cm": (12, 19)}, False)]
)
def test_a_solid_is_effective_if_its_wave_is_strong_and_whole(shape, effective):
    assert examine(drawn(**shape), bolus="solid").test.effective is effective


@pytest.mark.parametrize(("stomach_mmhg", "esophagus_mmhg"), [(20, 15), (20, 3), (7, 0), (70, 5), (70, 60)])
@pytest.mark.parametrize("mark_s", [8, 10, 12, None])
def test_a_leg_raise_gives_both_rises_and_is_no_cough(stomach_mmhg, esophagus_mmhg, mark_s):
    examined = in_a_study(replace(drawn_leg_raise(stomach_mmhg, esophagus_mmhg), onset_s=mark_s), "leg_raise")
    rises = (examined.test.abdominal_rise_mmhg, examined.test.esophageal_rise_mmhg)
    assert (examined.notes, rises) == ([], approx((stomach_mmhg, esophagus_mmhg), abs=0.7))
    assert (examined.test.start_s, examined.test.end_s) == approx((10, 15), abs=0.5)


def test_a_cough_does_not_make_a_leg_raise_positive():
    window = drawn_leg_raise(20, 3)
    window.pressure[:, 3:] += inside(times_s(window), 2, 2.5) * np.float32(90)
    assert in_a_study(window, "leg_raise").test.esophageal_rise_mmhg == approx(3, abs=1)


@pytest.mark.parametrize(("draw", "bolus"), [(drawn_baseline, "rest"), (drawn_run, "mrs")])
def test_a_test_with_its_sensors_reversed_says_so(draw, bolus):
    window = draw()
    assert faults(examine(replace(window, pressure=window.pressure[:, ::-1]), bolus=bolus)) == [
        "sensor_order"
    ]


SPOILT = {
    "three rapid swallows": (drawn_run(3), "mrs", "too_few_swallows"),
    "one swallow for a run": (drawn(), "mrs", "too_few_swallows"),
    "a run that is cut off": (drawn_run(after_s=8), "mrs", "too_short"),
    "a cough after a run": (drawn_run(extra=cough(5)), "mrs", "cough"),
    "a swallow after a run": (drawn(onsets_s=(-7.5, -5, -2.5, 0, 4.6), before_s=10), "mrs", "interrupted"),
    "a later swallow": (drawn(onsets_s=(-7.5, -5, -2.5, 0, 7), before_s=10), "mrs", "interrupted"),
    "a wave in a leg raise": (
        drawn_leg_raise(20, 2, wave_mmhg=50, leaves_s=-1, arrives_s=2, wave_s=2),
        "leg_raise",
        "swallowed",
    ),
    "no run": (drawn_baseline(), "mrs", "no_swallow"),
    "a sip for a drink": (drawn_run(3, 1.2), "rdc", "too_few_swallows"),
    "a swallow during the baseline": (replace(drawn(before_s=15), onset_s=1.0), "rest", "swallowed"),
    "a brief baseline": (drawn_baseline(after_s=15), "rest", "too_short"),
    "a baseline full of straining": (drawn_baseline(extra=cough(5, 20)), "rest", "cough"),
    "a leg raise that does not press": (drawn_leg_raise(3, 0), "leg_raise", "no_abdominal_rise"),
    "a cough for a leg raise": (drawn_leg_raise(60, 60, 0.5), "leg_raise", "no_abdominal_rise"),
    "a brief leg raise": (drawn_leg_raise(30, 20, 2), "leg_raise", "no_abdominal_rise"),
    "a swallow during the leg raise": (
        drawn_leg_raise(onsets_s=(0,), wave_mmhg=90),
        "leg_raise",
        "swallowed",
    ),
}


@pytest.mark.parametrize("case", SPOILT)
def test_a_spoilt_test_says_what_to_do(case):
    window, bolus, code = SPOILT[case]
    examined = in_a_study(window, bolus)
    assert faults(examined) == [code]
    assert "Repeat" in examined.notes[0].message or "again" in examined.notes[0].message


@pytest.mark.parametrize(
    ("draw", "bolus"),
    [(drawn_baseline, "rest"), (drawn_run, "mrs"), (drawn_run, "rdc"), (drawn_leg_raise, "leg_raise")],
)
def test_a_test_short_of_the_junction_asks_for_the_catheter_to_be_advanced(draw, bolus):
    assert faults(examine(draw(positions_cm=np.arange(26)), bolus=bolus)) == ["catheter_position"]


@pytest.mark.parametrize("by_cm", [-2, 1, 2, 3])
def test_a_test_takes_the_swallows_landmarks_and_slides_them_with_the_catheter(by_cm):
    swallows = [Window(drawn(wave_mmhg=90 + n)) for n in range(3)]
    own, moved = (Window(drawn_baseline(positions_cm=np.arange(36) - by), "rest") for by in (0, by_cm))
    *placed, same, other = survey([*swallows, own, moved])
    assert placed == survey(swallows) and same == placed[0]
    assert other.landmarks.les_top == same.landmarks.les_top + by_cm


def transit(stays_cm=(0, 0), reaches_cm=99, baseline=2.5):
    def kiloohm(t, z):
        leaves_s = np.where(inside(z, *stays_cm), 99, 3 + z / 5)
        # The contraction lifts the impedance for a moment, even where the bolus stays.
        filled = inside(t - leaves_s, 1 - leaves_s, 0) & ~inside(t - z / 5, 3, 4.5) & (z < reaches_cm)
        return np.where(filled, 0.3, baseline) + 0.05 * np.sin(t)

    return kiloohm


@pytest.mark.parametrize(
    ("kiloohm", "cleared"),
    [
        (transit(), True),
        (transit(stays_cm=(7, 11)), True),
        (transit(stays_cm=(22, 24)), False),
        (transit(stays_cm=(5, 30)), False),
        (transit(stays_cm=(12, 15), reaches_cm=15), False),
        (transit(baseline=0.3), None),
        (lambda t, z: transit()(t, z) * np.where(z == 21, np.nan, 1), True),
        (lambda t, z: 0 * t * z, None),
    ],
)
def test_a_bolus_is_cleared_once_it_has_left_every_level_of_the_lower_body(kiloohm, cleared):
    assert examine(with_impedance(drawn(), kiloohm)).measured.bolus_cleared is cleared


@settings(max_examples=300)
@given(
    seed=st.integers(0, 2**32),
    bolus=st.sampled_from(["rest", "mrs", "rdc", "leg_raise", "solid"]),
    seconds=st.sampled_from([0.1, 2, 3.2, 5, 13, 40, 120]),
    gain=st.sampled_from([0, 0.01, 1, 1, 1, -1, 30]),
    missing=st.sampled_from([0, 0, 0.1, 0.9]),
    step=st.sampled_from([1, 1, 3]),
    with_a_swallow=st.booleans(),
)
def test_any_window_of_any_kind_gets_an_answer(seed, bolus, seconds, gain, missing, step, with_a_swallow):
    rng = np.random.default_rng(seed)
    source = [drawn, drawn_run, drawn_baseline, drawn_leg_raise][rng.integers(4)](rate_hz=10)
    pressure = gain * source.pressure[(np.arange(round(seconds * 10)) + rng.integers(240)) % 240, ::step]
    pressure[rng.random(pressure.shape) < missing] = np.nan
    z, mark_s = source.sensor_positions_cm[::step], rng.choice([None, rng.uniform(0, seconds)])
    windows = [Window(Pressures(pressure, 10, z, mark_s, Impedance(pressure, z)), bolus)]
    windows += [Window(drawn(positions_cm=z, rate_hz=10))] * with_a_swallow
    examined = reader.examine(windows[0], survey(windows)[0])
    assert examined.test or faults(examined)
    if examined.test:
        assert type(examined.test).model_validate_json(examined.test.model_dump_json()) == examined.test
