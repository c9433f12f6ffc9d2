import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hrm_agent.export.tables import tables_in
from hrm_agent.views.files import file_stem, private_file
from support.exports import corrected_study, read_table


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
