import contextlib
import json
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from hrm_agent.contract import wire
from hrm_agent.contract.messages import Rejected
from hrm_agent.errors import HrmError
from hrm_agent.service.alarms import Alarms
from hrm_agent.service.upkeep import Upkeep
from hrm_agent.store import backups, database, restoring, retention
from hrm_agent.store.archive import Archive
from hrm_agent.store.writer import Store
from hrm_agent.study.clock import Moment
from support import swallows
from support.station import cli
from support.stores import opened, sql


@pytest.fixture
def state(tmp_path, bundle):
    """A store with the studies A, B and C, of one swallow each."""
    with opened(tmp_path / "state", bundle) as (_, worker):
        for study_id, message in zip("ABC", swallows.study(), strict=False):
            worker.handle("swallow", json.dumps(message | {"study_id": study_id}).encode())
    return tmp_path / "state"


def test_a_migration_keeps_the_studies_and_a_failed_one_changes_nothing(state, bundle, monkeypatch):
    released = list(database.MIGRATIONS)
    add_column = "ALTER TABLE studies ADD COLUMN later TEXT"
    monkeypatch.setattr(database, "MIGRATIONS", [*released, f"{add_column}; DROP TABLE absent"])
    with pytest.raises(HrmError), opened(state, bundle):
        pass
    assert sql(state, "PRAGMA user_version") == [(len(released),)]

    monkeypatch.setattr(database, "MIGRATIONS", [*released, add_column])
    with pytest.raises(HrmError, match="Start the agent once"):
        Archive(state)
    with opened(state, bundle) as (writer, _):
        assert writer.study_ids() == ["A", "B", "C"]
    assert sql(state, "SELECT later FROM studies") == [(None,)] * 3

    monkeypatch.setattr(database, "MIGRATIONS", released)
    with pytest.raises(HrmError, match="newer than this agent's"), opened(state, bundle):
        pass


def test_studies_are_paged_newest_first(state):
    with Archive(state) as archive:
        assert [each.study_id for each in archive.page(2, 1)] == ["B", "A"]
        assert (archive.count(), archive.count("b"), archive.count("%")) == (3, 1, 0)


def test_pressures_that_have_rotted_are_never_read(state):
    sql(state, "UPDATE history SET samples = zeroblob(length(samples))")
    with Archive(state) as archive, pytest.raises(HrmError, match="no longer matches"):
        archive.pressures(archive.study("A"))("1")


@pytest.mark.parametrize(
    "rot",
    [
        "UPDATE history SET samples = zeroblob(length(samples))",
        "UPDATE history SET message = CAST(x'ff' AS TEXT)",
        "UPDATE history SET packing = CAST(x'ff' AS TEXT)",
        "UPDATE studies SET study = substr(study, 2)",
        "DELETE FROM history",
    ],
)
def test_check_and_backup_name_a_study_that_has_rotted(state, tmp_path, rot):
    sql(state, f"{rot} WHERE study_id = 'B'")
    checked = cli("check", "--offline", "--system", "medtronic", "--state-dir", state)
    assert checked.returncode == 1 and "1 of its studies: 'B'" in checked.stdout
    with pytest.raises(HrmError, match="1 of its studies: 'B'"):
        backups.back_up(state, tmp_path / "copy.db")
    assert restoring.restore(next(tmp_path.glob("copy-damaged-*.db")), tmp_path / "restored")[1] == 3

    assert cli("delete", "B", "--yes", "--state-dir", state).returncode == 0
    assert backups.back_up(state, tmp_path / "copy.db")[1] == 2


def test_a_study_deleted_during_a_backup_is_wiped_once_that_ends(state, bundle):
    samples = sql(state, "SELECT samples FROM history WHERE study_id = 'B'")[0][0][20_000:20_064]
    with opened(state, bundle) as (writer, worker):
        upkeep = Upkeep(writer, worker, Alarms(lambda: None), None)
        upkeep.run()
        with contextlib.closing(sqlite3.connect(state / database.FILE)) as reader:
            reader.executescript("BEGIN; SELECT count(*) FROM history;")
            deleted = cli("delete", "B", "--yes", "--state-dir", state)
            assert (deleted.returncode, "not yet overwritten" in deleted.stderr) == (0, True)
            upkeep.run()
            assert samples in (state / database.FILE).read_bytes()
        upkeep.run()
        assert not any(samples in file.read_bytes() for file in state.iterdir())


def test_a_backup_needs_its_folder(state, tmp_path):
    assert "There is no folder" in cli("backup", f"{tmp_path}/unmounted/", "--state-dir", state).stderr


def test_the_refused_messages_of_a_study_that_never_opened_can_be_deleted(state, bundle):
    with opened(state, bundle) as (_, worker):
        worker.handle("swallow", b'{"study_id": "D"}')
    assert cli("delete", "D", "--yes", "--state-dir", state).returncode == 0
    assert sql(state, "SELECT * FROM refused") == []


def test_a_jumped_clock_is_not_confirmed_unasked(state):
    now = Moment.now()
    earlier = now.model_copy(update={"time": now.time - timedelta(days=200)})
    sql(state, "INSERT INTO facts VALUES ('clock', ?)", earlier.model_dump_json())
    for answer, jumped in (("n", True), ("y", False)):
        assert "has jumped" in cli("delete", "--older-than", 3650, "--state-dir", state, input=answer).stdout
        with Store(state) as writer:
            assert retention.clock_jumped(writer, Moment.now()) == jumped


def test_refused_messages_are_kept_up_to_a_bound(state, bundle, monkeypatch):
    monkeypatch.setattr("hrm_agent.store.writer.KEPT_REFUSALS", 5)
    monkeypatch.setattr("hrm_agent.store.writer.KEPT_REFUSAL_BYTES", 1000)
    rejected = Rejected(code="invalid_json", message="")
    with opened(state, bundle) as (writer, _):
        for size, kept in ((1, [5, 6, 7, 8, 9]), (500, [17, 18])):
            for _ in range(9):
                writer.keep_refused("swallow", b"x" * size, rejected, datetime.now(UTC))
            assert [each.number for each in writer.refusals()] == kept


def test_a_backup_made_during_a_study_restores_to_the_same_diagnosis(agent, client, tmp_path):
    study = swallows.study()
    for message in study[:5]:
        client.publish("swallow", message)
    client.next("diagnosis", revision=5)
    with ThreadPoolExecutor() as pool:
        copies = pool.map(
            lambda name: backups.back_up(agent.state, tmp_path / name), ["1.db", "2.db", "3.db"]
        )
        for message in study[5:]:
            client.publish("swallow", message)
        assert [studies for _, studies in copies] == [1, 1, 1]
    final = client.next("diagnosis", stage="final")
    assert "already running" in cli("restore", tmp_path / "1.db", "--state-dir", agent.state).stderr
    agent.kill()

    (agent.state / database.FILE).write_bytes(b"damaged")
    assert cli("restore", tmp_path / "1.db", "--state-dir", agent.state).returncode == 0
    assert next(agent.state.glob("*/studies.db")).read_bytes() == b"damaged"
    agent.start()
    client.heard["diagnosis"].clear()
    client.taken.clear()
    for message in study:
        client.publish("swallow", message)
    again = client.next("diagnosis", stage="final")
    assert again["revision"] >= final["revision"]
    assert again | {"revision": final["revision"]} == final


def test_a_backup_is_private_never_overwrites_and_is_checked_before_a_restore(state, tmp_path):
    copy = tmp_path / "copy.db"
    assert "Studies: 3" in cli("backup", copy, "--state-dir", state).stdout
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600
    with pytest.raises(HrmError, match="never overwrites"):
        backups.back_up(state, copy)
    copy.write_bytes(copy.read_bytes()[:100_000])
    with pytest.raises(HrmError, match="Nothing was changed"):
        restoring.restore(copy, state)
    assert len(sql(state, "SELECT * FROM studies")) == 3


def test_delete_asks_first_leaves_no_trace_and_is_seen_by_the_running_agent(agent, client):
    message = swallows.study("gone-for-good")[0]
    client.publish("swallow", message)
    client.next("result")
    samples = wire.decode_swallow(json.dumps(message).encode()).samples[20_000:20_064]

    def traces():
        held = b"".join(file.read_bytes() for file in agent.state.iterdir())
        return samples in held, b"gone-for-good" in held

    assert cli("delete", "gone-for-good", "--state-dir", agent.state, input="n").returncode == 1
    assert (
        "no study typo" in cli("delete", "gone-for-good", "typo", "--yes", "--state-dir", agent.state).stderr
    )
    assert traces() == (True, True)
    assert cli("delete", "gone-for-good", "--yes", "--state-dir", agent.state).returncode == 0
    assert traces() == (False, False)
    client.next("progress", study_id=None)
    client.command("gone-for-good", "sync")
    client.next("rejected", code="unknown_study")


@pytest.fixture
def in_days(monkeypatch):
    def travel(days, boot="a", uptime_days=None):
        uptime_s = 86400 * (days if uptime_days is None else uptime_days)
        moment = Moment(
            time=datetime(2030, 1, 1, tzinfo=UTC) + timedelta(days=days), boot=boot, uptime_s=uptime_s
        )
        monkeypatch.setattr(Moment, "now", lambda: moment)

    return travel


def kept(state, bundle, retention_days):
    alarms = Alarms(lambda: None)
    with opened(state, bundle) as (writer, worker):
        Upkeep(writer, worker, alarms, retention_days).run()
        return writer.study_ids(), "clock_jumped" in alarms


def date(state, **days):
    for study_id, day in days.items():
        at = datetime(2030, 1, 1, tzinfo=UTC) + timedelta(days=day)
        sql(state, "UPDATE studies SET changed_at = ? WHERE study_id = ?", at.timestamp(), study_id)


def test_only_a_set_retention_deletes_and_never_a_study_dated_by_an_unset_clock(state, bundle, in_days):
    date(state, A=0, B=20, C=-60 * 365)
    in_days(35)
    assert kept(state, bundle, None) == (["A", "B", "C"], False)
    assert kept(state, bundle, 30) == (["B", "C"], False)


@pytest.mark.parametrize("boot", ["a", "b"])
def test_a_clock_that_leaps_ahead_deletes_nothing_until_it_is_confirmed(state, bundle, in_days, boot):
    date(state, A=0, B=0, C=0)
    in_days(1)
    kept(state, bundle, 30)
    in_days(4000, boot, uptime_days=2)
    assert kept(state, bundle, 30) == (["A", "B", "C"], True)
    with Store(state) as writer:
        retention.trust_clock(writer, Moment.now())
    assert kept(state, bundle, 30) == ([], False)
