"""After a deletion, no byte of the study is anywhere that the agent put one."""

import json
import shutil
import subprocess
import sys
from collections import namedtuple

import pytest
from click.testing import CliRunner

from hrm_agent.cli import main
from hrm_agent.contract import wire
from hrm_agent.service.alarms import Alarms
from hrm_agent.service.upkeep import Upkeep
from hrm_agent.store import backups, database, erasing, restoring
from hrm_agent.store.archive import Archive
from hrm_agent.store.writer import Store
from hrm_agent.study.clock import Moment
from support import swallows
from support.stores import opened, play, sql

GONE = "gone-for-good"


@pytest.fixture
def state(tmp_path, bundle):
    garbled = json.dumps(swallows.study()[2] | {"study_id": None}).encode()
    return play(tmp_path / "state", bundle, [*swallows.study(GONE)[:2], garbled, swallows.study("kept")[3]])


def traces(folder):
    """The files that hold the study's id, or its pressures as stored or as sent."""
    first, _, garbled = swallows.study()[:3]
    samples = wire.decode_swallow(json.dumps(first).encode()).samples
    signs = GONE.encode(), samples[20_000:20_064], garbled["pressure"]["base64"][20_000:20_064].encode()
    files = (file for file in folder.rglob("*") if file.is_file())
    return [file for file in files if any(map(file.read_bytes().__contains__, signs))]


def delete(state, *arguments, **more):
    deleted = CliRunner().invoke(main, ["delete", *arguments, "--state-dir", str(state)], **more)
    assert deleted.exit_code == 0, deleted.output
    return deleted.output


def restore_own_backup(state):
    backup, _ = backups.back_up(state, state.parent / "backup.db")
    aside, _ = restoring.restore(backup, state)
    backup.unlink()
    return aside


def kill_a_backup(state, folder):
    dying = (
        "import os, sys, pathlib\nfrom hrm_agent.store import backups\n"
        "backups.Archive = lambda *_: os._exit(9)\nbackups.back_up(*map(pathlib.Path, sys.argv[1:]))"
    )
    folder.mkdir()
    assert subprocess.run([sys.executable, "-c", dying, state, folder]).returncode == 9
    assert traces(folder)


@pytest.mark.parametrize("by", ["name", "age", "retention"])
def test_nothing_is_left_in_former_stores_unnamed_refusals_or_a_killed_backup(state, tmp_path, bundle, by):
    long_ago_s = Moment.now().time.timestamp() - 2 * 86400
    sql(state, "UPDATE studies SET changed_at = ? WHERE study_id = ?", long_ago_s, GONE)
    aside = restore_own_backup(state)
    kill_a_backup(state, tmp_path / "backups")
    if by == "retention":
        with opened(state, bundle) as (writer, worker):
            Upkeep(writer, worker, Alarms(lambda: None), 1).run()
            assert not traces(tmp_path)
    else:
        delete(state, "--yes", *([GONE] if by == "name" else ["--older-than", "1"]))
    assert not traces(tmp_path)
    for folder in (state, aside):
        with Archive(folder) as archive:
            archive.verify_studies()
            assert archive.study_ids() == ["kept"]


def test_a_study_that_only_a_former_store_holds_can_be_deleted(state, tmp_path, bundle):
    backup, _ = backups.back_up(state, tmp_path / "backup.db")
    play(state, bundle, [swallows.study("later")[0]])
    aside, _ = restoring.restore(backup, state)
    delete(state, "later", "--yes")
    assert b"later" not in (aside / database.FILE).read_bytes()


@pytest.mark.parametrize("whole", [False, True])
def test_a_moved_patient_is_also_deleted_from_where_the_swallows_were(tmp_path, bundle, whole):
    others = [] if whole else [swallows.study("first")[3]]
    state = play(tmp_path / "state", bundle, [*swallows.study("first")[:2], *others])
    aside = restore_own_backup(state)
    move = {
        "command_id": "m",
        "study_id": "first",
        "action": "move",
        "swallow_ids": [1, 2],
        "to_study_id": GONE,
    }
    with opened(state, bundle) as (_, worker):
        assert not worker.handle("command", json.dumps(move).encode()).rejected
    delete(state, GONE, "--yes")
    with Archive(state) as archive, Archive(aside) as former:
        assert (archive.study_ids(), former.study_ids()) == ([] if whole else ["first"], [])


def test_a_damaged_former_store_goes_whole_but_only_with_a_study_of_its_own(state, tmp_path, bundle):
    backup, _ = backups.back_up(state, tmp_path / "backup.db")
    with (state / database.FILE).open("r+b") as file:
        file.write(b"damaged")
    aside, _ = restoring.restore(backup, state)
    play(state, bundle, [swallows.study("S-later")[5]])
    delete(state, "S-later", "--yes")
    assert aside.exists()
    assert "will go whole" in delete(state, GONE, input="y")
    assert not traces(state)


def test_a_backup_that_is_under_way_is_not_taken_for_a_killed_one(state, tmp_path):
    with backups.checked_copy(state / database.FILE, tmp_path, state) as (copy, _):
        delete(state, GONE, "--yes")
        assert copy.exists()


@pytest.mark.parametrize("room_mb", [8, 100])
def test_a_disk_that_fills_after_a_burst_still_has_room_to_delete(tmp_path, bundle, monkeypatch, room_mb):
    def used():
        return sum(file.stat().st_size for file in state.iterdir())

    def usage(_):
        assert used() <= total
        return namedtuple("Usage", "total free")(total, total - used())

    def checkpoint(*arguments, **more):
        """At its peak, the disk holds the log and also all that was moved out of it."""
        real_checkpoint(arguments[0])
        usage(state)
        real_checkpoint(*arguments, **more)

    state, real_checkpoint = play(tmp_path / "live", bundle, []), Store.checkpoint
    (state / "studies.reserve").unlink()
    total = used() + room_mb * 2**20
    monkeypatch.setattr(shutil, "disk_usage", usage)
    with opened(state, bundle) as (writer, worker):
        upkeep = Upkeep(writer, worker, Alarms(lambda: None), None)
        for study_id in [GONE, "B", "C"][: 3 if room_mb == 100 else 1]:
            for message in swallows.study(study_id, seed=1 if study_id == GONE else 2):
                worker.handle("swallow", json.dumps(message).encode())
                upkeep.keep_room()
        state = shutil.copytree(state, tmp_path / "killed")
    total = used()
    monkeypatch.setattr(Store, "checkpoint", checkpoint)
    delete(state, GONE, "--yes")
    assert not traces(state)
    assert (state / "studies.reserve").stat().st_size >= 2**20


def test_only_the_agent_checkpoints_while_it_runs(state, bundle, monkeypatch):
    monkeypatch.setattr(erasing, "_AGENT_WIPES_S", 0.1)
    with opened(state, bundle) as (writer, worker):
        writer.checkpoint(wipe=True)
        # The file's time, because to open and close it would drop this process's locks.
        written = writer.path.stat().st_mtime_ns
        delete(state, GONE, "--yes")
        with Store(state) as second, second.transaction():
            second.set_fact("more than SQLite lets a log hold", "x" * 2**24)
        assert writer.path.stat().st_mtime_ns == written
        Upkeep(writer, worker, Alarms(lambda: None), None).run()
        assert not traces(state)
