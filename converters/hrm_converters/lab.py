"""A lab's own studies, from exports or a station's store, with the best labels that each has."""

import functools
import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import click

from hrm_agent.analysis import study_of
from hrm_agent.contract.wire import Received
from hrm_agent.errors import HrmError
from hrm_agent.export.tables import is_table
from hrm_agent.learned.bundle import Bundle
from hrm_agent.recordings.folders import find_files
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.studies import read_study
from hrm_agent.store.archive import Archive, has_store
from hrm_agent.study.answers import answer
from hrm_agent.study.landmarks import read_again
from hrm_agent.study.reader import Reader
from hrm_converters.corpus import LabelledStudy
from hrm_converters.lab_study import LabStudy, lab_study
from hrm_converters.label_table import Given, read_labels
from hrm_converters.progress import on_all_cores

FEWEST_PATIENTS = 7
"""Fewer leave none to validate on or to test on."""

Bundles = Mapping[str, Path | None]
"""Each reader's folder. None is the shipped bundle."""

_load = functools.cache(Bundle.load)


@dataclass(frozen=True)
class LeftOut:
    name: str
    why: str
    given: Given


@dataclass(frozen=True)
class LabData:
    folder: Path
    options: Options
    labels: Path | None = None

    def names(self) -> list[str]:
        """The ids of a store's studies, or the paths of a folder's files."""
        if has_store(self.folder):
            with Archive(self.folder) as archive:
                return archive.study_ids()
        return [
            path.relative_to(self.folder).as_posix()
            for path in find_files([self.folder])
            if not (path.suffix == ".html" or is_table(path) or (self.labels and path.samefile(self.labels)))
        ]

    def fingerprint(self) -> str:
        """Changes when the studies, the labels or the way of reading them do."""
        names = self.names()
        if has_store(self.folder):
            with Archive(self.folder) as archive:
                versions = [study.model_dump_json() for name in names if (study := archive.study(name))]
        else:
            stats = ((self.folder / name).stat() for name in names)
            versions = [f"{each.st_size} {each.st_mtime_ns}" for each in stats]
        described = repr((self.folder.resolve(), names, versions, self.options)).encode()
        return hashlib.sha256(described + (self.labels.read_bytes() if self.labels else b"")).hexdigest()[:12]

    def read(self, bundles: Bundles) -> Iterator[LabStudy | LeftOut]:
        """Those in the table come first, so that of two copies it is the labelled one that is kept."""
        names = self.names()
        matched = _matched(self.folder, names, read_labels(self.labels) if self.labels else {})
        jobs = sorted(zip(names, matched, strict=True), key=lambda job: not job[1].line)
        seen: dict[str, str] = {}
        for read in on_all_cores(functools.partial(self._read, bundles), jobs, "Reading"):
            if (
                isinstance(read, LabStudy)
                and (first := seen.setdefault(read.study_id, read.name)) != read.name
            ):
                read = LeftOut(read.name, f"It is a copy of {first!r}.", read.given)
            yield read

    def studies(self, sources: Counter[str]) -> Iterator[LabelledStudy]:
        """Those to train on. Counts into `sources` where the labels came from."""
        patients: set[str] = set()
        for read in self.read({"learned": None}):
            if isinstance(read, LabStudy) and read.has_primary:
                patients.add(read.patient)
                sources.update(read.sources)
                yield read.labelled()
            else:
                why = read.why if isinstance(read, LeftOut) else f"No {read.criteria.primary} swallow counts."
                click.echo(f"Left out {read.name!r}: {why}", err=True)
                sources["studies_left_out"] += 1
        if len(patients) < FEWEST_PATIENTS:
            raise HrmError(
                f"{self.folder} has usable studies of {len(patients)} patients, "
                f"and {FEWEST_PATIENTS} are needed."
            )

    def _read(self, bundles: Bundles, job: tuple[str, Given]) -> LabStudy | LeftOut:
        name, given = job
        studies = {}
        if has_store(self.folder):
            with Archive(self.folder) as archive:
                if not (stored := archive.study(name)):
                    return LeftOut(name, "It has been deleted.", given)
                for each, folder in bundles.items():
                    reader = Reader(_load(folder), functools.partial(archive.swallow, name))
                    # Another release or bundle may have stored other readings.
                    studies[each] = answer(read_again(stored, reader)[0], reader, announce=True).study
                return lab_study(name, studies, reader, given)
        try:
            source = read_study(self.folder / name, self.options)
            studies = {each: study_of(source, _load(folder)) for each, folder in bundles.items()}
        except HrmError as error:
            return LeftOut(name, str(error), given)
        reader = Reader(_load(bundles["learned"]))
        for message in source.messages:
            if isinstance(message, Received):
                reader.learn(message)
        return lab_study(name, studies, reader, given)


def _matched(folder: Path, names: list[str], table: dict[str, Given]) -> list[Given]:
    """A file goes by its path or its name, either without its ending, or as `analyze` lists it."""
    meanings: dict[str, set[int]] = {}
    for index, name in enumerate(names):
        path = Path(name.lower())
        listed = (folder / name).as_posix().lower()
        for spelling in (path.name, path.stem, (path.parent / path.stem).as_posix(), listed):
            meanings.setdefault(spelling, set()).add(index)
    for name in names:
        meanings[name.lower()] = set()
    for index, name in enumerate(names):
        meanings[name.lower()].add(index)
    matched: dict[int, Given] = {}
    for name, given in table.items():
        if len(found := meanings.get(name, set())) != 1:
            fault = (
                "fits several studies: give its path within the folder" if found else "is not in the folder"
            )
            raise HrmError(f"The study on line {given.line} of the label table {fault}.")
        if matched.setdefault(min(found), given) is not given:
            raise HrmError(
                f"Line {given.line} of the label table spells an earlier line's study another way."
            )
    return [matched.get(index, Given(0)) for index in range(len(names))]
