"""A lab's own studies, from exports or a station's store, with the best labels that each has."""

import functools
import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import click

from hrm_agent.analysis import study_of
from hrm_agent.chicago.tally import Observed, Tally
from hrm_agent.chicago.v3 import classify_v3
from hrm_agent.domain.pressures import Pressures
from hrm_agent.domain.vocabulary import MERGED, Label
from hrm_agent.errors import HrmError
from hrm_agent.learned.bundle import Bundle
from hrm_agent.learned.picture import picture_of
from hrm_agent.recordings.folders import find_files
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.studies import read_study
from hrm_agent.store.archive import Archive, has_store
from hrm_agent.study.landmarks import placements_of, read_again
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Study
from hrm_converters.corpus import Example, LabelledStudy, Labels
from hrm_converters.label_table import Given, read_labels
from hrm_converters.progress import on_all_cores

FEWEST_PATIENTS = 7
"""Fewer leave none to validate on or to test on."""

_shipped = functools.cache(Bundle.load)


@dataclass(frozen=True)
class _Read:
    study_id: str
    study: LabelledStudy
    sources: Counter[str]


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
        files = (
            path for path in find_files([self.folder]) if not (self.labels and path.samefile(self.labels))
        )
        return [path.relative_to(self.folder).as_posix() for path in files]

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

    def studies(self, sources: Counter[str], for_training: bool) -> Iterator[LabelledStudy]:
        """Counts into `sources` where the labels came from. A study that cannot be read is left out."""
        names = self.names()
        jobs = list(zip(names, _matched(names, read_labels(self.labels) if self.labels else {}), strict=True))
        seen: set[str] = set()
        patients: set[str] = set()
        for (name, given), read in zip(jobs, on_all_cores(self._read, jobs, "Reading"), strict=True):
            if isinstance(read, str) or read.study_id in seen:
                why = read if isinstance(read, str) else "It is a copy of another file."
                click.echo(f"Left out {name!r}{', with its labels' * bool(given.line)}: {why}", err=True)
                sources["studies_left_out"] += 1
                continue
            seen.add(read.study_id)
            patients.add(read.study.patient)
            sources.update(read.sources)
            yield read.study
        if len(patients) < (needed := FEWEST_PATIENTS if for_training else 1):
            raise HrmError(
                f"{self.folder} has usable studies of {len(patients)} patients, and {needed} are needed."
            )

    def _read(self, job: tuple[str, Given]) -> _Read | str:
        name, given = job
        if has_store(self.folder):
            with Archive(self.folder) as archive:
                study = archive.study(name)
                return _label(study, archive.pressures(study), given) if study else "It has been deleted."
        try:
            source = read_study(self.folder / name, self.options)
            study, swallows = study_of(source, _shipped()), source.swallows
        except HrmError as error:
            return str(error)
        return _label(study, lambda swallow_id: swallows[swallow_id].swallow, given)


def _matched(names: list[str], table: dict[str, Given]) -> list[Given]:
    """A file goes by its path, its name, or either without its ending."""
    meanings: dict[str, set[int]] = {}
    for index, name in enumerate(names):
        path = Path(name.lower())
        for spelling in (path.name, path.stem, (path.parent / path.stem).as_posix()):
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


def _label(study: Study, pressures: Callable[[str], Pressures], given: Given) -> _Read | str:
    """The table comes first, then a clinician's correction, then the measured reader."""
    for swallow_id in given.swallows.keys() - {each.lower() for each in study.entries}:
        raise HrmError(
            f"The swallow on line {given.swallows[swallow_id].line} of the label table is not in its study."
        )
    sources: Counter[str] = Counter()
    by_digest = {entry.digest: entry.swallow_id for entry in study.entries.values()}
    reader = Reader(_shipped(), lambda digest: pressures(by_digest[digest]))
    study, _ = read_again(study, reader)  # An earlier release may have stored other readings.
    placements = placements_of(study, reader)
    examples, observed = [], []
    for swallow_id, entry in study.entries.items():
        if not entry.counted:
            continue
        examined = reader.examine(entry, placements[swallow_id], entry.moved_cm)
        if not examined.event or not examined.measured or examined.measured.irp_mmhg is None:
            continue
        own: dict[str, Any] = given.swallows.get(swallow_id.lower(), Given(0)).values
        corrected = entry.clinician_type or entry.moved_cm
        sources[f"swallows_from_{'table' if own else 'corrections' if corrected else 'measured_reader'}"] += 1
        kind = own.get("type", entry.clinician_type)
        labels = replace(Labels.of(examined.measured), **(own | ({"type": kind} if kind else {})))
        examples.append(Example(picture_of(examined.event), entry.position, labels, examined.measured))
        seen = Observed.of(examined.measured, kind)
        observed.append(seen._replace(pressurization=labels.pressurization, irp_mmhg=labels.irp_mmhg))

    criteria = study.criteria
    primary = [
        seen for seen, each in zip(observed, examples, strict=True) if each.position == criteria.primary
    ]
    if not primary:
        return f"No {criteria.primary} swallow counts."
    sources[f"diagnoses_from_{'table' if 'diagnosis' in given.values else 'swallow_labels'}"] += 1
    label = cast(Label, given.values.get("diagnosis") or MERGED[classify_v3(Tally(primary), criteria)[0]])
    patient = f"patient {given.values['patient']}" if "patient" in given.values else f"study {study.study_id}"
    return _Read(
        study.study_id, LabelledStudy(patient, criteria.system, label, examples, simulated=False), sources
    )
