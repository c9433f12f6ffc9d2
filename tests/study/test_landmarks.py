"""The study's landmarks, as results and diagnoses show them."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hrm_agent.contract.messages import Refused
from hrm_agent.simulator import simulate_study
from support.fields import drawn
from support.swallows import advanced, on_a_long_catheter, simulated, spoilt


def findings(room):
    results = {each.swallow_id: each.model_dump(exclude={"revision"}) for each in room.study.results}
    return results, room.study.diagnosis.model_dump(exclude={"revision"})


def levels(room, name):
    return [each.measured.landmarks_cm[name] for each in room.study.results]


def test_every_result_has_its_positions_landmarks(room):
    assert room.send(1).diagnosis.landmarks_cm["upright"] is None
    landmarks_cm = room.fill().diagnosis.landmarks_cm
    assert [each.measured.landmarks_cm for each in room.study.results] == [landmarks_cm["supine"]] * 10 + [
        landmarks_cm["upright"]
    ] * 5


def test_a_result_is_published_again_at_a_higher_revision_exactly_when_it_changes(room):
    heard = {}
    for number, each in enumerate(simulated(102), 1):
        step = room.send(number, each)
        assert step.results[0].swallow_id == str(number)
        for result in step.results:
            last = heard.get(result.swallow_id)
            assert result.revision == (last.revision + 1 if last else 1)
            assert last is None or last.measured != result.measured
            heard[result.swallow_id] = result
        assert list(heard.values()) == room.study.results
    assert max(each.revision for each in heard.values()) > 1


@settings(max_examples=10)
@given(st.permutations(range(12)), st.sets(st.integers(0, 11)))
def test_order_and_restarts_make_no_difference_to_a_study_whose_catheter_moved(new_room, order, restarts):
    events = [advanced(each, 3 * (index >= 5)) for index, each in enumerate(on_a_long_catheter())]
    events += [*spoilt("catheter_position"), *spoilt("cough")]
    in_order, shuffled = new_room(), new_room()
    for index, each in enumerate(events):
        in_order.send(index, each)
    for index in order:
        if index in restarts:
            shuffled.restart()
        shuffled.send(index, events[index])
    assert findings(shuffled) == findings(in_order)


def test_a_swallow_that_is_held_moves_no_landmark_until_it_is_let_in(room):
    room.send(1)
    before = room.command("finish").diagnosis.landmarks_cm
    room.fill()
    assert (room.study.landmarks_cm, room.study.result("1").revision) == (before, 1)
    assert room.command("reopen").diagnosis.landmarks_cm["upright"] is not None
    assert len(set(levels(room, "les_top")[:10])) == 1


def test_excluding_another_patients_swallows_leaves_no_trace_of_them(room):
    room.fill(3)
    results, diagnosis = findings(room)
    for number, each in enumerate(simulated(8)[:4], 21):
        room.send(number, each)
        room.command("exclude", swallow_id=number)
    assert findings(room)[0].items() >= results.items()
    assert findings(room)[1] == diagnosis


def test_a_landmark_that_slides_off_the_catheter_takes_no_other_with_it(room):
    swallows = on_a_long_catheter()
    room.send(0, advanced(swallows[0], 3))
    room.command("set_landmark", position="supine", landmark="transition", cm=14)
    room.command("set_landmark", position="supine", landmark="gastric", cm=34)
    assert room.send(1, advanced(swallows[1], 0)).results[0].moved_cm == pytest.approx(
        {"transition": 17}, abs=0.5
    )


def test_a_swallow_takes_the_landmarks_of_the_position_that_it_is_moved_to(room):
    room.fill()
    cm = room.study.landmarks_cm["upright"]["transition"] + 3
    room.command("set_landmark", position="upright", landmark="transition", cm=cm)
    step = room.command("set_position", swallow_id=1, position="upright")
    assert step.results[0].measured.landmarks_cm == step.diagnosis.landmarks_cm["upright"]
    assert step.results[0].moved_cm == {"transition": cm}


def test_a_landmark_for_a_position_moves_in_all_of_its_swallows_and_in_later_ones(room):
    for number in (1, 2, 3, 11):
        room.send(number)
    before, upright = findings(room), room.study.result("11")
    cm = room.study.landmarks_cm["supine"]["les_top"] - 2.2

    step = room.command("set_landmark", position="supine", landmark="les_top", cm=cm, command_id="top")

    assert [(each.swallow_id, each.moved_cm) for each in step.results] == [
        (n, {"les_top": cm}) for n in "123"
    ]
    assert all(each.measured.dci < before[0][each.swallow_id]["measured"]["dci"] for each in step.results)
    assert step.diagnosis.landmarks_cm["supine"]["les_top"] == pytest.approx(cm)
    assert room.study.result("11") == upright
    room.command("undo", undoes="top")
    assert findings(room) == before
    room.command("set_landmark", position="supine", landmark="les_top", cm=cm)
    assert room.send(4).results[0].measured.landmarks_cm["les_top"] == pytest.approx(cm)


def test_the_last_word_on_a_landmark_holds_whether_for_a_swallow_or_its_position(room):
    room.fill(2)
    room.command("set_landmark", swallow_id=1, landmark="transition", cm=14)
    room.command("set_landmark", position="supine", landmark="transition", cm=15, command_id="all")
    assert levels(room, "transition") == [15, 15]
    room.command("set_landmark", swallow_id=2, landmark="transition", cm=16)
    assert levels(room, "transition") == [15, 16]
    room.command("undo", undoes="all")
    assert levels(room, "transition") == [14, 16]


def test_a_placed_landmark_stays_with_the_patient_when_the_catheter_moves(room):
    swallows = on_a_long_catheter()
    for number, each in enumerate(swallows[:3]):
        room.send(number, advanced(each, 0))
    room.command("set_landmark", position="supine", landmark="transition", cm=18)
    room.send(3, advanced(swallows[3], 4))
    assert levels(room, "transition") == pytest.approx([18, 18, 18, 14], abs=0.5)


def test_a_junction_placed_for_a_position_does_not_count_a_swallow_that_fell_short_of_it(room):
    room.fill(2)
    room.send(3, spoilt("catheter_position")[0])
    room.command("set_landmark", position="supine", landmark="les_top", cm=25)
    assert [each.counted for each in room.study.results] == [True, True, False]


@pytest.mark.parametrize(
    ("fields", "code", "cause"),
    [
        ({"position": "upright", "cm": 5}, "not_possible", "no swallow has been measured"),
        ({"position": "supine", "cm": 34}, "not_possible", "must lie below"),
        ({"position": "supine", "cm": 99}, "not_possible", "off the catheter"),
        ({"position": "supine", "swallow_id": 1, "cm": 5}, "invalid_field", "either swallow_id or position"),
        ({"cm": 5}, "invalid_field", "either swallow_id or position"),
        ({"swallow_id": 7, "cm": 5}, "unknown_swallow", "no such swallow"),
    ],
)
def test_a_landmark_that_cannot_be_placed_is_refused(room, fields, code, cause):
    room.send(1)
    with pytest.raises(Refused, match=cause) as raised:
        room.command("set_landmark", landmark="ues", **fields)
    assert raised.value.code == code


@pytest.mark.parametrize("target", [{"swallow_id": 0}, {"position": "supine"}])
@pytest.mark.parametrize("landmark", ["les_top", "les_bottom", "diaphragm", "gastric"])
def test_no_junction_can_be_placed_on_a_catheter_that_never_reached_the_stomach(room, target, landmark):
    faults = dict.fromkeys(range(3), "catheter_position")
    study = simulate_study(2, "achalasia_2", sample_rate_hz=20, supine=4, upright=0, faults=faults)
    for number, each in enumerate(study.swallows[:3]):
        room.send(number, each)
    with pytest.raises(Refused, match="No sensor lies in the stomach"):
        room.command("set_landmark", landmark=landmark, cm=28, **target)
    assert "achalasia is not excluded" in " ".join(room.command("finish").diagnosis.measured.reasons)
    assert room.command("set_landmark", landmark="transition", cm=18, **target).results[0].moved_cm


@pytest.mark.parametrize("target", [{"swallow_id": 1}, {"position": "supine"}])
def test_a_junction_that_the_reader_missed_can_be_placed(room, target):
    slack = replace(simulated()[0], swallow=drawn(les_mmhg=3, relaxed_mmhg=3, breathing=False))
    assert room.send(1, slack).results[0].notes[0].code == "catheter_position"
    (result,) = room.command("set_landmark", landmark="les_top", cm=28, **target).results
    assert result.counted
    assert result.measured.irp_mmhg == pytest.approx(3, abs=1)


@pytest.mark.parametrize(
    ("landmark", "cm", "cause"),
    [
        ("diaphragm", 14, "The diaphragm would lie 13.5 cm above the top of the lower sphincter"),
        ("ues", 10, "striated muscle ends"),
        ("transition", 25, "striated muscle ends"),
        ("transition", 5, "striated muscle ends"),
        ("les_top", 15, "esophagus is 12 to 38 cm long"),
        ("les_top", 9, "too far above the stomach"),
        ("les_bottom", 35, "The gastric reference, at 35.0 cm, must lie below the bottom"),
        ("gastric", 20, "must lie in the stomach"),
    ],
)
def test_anatomy_that_cannot_be_is_refused_in_a_physicians_words(room, landmark, cm, cause):
    room.send(1, replace(simulated()[0], swallow=drawn()))
    with pytest.raises(Refused, match=cause):
        room.command("set_landmark", swallow_id=1, landmark=landmark, cm=cm)


def test_a_sphincter_that_is_placed_above_a_hernia_is_still_measured_against_the_stomach(room):
    found = room.send(1, replace(simulated()[0], swallow=drawn())).results[0].measured.landmarks_cm
    placed = room.command("set_landmark", swallow_id=1, landmark="les_top", cm=21).results[0].measured
    assert placed.landmarks_cm["les_bottom"] - 21 == found["les_bottom"] - found["les_top"]
    assert placed.landmarks_cm["gastric"] > found["diaphragm"]
    assert placed.hernia_cm > 6
