from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hrm_agent.contract.messages import Refused
from hrm_agent.study.clock import Moment
from support.swallows import simulated, spoilt


def codes(step):
    return [note.code for note in step.results[0].notes]


def drifted(number, by_mmhg=1):
    each = simulated()[number - 1]
    return replace(each, swallow=replace(each.swallow, pressure=each.swallow.pressure + by_mmhg))


def test_the_stage_follows_the_counts(room):
    diagnoses = [room.send(number).diagnosis for number in range(1, 16)]
    assert [each.stage for each in diagnoses] == ["provisional"] * 14 + ["final"]
    assert [each.revision for each in diagnoses] == list(range(1, 16))
    assert diagnoses[-1].counts == {"supine": 10, "upright": 5}
    assert diagnoses[-1].measured.label == "NEM"


def test_the_counts_needed_are_settings(new_room):
    assert new_room(supine_swallows=2, upright_swallows=0).fill(2).diagnosis.stage == "final"


@settings(max_examples=8)
@given(st.permutations([*range(1, 16), 2, 2, 11]))
def test_order_and_repeats_make_no_difference(new_room, order):
    room = new_room()
    for number in order:
        room.send(number, recorded_min=number)
    assert room.study.diagnosis == new_room().fill().diagnosis


def test_a_repeat_is_answered_at_the_same_revision(room):
    first = room.send(1)
    before = room.study
    again = room.send(1, replace=True)
    assert again.study is before
    assert (again.results, again.diagnosis) == (first.results, first.diagnosis)


@pytest.mark.parametrize("other", [{"each": drifted(1)}, {"position": "upright"}, {"bolus": "dry"}])
def test_other_content_under_the_same_id_is_a_conflict(room, other):
    room.send(1)
    with pytest.raises(Refused) as raised:
        room.send(1, **other)
    assert raised.value.code == "conflict"


def test_a_replacement_supersedes_and_the_original_cannot_come_back(room):
    room.send(1)
    original = room.study.entries["1"]
    step = room.send(1, drifted(1, 9), replace=True)
    assert (step.results[0].revision, step.diagnosis.revision, step.diagnosis.counts["supine"]) == (2, 2, 1)
    assert step.results[0].measured != original.reading.measured
    assert room.study.superseded == [original]
    assert room.send(1).results == step.results


def test_a_replacement_may_say_only_that_the_swallow_was_marked(room):
    room.send(1, unmarked=True)
    assert room.send(1, replace=True).results[0].revision == 2
    assert not room.study.entries["1"].unmarked


def test_a_replacement_keeps_the_clinicians_corrections(room):
    les_top = room.send(1).results[0].measured.landmarks_cm["les_top"]
    room.command("exclude", swallow_id=1)
    room.command("set_position", swallow_id=1, position="upright")
    room.command("set_landmark", swallow_id=1, landmark="les_top", cm=les_top - 1)
    result = room.send(1, drifted(1), replace=True).results[0]
    assert (result.counted, result.position) == (False, "upright")
    assert result.measured.landmarks_cm["les_top"] == pytest.approx(les_top - 1, abs=0.06)


def test_the_same_pressures_under_a_new_id_are_not_counted(room):
    room.send(1)
    step = room.send(2, simulated()[0], position="upright")
    assert (step.results[0].counted, codes(step)[0], step.diagnosis) == (False, "duplicate", None)
    room.send(1, drifted(1), replace=True)
    assert "duplicate" in codes(room.send(3, simulated()[0]))
    assert "duplicate" in codes(room.send(2, drifted(1, 2), position="upright", replace=True))


@pytest.mark.parametrize("bolus", ["dry", "solid"])
def test_only_wet_swallows_count(room, bolus):
    step = room.send(1, bolus=bolus)
    assert (step.results[0].counted, codes(step)[0], step.diagnosis) == (False, "not_wet", None)
    assert step.results[0].measured is not None


def test_a_spoilt_swallow_leaves_the_diagnosis_alone(room):
    before = room.fill(10).diagnosis
    step = room.send(11, spoilt("cough")[0])
    assert (step.results[0].counted, step.diagnosis, room.study.diagnosis) == (False, None, before)


def test_upright_swallows_alone_give_no_label(room):
    diagnosis = room.send(11).diagnosis
    assert (diagnosis.blend.label, diagnosis.measured.label) == (None, None)
    assert diagnosis.measured.reasons


@pytest.mark.parametrize(
    ("before", "gap_min", "counted"), [(3, 29, True), (3, 31, False), (15, 9, True), (15, 11, False)]
)
def test_a_study_closes_when_left_idle(room, before, gap_min, counted):
    for number in range(1, before + 1):
        room.send(number, recorded_min=0)
    step = room.send(99, drifted(1), recorded_min=gap_min)
    assert step.results[0].counted == counted
    assert ("study_closed" in codes(step)) == room.study.closed == (not counted)


@pytest.mark.parametrize(
    ("before", "gap_min", "doubted"), [(3, 29, False), (3, 31, True), (15, 9, False), (15, 11, True)]
)
def test_a_pause_between_arrivals_only_asks_who_it_is(room, before, gap_min, doubted):
    room.fill(before)
    room.minutes = gap_min
    step = room.send(99, drifted(before), position="upright")
    assert (step.results[0].counted, step.diagnosis.doubts("identity")) == (True, doubted)


def test_swallows_that_were_held_count_once_a_delayed_one_has_filled_the_pause(room):
    steps = [room.send(number, recorded_min=at) for number, at in ((1, 0), (3, 50), (4, 51), (2, 25))]
    assert [each.results[0].counted for each in steps] == [True, False, False, True]
    assert (steps[-1].diagnosis.counts["supine"], room.study.closed) == (4, False)


def test_a_backlog_is_judged_by_when_it_was_recorded(room):
    room.send(1, recorded_min=0)
    room.minutes = 600
    assert room.send(3, recorded_min=2).results[0].counted
    assert not room.send(4, recorded_min=-60).results[0].counted
    assert room.send(2, recorded_min=1).results[0].counted


def test_a_delayed_swallow_counts_though_the_next_patient_overtook_it(room):
    room.send(1, recorded_min=0)
    assert not room.send(5, recorded_min=90).results[0].counted
    assert room.send(2, recorded_min=1).results[0].counted
    assert not room.send(4, recorded_min=89).results[0].counted


def test_the_next_patient_stays_out_of_a_stale_study_until_it_is_reopened(room):
    room.send(1, recorded_min=0)
    room.minutes = 45
    assert [room.send(number, recorded_min=45).results[0].counted for number in (2, 3)] == [False, False]
    assert room.send(1).results[0].counted
    assert room.send(1, drifted(1), replace=True).results[0].counted
    room.minutes = 200
    held = room.study.results[1:]
    step = room.command("reopen")
    assert [(each.swallow_id, each.counted, each.revision) for each in step.results[:2]] == [
        (each.swallow_id, True, each.revision + 1) for each in held
    ]
    diagnosis = room.send(4, recorded_min=200).diagnosis
    assert (diagnosis.counts["supine"], diagnosis.doubts("identity")) == (4, False)
    room.minutes = 231
    assert not room.send(5, recorded_min=231).results[0].counted


def test_a_jump_of_the_calendar_closes_no_study(room):
    room.send(1)
    for days in (-4000, 4000):
        jumped = room.now.model_copy(update={"time": room.now.time + timedelta(days=days), "uptime_s": 30})
        assert not room.study.closed_by(jumped)


def test_after_a_reboot_at_least_the_uptime_has_passed(room):
    room.send(1)
    assert not room.study.closed_by(Moment(time=room.now.time + timedelta(minutes=3), boot="b", uptime_s=60))
    assert room.study.closed_by(Moment(time=room.now.time, boot="b", uptime_s=1900))
    assert room.study.closed_by(Moment(time=datetime(1970, 1, 1, tzinfo=UTC), boot="b", uptime_s=60))


def test_a_full_study_takes_only_repeats_and_replacements(room):
    room.send(1)
    entry = room.study.entries["1"]
    room.study = room.study.with_entries(*(entry.but(swallow_id=f"x{n}") for n in range(199)))
    with pytest.raises(Refused, match="at most 200"):
        room.send(2)
    assert room.send(1, drifted(1), replace=True).results[0].revision == 2
