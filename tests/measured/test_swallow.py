from dataclasses import replace

import numpy as np
import pytest

from hrm_agent.chicago.swallow_types import swallow_type
from hrm_agent.errors import HrmError
from support.alone import examine
from support.fields import GASTRIC_MMHG, drawn, inside

WATER_PERFUSED_CM = [*range(0, 26, 2), *range(26, 33), 37]


def measure(**shape):
    examined = examine(drawn(**shape))
    assert examined.notes == []
    return examined.measured


@pytest.mark.parametrize("rate_hz", [10, 25, 33.3, 100, 500])
@pytest.mark.parametrize("positions_cm", [None, WATER_PERFUSED_CM, np.arange(0, 38, 0.6)])
def test_the_measures_do_not_depend_on_rate_or_catheter(rate_hz, positions_cm):
    found = measure(rate_hz=rate_hz, positions_cm=positions_cm)
    assert found.onset_s == pytest.approx(4, abs=0.2)
    assert found.dci == pytest.approx((90 - 20) * 3 * 16, rel=0.08)
    assert found.irp_mmhg == pytest.approx(5, abs=1)
    assert found.dl_s == pytest.approx(6.8, abs=0.5)
    assert found.resting_junction_mmhg == pytest.approx(25, abs=2)
    assert found.landmarks_cm["ues"] == pytest.approx(4, abs=0.6)
    assert found.landmarks_cm["les_top"] == pytest.approx(27.6, abs=0.7)
    assert (found.type, found.pressurization) == ("normal", "normal")


@pytest.mark.parametrize(
    ("shape", "kind"),
    [
        ({"wave_mmhg": 0}, "failed"),
        ({"wave_mmhg": 26}, "weak"),
        ({"leaves_s": 3.2, "arrives_s": 3.6}, "premature"),
        ({"leaves_s": 6, "arrives_s": 6}, "normal"),
        ({"wave_mmhg": 200, "wave_s": 5}, "hypercontractile"),
        ({"gap_cm": (14.5, 21.5)}, "fragmented"),
    ],
)
def test_each_shape_has_its_type(shape, kind):
    assert measure(**shape).type == kind


@pytest.mark.parametrize(
    ("dci", "dl_s", "break_cm", "kind"),
    [
        (99, 3, 9, "failed"),
        (100, 3, 9, "weak"),
        (449, 3, 9, "weak"),
        (450, 4.49, 9, "premature"),
        (9000, 4.49, 0, "premature"),
        (450, 4.5, 5, "normal"),
        (450, None, 5.1, "fragmented"),
        (8000, 6, 0, "normal"),
        (8001, 6, 9, "hypercontractile"),
    ],
)
def test_the_boundaries_between_types(dci, dl_s, break_cm, kind):
    assert swallow_type(dci, dl_s, break_cm) == kind


def test_the_break_is_the_longest_gap_not_their_sum():
    assert measure(gap_cm=(15.5, 19.5)).break_cm == pytest.approx(3.5, abs=0.5)


def test_no_front_gives_no_latency():
    assert measure(wave_mmhg=0).dl_s is None


def test_the_lowest_four_seconds_need_not_be_in_one_piece():
    def pinches(t, z):
        return inside(z, 28, 30.1) * inside(t % 2, 0, 1) * 50

    assert measure(wave_mmhg=0, extra=pinches).irp_mmhg == pytest.approx(5, abs=1.5)


def test_a_sphincter_that_lifts_off_its_sensors_has_not_relaxed():
    found = measure(wave_mmhg=0, les_mmhg=40, relaxed_mmhg=40, lift_cm=4)
    assert found.irp_mmhg == pytest.approx(40, abs=4)
    assert found.type == "failed"


def test_an_absent_sphincter_is_found_by_the_breathing():
    found = measure(les_mmhg=0, relaxed_mmhg=0)
    assert found.landmarks_cm["les_top"] == pytest.approx(28, abs=1.2)
    assert found.irp_mmhg == pytest.approx(0, abs=1.5)


def test_a_hernia_is_measured_from_the_sphincter_to_the_diaphragm():
    found = measure(diaphragm_cm=34, positions_cm=np.arange(41))
    assert found.hernia_cm == pytest.approx(5, abs=1)
    assert found.type == "normal"


def test_a_sphincter_that_never_relaxes_is_found_above_a_hernia():
    found = measure(diaphragm_cm=34, positions_cm=np.arange(41), wave_mmhg=0, les_mmhg=45, relaxed_mmhg=45)
    assert (found.hernia_cm, found.irp_mmhg) == pytest.approx((5, 45), abs=1)


@pytest.mark.parametrize(
    ("from_s", "until_s"), [(-2, 1.5), (13, 16)], ids=["the last one's tail", "a secondary wave"]
)
def test_another_wave_does_not_make_up_for_a_failed_swallow(from_s, until_s):
    found = measure(wave_mmhg=0, extra=lambda t, z: inside(z, 20, 27) * inside(t, from_s, until_s) * 4 * z)
    assert (found.type, found.dci) == ("failed", 0)


def test_a_vessel_does_not_bridge_a_break():
    found = measure(gap_cm=(14.5, 21.5), extra=lambda t, z: (z == 18) * (14 + 12 * np.sin(8 * t)))
    assert found.type == "fragmented"


def test_a_vascular_pulse_is_neither_sphincter_nor_contraction():
    def aorta(t, z):
        return inside(z, 22, 24.1) * (22 + 14 * np.sin(2 * np.pi * 1.2 * t))

    found = measure(wave_mmhg=0, extra=aorta)
    assert found.landmarks_cm["les_top"] == pytest.approx(27.6, abs=0.7)
    assert found.irp_mmhg == pytest.approx(5, abs=1)
    assert found.dci == 0


def test_panesophageal_pressure_is_not_a_contraction():
    found = measure(wave_mmhg=0, relaxed_mmhg=50, extra=lambda t, z: inside(z, 5, 28) * inside(t, 3, 8) * 55)
    assert (found.type, found.pressurization, found.dci) == ("failed", "panesophageal", 0)


@pytest.mark.parametrize(("mmhg", "seconds"), [(27, 4), (55, 0.3)])
def test_pressurization_needs_30_mmhg_for_half_a_second(mmhg, seconds):
    found = measure(wave_mmhg=0, extra=lambda t, z: inside(z, 5, 28) * inside(t, 3, 3 + seconds) * mmhg)
    assert found.pressurization == "normal"


@pytest.mark.parametrize(
    ("mmhg", "pressurization", "raised"),
    [(12, "normal", False), (24, "normal", True), (48, "compartmentalized", True)],
)
def test_bolus_pressure_ahead_of_the_front_is_not_an_early_contraction(mmhg, pressurization, raised):
    def bolus(t, z):
        return inside(z, 12, 28) * inside(t, 3, np.interp(z, (12, 26), (3, 7))) * mmhg

    found = measure(relaxed_mmhg=45, les_mmhg=45, extra=bolus)
    assert (found.type, found.pressurization, found.raised_bolus_pressure) == (
        "normal",
        pressurization,
        raised,
    )
    assert found.dl_s == pytest.approx(6.8, abs=0.5)
    assert found.dci == pytest.approx((90 - 20) * 3 * 16, rel=0.08)


def test_a_brief_spike_of_bolus_pressure_is_not_the_front():
    def bolus(t, z):
        level_mmhg = 22 + 16 * inside(t, 3.6, 3.9)
        return inside(z, 12, 28) * inside(t, 3, np.interp(z, (12, 26), (3, 7))) * level_mmhg

    assert measure(relaxed_mmhg=30, extra=bolus).dl_s == pytest.approx(6.8, abs=0.5)


def test_one_offset_gastric_sensor_does_not_decide_the_irp():
    def offset(t, z):
        return (z == 35) * (GASTRIC_MMHG + 12 + np.sin(2 * np.pi * t / 4))

    found = measure(positions_cm=np.arange(39), extra=offset)
    assert found.irp_mmhg == pytest.approx(5, abs=1.5)


@pytest.mark.parametrize("mark_s", [None, 1, 7])
def test_the_onset_is_found_when_the_mark_is_off(mark_s):
    assert examine(replace(drawn(), onset_s=mark_s)).measured.onset_s == pytest.approx(4, abs=0.2)


def test_the_onset_is_found_with_no_sensor_in_the_pharynx():
    whole = drawn()
    swallow = replace(whole, pressure=whole.pressure[:, 3:], sensor_positions_cm=np.arange(33.0))
    assert examine(swallow).measured.onset_s == pytest.approx(4, abs=0.2)


def test_a_moved_landmark_is_measured_from():
    moved = examine(drawn(), {"transition": 19.5}).measured
    assert moved.landmarks_cm["transition"] == 19.5
    assert moved.dci == pytest.approx((90 - 20) * 3 * 8, rel=0.08)


@pytest.mark.parametrize(
    ("moved", "cause"), [({"ues": 20}, "must lie below"), ({"gastric": 50}, "off the catheter")]
)
def test_an_impossible_landmark_is_refused(moved, cause):
    with pytest.raises(HrmError, match=cause):
        examine(drawn(), moved)
