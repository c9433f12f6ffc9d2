"""All that is known of a study but its pressures. A change makes a new one, so threads may share it."""

import itertools
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from typing import Any

from pydantic import Field

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.contract.messages import (
    MAX_ID_CHARACTERS,
    Command,
    Diagnosis,
    NotedSymptom,
    NoteSymptom,
    Refused,
    ReportLost,
    Result,
    SetLandmark,
    Stage,
)
from hrm_agent.domain.findings import ModelInfo
from hrm_agent.domain.record import Changeable, Record
from hrm_agent.domain.vocabulary import POSITIONS, ConfirmingTest, LandmarksCm, Position, ProtocolStep
from hrm_agent.study.clock import Moment
from hrm_agent.study.entry import Departed, Entry, notes_of

VERSION = version("hrm-agent")
IDLE_LIMIT_S = 30 * 60
FINAL_IDLE_LIMIT_S = 10 * 60


def idle_limit_s(complete: bool) -> float:
    return FINAL_IDLE_LIMIT_S if complete else IDLE_LIMIT_S


class Anchor(Record):
    """Where the catheter lay when a physician placed a landmark for a whole position."""

    ues_cm: float
    crossed: bool


class Correction(Changeable):
    """A command that was applied."""

    command: Command
    at: datetime
    old: dict[str, Any]
    """What the fields that it set, of its swallow or else of the study, held before."""
    released: list[str] = Field(default_factory=list)
    """The held swallows that a `reopen` or a `confirm` let in."""
    confirmed: list[str] = Field(default_factory=list)
    """The swallows that it declared to be this patient's."""
    anchor: Anchor | None = None
    moved_from: str | None = None
    """The study that a `move` brought swallows from, which a deletion must also look at."""
    undone_at: datetime | None = None

    @property
    def swallow_id(self) -> str | None:
        """Of the swallow that it corrects."""
        of_study = isinstance(self.command, ReportLost | NoteSymptom)
        return None if of_study else getattr(self.command, "swallow_id", None)

    def without(self, swallow_ids: Collection[str]) -> Correction:
        return self.but(
            released=[each for each in self.released if each not in swallow_ids],
            confirmed=[each for each in self.confirmed if each not in swallow_ids],
        )

    @property
    def subjects(self) -> set[tuple[str | None, ...]]:
        """What it changed. Landmarks are worked out from the corrections that stand, so `old` is no guide."""
        if isinstance(self.command, SetLandmark):
            return {(self.swallow_id, self.command.position, "landmarks")}
        if isinstance(self.command, ReportLost | NoteSymptom):
            return {(self.command.swallow_id, self.command.command_id, self.command.action)}
        return {(self.swallow_id, name) for name in self.old}


class Study(Changeable):
    study_id: str
    criteria: Criteria
    model: ModelInfo
    software: str
    opened: Moment
    entries: dict[str, Entry] = Field(default_factory=dict)
    """By swallow id, in the order of arrival."""
    superseded: list[Entry] = Field(default_factory=list)
    corrections: list[Correction] = Field(default_factory=list)
    landmarks_cm: dict[Position, LandmarksCm | None] = Field(default_factory=lambda: dict.fromkeys(POSITIONS))
    moved: list[Departed] = Field(default_factory=list)
    prior_surgery: bool = False
    dysphagia: bool | None = None
    chest_pain: bool | None = None
    opioids: bool | None = None
    confirmed_by: ConfirmingTest | None = None
    skipped: list[ProtocolStep] = Field(default_factory=list)
    finished: bool = False
    finish_reason: str | None = None
    announced: list[str] = Field(default_factory=list)
    """The swallows that `finish` says were sent."""
    timed_out: bool = False
    reopened: Moment | None = None
    """Set from a `reopen` to the next swallow."""
    conclusion: str | None = None
    concluded_on: str | None = None
    """A digest of the readings that the conclusion was drawn from."""
    suspects: list[str] = Field(default_factory=list)
    """The swallows that may be a second patient's, while the diagnosis says so."""
    revision_floor: int = 0
    """Revisions up to this were published under its id by a study that has been deleted or rewound."""
    diagnosis: Diagnosis | None = None
    """The last one published. None until a swallow counts, or the study is finished or concluded."""

    @classmethod
    def open(cls, study_id: str, criteria: Criteria, model: ModelInfo, now: Moment | None = None) -> Study:
        opened = now or Moment.now()
        return cls(study_id=study_id, criteria=criteria, model=model, software=VERSION, opened=opened)

    @property
    def counts(self) -> dict[Position, int]:
        counted = [entry.position for entry in self.entries.values() if entry.counted]
        return {position: counted.count(position) for position in POSITIONS}

    def completed_by(self, entries: Iterable[Entry]) -> bool:
        counted = [entry.position for entry in entries if entry.counted]
        return all(counted.count(position) >= self.criteria.needed(position) for position in POSITIONS)

    @property
    def stage(self) -> Stage:
        if self.completed_by(self.entries.values()):
            return "final"
        return "incomplete" if self.finished else "provisional"

    @property
    def lost(self) -> list[str]:
        """The ids of the swallows that were sent, and that the study either lacks or had to refuse."""
        named = [*self.announced, *sorted(each.swallow_id for each in self.losses if each.swallow_id)]
        # What came in place of a lost swallow, and may be another patient's, leaves it lost.
        here = {each.swallow_id for each in self.entries.values() if not (each.awaited and each.held)}
        here |= {each.result.swallow_id for each in self.moved if not each.awaited}
        refused = [
            each.sent_as
            for each in self.entries.values()
            if each.sent_as and each.held and not (each.choice or each.duplicate_of)
        ]
        return [*dict.fromkeys([*(each for each in named if each not in here), *refused])]

    @property
    def losses(self) -> list[ReportLost]:
        standing = (each.command for each in self.corrections if each.undone_at is None)
        return [each for each in standing if isinstance(each, ReportLost)]

    @property
    def symptoms(self) -> list[NotedSymptom]:
        standing = (each.command for each in self.corrections if each.undone_at is None)
        return [NotedSymptom(**vars(each)) for each in standing if isinstance(each, NoteSymptom)]

    @property
    def confirmed(self) -> set[str]:
        """The swallows that a person has declared to be this patient's."""
        standing = (each for each in self.corrections if each.undone_at is None)
        return {swallow_id for each in standing for swallow_id in (*each.released, *each.confirmed)}

    @property
    def waits_s(self) -> dict[str, float]:
        """How long after the swallow before it each one arrived."""
        entries = list(self.entries.values())
        return {
            entry.swallow_id: entry.arrived.seconds_since(last.arrived)
            if entry.waited_s is None
            else entry.waited_s
            for entry, last in zip(entries, entries[:1] + entries, strict=False)
        }

    def free_id(self, wanted: str, also_taken: Collection[str | None] = ()) -> str:
        """`wanted` itself if no swallow has it, or else with ~2, ~3 and so on after it."""
        others = (f"{wanted[: MAX_ID_CHARACTERS - 4]}~{number}" for number in itertools.count(2))
        candidates = itertools.chain([wanted], others)
        return next(each for each in candidates if each not in self.entries and each not in also_taken)

    def departed(self, sent_id: str, digest: str) -> Departed | None:
        return next((each for each in self.moved if (each.sent_id, each.digest) == (sent_id, digest)), None)

    def first_revision(self, swallow_id: str) -> int:
        published = [each.result.revision for each in self.moved if each.result.swallow_id == swallow_id]
        return max([self.revision_floor, *published]) + 1

    def above(self, floor: int) -> Study:
        """With every revision higher than `floor`. It is the very same object if that has been seen to."""
        if floor <= self.revision_floor:
            return self

        def lifted[Revised: (Entry, Result, Diagnosis)](record: Revised) -> Revised:
            return record.model_copy(update={"revision": max(record.revision, floor + 1)})

        return self.but(
            revision_floor=floor,
            entries={swallow_id: lifted(entry) for swallow_id, entry in self.entries.items()},
            moved=[each.but(result=lifted(each.result)) for each in self.moved],
            diagnosis=self.diagnosis and lifted(self.diagnosis),
        )

    @property
    def closed(self) -> bool:
        """As of its last message. `closed_by` also counts the time since."""
        return self.finished or self.timed_out

    @property
    def idle_limit_s(self) -> float:
        return idle_limit_s(self.stage == "final")

    def closed_by(self, now: Moment) -> bool:
        """Whether it is closed, or has stood idle for so long that its patient has gone."""
        arrivals = [entry.arrived for entry in self.entries.values() if not entry.held]
        last = self.reopened or (arrivals[-1] if arrivals else now)
        return self.closed or now.seconds_since(last) > self.idle_limit_s

    def result(self, swallow_id: str) -> Result:
        entry = self.entries[swallow_id]
        return Result(
            study_id=self.study_id,
            swallow_id=swallow_id,
            revision=entry.revision,
            position=entry.position,
            bolus=entry.bolus,
            counted=entry.counted,
            notes=notes_of(entry),
            learned=entry.reading.learned,
            measured=entry.reading.measured,
            test=entry.reading.test,
            clinician_type=entry.clinician_type,
            moved_cm=entry.moved_cm,
        )

    @property
    def results(self) -> list[Result]:
        return [self.result(swallow_id) for swallow_id in self.entries]

    def with_entries(self, *entries: Entry) -> Study:
        return self.but(entries=self.entries | {entry.swallow_id: entry for entry in entries})

    def can_undo(self, correction: Correction) -> bool:
        """Corrections to one thing are taken back last first."""
        rivals = [
            each
            for each in self.corrections
            if each.undone_at is None and each.subjects & correction.subjects
        ]
        return bool(rivals) and rivals[-1].command.command_id == correction.command.command_id


@dataclass(frozen=True)
class Step:
    """The study after a message, and what to publish. After a repeat it is the very same object."""

    study: Study
    results: list[Result]
    diagnosis: Diagnosis | None
    refusal: Refused | None = None
    """For a swallow that was kept under another id than its own, which is that of the first result."""
