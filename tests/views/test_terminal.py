from hrm_agent.chicago.criteria import Criteria
from hrm_agent.contract import wire
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Study
from hrm_agent.study.swallows import take
from hrm_agent.views import terminal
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
