import json
import re
from dataclasses import replace

import numpy as np
import pytest

from hrm_agent.errors import HrmError
from hrm_agent.recordings.catheters import sensor_positions
from hrm_agent.recordings.cutting import find_marks
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.positions import Plan, assign
from hrm_agent.recordings.studies import read_study
from hrm_agent.recordings.writing import write_recording
from hrm_agent.simulator import simulate_recording
from support.exports import export, marks_s, simulated

PERFUSED = Options("water-perfused", "water-perfused-22", "supine")


def test_98_in_100_unmarked_swallows_are_found_among_coughs_and_belches():
    swallows = missed = marks = false = 0
    for seed in range(40):
        made = simulate_recording(seed, sample_rate_hz=20, disturbances=True)
        found_s = [mark.at_s for mark in find_marks(made.recording)]
        near = np.abs(np.subtract.outer(made.onsets_s, found_s)) <= 1
        swallows, missed = swallows + len(near), missed + (~near.any(axis=1)).sum()
        marks, false = marks + len(found_s), false + (~near.any(axis=0)).sum()

    assert missed <= 0.02 * swallows
    assert false <= 0.02 * marks


@pytest.mark.parametrize("onset_s", [28.8, 29.9, 30, 30.1, 31.1])
def test_a_swallow_where_two_stretches_meet_is_found_once(onset_s):
    made = simulated("table")
    skipped = round((made.onsets_s[1] - onset_s) * 20)

    marks = find_marks(replace(made.recording, pressure=made.recording.pressure[skipped:]))

    assert [mark.bolus for mark in marks if abs(mark.at_s - onset_s) < 3] == ["wet"]


def test_an_unmarked_swallow_soon_after_another_is_dry():
    made = simulated("table")
    first, second = (round(at_s * 20) for at_s in made.onsets_s[:2])
    hurried = np.delete(made.recording.pressure, slice(first + 90, second - 70), axis=0)

    marks = find_marks(replace(made.recording, pressure=hurried))

    assert [mark.bolus for mark in marks] == ["wet", "dry", "wet"]


def test_two_markers_on_one_swallow_give_one_swallow(tmp_path):
    made = simulated("table")
    first, second, _ = made.onsets_s
    marks = [(at_s, "supine", "wet") for at_s in (first - 3, first + 2, second)]
    write_recording(tmp_path / "a.csv", made.recording, "table", marks)

    study = read_study(tmp_path / "a.csv", PERFUSED)

    assert marks_s(study) == pytest.approx([first - 3, second], abs=0.05)
    assert study.notices == ["Second markers on one swallow were left out: 1."]
    refound = read_study(tmp_path / "a.csv", replace(PERFUSED, ignore_markers=True))
    assert marks_s(refound) == pytest.approx(made.onsets_s, abs=1)


def test_all_reference_swallows_of_the_unmarked_recording_are_found(recordings):
    reference = json.loads((recordings / "reference.json").read_text())["peristalsis-unmarked.csv"]

    study = read_study(recordings / "peristalsis-unmarked.csv", PERFUSED)

    # The file ends within 2 s of a thirteenth swallow.
    complete_s = [at_s for at_s in marks_s(study) if at_s < 290]
    assert complete_s == pytest.approx([each["onset_s"] for each in reference["swallows"]], abs=1)


def test_rapid_runs_found_without_markers_are_not_wet_swallows(recordings):
    study = read_study(recordings / "rapid-swallows.csv", replace(PERFUSED, ignore_markers=True))

    assert marks_s(study, "mrs") == pytest.approx([1.4, 39.8, 76.5], abs=1)


def test_sensor_positions_are_asked_for_and_checked(tmp_path):
    path = export(tmp_path / "a.csv", "laborie")

    with pytest.raises(HrmError, match=r"--sensor-positions.*water-perfused-22.*--system"):
        read_study(path)
    with pytest.raises(HrmError, match="has 22 sensors, but --sensor-positions gives 36"):
        read_study(path, Options(sensor_positions="solid-state-36"))


def test_what_a_file_says_stands_and_the_user_is_told(tmp_path):
    options = Options("laborie", "water-perfused-22", "upright")

    study = read_study(export(tmp_path / "a.txt", "manoview"), options)

    assert (study.criteria.system, study.swallows["1"].header.position) == ("medtronic", "supine")
    assert sum("was not applied" in notice for notice in study.notices) == 3


def test_positions_that_agree_with_the_file_need_no_notice(tmp_path):
    path = export(tmp_path / "a.txt", "manoview")

    assert read_study(path, Options(positions="supine:2,upright")).notices == []


def test_a_marker_with_text_in_another_language_is_not_taken_as_wet_in_silence(tmp_path):
    path = export(tmp_path / "a.csv", "laborie")
    path.write_text(re.sub(r"[^,\n]*swallow 2[^,\n]*", "Droge slok", path.read_text(), count=1))

    study = read_study(path, replace(PERFUSED, positions=None))

    assert study.notices == ["Markers whose text was not understood were taken as wet swallows: 1."]
    assert [each.header.unmarked for each in study.swallows.values()] == [False, True, False]


def test_the_study_id_follows_the_pressures_and_not_the_name(tmp_path):
    names = {"Surname.csv": 3, "copy.csv": 3, "other.csv": 4}
    ids = [
        read_study(export(tmp_path / name, "table", seed=seed), PERFUSED).study_id
        for name, seed in names.items()
    ]

    assert ids[0] == ids[1] != ids[2]


def test_up_to_ten_unlabelled_swallows_are_taken_as_supine():
    assert assign(10, None) == (
        ["supine"] * 10,
        "The file gives no position for 10 wet swallows: taken as supine.",
    )
    with pytest.raises(HrmError, match="--positions"):
        assign(11, None)


def test_a_plan_gives_positions_in_order_and_is_checked_against_the_count():
    assert assign(3, Plan.parse("upright:1, supine:2")) == (["upright", "supine", "supine"], None)
    assert assign(3, Plan.parse("supine:1,upright")) == (["supine", "upright", "upright"], None)
    assert "covers 15 swallows" in assign(14, Plan.parse("supine:10,upright:5"))[1]
    with pytest.raises(HrmError, match="covers 15 swallows"):
        assign(16, Plan.parse("supine:10,upright:5"))


@pytest.mark.parametrize(
    "mistake",
    [
        {"positions": "prone"},
        {"positions": "supine,upright"},
        {"positions": "supine:-1"},
        {"sensor_positions": "acme"},
        {"sensor_positions": "0,2,2"},
        {"sensor_positions": "0,1,nan"},
        {"system": "acme"},
    ],
)
def test_a_mistaken_option_is_refused_before_any_file_is_read(mistake):
    with pytest.raises(HrmError):
        Options(**mistake)


def test_positions_are_measured_from_the_top_sensor():
    assert sensor_positions("10, 12,13.5") == (0, 2, 3.5)


def test_annotations_that_were_not_understood_are_counted_but_not_quoted(tmp_path):
    path = export(tmp_path / "a.txt", "manoview")
    path.write_text(path.read_text().replace("Wet swallow 2 supine", "Slok 2"))

    assert read_study(path).notices == ["Annotations that name no swallow or position were passed over: 1."]


def test_a_marker_column_of_noise_is_refused(tmp_path):
    path = export(tmp_path / "a.csv", "table")
    path.write_text(path.read_text().replace("40cm", "marker"))

    with pytest.raises(HrmError, match="over 1000 markers"):
        read_study(path, Options("laborie"))
