import re
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hrm_agent.export.tables import tables_in
from hrm_agent.views.files import file_stem, private_file
from support.exports import corrected_study, read_table
from support.room import read, whole_study


def tabulated(study, folder):
    with tables_in(folder) as tables:
        tables.add(study, {})
    return read_table(folder / "swallows.csv"), read_table(folder / "studies.csv")[0]


def test_tables_hold_readings_and_corrections(tmp_path, bundle):
    exclude = {"action": "exclude", "swallow_id": "1"}
    study = corrected_study(tmp_path, bundle, exclude, {"action": "conclude", "text": "Unauffällig,\n正常"})

    swallows, row = tabulated(study, tmp_path)

    assert [each["counted"] for each in swallows] == ["False", "True", "True"]
    assert swallows[0]["notes"].startswith("excluded")
    assert float(row["median_irp_supine_mmhg"]) == float(swallows[1]["measured_irp_mmhg"])
    assert (row["conclusion"], row["model_notice"]) == ("Unauffällig,\n正常", bundle.info.notice)


def test_tables_hold_the_further_tests_after_the_released_columns(tmp_path, bundle):
    study = read(
        whole_study(),
        bundle,
        {"action": "set_type", "swallow_id": "2", "type": "premature"},
        {"action": "set_context", "opioids": True},
        {"action": "note_symptom", "symptom": "heartburn", "swallow_id": "3", "at_s": 61},
    )

    swallows, row = tabulated(study, tmp_path)

    assert (list(swallows[0]).index("learned_irp_mmhg"), list(row).index("conclusion_stale")) == (19, 28)
    supine = [each.measured for each in study.results if each.counted and each.position == "supine"]
    assert float(row["median_dci_supine"]) == statistics.median(each.dci for each in supine)
    assert float(row["median_dl_supine_s"]) == pytest.approx(
        statistics.median(each.dl_s for each in supine if each.dl_s), abs=0.01
    )
    shares = [float(cell) for name, cell in row.items() if name.endswith("_share_supine")]
    assert (len(shares), sum(shares), row["premature_share_supine"]) == (6, pytest.approx(1), "0.1")
    diagnosis = study.diagnosis
    assert (row["junction_type"], row["junction_source"]) == (str(diagnosis.junction.type), "baseline")
    assert (float(row["mrs_ratio"]), row["for_surgeon"]) == (
        diagnosis.support.mrs_ratio,
        diagnosis.for_surgeon,
    )
    assert (row["opioids"], row["dysphagia"]) == ("True", "")
    assert row["symptoms"] == "Heartburn 1:01 into the recording, with or after event 3"
    assert row["impedance_notice"] == swallows[1]["impedance_notice"] != ""

    run = next(each for each in swallows if each["bolus"] == "mrs")
    assert (run["counted"], run["supports"], run["measured_dci"]) == ("False", "True", "")
    assert float(run["test_dci_after"]) == study.result(run["swallow_id"]).test.dci_after
    assert swallows[1]["measured_bolus_cleared"] == str(study.result("2").measured.bolus_cleared) != "None"
    assert swallows[2]["symptoms"] == "heartburn"


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", " =1+1", "\t=1+1", "a;=1+1", "a\n=1+1"])
def test_text_never_becomes_a_formula(tmp_path, bundle, text):
    study = corrected_study(tmp_path, bundle, {"action": "conclude", "text": text}, study_id=text)

    swallows, row = tabulated(study, tmp_path)

    for cell in (row["study_id"], row["conclusion"], swallows[0]["study_id"]):
        assert cell.replace("'", "") == text
        assert not any(part.strip().startswith(tuple("=+-@")) for part in re.split("[;\n]", cell))


def test_a_negative_pressure_stays_a_number(tmp_path, bundle):
    with tables_in(tmp_path) as tables:
        tables.add(corrected_study(tmp_path, bundle), {"median_irp_supine_mmhg": -1.5})

    assert read_table(tmp_path / "studies.csv")[0]["median_irp_supine_mmhg"] == "-1.5"


@given(st.text(min_size=1, max_size=64))
def test_any_study_id_gives_a_plain_file_name_of_its_own(study_id):
    assert re.fullmatch(r"\w[\w.-]{0,80}", file_stem(study_id), re.ASCII)
    assert file_stem(f"{study_id}/") != file_stem(f"{study_id}_")


def test_an_export_is_private_and_a_failed_one_leaves_the_last(tmp_path):
    path = tmp_path / "a.json"
    with private_file(path) as file:
        file.write("whole")

    with pytest.raises(KeyboardInterrupt), private_file(path) as file:
        file.write("half")
        raise KeyboardInterrupt

    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "whole")
    assert path.stat().st_mode & 0o077 == 0
