"""What is a swallow, and what only looks like one."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from hrm_agent.measured.reader import examine_together
from hrm_agent.recordings.cutting import cut, find_onsets
from support.alone import examine
from support.fields import UES_CM, drawn, inside
from support.real import whole_recording

TWO_CM_APART = np.arange(0, 38, 2)


def timed(swallow):
    examined = examine(swallow)
    return [note.code for note in examined.notes], examined.measured and examined.measured.onset_s


@pytest.mark.parametrize("positions_cm", [None, TWO_CM_APART])
@pytest.mark.parametrize("share", [0.3, 0.1, 0])
def test_a_second_swallow_counts_though_the_pharynx_barely_shows_it(positions_cm, share):
    swallow = drawn(onsets_s=(-1.4, 0), positions_cm=positions_cm)
    swallow.pressure[200:260, swallow.sensor_positions_cm < UES_CM - 1] *= share
    assert timed(replace(swallow, onset_s=2.6)) == (["double_swallow"], pytest.approx(4, abs=0.25))


def belch(at_s):
    """Gas presses the whole body, and then the sphincter clamps, with a fringe in the pharynx."""

    def pressures(t, z):
        clamp = 150 * np.exp(-(((z - UES_CM) / 1.8) ** 2) - ((t - at_s - 0.6) / 0.6) ** 2)
        return np.maximum(np.where(clamp > 3, clamp, 0), 22 * inside(z, 5.5, 28) * inside(t - at_s, -1, 0.8))

    return pressures


@pytest.mark.parametrize("ues_mmhg", [70, 2])
@pytest.mark.parametrize("at_s", [-2.5, 2.2, 4])
def test_a_clamp_after_a_belch_is_no_swallow(ues_mmhg, at_s):
    swallow = replace(drawn(ues_mmhg=ues_mmhg, extra=belch(at_s)), onset_s=4 + at_s)
    assert timed(swallow) == ([], pytest.approx(4, abs=0.25))


def test_with_no_pharynx_in_view_a_belch_that_opens_the_sphincter_does_not_move_time_zero():
    whole = drawn(extra=belch(2.2))
    whole.pressure[310:335, 3:6] = 20
    assert timed(replace(whole, pressure=whole.pressure[:, 3:], sensor_positions_cm=np.arange(33.0))) == (
        [],
        pytest.approx(4, abs=0.25),
    )


def test_a_marked_swallow_that_the_pharynx_misses_is_not_vetoed_by_a_later_one():
    swallow = drawn(onsets_s=(0, 9))
    swallow.pressure[190:260, :3] = 0
    assert timed(swallow) == ([], pytest.approx(4, abs=0.25))


@pytest.mark.parametrize("ues_mmhg", [70, 2])
@pytest.mark.parametrize("lost_sensors", [0, 3])
def test_a_belch_alone_is_no_swallow(ues_mmhg, lost_sensors):
    whole = drawn(onsets_s=(), wave_mmhg=0, ues_mmhg=ues_mmhg, extra=belch(0))
    swallow = replace(
        whole, pressure=whole.pressure[:, lost_sensors:], sensor_positions_cm=np.arange(36.0 - lost_sensors)
    )
    assert timed(swallow) == (["no_swallow"], None)


@pytest.mark.parametrize("name", ["peristalsis-marked.csv", "bad-sensor-repeated-swallows.csv"])
def test_real_repeats_are_timed_from_the_last_when_the_top_sensor_barely_shows_it(recordings, name):
    whole, markers_s = whole_recording(recordings / name)
    onsets_s, top = find_onsets(whole), whole.pressure[:, 0].copy()
    repeats_s = [later for earlier, later in pairwise(onsets_s) if later - earlier < 2.5]
    faint = whole.pressure.copy()
    for at_s in repeats_s:
        wave = slice(round(20 * at_s), round(20 * at_s) + 24)
        faint[wave, 0] = np.median(top) + 0.15 * (top[wave] - np.median(top))
    windows, starts_s = zip(*(cut(replace(whole, pressure=faint), at_s) for at_s in markers_s), strict=True)

    found_s = np.add(starts_s, [each.measured.onset_s for each in examine_together(windows)])

    reference = json.loads((recordings / "reference.json").read_text())[name]["swallows"]
    assert len(repeats_s) >= 5
    assert found_s == pytest.approx([each["onset_s"] for each in reference], abs=0.6)
