from hrm_agent.study.progress import progress
from support.swallows import spoilt


def test_the_protocol_is_followed_step_by_step(room):
    steps = [progress(room.study).next_step]
    steps += [progress(room.send(number).study).next_step for number in range(1, 16)]
    assert steps[:2] == ["10 more supine", "9 more supine"]
    assert steps[8:12] == ["2 more supine", "1 more supine", "sit the patient up", "4 more upright"]
    assert progress(room.study).offer_finish
    assert progress(room.command("finish").study).next_step == "study finished"


def test_a_patient_who_starts_upright_is_not_turned_twice(room):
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
