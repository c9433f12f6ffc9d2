"""Puts a backup in place of a station's store."""

import contextlib
import os
import re
from pathlib import Path

from hrm_agent.errors import HrmError
from hrm_agent.paths import is_file
from hrm_agent.store import database, floors
from hrm_agent.store.archive import Archive
from hrm_agent.store.backups import checked_copy, stamp
from hrm_agent.store.folder import StateFolder, last_station
from hrm_agent.store.writer import Store
from hrm_agent.study.clock import Moment
from hrm_agent.study.record import Study

_FORMER = "studies.replaced-"
_BACKUP_NAME = re.compile(r"(.+?)-\d{8}T\d{6}\.\d{3}.*\.db")


def restore(
    backup: Path, state_dir: Path, station: str | None = None, from_station: str | None = None
) -> tuple[Path | None, int]:
    """Returns where the former store was put, if there was one, and the number of studies now.

    `from_station` is the user's word for whose backup it is, and that it is wanted here.
    """
    try:
        if not is_file(backup):
            raise HrmError(f"There is no backup at {backup}.")
    except OSError as error:
        raise HrmError(f"Cannot open {backup}: {error.strerror}.") from None
    aside = state_dir / f"{_FORMER}{stamp()}"
    try:
        with StateFolder(state_dir), checked_copy(backup, state_dir, state_dir) as (copy, studies):
            with Store(copy.parent, upgrading=True) as restored, contextlib.ExitStack() as stack:
                former = None
                with contextlib.suppress(database.StoreUnavailable):
                    if former := open_sound(state_dir):
                        stack.enter_context(former)
                ours = [each for each in (station, last_station(state_dir)) if each]
                theirs = restored.fact("station") or _station_by_name(backup, state_dir, ours)
                if from_station is None or theirs not in (None, from_station):
                    _refuse_a_stranger(restored, former, theirs, ours)
                with restored.transaction():
                    _leave_floors(restored, former, len(former_stores(state_dir)))
                    restored.set_fact("station", ours[0] if ours else theirs)
            for file in list(state_dir.glob(f"{database.FILE}*")):
                aside.mkdir(0o700, exist_ok=True)
                file.rename(aside / file.name)
            if os.geteuid() == 0:
                owner = state_dir.stat()
                for file in (copy, *state_dir.iterdir()):
                    if file.name.startswith(("studies.", "agent.")):
                        os.chown(file, owner.st_uid, owner.st_gid, follow_symlinks=False)
            copy.rename(state_dir / database.FILE)
    except database.StoreDamaged as error:
        raise HrmError(f"The backup {backup} is damaged ({error.fault}). Nothing was changed.") from None
    return aside if aside.exists() else None, studies


def former_stores(state_dir: Path) -> list[Path]:
    return sorted(each for each in state_dir.glob(f"{_FORMER}*") if each.is_dir())


def open_sound(folder: Path, *, quickly: bool = False) -> Store | None:
    """None if the folder's store is gone, damaged or of a later release."""
    file = folder / database.FILE
    try:
        # Closing a connection that may write moves the log into the file, and a damaged one must stay.
        with Archive(folder, database.connect(file, upgrading=True)) as archive:
            archive.verify(*(database.quick_scope(file) if quickly else ()))
            archive.study_ids()
        return Store(folder, upgrading=True)
    except database.StoreUnavailable:
        raise
    except HrmError:
        return None


def _station_by_name(backup: Path, state_dir: Path, ours: list[str]) -> str | None:
    """For a backup that records no station. It is named after its folder, which may be named for that."""
    named = _BACKUP_NAME.fullmatch(backup.name)
    return named[1] if named and state_dir.resolve().name in ours else None


def _refuse_a_stranger(restored: Store, former: Store | None, theirs: str | None, ours: list[str]) -> None:
    if theirs and (other := next((each for each in ours if each != theirs), None)):
        fault = f"This is a backup of station {theirs}, not of {other}."
    elif former and former.count() and restored.count() and not _related(restored, former):
        fault = "This backup has no study in common with the store, so it seems to be another room's."
    else:
        return
    raise HrmError(
        f"{fault} Nothing was changed. If the room was renamed, or its box replaced, "
        f"add --from-station {theirs or 'NAME'}."
    )


def _related(restored: Store, former: Store) -> bool:
    """Two rooms may number their studies alike, but do not open them at the same moment."""
    for study_id in restored.study_ids():
        then, now = _readable(restored, study_id), _readable(former, study_id)
        if (then and now and then.opened == now.opened) or (not now and floors.own(former, study_id)):
            return True
    return False


def _leave_floors(restored: Store, former: Store | None, earlier_restores: int) -> None:
    kept = restored.study_ids()
    known = {name: int(value) for name, value in restored.floor_facts().items() if name != floors.FOR_ALL}
    for_all = floors.for_all(restored)
    unaccounted = kept

    def lift(name: str, revision: int) -> None:
        known[name] = max(known.get(name, 0), revision)

    if former:
        for_all = max(for_all, floors.for_all(former))
        for name, value in former.floor_facts().items():
            if name != floors.FOR_ALL:
                lift(name, int(value))
        held = set(former.study_ids())
        for study_id in held:
            study = _readable(former, study_id)
            if study is None or study != _readable(restored, study_id):
                lift(floors.name(study_id), floors.highest(former, study_id))
        # The store of a new box never knew what became of these after the backup.
        unaccounted = [each for each in kept if each not in held and not floors.own(former, each)]
    if unaccounted or not former:
        highest = max([for_all, *known.values(), *(floors.highest(restored, each) for each in kept)])
        # Each earlier restore may have made a jump of its own, moments ago.
        for_all = floors.above(highest) + earlier_restores * floors.JUMP
        for study_id in unaccounted:
            lift(floors.name(study_id), for_all)
    for name, revision in known.items():
        restored.set_fact(name, str(revision))
    if for_all:
        restored.set_fact(
            floors.FOR_ALL, floors.ForAll(revision=for_all, since=Moment.now()).model_dump_json()
        )


def _readable(store: Store, study_id: str) -> Study | None:
    try:
        return store.study(study_id)
    except database.StoreDamaged:
        return None
