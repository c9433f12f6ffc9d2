"""One set of landmarks for a catheter left in place, and another where it was moved."""

from dataclasses import replace

import numpy as np
import pytest

from hrm_agent.anatomy.survey import survey
from hrm_agent.anatomy.window import Window
from hrm_agent.measured.reader import examine_together
from hrm_agent.recordings.cutting import cut
from hrm_agent.simulator import simulate_recording, simulate_study
from support.fields import drawn
from support.real import whole_recording
from support.swallows import advanced, on_a_long_catheter


def sets(examined):
    return {str(each.measured.landmarks_cm) for each in examined}


@pytest.mark.parametrize(("seed", "hernia_cm"), [(102, 5.4), (123, 5.5)])
def test_a_large_hernia_under_a_slack_sphincter_is_the_same_in_every_swallow(seed, hernia_cm):
    study = simulate_recording(seed, sample_rate_hz=20)
    windows = [cut(study.recording, at_s)[0] for at_s in study.onsets_s]
    assert study.swallows[0].truth.hernia_cm == hernia_cm
    for examined in (examine_together(windows[:10]), examine_together(windows[10:])):
        assert all(each.usable for each in examined)
        assert len(sets(examined)) == 1
        assert examined[0].measured.hernia_cm == pytest.approx(hernia_cm, abs=1)


@pytest.mark.parametrize("by_cm", [2, 3, 5])
@pytest.mark.parametrize("moved", [1, 5, 9])
def test_a_moved_catheter_gets_a_set_of_its_own(by_cm, moved):
    swallows = on_a_long_catheter()
    true_cm = swallows[0].truth.landmarks_cm["les_top"]
    shifts_cm = [0] * (10 - moved) + [by_cm] * moved

    examined = examine_together([advanced(*pair).swallow for pair in zip(swallows, shifts_cm, strict=True)])

    assert len(sets(examined)) == 2
    assert [each.measured.landmarks_cm["les_top"] for each in examined] == pytest.approx(
        true_cm - np.array(shifts_cm), abs=1
    )


def test_a_move_that_takes_the_upper_sphincter_off_the_catheter_shows_at_the_junction():
    whole = drawn(positions_cm=np.arange(45))
    swallows = [
        replace(whole, pressure=whole.pressure[:, lost : lost + 36], sensor_positions_cm=np.arange(36.0))
        for lost in (4, 4, 7)
    ]
    tops_cm = [each.measured.landmarks_cm["les_top"] for each in examine_together(swallows) if each.usable]
    assert tops_cm == pytest.approx([23.5, 23.5, 20.5][: len(tops_cm)], abs=0.6)
    assert len(tops_cm) >= 2


@pytest.mark.parametrize("seed", range(8))
def test_good_swallows_do_not_vouch_for_one_that_fell_short(seed):
    study = simulate_study(seed, "normal", sample_rate_hz=20, upright=0, faults={4: "catheter_position"})
    examined = examine_together([each.swallow for each in study.swallows])
    short = [any(note.code == "catheter_position" for note in each.notes) for each in examined]
    assert short == [index == 4 for index in range(10)]


def test_a_real_catheter_that_ends_above_the_junction_counts_nothing(recordings):
    whole, markers_s = whole_recording(recordings / "peristalsis-marked.csv")
    short = replace(
        whole, pressure=whole.pressure[:, :16], sensor_positions_cm=whole.sensor_positions_cm[:16]
    )
    examined = examine_together([cut(short, at_s)[0] for at_s in markers_s])
    assert [each.notes[0].code for each in examined] == ["catheter_position"] * 10


def test_two_catheters_are_not_pooled():
    standard, wide = examine_together([drawn(), drawn(positions_cm=np.arange(0, 40, 2))])
    assert standard.measured.irp_mmhg == pytest.approx(wide.measured.irp_mmhg, abs=1)


@pytest.mark.parametrize(
    ("name", "les_top_cm"), [("peristalsis-marked.csv", 31), ("bad-sensor-repeated-swallows.csv", 23.5)]
)
def test_a_real_study_has_one_set(recordings, name, les_top_cm):
    whole, markers_s = whole_recording(recordings / name)
    examined = examine_together([cut(whole, at_s)[0] for at_s in markers_s])
    assert len(sets(examined)) == 1
    assert examined[0].measured.landmarks_cm["les_top"] == pytest.approx(les_top_cm, abs=1)


@pytest.mark.parametrize("before_s", [0.1, 1])
@pytest.mark.parametrize("seed", [70017, 70054, 70067, 70132, 70138])
def test_a_window_that_ends_with_the_wave_does_not_lift_the_lower_sphincter(seed, before_s):
    swallows = simulate_study(seed, "normal", sample_rate_hz=20, upright=0).swallows

    def cropped(each):
        first, last = (round(20 * (each.truth.onset_s + at_s)) for at_s in (-before_s, 12.5))
        return Window(replace(each.swallow, pressure=each.swallow.pressure[first:last], onset_s=before_s))

    tops_cm = [each.landmarks.les_top for each in survey(list(map(cropped, swallows)))]
    assert tops_cm == pytest.approx([swallows[0].truth.landmarks_cm["les_top"]] * 10, abs=1.5)
