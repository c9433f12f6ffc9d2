import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from hrm_agent.cli import main
from support.exports import PERFUSED, export, read_table, simulated


def analyze(*arguments):
    return CliRunner().invoke(main, ["analyze", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lab" / "2019").mkdir(parents=True)
    export(tmp_path / "lab" / "2019" / "a.txt", "manoview")
    (tmp_path / "lab" / "b.csv").write_bytes(bytes(range(256)))
    export(tmp_path / "lab" / "c.csv", "laborie")
    return tmp_path / "lab"


def test_json_is_one_line_a_file(folder):
    paths = [folder / "c.csv", folder / "2019" / "a.txt"]

    run = analyze(*paths, *PERFUSED, "--json")

    lines = [json.loads(line) for line in run.stdout.splitlines()]
    assert run.exit_code == 0
    assert [line["file"] for line in lines] == list(map(str, paths))
    assert [line["diagnosis"]["system"] for line in lines] == ["water-perfused", "medtronic"]
    assert [each["at_s"] for each in lines[0]["swallows"]] == pytest.approx(
        simulated("laborie").onsets_s, abs=0.5
    )


def test_the_patients_name_goes_nowhere(folder):
    path = folder / "c.csv"
    named = path.read_text().replace("Name=, ", "Name=, Surname").replace("swallow 1", "swallow 1 Surname")
    path.write_text(named)

    runs = [
        analyze(path, *PERFUSED, *more) for more in (["--json"], ["--out", "out", "--report", "out/r.html"])
    ]

    written = [each.read_text() for each in (folder.parent / "out").iterdir()]
    assert len(written) == 3
    assert not any("surname" in text.lower() for text in [*written, *(run.output for run in runs)])


def test_table_and_report_say_what_was_assumed_and_what_the_models_learned_from(folder, bundle):
    path = export(folder / "unmarked.csv", "laborie", marked=False)

    run = analyze(path, *PERFUSED, "--report", "report.html")

    for view in (run.stdout, (folder.parent / "report.html").read_text()):
        for expected in ("taken as supine", "found from the pressures", "IRP", bundle.info.notice):
            assert expected in view


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_folder_carries_on_past_a_bad_file(folder, jobs):
    run = analyze("lab", *PERFUSED, "--jobs", jobs, "--report", "reports")

    (out,) = folder.parent.glob("hrm-analysis-*")
    studies = read_table(out / "studies.csv")
    assert run.exit_code == 1
    assert "Error: lab/b.csv: Not a known export" in run.stderr
    assert "2/3 files done" in run.stderr
    assert [(row["file"], bool(row["error"])) for row in studies] == [
        ("lab/2019/a.txt", False),
        ("lab/b.csv", True),
        ("lab/c.csv", False),
    ]
    assert [row["swallow_id"] for row in read_table(out / "swallows.csv")] == ["1", "2", "3"] * 2
    assert {row["report"] for row in studies} == {
        "",
        *(f"reports/{each.name}" for each in out.parent.glob("reports/*")),
    }


def test_a_folders_summary_has_every_reading_and_says_when_one_is_inconclusive(folder):
    run = analyze(folder / "2019")

    assert "Chicago 3.0: Normal motility; Chicago 4.0: Normal motility (inconclusive); Learned" in run.stdout


def test_a_second_run_does_not_read_its_own_results(folder):
    (folder / "b.csv").unlink()
    runs = [analyze(folder, *PERFUSED, "--out", folder, "--report", folder) for _ in range(2)]

    assert [run.exit_code for run in runs] == [0, 0]


def test_a_labs_own_table_is_never_overwritten(folder):
    own = export(folder / "swallows.csv", "table")
    before = own.read_bytes()

    run = analyze(folder, *PERFUSED, "--out", folder)

    assert (run.exit_code, own.read_bytes()) == (1, before)
    assert "Choose another --out" in run.stderr


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--positions", "prone"], "supine:10,upright:5"),
        (["--report", "one.html"], "give --report a folder"),
        (["--report", "lab/c.csv"], "must be an .html file or a folder"),
        (["--report", "lab/c.csv/reports"], "must be an .html file or a folder"),
        (["--report", "report.pdf"], "For a PDF"),
        (["--models", "lab", "--jobs", "2"], "model bundle"),
    ],
)
def test_a_mistake_in_the_command_is_told_once(folder, more, cause):
    run = analyze(folder, *PERFUSED, *more)

    assert (run.exit_code, run.stderr.count(cause)) == (1, 1)


def test_the_rooms_criteria_hold_for_files_of_its_system_and_are_printed(folder, monkeypatch):
    Path("room.toml").write_text(
        'system = "medtronic"\nsupine_cutoff_mmhg = 21\nprimary_position = "upright"'
    )
    monkeypatch.setenv("HRM_UPRIGHT_CUTOFF_MMHG", "17")
    files = [folder / "2019" / "a.txt", folder / "c.csv", *PERFUSED, "--config", "room.toml"]

    own, other = map(json.loads, analyze(*files, "--json").stdout.splitlines())
    printed = analyze(*files, "--supine-cutoff-mmhg", 25).stdout

    assert list(own["criteria"].values()) == ["medtronic", "upright", 21, 17]
    assert "upright (limit 17)" in own["diagnosis"]["measured"]["reasons"][0]
    assert list(other["criteria"].values()) == ["water-perfused", "supine", 18, 18]
    assert "criteria were not applied" in other["notices"][-1]
    assert "IRP cut-offs: 25 mmHg supine, 17 mmHg upright. Primary position: upright." in printed


def test_a_summary_leads_with_the_headline(folder):
    export(folder / "2019" / "a.txt", "manoview", supine=10, upright=5)

    assert "a.txt: Normal motility; final, 15 of 15" in analyze(folder / "2019").stdout


def test_a_unit_may_be_given_in_any_letter_case(folder):
    assert "converted from cmH2O" in analyze(folder / "c.csv", *PERFUSED, "--unit", "cmh2o").stdout


def test_context_is_applied_to_one_file_and_refused_for_more(folder, tmp_path):
    path = folder / "2019" / "a.txt"
    flags = ["--dysphagia", "--no-opioids", "--prior-surgery", "--confirmed-by", "flip"]

    assert analyze(path, *flags, "--out", tmp_path / "out").exit_code == 0

    (row,) = read_table(tmp_path / "out" / "studies.csv")
    context = [row[name].lower() for name in ("dysphagia", "chest_pain", "opioids", "prior_surgery")]
    assert (context, row["confirmed_by"]) == (["true", "", "false", "true"], "flip")
    for paths in ([path.parent], [path, folder / "c.csv"]):
        run = analyze(*paths, "--no-dysphagia")
        assert (run.exit_code, "describe one patient" in run.output) == (1, True)
