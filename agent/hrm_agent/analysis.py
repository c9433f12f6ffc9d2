"""The agent's analysis of a file, with no broker. `analyze` is the Python API."""

import functools
import math
import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from pydantic import Field

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.contract.messages import Diagnosis, Finish, Result
from hrm_agent.contract.wire import Received, check_command
from hrm_agent.domain.pressures import Unit
from hrm_agent.domain.record import Record
from hrm_agent.domain.vocabulary import POSITIONS, ConfirmingTest, Position, System
from hrm_agent.errors import HrmError
from hrm_agent.learned.bundle import Bundle
from hrm_agent.recordings.file_study import FileStudy
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.studies import read_study
from hrm_agent.study.answers import answer
from hrm_agent.study.corrections import apply
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Study
from hrm_agent.study.swallows import take
from hrm_agent.views.files import file_stem

__all__ = ["Analysis", "analyze", "study_of"]

# A bundle belongs to one thread at a time, and callers share the loaded ones.
_load = functools.cache(Bundle.load)
_in_use = threading.Lock()
_CRITERIA = (
    "primary_position",
    "supine_swallows",
    "upright_swallows",
    "supine_cutoff_mmhg",
    "upright_cutoff_mmhg",
)


class TimedResult(Result):
    at_s: float = Field(
        description="The onset or a test's start, or else the mark, in seconds from the start of the file."
    )


class Applied(Record):
    """What a study was judged by."""

    system: System
    primary_position: Position
    supine_cutoff_mmhg: float
    upright_cutoff_mmhg: float

    @classmethod
    def of(cls, criteria: Criteria) -> Applied:
        return cls(
            system=criteria.system,
            primary_position=criteria.primary,
            supine_cutoff_mmhg=criteria.cutoff_mmhg("supine"),
            upright_cutoff_mmhg=criteria.cutoff_mmhg("upright"),
        )


class Analysis(Record):
    file: str
    criteria: Applied
    swallows: list[TimedResult]
    diagnosis: Diagnosis
    notices: list[str] = Field(description="What was assumed about the file, or left out of it.")
    report: Path | None = Field(exclude=True)
    study: Study = Field(exclude=True, repr=False)


def analyze(
    path: str | PathLike[str],
    *,
    system: System | None = None,
    sensor_positions: str | Sequence[float] | None = None,
    impedance_positions: str | Sequence[float] | None = None,
    positions: str | None = None,
    ignore_markers: bool = False,
    unit: Unit | None = None,
    words: str | PathLike[str] | None = None,
    primary_position: Position | None = None,
    supine_cutoff_mmhg: float | None = None,
    upright_cutoff_mmhg: float | None = None,
    config: str | PathLike[str] | None = None,
    dysphagia: bool | None = None,
    chest_pain: bool | None = None,
    opioids: bool | None = None,
    prior_surgery: bool | None = None,
    confirmed_by: ConfirmingTest | None = None,
    finish: bool = False,
    models: str | PathLike[str] | None = None,
    report: str | PathLike[str] | None = None,
) -> Analysis:
    """Reads an export with both readers. The arguments are the flags of `hrm-agent analyze`.

    Raises HrmError, with a message that names the cause, for a file or an argument that cannot be used.
    """
    options = Options(
        system,
        sensor_positions,
        positions,
        ignore_markers,
        unit,
        Path(words) if words else None,
        impedance_positions=impedance_positions,
    )
    room, passed_over = room_criteria(config, system)
    source = read_study(Path(path), replace(options, room=room))
    # The further tests guide a nurse, and change no reading of a file.
    if passed_over and not (
        room and source.criteria == replace(room, further_tests=source.criteria.further_tests)
    ):
        source.notices.append(passed_over)
    source = replace(
        source,
        criteria=_overridden(source.criteria, primary_position, supine_cutoff_mmhg, upright_cutoff_mmhg),
    )
    source = _with_context(
        source,
        dysphagia=dysphagia,
        chest_pain=chest_pain,
        opioids=opioids,
        prior_surgery=prior_surgery,
        confirmed_by=confirmed_by,
    )
    with _in_use:
        study = study_of(source, _load(Path(models) if models else None), finish)
    sent = {each.digest: each.swallow for each in source.messages if isinstance(each, Received)}
    pressures = {swallow_id: sent[entry.digest] for swallow_id, entry in study.entries.items()}
    page = Path(report) if report else None
    if page:
        from hrm_agent.views.report import write_report

        page = page / f"{file_stem(study.study_id)}.html" if page.is_dir() else page
        write_report(page, study, pressures.__getitem__, notices=source.notices)

    swallows = []
    for result in study.results:
        entry = study.entries[result.swallow_id]
        found_s = result.measured.onset_s if result.measured else entry.reading.onset_s
        onset_s = pressures[result.swallow_id].onset_s or 0 if found_s is None else found_s
        swallows.append(
            TimedResult(
                **vars(result),
                at_s=round(source.starts_s[entry.sent_id] + onset_s, 2),
            )
        )
    return Analysis(
        file=str(path),
        criteria=Applied.of(study.criteria),
        swallows=swallows,
        diagnosis=study.diagnosis,
        notices=source.notices,
        report=page,
        study=study,
    )


def room_criteria(
    config: str | PathLike[str] | None, system: System | None
) -> tuple[Criteria | None, str | None]:
    """The lab's own criteria, if its settings have any, and what to say of a file that they do not hold for.

    As for `hrm-agent run`, `system` names the room's where the settings do not.
    """
    config = config or os.environ.get("HRM_CONFIG")
    if not config and not any(f"HRM_{name.upper()}" in os.environ for name in _CRITERIA):
        return None, None
    from hrm_agent.service.settings import Settings, load

    class Room(Settings):
        system: System | None = None  # type: ignore[assignment]

    room = load(Room, Path(config) if config else None, {})
    if room.model_fields_set.isdisjoint(_CRITERIA):
        return None, None
    if not (system := room.system or system):
        return None, "The settings name no system, so their criteria were not applied. Give --system."
    passed_over = (
        f"The settings' criteria were not applied: they hold for {system} files with none of their own."
    )
    return replace(room.criteria, system=system), passed_over


def _with_context(source: FileStudy, **context: object) -> FileStudy:
    """It comes last, so it overrides what a saved study says."""
    if not (given := {name: value for name, value in context.items() if value is not None}):
        return source
    ids = {"command_id": "context-of-analyze", "study_id": source.study_id}
    return replace(
        source, messages=[*source.messages, check_command({"action": "set_context", **ids, **given})]
    )


def _overridden(
    own: Criteria, primary: Position | None, supine_mmhg: float | None, upright_mmhg: float | None
) -> Criteria:
    if primary not in (None, *POSITIONS):
        raise HrmError("The primary position must be supine or upright.")
    if not all(each is None or 0 < each < math.inf for each in (supine_mmhg, upright_mmhg)):
        raise HrmError("An IRP cut-off must be a number of mmHg above 0.")
    return replace(
        own,
        primary=primary or own.primary,
        supine_cutoff_mmhg=supine_mmhg or own.supine_cutoff_mmhg,
        upright_cutoff_mmhg=upright_mmhg or own.upright_cutoff_mmhg,
    )


def study_of(source: FileStudy, bundle: Bundle, finish: bool = False) -> Study:
    """The study that an agent would hold after the file's messages. It always has a diagnosis."""
    study = Study.open(source.study_id, source.criteria, bundle.info, source.opened)
    reader = Reader(bundle)
    ending = [Finish(action="finish", command_id="end-of-file", study_id=study.study_id)] if finish else []
    for message in [*source.messages, *ending]:
        if isinstance(message, Received):
            study = take(study, message, reader).study
        else:
            study = apply(study, message, reader).study
    if study.diagnosis is None:
        # No swallow counts. The reasons still describe what the body did.
        study = answer(study, reader, announce=True).study
    return study
