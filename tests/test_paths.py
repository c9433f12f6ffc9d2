"""A file that the user may not see is never taken for a missing one."""

import os
import tempfile
from pathlib import Path

import pytest

from hrm_agent.errors import HrmError
from hrm_agent.recordings.folders import find_files
from hrm_agent.store import database, restoring

NOBODY = 65534


@pytest.fixture
def barred():
    """A file in a folder that can be listed but not entered. Root enters anything, so it steps down."""
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        with tempfile.TemporaryDirectory() as name:
            file = Path(name, "barred", database.FILE)
            file.parent.mkdir()
            file.touch()
            file.parent.chmod(0o400)
            yield file
    finally:
        os.seteuid(user)


def test_a_store_out_of_reach_asks_for_the_agents_user(barred):
    with pytest.raises(HrmError, match=r"Permission denied\. Run this as the agent's user"):
        database.connect(barred)


def test_a_backup_out_of_reach_is_not_called_missing(barred):
    with pytest.raises(HrmError, match=r"Cannot open .*Permission denied"):
        restoring.restore(barred, barred.parent.with_name("state"))


def test_recordings_out_of_reach_are_not_passed_over(barred):
    with pytest.raises(HrmError, match=r"Cannot search .*Permission denied"):
        find_files([barred.parent.parent])


def test_broken_links_are_passed_over(tmp_path):
    (tmp_path / "study.csv").touch()
    (tmp_path / "gone.csv").symlink_to("nothing")
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    assert find_files([tmp_path]) == [tmp_path / "study.csv"]
