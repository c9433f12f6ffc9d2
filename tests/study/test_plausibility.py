"""A wrong unit, zero or rate asks for review, and no patient does."""

import functools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hrm_agent.anatomy.rhythms import find_rhythms
from hrm_agent.anatomy.window import Window
from hrm_agent.domain.pressures import MMHG_PER
from hrm_agent.domain.vocabulary import OUTCOMES
from hrm_agent.measured.plausibility import why_implausible
from hrm_agent.recordings.catheters import CATHETERS
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.studies import read_study
from hrm_agent.simulator import simulate_study
from hrm_agent.simulator.catheter import draw_spacing
from support.alone import examine
from support.fields import drawn
from support.swallows import simulated, spoilt

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
KPA = {"gain": 1 / MMHG_PER["kPa"]}
SCALES = [
    (KPA, "in kPa"),
    ({"gain": 1 / 51.7}, "in psi"),
    ({"gain": 10}, "tenths of mmHg"),
    ({"plus": 760}, "absolute"),
]
RATES = [({"pace": 0.5}, "lower than the true"), ({"pace": 2}, "higher than the true")]


def wrong(swallow, gain=1, plus=0, pace=1):
    return replace(
        swallow,
        pressure=swallow.pressure * np.float32(gain) + plus,
        sample_rate_hz=swallow.sample_rate_hz * pace,
        onset_s=swallow.onset_s / pace,
    )


def why(swallows, **fault):
    return why_implausible([Window(wrong(each, **fault)) for each in swallows]) or ""


def doubts(room):
    return [each.message for each in room.study.diagnosis.review_reasons if each.code == "implausible"]


@functools.cache
def patients():
    """Three of each diagnosis, on any catheter. Some have a slack upper sphincter or no pharynx in view."""
    studies = (
        simulate_study(
            seed, outcome, catheter_cm=draw_spacing(np.random.default_rng(seed)), sample_rate_hz=20, upright=0
        )
        for seed, outcome in enumerate(OUTCOMES * 3, 500)
    )
    return [[each.swallow for each in study.swallows] for study in studies]


@pytest.fixture(scope="module")
def real(recordings):
    options = Options("water-perfused", CATHETERS["water-perfused-22"], "supine")
    studies = [read_study(path, options) for path in sorted(recordings.glob("*.csv"))]
    return [[each.swallow for each in study.swallows.values()] for study in studies]


def test_no_diagnosis_is_implausible():
    assert set(map(why, patients())) == {""}


@pytest.mark.parametrize(("fault", "cause"), SCALES)
def test_a_wrong_scale_is_named_in_every_diagnosis(fault, cause):
    assert all(cause in why(swallows[:4], **fault) for swallows in patients())


@pytest.mark.parametrize(("fault", "cause"), RATES)
def test_a_wrong_rate_is_named_in_most_patients(fault, cause):
    assert np.mean([cause in why(swallows, **fault) for swallows in patients()]) >= 0.85


def test_no_real_recording_is_implausible_however_little_of_it_has_come(real):
    for swallows in real:
        windows = list(map(Window, swallows))
        assert not any(why_implausible(windows[:count]) for count in range(1, len(windows) + 1))


@pytest.mark.parametrize(("fault", "cause"), [*SCALES, *RATES, ({"gain": 1 / MMHG_PER["cmH2O"]}, "cmH2O")])
def test_every_real_recording_shows_a_wrong_scale_or_rate(real, fault, cause):
    assert [cause in why(swallows, **fault) for swallows in real] == [True] * 5


def with_heart(per_minute):
    return drawn(extra=lambda t, z: (abs(z - 20) < 2) * (8 + 4 * np.sin(2 * np.pi * t * per_minute / 60)))


def test_the_rhythms_of_a_drawn_swallow():
    rhythms = find_rhythms([Window(with_heart(70)).vitals])
    assert rhythms == pytest.approx((15, 70, 0.333), rel=0.1)


@pytest.mark.parametrize(("pace", "cause"), [(0.5, "too slow"), (1, ""), (2, "too fast")])
def test_the_breath_alone_shows_a_wrong_rate(pace, cause):
    swallow = drawn(positions_cm=np.arange(3, 36))
    assert find_rhythms([Window(swallow).vitals])[1:] == (None, None)
    found = why([swallow] * 3, pace=pace)
    assert (bool(found), cause in found) == (bool(cause), True)


def test_a_strong_throat_and_a_deep_breath_do_not_hide_kilopascals():
    assert "in kPa" in why([drawn()] * 3, gain=3.5 / MMHG_PER["kPa"])


@pytest.mark.parametrize("per_minute", [42, 150])
def test_a_slow_or_racing_heart_alone_is_a_patients(per_minute):
    assert not why([with_heart(per_minute)] * 10)


@pytest.mark.parametrize(("fault", "cause"), [(KPA, "in kPa"), RATES[0]])
def test_the_diagnosis_asks_for_review_and_has_no_headline(room, fault, cause):
    for number, each in enumerate(simulated()):
        room.send(number, replace(each, swallow=wrong(each.swallow, **fault)))
    assert room.command("finish").diagnosis.headline is None
    assert cause in doubts(room)[0]


def test_a_unit_that_changes_in_mid_study_stands_until_those_swallows_are_excluded(room):
    room.fill(7)
    for number, each in enumerate(simulated()[7:10], 8):
        room.send(number, replace(each, swallow=wrong(each.swallow, **KPA)))
    assert "in kPa" in doubts(room)[0]
    for number in (8, 9, 10):
        room.command("exclude", swallow_id=number)
    assert not doubts(room)


@pytest.mark.parametrize(("fault", "cause"), [SCALES[1], ({"gain": 133.3}, "or Pa"), RATES[1]])
def test_a_swallow_that_does_not_count_names_the_cause_in_its_note(fault, cause):
    examined = examine(wrong(with_heart(80), **fault))
    assert not examined.usable
    assert cause in examined.notes[0].message


@pytest.mark.parametrize("fault", ["no_swallow", "cough", "too_short", "sensor_order", "catheter_position"])
def test_an_ordinary_fault_is_not_blamed_on_the_unit(fault):
    assert not why([each.swallow for each in spoilt(fault)])


@settings(max_examples=5)
@given(st.permutations(range(5)))
def test_the_order_of_arrival_makes_no_difference(new_room, order):
    rooms = new_room(), new_room()
    for room, numbers in zip(rooms, (range(5), order), strict=True):
        for number in numbers:
            each = simulated()[number]
            room.send(number, replace(each, swallow=wrong(each.swallow, pace=0.5)))
    assert doubts(rooms[0]) == doubts(rooms[1]) != []
