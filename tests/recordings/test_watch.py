import pytest

from hrm_agent.errors import HrmError
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.ledger import Ledger
from hrm_agent.recordings.watch import PATIENCE_S, Watcher
from support.exports import export


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "exports").mkdir()
    return tmp_path / "exports"


def watching(folder):
    return Watcher(
        folder, Options("water-perfused", "water-perfused-22"), Ledger(folder.parent / "ledger"), 5
    )


def take(watcher, *times_s):
    taken = []
    for now_s in times_s:
        for version, study in watcher.arrivals(now_s):
            if not isinstance(study, HrmError):
                watcher.published(version)
            taken.append(study)
    return taken


def test_a_file_is_taken_only_after_it_has_stopped_growing(folder):
    watcher, path = watching(folder), export(folder / "a.csv", "table")
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:900]))
    assert take(watcher, 0, 4) == []

    path.write_text("".join(lines))
    assert take(watcher, 6, 10) == []
    assert [len(study.swallows) for study in take(watcher, 11, 20, 100)] == [3]


@pytest.mark.parametrize(("layout", "whole_rows"), [("manoview", True), ("laborie", True), ("table", False)])
def test_a_console_that_stalls_is_waited_for(folder, layout, whole_rows):
    watcher, path = watching(folder), export(folder / "a.csv", layout)
    whole = path.read_text()
    path.write_text(whole[: whole.index("\n", len(whole) // 2) + (1 if whole_rows else 20)])

    (refusal,) = take(watcher, 0, 10, 1000)
    assert "unfinished" in str(refusal)

    path.write_text(whole)
    assert [len(study.swallows) for study in take(watcher, 1001, 1010)] == [3]


def test_neither_a_restart_nor_a_copy_publishes_a_study_again(folder):
    export(folder / "Surname.csv", "table")
    assert len(take(watching(folder), 0, 5)) == 1

    export(folder / "copy.csv", "table")
    assert take(watching(folder), 0, 5) == []
    assert "Surname" not in (folder.parent / "ledger").read_text()


def test_the_next_patient_under_the_same_name_is_a_new_study(folder):
    watcher = watching(folder)
    export(folder / "export.csv", "table")
    (first,) = take(watcher, 0, 5)

    export(folder / "export.csv", "table", seed=4)
    (second,) = take(watcher, 6, 11)

    assert first.study_id != second.study_id


def test_a_study_that_could_not_be_published_is_offered_again(folder):
    watcher = watching(folder)
    export(folder / "a.csv", "table")

    assert [len(list(watcher.arrivals(now_s))) for now_s in (0, 5, 6)] == [0, 1, 1]


def test_hidden_and_temporary_files_are_left_alone(folder):
    for name in (".a.csv", "a.csv.part", "~$a.csv"):
        export(folder / name, "table")

    assert take(watching(folder), 0, 5) == []
