import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from hrm_agent.analysis import analyze
from hrm_agent.errors import HrmError
from hrm_agent.recordings.writing import write_recording
from support.exports import export, simulated

PERFUSED = {"system": "water-perfused", "sensor_positions": "water-perfused-22"}


def reference(recordings, name):
    return json.loads((recordings / "reference.json").read_text())[name]["swallows"]


def test_a_whole_study_reaches_a_final_diagnosis(tmp_path):
    analysis = analyze(export(tmp_path / "a.txt", "manoview", supine=10, upright=5))

    assert (analysis.diagnosis.stage, analysis.diagnosis.measured.v3) == ("final", "normal")
    assert analysis.diagnosis.counts == {"supine": 10, "upright": 5}


@pytest.mark.parametrize("error_s", [-4.5, -2, 3])
def test_markers_that_are_seconds_off_are_corrected(tmp_path, error_s):
    made = simulated("table")
    write_recording(
        tmp_path / "a.csv", made.recording, "table", [(s + error_s, "supine", "wet") for s in made.onsets_s]
    )

    analysis = analyze(tmp_path / "a.csv", system="water-perfused")

    assert [each.at_s for each in analysis.swallows] == pytest.approx(made.onsets_s, abs=0.5)


def test_the_labs_criteria_and_finish_are_applied(tmp_path):
    path = export(tmp_path / "a.csv", "laborie")

    diagnosis = analyze(
        path, **PERFUSED, primary_position="upright", upright_cutoff_mmhg=41, finish=True
    ).diagnosis

    assert diagnosis.stage == "incomplete"
    assert "upright (limit 41)" in diagnosis.measured.reasons[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "--system"),
        ({"system": "laborie", "supine_cutoff_mmhg": float("nan")}, "cut-off"),
        ({"system": "laborie", "primary_position": "prone"}, "primary position"),
    ],
)
def test_what_is_open_or_wrong_is_named(tmp_path, arguments, cause):
    with pytest.raises(HrmError, match=cause):
        analyze(export(tmp_path / "a.csv", "table"), **arguments)


def test_a_rate_past_the_limit_is_refused(tmp_path):
    path = export(tmp_path / "a.csv", "table")
    path.write_text(path.read_text().replace("time_s", "time_ms"))

    with pytest.raises(HrmError, match="20000 Hz, is past a limit"):
        analyze(path, system="laborie")


def test_threads_get_the_same_answers(tmp_path):
    paths = [export(tmp_path / f"{seed}.csv", "laborie", seed=seed) for seed in (3, 4)] * 3

    def read(path):
        return analyze(path, **PERFUSED).model_dump()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(read, paths)) == list(map(read, paths))


@pytest.mark.parametrize("name", ["peristalsis-marked.csv", "bad-sensor-repeated-swallows.csv"])
def test_real_markers_lead_to_the_reference_onsets(recordings, name):
    analysis = analyze(recordings / name, **PERFUSED)

    expected_s = [each["onset_s"] for each in reference(recordings, name)]
    assert [each.at_s for each in analysis.swallows] == pytest.approx(expected_s, abs=1)
    assert "taken as supine" in analysis.notices[0]


def test_no_rapid_run_is_counted(recordings):
    analysis = analyze(recordings / "rapid-swallows.csv", **PERFUSED)

    assert [(each.counted, each.notes[0].code) for each in analysis.swallows] == [
        (False, "rapid_swallows")
    ] * 3
    assert analysis.diagnosis.blend.label is analysis.diagnosis.measured.label is None


def test_a_tight_junction_and_a_marker_near_the_end(recordings):
    first, second = analyze(recordings / "tight-junction.csv", **PERFUSED).swallows

    assert first.counted
    assert min(first.measured.irp_mmhg, first.learned.irp_mmhg) > 18
    assert (second.counted, second.notes[0].code) == (False, "too_short")


@pytest.mark.parametrize("mistake", [{"confirmed_by": "ct"}, {"dysphagia": "no"}])
def test_a_mistaken_context_is_refused_by_its_name(tmp_path, mistake):
    with pytest.raises(HrmError, match=next(iter(mistake))):
        analyze(export(tmp_path / "a.txt", "manoview"), **mistake)


def test_a_labs_further_tests_raise_no_notice_about_criteria(tmp_path, monkeypatch):
    monkeypatch.setenv("HRM_FURTHER_TESTS", "drink")
    (tmp_path / "room.toml").write_text('system = "laborie"')

    assert analyze(export(tmp_path / "a.txt", "manoview"), config=tmp_path / "room.toml").notices == []
