import random

import pytest

from support.swallows import advanced, on_a_long_catheter, simulated

FIRST, SECOND = simulated(), simulated(5, "achalasia_2")


def play(room, swallows, first_id=1, from_min=None, **more):
    """Half a minute apart, and with no time of recording unless `from_min` is given."""
    return [
        room.send(first_id + n, each, recorded_min=None if from_min is None else from_min + n / 2, **more)
        for n, each in enumerate(swallows)
    ]


def doubted(room):
    diagnosis = room.study.diagnosis
    assert diagnosis.doubts("identity") == bool(room.study.suspects)
    assert not (diagnosis.doubts("identity") and diagnosis.headline)
    return diagnosis.doubts("identity")


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("replace", [False, True])
def test_the_next_patient_under_a_finished_id_changes_no_reading_and_gets_no_verdict(room, timed, replace):
    play(room, FIRST[:6], from_min=0 if timed else None)
    play(room, FIRST[7:], 8, from_min=4 if timed else None)
    room.command("finish", swallow_ids=list(range(1, 16)))
    before, results = room.command("conclude", text="Normal.").diagnosis, room.study.results

    steps = play(room, SECOND, from_min=1440 if timed else None, replace=replace)
    assert not any(result.counted for step in steps for result in step.results)
    assert [bool(step.refusal) for step in steps] == [number != 7 for number in range(1, 16)]
    after = room.command("finish", swallow_ids=list(range(1, 16))).diagnosis
    assert (after.measured, after.counts, room.study.results[:14]) == (
        before.measured,
        before.counts,
        results,
    )
    assert (doubted(room), after.conclusion_stale, "7" in after.lost_swallow_ids) == (True, True, True)
    assert len(room.study.suspects) == 15


def test_a_stranger_does_not_stand_in_for_a_lost_swallow(room):
    play(room, FIRST[:14])
    room.command("finish", swallow_ids=list(range(1, 16)))
    diagnosis = room.send(15, SECOND[14]).diagnosis
    assert (diagnosis.stage, diagnosis.lost_swallow_ids, doubted(room)) == ("incomplete", ["15"], True)


@pytest.mark.parametrize("stopped_at", [3, 10, 14])
@pytest.mark.parametrize("timed", [False, True])
def test_the_next_patient_after_a_pause_is_doubted_from_the_first_swallow(room, stopped_at, timed):
    play(room, FIRST[:stopped_at], from_min=0 if timed else None)
    room.minutes = 0 if timed else 25
    room.send(21, SECOND[0], recorded_min=25 if timed else None)
    assert (doubted(room), room.study.suspects) == (True, ["21"])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("timed", [False, True])
def test_two_patients_are_doubted_in_any_order_of_arrival(new_room, seed, timed):
    events = [(n, each, n / 2 + 25 * (n > 14)) for n, each in enumerate([*FIRST[:14], *SECOND], 1)]
    room = new_room()
    for number, each, at_min in random.Random(seed).sample(events, len(events)):
        room.send(number, each, recorded_min=at_min if timed else None)
    assert doubted(room)


def test_two_patients_25_minutes_apart_get_the_same_diagnosis_in_any_order(new_room):
    events = [(n, each, n / 2 + 25 * (n > 14)) for n, each in enumerate([*FIRST[:14], *SECOND], 1)]
    diagnoses = []
    for order in (events, events[14:] + events[:14], events[::-1], random.Random(0).sample(events, 29)):
        room = new_room()
        for number, each, at_min in order:
            room.send(number, each, recorded_min=at_min)
        diagnoses.append(room.study.diagnosis.model_dump(exclude={"revision"}))
    assert diagnoses[1:] == diagnoses[:-1]


def test_a_protocol_that_starts_over_is_doubted_whatever_the_anatomy(room):
    swallows = simulated(supine=17)
    play(room, [*swallows[:10], *swallows[17:], *swallows[10:16]], from_min=0)
    assert not doubted(room)
    room.send(99, swallows[16], recorded_min=11)
    assert doubted(room)


@pytest.mark.parametrize("seed", range(20, 26))
def test_one_patient_who_pauses_and_takes_further_swallows_is_not_doubted(new_room, seed):
    room, swallows = new_room(), simulated(seed, None, supine=16)
    play(room, swallows[:6], from_min=0)
    play(room, swallows[6:16], 7, from_min=12)
    play(room, swallows[16:], 17, from_min=40)
    assert not doubted(room)


@pytest.mark.parametrize(("pause_min", "doubt"), [(60, False), (1440, True)])
def test_reopening_accounts_for_a_pause_but_not_for_another_day(room, pause_min, doubt):
    play(room, FIRST[:4], from_min=0)
    room.command("finish")
    room.command("reopen")
    play(room, FIRST[4:], 5, from_min=pause_min)
    assert doubted(room) == doubt


@pytest.mark.parametrize("back_min", [20, 60])
def test_a_clock_that_is_put_back_in_mid_study_is_answered_once(room, back_min):
    play(room, FIRST[:6], from_min=0)
    play(room, FIRST[6:8], 7, from_min=3 - back_min)
    room.command("confirm", swallow_ids=room.study.suspects)
    play(room, FIRST[8:], 9, from_min=4 - back_min)
    assert (doubted(room), room.study.stage) == (False, "final")


def test_a_partial_list_hides_no_loss_and_a_whole_one_corrects_it(room):
    play(room, FIRST[:3])
    room.command("finish", swallow_ids=[1, 2, 3, 4])
    assert room.command("finish", swallow_ids=[3]).diagnosis.lost_swallow_ids == ["4"]
    assert room.command("finish", swallow_ids=[1, 2, 3]).diagnosis.lost_swallow_ids == []


def test_a_moved_catheter_is_no_second_patient(room):
    play(room, [advanced(each, 4 * (n >= 5)) for n, each in enumerate(on_a_long_catheter())], from_min=0)
    assert not doubted(room)


@pytest.mark.parametrize("answer", ["reopen", "confirm"])
def test_the_doubt_stands_until_a_person_answers_it_and_returns_with_an_undo(room, answer):
    play(room, FIRST[:14], from_min=0)
    play(room, SECOND[:3], 21, from_min=25)
    room.command("finish")
    assert doubted(room)
    room.command(answer, command_id="same", **({"swallow_ids": [21, 22, 23]} if answer == "confirm" else {}))
    assert not doubted(room)
    room.command("undo", undoes="same")
    assert doubted(room)


def test_numbering_that_restarts_on_sitting_up_is_a_loss_until_the_swallows_are_confirmed(room):
    play(room, FIRST[:10])
    assert {step.refusal.code for step in play(room, FIRST[10:])} == {"conflict"}
    assert (room.send(1, FIRST[10]).refusal.code, len(room.study.entries)) == ("conflict", 15)
    diagnosis = room.command("finish", swallow_ids=list(range(1, 11))).diagnosis
    assert (diagnosis.lost_swallow_ids, diagnosis.doubts("limited")) == (["1", "2", "3", "4", "5"], True)
    assert room.command("reopen").diagnosis.counts["upright"] == 0

    diagnosis = room.command("confirm", swallow_ids=[f"{n}~2" for n in range(1, 6)]).diagnosis
    assert (diagnosis.stage, diagnosis.lost_swallow_ids, diagnosis.headline) == (
        "final",
        [],
        "Normal motility",
    )


def test_a_refused_swallow_that_comes_again_under_a_new_id_counts_once(room):
    room.send(1)
    room.send(1, FIRST[1])
    assert room.send(2).diagnosis.lost_swallow_ids == []
    assert room.command("confirm", swallow_ids=["1~2"]).diagnosis.counts["supine"] == 2


def test_a_replacement_with_another_time_of_recording_is_another_swallow(room):
    room.send(1, recorded_min=0)
    step = room.send(1, position="upright", recorded_min=5, replace=True)
    assert (step.refusal.code, room.study.result("1").position, doubted(room)) == ("conflict", "supine", True)


def test_an_unnamed_loss_stands_until_finish_lists_what_was_sent(room):
    room.fill()
    assert room.command("report_lost", reason="the broker lost its queue").diagnosis.doubts("limited")
    assert room.command("finish").diagnosis.doubts("limited")
    assert not room.command("finish", swallow_ids=list(range(1, 16))).diagnosis.needs_review
