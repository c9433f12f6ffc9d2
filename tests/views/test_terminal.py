from hrm_agent.analysis import Analysis, Applied, TimedResult
from hrm_agent.chicago.criteria import Criteria
from hrm_agent.cli.analysis_view import show_analysis, show_summary
from hrm_agent.contract import wire
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Study
from hrm_agent.study.swallows import take
from hrm_agent.views import terminal
from support.room import read, whole_study
from support.swallows import simulated


def test_a_study_in_doubt_gets_both_readings_and_no_verdict_and_ids_stay_text(bundle, capsys):
    study = Study.open("S\x1b[2J\n", Criteria("medtronic"), bundle.info).but(prior_surgery=True)
    step = take(study, wire.receive(study.study_id, "1", simulated()[0].swallow, "supine"), Reader(bundle))
    terminal.show_diagnosis(step.diagnosis)
    shown = capsys.readouterr().out
    assert "Study S\\x1b[2J\\n, provisional diagnosis (1 supine, 0 upright): needs review\n" in shown
    for expected in ("Learned reader", "Chicago 4.0", "prior foregut surgery", bundle.info.notice):
        assert expected in shown


def test_a_revised_result_shows_again_only_if_its_verdict_changed(bundle, capsys):
    study = Study.open("S", Criteria("medtronic"), bundle.info)
    (first,) = take(study, wire.receive("S", "1", simulated()[0].swallow, "supine"), Reader(bundle)).results
    hear = terminal.printer()
    for change in ({}, {"dci": first.measured.dci + 1}, {"type": "failed"}):
        hear(first.model_copy(update={"measured": first.measured.model_copy(update=change)}))
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("Swallow")]
    assert ["failed" in line and line.endswith("(revised)") for line in lines] == [False, True]


def test_a_test_prints_as_a_test_with_its_numbers(bundle, capsys):
    study = read(whole_study(), bundle, {"action": "note_symptom", "symptom": "heartburn", "at_s": 125})
    hear = terminal.printer()
    for result in study.results:
        hear(result)
    terminal.show_diagnosis(study.diagnosis)

    shown = capsys.readouterr().out
    run = next(each for each in study.results if each.bolus == "mrs")
    assert f"Rapid swallows (event {run.swallow_id})  supine  Swallows {run.test.swallows}, IRP" in shown
    assert f"DCI after {run.test.dci_after:.0f} mmHg.s.cm" in shown
    assert "NOT " not in shown and "not counted" not in shown
    assert shown.index("No real impedance has been tested") < shown.index("bolus cleared")
    assert f"For the surgeon: {study.diagnosis.for_surgeon}" in shown
    assert "Symptom: Heartburn 2:05 into the recording." in shown


def test_a_test_that_is_left_out_prints_again_and_says_so(bundle, capsys):
    hear, baseline = terminal.printer(), whole_study()[:1]
    hear(read(baseline, bundle).result("1"))
    hear(read(baseline, bundle, {"action": "exclude", "swallow_id": "1"}).result("1"))

    sound, left_out, why = capsys.readouterr().out.splitlines()
    assert sound.startswith("Baseline (event 1)  supine  EGJ type ")
    assert left_out.startswith("Baseline (event 1)  supine  NOT USED")
    assert "Left out by a clinician" in why


def test_an_analysis_lists_its_tests_apart_from_its_swallows(bundle, capsys):
    study = read(whole_study()[:3], bundle)
    analysis = Analysis(
        file="a.csv",
        criteria=Applied.of(study.criteria),
        swallows=[TimedResult(**vars(each), at_s=65) for each in study.results],
        diagnosis=study.diagnosis,
        notices=[],
        report=None,
        study=study,
    )

    show_analysis(analysis)
    show_summary(analysis)

    shown = capsys.readouterr().out
    rows = [line.split() for line in shown.splitlines() if "1:05  supine" in line]
    assert [(row[0], row[-1]) for row in rows] == [("2", "yes"), ("3", "yes")]
    assert " 1:05  Baseline (event 1)  supine  EGJ type" in shown
    assert "No real impedance has been tested" in shown
    assert "2 of 2 swallows counted; 1 further test;" in shown
