import re
from dataclasses import replace

import numpy as np
import pytest

from support.alone import examine
from support.fields import drawn, drawn_run, inside


def altered(change, **shape):
    swallow = drawn(**shape)
    pressure = swallow.pressure.copy()
    changed = change(pressure)
    return replace(swallow, pressure=pressure if changed is None else changed)


def sensors(which, value):
    def change(pressure):
        pressure[:, which] = value(pressure[:, which]) if callable(value) else value

    return change


def coughing(at_s):
    def change(pressure):
        pressure[round((4 + at_s) * 50) :][:15, 3:] += 70

    return change


def dropout(pressure):
    pressure[350:500] = np.nan


CASES = {
    "two swallows": (drawn(onsets_s=(-1.4, 0)), "double_swallow", True),
    "three swallows": (drawn(onsets_s=(-3.4, -1.6, 0)), "double_swallow", True),
    "a swallow 2.8 s later": (drawn(onsets_s=(0, 2.8)), "interrupted", False),
    "a swallow 4.8 s later": (drawn(onsets_s=(0, 4.8)), "interrupted", False),
    "four in a row": (drawn(onsets_s=(0, 3, 6, 9.5)), "rapid_swallows", False),
    "a cough": (altered(coughing(5)), "cough", False),
    "no swallow": (drawn(onsets_s=(), wave_mmhg=0), "no_swallow", False),
    "flat data": (altered(np.zeros_like), "no_swallow", False),
    "nothing but gaps": (altered(sensors(slice(None), np.nan)), "no_swallow", False),
    "11 s after the onset": (altered(lambda p: p[: 15 * 50]), "too_short", False),
    "a dead sensor": (altered(sensors(18, np.nan)), "sensor_repaired", True),
    "a stuck sensor": (altered(sensors(18, 140)), "sensor_repaired", True),
    "a sensor 60 low": (altered(sensors(18, lambda p: p - 60)), "sensor_repaired", True),
    "a sensor 60 high": (altered(sensors(18, lambda p: p + 60)), "sensor_repaired", True),
    "a gastric sensor 60 high": (altered(sensors(35, lambda p: p + 60)), "sensor_repaired", True),
    "a deaf sensor": (altered(sensors(18, lambda p: 0.03 * p)), "sensor_repaired", True),
    "a noisy sensor": (
        altered(sensors(18, lambda p: p + np.random.default_rng(0).normal(0, 70, len(p)) ** 2 / 70)),
        "sensor_repaired",
        True,
    ),
    "a sensor 400 high": (altered(sensors(18, lambda p: p + 400)), "sensor_repaired", True),
    "a sensor 90 high at the junction's edge": (
        altered(sensors(31, lambda p: p + 90)),
        "sensor_repaired",
        True,
    ),
    "seven in a row": (altered(sensors(slice(13, 20), 0)), "sensors_failed", False),
    "the sphincter's sensors, over a hernia": (
        altered(sensors(slice(27, 31), 0), diaphragm_cm=33, positions_cm=np.arange(39)),
        "sensors_failed",
        False,
    ),
    "a third of the sensors": (altered(sensors(slice(0, 36, 3), 0)), "sensors_failed", False),
    "the junction's sensors": (altered(sensors(slice(28, 31), 0)), "sensors_failed", False),
    "a dropout": (altered(dropout), "sensors_failed", False),
    "short of the junction": (drawn(positions_cm=np.arange(26)), "catheter_position", False),
    "ending in the sphincter": (drawn(positions_cm=np.arange(31)), "catheter_position", False),
    "short of it, past a vessel": (
        drawn(
            positions_cm=np.arange(27),
            wave_mmhg=0,
            extra=lambda t, z: inside(z, 21, 23.1) * (20 + 5 * np.sin(8 * t)),
        ),
        "catheter_position",
        False,
    ),
    "curled": (altered(lambda p: p[:, [*range(25), *range(23, 12, -1)]]), "catheter_position", False),
    "reversed": (altered(lambda p: p[:, ::-1]), "sensor_order", False),
}


@pytest.mark.parametrize("name", CASES)
def test_each_fault_is_named(name):
    swallow, code, counts = CASES[name]
    examined = examine(swallow)
    assert [note.code for note in examined.notes] == [code]
    assert examined.usable == counts


@pytest.mark.parametrize(
    "swallow",
    [
        drawn(onsets_s=(0, 5.4)),
        altered(coughing(15)),
        altered(lambda p: p[: round(16.3 * 50)]),
        drawn(wave_mmhg=0, les_mmhg=0, relaxed_mmhg=0),
        drawn(wave_mmhg=500, wave_s=11),
        drawn(wave_mmhg=0, les_mmhg=90, relaxed_mmhg=90, positions_cm=np.arange(1, 38, 2)),
        drawn(wave_mmhg=0, relaxed_mmhg=90, extra=lambda t, z: inside(z, 5, 28) * inside(t, 2, 14) * 90),
    ],
)
def test_disease_and_harmless_events_are_no_fault(swallow):
    assert examine(swallow).notes == []


@pytest.mark.parametrize(("bolus", "codes"), [("dry", ["rapid_swallows"]), ("mrs", []), ("rdc", [])])
def test_only_a_single_swallow_is_faulted_for_being_a_run(bolus, codes):
    assert [note.code for note in examine(drawn_run(), bolus=bolus).notes] == codes


def test_a_double_swallow_is_timed_from_the_last():
    examined = examine(replace(drawn(onsets_s=(-1.4, 0)), onset_s=2.6))
    assert examined.measured.onset_s == pytest.approx(4, abs=0.2)
    assert re.fullmatch(r"Two swallows 1\.[345] s apart; timed from the second\.", examined.notes[0].message)


def test_a_bridged_sensor_leaves_the_measures_as_they_were():
    whole, bridged = examine(drawn()).measured, examine(CASES["a stuck sensor"][0]).measured
    assert bridged.dci == pytest.approx(whole.dci, rel=0.02)
    assert (bridged.irp_mmhg, bridged.break_cm) == (whole.irp_mmhg, whole.break_cm)


def test_scattered_missing_samples_change_nothing():
    def scatter(pressure):
        pressure[np.random.default_rng(0).random(pressure.shape) < 0.2] = np.nan

    examined = examine(altered(scatter))
    assert examined.notes == []
    assert examined.measured.dci == pytest.approx(examine(drawn()).measured.dci, rel=0.02)


def test_short_of_the_junction_the_body_is_still_described():
    found = examine(drawn(positions_cm=np.arange(26), wave_mmhg=0)).measured
    assert (found.type, found.irp_mmhg, found.landmarks_cm["les_top"]) == ("failed", None, None)
