from types import SimpleNamespace

import pytest

from hrm_agent.chicago.criteria import USUAL_TESTS
from hrm_agent.domain.vocabulary import FURTHER_STEPS
from hrm_agent.simulator import TEST_FAULTS, simulate_study
from hrm_agent.study.progress import progress
from support.fields import drawn, drawn_run
from support.swallows import spoilt


def follow(room, events):
    """What the nurse is told before each event, and after the last."""
    told = [progress(room.study)]
    for number, each in enumerate(events, len(room.study.entries) + 1):
        told.append(progress(room.send(number, each, bolus=each.bolus).study))
    return told


def by_hand(swallow, position="supine", bolus="wet"):
    return SimpleNamespace(swallow=swallow, position=position, bolus=bolus)


def asked(told):
    return next(((each.bolus, each.position) for each in told.steps if each.state == "next"), None)


def test_wet_swallows_alone_are_followed_step_by_step(new_room):
    room = new_room(further_tests=())
    steps = [progress(room.study).next_step]
    steps += [progress(room.send(number).study).next_step for number in range(1, 16)]
    assert steps[:2] == ["10 more supine", "9 more supine"]
    assert steps[8:12] == ["2 more supine", "1 more supine", "sit the patient up", "4 more upright"]
    assert progress(room.study).offer_finish
    assert progress(room.command("finish").study).next_step == "study finished"


def test_a_patient_who_starts_upright_is_not_turned_twice(new_room):
    room = new_room(further_tests=())
    steps = [progress(room.send(number).study).next_step for number in range(11, 16)]
    assert (steps[0], steps[-1]) == ("4 more upright", "lay the patient down")


def test_a_spoilt_swallow_is_to_be_repeated(room):
    assert progress(room.send(99, spoilt("cough")[0]).study).next_step == "repeat: cough"
    assert progress(room.send(1, bolus="dry").study).next_step == "repeat: cough"
    assert progress(room.send(2).study).next_step == "9 more supine"


def test_finishing_is_offered_after_three_tries_at_the_junction(room):
    tries = [progress(room.send(n, each).study) for n, each in enumerate(spoilt("catheter_position", 3), 90)]
    assert [each.offer_finish for each in tries] == [False, False, True]
    assert tries[0].next_step == "advance the catheter"
    assert "finish" in tries[2].next_step
    assert not progress(room.send(1).study).offer_finish


@pytest.mark.parametrize("tests", [USUAL_TESTS, FURTHER_STEPS, ("drink",)])
def test_each_step_of_a_labs_protocol_is_asked_for_in_turn(new_room, tests):
    events = simulate_study(1, "normal", tests=tests, sample_rate_hz=20).events
    *before, done = follow(new_room(further_tests=tests), events)
    assert list(map(asked, before)) == [(each.bolus, each.position) for each in events]
    assert [told.next_step for told in before if not told.ready] in (
        ["sit the patient up"],
        ["sit the patient up, then a 30 s baseline"],
    )
    assert (done.next_step, {each.state for each in done.steps}) == (
        "protocol complete: finish the study",
        {"done"},
    )


def test_a_spoilt_test_is_asked_for_again(new_room):
    events = simulate_study(1, "normal", tests=TEST_FAULTS, test_faults=TEST_FAULTS, sample_rate_hz=20).events
    room = new_room(further_tests=tuple(TEST_FAULTS))
    _, *after = follow(room, events)
    for event, told, result in zip(events, after, room.study.results, strict=True):
        assert told.next_step.startswith("repeat") == bool(event.fault)
        assert [note.code for note in result.notes if note.spoils] == [event.fault] * bool(event.fault)
        assert not event.fault or asked(told) == (event.bolus, event.position)


def test_a_console_that_sends_no_tests_is_never_sent_back_for_them(room):
    steps = [progress(room.send(number).study) for number in range(1, 16)]
    assert [each.next_step for each in (steps[0], steps[9], steps[10], steps[14])] == [
        "9 more supine",
        "rapid swallows, then sit the patient up",
        "4 more upright",
        "the rapid drink, then finish the study",
    ]
    assert [each.next_position for each in (steps[9], steps[14])] == ["upright", None]
    assert (room.study.stage, steps[14].offer_finish) == ("final", True)


@pytest.mark.parametrize("fault", ["cough", "rapid_swallows", "catheter_position"])
def test_a_spoilt_extra_swallow_does_not_hide_the_turn(new_room, fault):
    for room in (new_room(), new_room(further_tests=())):
        room.fill(10)
        told = progress(room.send(99, spoilt(fault)[0]).study)
        assert "sit the patient up" in told.next_step and "repeat" not in told.next_step


def test_a_step_can_be_skipped_and_asked_for_again(room):
    assert asked(progress(room.study)) == ("rest", "supine")
    assert progress(room.command("skip", step="baseline").study).next_step == "10 more supine"
    assert asked(progress(room.command("undo", undoes="c1").study)) == ("rest", "supine")
    room.fill(10)
    for step in ("rapid_swallows", "second_baseline", "second_swallows", "drink"):
        told = progress(room.command("skip", step=step).study)
    assert (told.next_step, told.offer_finish, room.study.stage) == ("finish the study", True, "provisional")


def test_rapid_swallows_are_tried_three_times_while_the_reserve_is_absent(room):
    follow(room, [by_hand(drawn(wave_mmhg=90 + n)) for n in range(10)])
    told = follow(room, [by_hand(drawn_run(wave_mmhg=40 + n), bolus="mrs") for n in range(3)])[1:]
    assert [each.next_step for each in told] == [
        *["rapid swallows again, then sit the patient up"] * 2,
        "sit the patient up, then a 30 s baseline",
    ]
    assert not any("reserve" in each.model_dump_json() for each in told)


@pytest.mark.parametrize(("irp_mmhg", "wanted"), [(5, None), (14, ("rdc", "upright"))])
def test_the_drink_is_asked_for_where_the_irp_is_borderline(new_room, irp_mmhg, wanted):
    room = new_room(further_tests=(), upright_swallows=0)
    told = follow(room, [by_hand(drawn(wave_mmhg=90 + n, relaxed_mmhg=irp_mmhg)) for n in range(10)])
    assert asked(told[-1]) == wanted


def test_no_test_of_a_position_is_passed_over_on_the_way_to_the_turn(new_room):
    room = new_room(further_tests=("rapid_swallows", "leg_raise"))
    told = progress(room.fill(10).study)
    assert told.next_step == "rapid swallows, then a leg raise, then sit the patient up"
