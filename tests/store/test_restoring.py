"""A restore takes only the room's own backup, and neither it nor a deletion lets a revision go back."""

import shutil
from datetime import timedelta

import pytest
from click.testing import CliRunner

from hrm_agent.cli import main
from hrm_agent.store import backups, database, restoring
from hrm_agent.store.archive import Archive
from hrm_agent.store.writer import Store
from hrm_agent.study.clock import Moment
from support import swallows
from support.stores import play


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def floors(state, *study_ids):
    with Store(state) as store:
        return [store.revision_floor(each) for each in study_ids]


def studies(state):
    with Archive(state) as archive:
        return archive.page()


@pytest.mark.parametrize(
    ("ours", "theirs", "damaged"),
    [
        ("room1", "room2", False),
        ("room1", "room2", True),
        ("room1", "room1", False),
        (None, None, False),
        ("room1", None, True),
    ],
    ids=["named", "over a damaged store", "of the same name", "both released", "known by its file's name"],
)
def test_another_rooms_backup_is_refused_until_it_is_asked_for(tmp_path, bundle, ours, theirs, damaged):
    here = play(tmp_path / "room1", bundle, swallows.study()[:1], ours)
    there = play(tmp_path / ("box2" if theirs == ours else "room2"), bundle, swallows.study()[1:2], theirs)
    backup, _ = backups.back_up(there, tmp_path)
    if damaged:
        (here / database.FILE).write_bytes(b"damaged")
    before = (here / database.FILE).read_bytes()
    refused = run("restore", backup, "--state-dir", here)
    assert (refused.exit_code, "--from-station" in refused.output) == (1, True)
    assert ((here / database.FILE).read_bytes(), restoring.former_stores(here)) == (before, [])
    assert run("restore", backup, "--state-dir", here, "--from-station", theirs or "room2").exit_code == 0
    assert studies(here) == studies(there)


def test_a_new_box_takes_its_own_stations_backup_and_no_other(tmp_path, bundle):
    backup, _ = backups.back_up(play(tmp_path / "old", bundle, swallows.study()[:1], "lab"), tmp_path)
    assert (
        "of station lab, not of or"
        in run("restore", backup, "--state-dir", tmp_path / "a", "--station", "or").output
    )
    assert run("restore", backup, "--state-dir", tmp_path / "a").exit_code == 0
    installed = play(tmp_path / "b", bundle, [], "lab")
    assert run("restore", backup, "--state-dir", installed, "--station", "lab").exit_code == 0
    assert min(floors(installed, "S", "begun since")) > 10_000


def test_delete_and_restore_leave_floors_for_what_they_take_back_and_nothing_else(tmp_path, bundle):
    state, study = tmp_path / "state", swallows.study("rewound")
    play(state, bundle, [*swallows.study("same")[:1], *study[:2]])
    backup, _ = backups.back_up(state, tmp_path / "backup.db")
    backed_up = studies(state)
    play(state, bundle, [*study[2:5], *swallows.study("dropped")[:3], *swallows.study("deleted")[:2]])
    assert floors(state, "rewound", "deleted") == [0, 0]
    assert run("delete", "deleted", "--yes", "--state-dir", state).exit_code == 0
    for _ in range(2):
        restoring.restore(backup, state)
        assert floors(state, "same", "rewound", "dropped", "deleted", "new") == [0, 5, 3, 2, 0]
        assert studies(state) == backed_up


@pytest.mark.parametrize("lose", [shutil.rmtree, lambda state: (state / database.FILE).write_bytes(b"x")])
def test_with_the_former_store_lost_every_id_jumps_but_only_the_backups_for_good(
    tmp_path, bundle, monkeypatch, lose
):
    def after(seconds):
        later = start.time + timedelta(seconds=seconds)
        monkeypatch.setattr(Moment, "now", lambda: Moment(time=later, boot="a", uptime_s=seconds))

    state, start = play(tmp_path / "state", bundle, swallows.study()[:1]), Moment.now()
    backup, _ = backups.back_up(state, tmp_path / "backup.db")
    jumps = []
    for seconds in (0, 600):
        after(seconds)
        lose(state)
        restoring.restore(backup, state)
        jumps.append(floors(state, "S", "other"))
    assert 10_000 < min(jumps[0]) <= max(jumps[0]) + 500 < min(jumps[1]) < 2**31
    after(2 * 86400)
    assert floors(state, "S", "other") == [jumps[1][0], 0]
