from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hrm_agent.contract.messages import Refused
from support.swallows import simulated, spoilt


def doubts(step):
    return {reason.code for reason in step.diagnosis.review_reasons}


def refusal(room, action, **fields):
    with pytest.raises(Refused) as raised:
        room.command(action, **fields)
    return raised.value.code


def test_an_exclusion_takes_a_final_study_back_to_provisional(room):
    room.fill()
    before = room.study.result("3").revision
    step = room.command("exclude", swallow_id=3)
    assert (step.results[0].counted, step.results[0].revision) == (False, before + 1)
    assert (step.diagnosis.stage, step.diagnosis.revision) == ("provisional", 16)
    step = room.command("include", swallow_id=3)
    assert (step.diagnosis.stage, step.diagnosis.revision) == ("final", 17)
    assert "limited" not in doubts(step)


def test_including_what_the_agent_left_out_limits_the_study(room):
    room.send(1, spoilt("cough")[0])
    step = room.command("include", swallow_id=1)
    assert step.results[0].counted
    assert "limited" in doubts(step)


def test_a_swallow_with_nothing_to_read_cannot_be_included(room):
    each = simulated()[0]
    room.send(1, replace(each, swallow=replace(each.swallow, pressure=each.swallow.pressure * 0)))
    assert refusal(room, "include", swallow_id=1) == "not_possible"


def test_a_position_moves_the_swallow_and_its_repeat_is_still_a_repeat(room):
    room.fill(2)
    assert room.command("set_position", swallow_id=2, position="upright").diagnosis.counts == {
        "supine": 1,
        "upright": 1,
    }
    assert room.send(2).results[0].position == "upright"


def test_the_clinicians_type_decides_and_the_machines_stays_on_record(room):
    room.fill()
    for number in range(1, 16):
        step = room.command("set_type", swallow_id=number, type="failed")
    assert step.diagnosis.measured.v3 == "absent_contractility"
    assert "readers_differ" in doubts(step)
    assert (step.results[0].clinician_type, step.results[0].measured.type) == ("failed", "normal")


def test_a_moved_landmark_is_measured_again(room):
    before = room.send(1).results[0].measured
    cm = before.landmarks_cm["transition"] + 4
    result = room.command("set_landmark", swallow_id=1, landmark="transition", cm=cm).results[0]
    assert result.measured.dci < before.dci
    assert result.moved_cm == {"transition": cm}
    assert room.study.entries["1"].machine.measured == before
    assert refusal(room, "set_landmark", swallow_id=1, landmark="ues", cm=34) == "not_possible"


def test_finish_names_the_lost_swallows_and_still_takes_them(room):
    room.fill(14)
    step = room.command("finish", swallow_ids=list(range(1, 16)), reason="done")
    assert (step.diagnosis.stage, step.diagnosis.lost_swallow_ids) == ("incomplete", ["15"])
    assert "limited" in doubts(step)
    room.minutes = 600
    assert not room.send(16, spoilt("double_swallow")[0]).results[0].counted
    step = room.send(15)
    assert (step.diagnosis.stage, step.diagnosis.lost_swallow_ids) == ("final", [])
    assert "limited" not in doubts(step)


def test_finish_publishes_a_diagnosis_even_of_nothing(room):
    assert room.command("start").diagnosis is None
    diagnosis = room.command("finish").diagnosis
    assert (diagnosis.stage, diagnosis.measured.label, diagnosis.revision) == ("incomplete", None, 1)


def test_prior_surgery_asks_for_review(room):
    room.command("start", prior_surgery=True)
    assert "prior_surgery" in doubts(room.send(1))
    assert room.command("start").diagnosis is None
    room.command("start", prior_surgery=False)
    room.command("set_context", dysphagia=True)
    assert room.study.diagnosis.doubts("prior_surgery")
    assert "prior_surgery" not in doubts(room.command("set_context", prior_surgery=False, command_id="x"))
    assert room.study.dysphagia
    assert "prior_surgery" in doubts(room.command("undo", undoes="x"))


def test_a_conclusion_leaves_the_readings_beneath_it(room):
    before = room.fill(2).diagnosis
    after = room.command("conclude", text="Repeat off opiates.").diagnosis
    assert after == before.model_copy(update={"conclusion": "Repeat off opiates.", "revision": 3})


def test_sync_repeats_everything_at_the_same_revision(room):
    steps = [room.send(1), room.send(2)]
    latest = {each.swallow_id: each for step in steps for each in step.results}
    step = room.command("sync")
    assert (step.results, step.diagnosis) == (list(latest.values()), steps[1].diagnosis)


def test_a_command_is_applied_once(room):
    room.send(1)
    room.command("exclude", swallow_id=1, command_id="x")
    last = room.command("include", swallow_id=1)
    again = room.command("exclude", swallow_id=1, command_id="x")
    assert (again.study, again.results) == (last.study, last.results)
    assert refusal(room, "finish", command_id="x") == "conflict"


def test_unknown_targets_are_refused(room):
    assert refusal(room, "exclude", swallow_id=1) == "unknown_swallow"
    assert refusal(room, "undo", undoes="x") == "unknown_command"


def test_corrections_to_one_thing_are_undone_last_first_and_kept_with_their_times(room):
    room.send(1)
    room.command("set_type", swallow_id=1, type="weak", command_id="a")
    room.command("set_type", swallow_id=1, type="failed", command_id="b")
    assert refusal(room, "undo", undoes="a") == "not_possible"
    room.minutes = 5
    assert room.command("undo", undoes="b").results[0].clinician_type == "weak"
    assert refusal(room, "undo", undoes="b") == "not_possible"
    undone = room.study.corrections[1]
    assert (undone.undone_at - undone.at).total_seconds() == 300


CORRECTIONS = [
    ("exclude", {"swallow_id": 1}),
    ("include", {"swallow_id": 1}),
    ("include", {"swallow_id": 3}),
    ("set_position", {"swallow_id": 2, "position": "upright"}),
    ("set_type", {"swallow_id": 2, "type": "premature"}),
    ("set_landmark", {"swallow_id": 1, "landmark": "transition", "cm": 14}),
    ("finish", {"swallow_ids": [9]}),
    ("reopen", {}),
    ("confirm", {"swallow_ids": [3]}),
    ("conclude", {"text": "Seen."}),
]


@settings(max_examples=25)
@given(st.lists(st.sampled_from(CORRECTIONS), min_size=1, max_size=6))
def test_undoing_everything_restores_the_study_at_higher_revisions(new_room, corrections):
    def findings():
        return [each.model_dump(exclude={"revision"}) for each in (*room.study.results, room.study.diagnosis)]

    def revisions():
        return sum(each.revision for each in (*room.study.results, room.study.diagnosis))

    room = new_room()
    for number, recorded_min in enumerate((0, 1, 40), 1):
        room.send(number, recorded_min=recorded_min)
    before = findings()
    undos = [("undo", {"undoes": f"c{n}"}) for n in range(len(corrections), 0, -1)]
    for action, fields in corrections + undos:
        earlier = revisions()
        room.command(action, **fields)
        assert revisions() > earlier
    assert findings() == before
    assert room.study.closed
