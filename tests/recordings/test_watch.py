import shutil

import pytest

from hrm_agent.contract.wire import Received
from hrm_agent.errors import HrmError
from hrm_agent.recordings.ledger import Ledger
from hrm_agent.recordings.options import Options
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


@pytest.mark.parametrize(("layout", "whole_rows"), [("manoview", True), ("table", False)])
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


def what_is_sent(study):
    return [
        (each.header.swallow_id, each.header.position, each.header.replace)
        if isinstance(each, Received)
        else each.action
        for each in study.messages
    ]


def test_a_trimmed_laborie_file_is_published_after_a_longer_wait_and_completed_if_it_grows(folder):
    watcher, path = watching(folder), export(folder / "a.csv", "laborie")
    whole = path.read_text()
    path.write_text(whole[: whole.index("\n", len(whole) // 3) + 1])

    assert take(watcher, 0, 5, 4 + PATIENCE_S) == []
    (first,) = take(watcher, 5 + PATIENCE_S)
    path.write_text(whole)
    (second,) = take(watcher, 100, 105)

    assert (second.study_id, second.finish.swallow_ids) == (first.study_id, ["1", "2", "3"])
    assert what_is_sent(second)[0] == "reopen"


@pytest.mark.parametrize("ending", ["Annotations:\n", "2 supine\n", "Wet swallow 3", "3 upr"])
def test_a_manoview_file_that_stops_among_its_annotations_is_waited_for(folder, ending):
    watcher, path = watching(folder), export(folder / "a.txt", "manoview")
    whole = path.read_text()
    path.write_text(whole[: whole.index(ending) + len(ending)])

    assert all(isinstance(each, HrmError) for each in take(watcher, 0, 5, 4 + PATIENCE_S))

    path.write_text(whole)
    assert [len(study.swallows) for study in take(watcher, 100, 105)] == [3]


def test_other_annotations_on_the_same_pressures_correct_the_study_whatever_the_files_name(folder):
    whole = export(folder / "a.csv", "table").read_text()
    (folder / "a.csv").write_text(whole.replace("Wet swallow 1 supine", ""))
    (first,) = take(watching(folder), 0, 5)

    (folder / "b.csv").write_text(whole.replace("2 supine", "2 upright").replace("Wet swallow 3 upright", ""))
    (second,) = take(watching(folder), 0, 5)
    shutil.copy2(folder / "a.csv", folder / "old copy.csv")
    assert take(watching(folder), 0, 5) == []
    (folder / "b.csv").write_text(whole)
    (third,) = take(watching(folder), 0, 5)

    assert first.study_id == second.study_id == third.study_id
    assert what_is_sent(second) == ["reopen", ("3", "supine", False), ("1", "upright", True), "exclude"]
    assert what_is_sent(third) == ["sync", ("1", "supine", True), "undo"]


def test_a_unit_that_is_added_to_the_file_corrects_its_study(folder):
    watcher, path = watching(folder), export(folder / "a.csv", "table")
    (first,) = take(watcher, 0, 5)
    path.write_text(f"Pressures in cmH2O\n{path.read_text()}")
    (second,) = take(watcher, 6, 11)

    assert second.study_id == first.study_id
    assert what_is_sent(second) == [
        "sync",
        ("1", "supine", True),
        ("2", "supine", True),
        ("3", "upright", True),
    ]


def test_a_file_that_grew_and_is_put_back_loses_what_it_had_gained(folder):
    watcher, path = watching(folder), export(folder / "a.csv", "table")
    lines, versions = path.read_text().splitlines(keepends=True), []
    for number, kept in enumerate((700, None, 700)):
        path.write_text("".join(lines[:kept]))
        versions += take(watcher, 10 * number, 10 * number + 5)

    assert len({each.study_id for each in versions}) == 1
    assert what_is_sent(versions[2]) == ["sync", "exclude", "exclude"]


def test_an_excerpt_never_changes_the_study_that_it_came_from(folder):
    watcher, lines = watching(folder), export(folder / "a.csv", "table").read_text().splitlines(keepends=True)
    (whole,) = take(watcher, 0, 5)

    (folder / "b.csv").write_text("".join(lines[:700]))
    (excerpt,) = take(watcher, 6, 11)

    assert excerpt.study_id != whole.study_id
