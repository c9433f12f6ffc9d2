"""All that is known of a study but its pressures. A change makes a new one, so threads may share it."""

from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from typing import Any, Literal, Self

from pydantic import Field

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.contract.messages import Command, Diagnosis, Result, SetLandmark, Stage
from hrm_agent.domain.findings import LandmarksCm, ModelInfo, MovableLandmark, Reading
from hrm_agent.domain.notes import Note, Standing
from hrm_agent.domain.record import Record
from hrm_agent.domain.vocabulary import POSITIONS, Bolus, Position, SwallowType
from hrm_agent.study.clock import Moment

VERSION = version("hrm-agent")
IDLE_LIMIT_S = 30 * 60
FINAL_IDLE_LIMIT_S = 10 * 60


class Changeable(Record):
    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class Entry(Changeable):
    """One swallow of a study."""

    swallow_id: str
    digest: str
    """Of its content. The store keeps the pressures under it."""
    pressure_digest: str
    sent_position: Position
    bolus: Bolus
    arrived: Moment
    recorded_at: datetime | None
    machine: Reading
    """The readings by the study's own landmarks, before any correction."""
    unmarked: bool = False
    duplicate_of: str | None = None
    held: bool = False
    """It came after the study had closed."""
    choice: Literal["exclude", "include"] | None = None
    clinician_position: Position | None = None
    clinician_type: SwallowType | None = None
    moved_cm: dict[MovableLandmark, float] = Field(default_factory=dict)
    """The landmarks that a physician placed, for it or for its position."""
    remeasured: Reading | None = None
    revision: int = 1

    @property
    def position(self) -> Position:
        return self.clinician_position or self.sent_position

    @property
    def reading(self) -> Reading:
        return self.remeasured or self.machine

    @property
    def belongs(self) -> bool:
        """Whether it is taken for an event of this patient's."""
        return not self.held and self.duplicate_of is None

    @property
    def shapes_landmarks(self) -> bool:
        """A held or excluded swallow may be another patient's, and a duplicate must not speak twice."""
        return self.belongs and self.choice != "exclude"

    @property
    def is_test(self) -> bool:
        """Whether it is one of the protocol's swallows, good or bad."""
        return self.bolus == "wet" and self.belongs

    @property
    def countable(self) -> bool:
        """Whether the agent would count it, left to itself."""
        return self.is_test and self.reading.usable

    @property
    def forced(self) -> bool:
        return self.choice == "include" and not self.countable and self.reading.measured is not None

    @property
    def counted(self) -> bool:
        return self.forced or (self.countable and self.choice != "exclude")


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
    """The held swallows that a `reopen` let in."""
    anchor: Anchor | None = None
    undone_at: datetime | None = None

    @property
    def swallow_id(self) -> str | None:
        return getattr(self.command, "swallow_id", None)

    @property
    def subjects(self) -> set[tuple[str | None, ...]]:
        """What it changed. Landmarks are worked out from the corrections that stand, so `old` is no guide."""
        if isinstance(self.command, SetLandmark):
            return {(self.swallow_id, self.command.position, "landmarks")}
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
    prior_surgery: bool = False
    finished: bool = False
    finish_reason: str | None = None
    announced: list[str] = Field(default_factory=list)
    """The swallows that `finish` says were sent."""
    timed_out: bool = False
    reopened: Moment | None = None
    """Set from a `reopen` to the next swallow."""
    conclusion: str | None = None
    diagnosis: Diagnosis | None = None
    """The last one published. None until a swallow counts, or the study is finished or concluded."""

    @classmethod
    def open(cls, study_id: str, criteria: Criteria, model: ModelInfo, now: Moment | None = None) -> "Study":
        opened = now or Moment.now()
        return cls(study_id=study_id, criteria=criteria, model=model, software=VERSION, opened=opened)

    @property
    def counts(self) -> dict[Position, int]:
        counted = [entry.position for entry in self.entries.values() if entry.counted]
        return {position: counted.count(position) for position in POSITIONS}

    @property
    def stage(self) -> Stage:
        if all(count >= self.criteria.needed(position) for position, count in self.counts.items()):
            return "final"
        return "incomplete" if self.finished else "provisional"

    @property
    def lost(self) -> list[str]:
        return [swallow_id for swallow_id in self.announced if swallow_id not in self.entries]

    @property
    def closed(self) -> bool:
        """As of its last message. `closed_by` also counts the time since."""
        return self.finished or self.timed_out

    @property
    def idle_limit_s(self) -> float:
        return FINAL_IDLE_LIMIT_S if self.stage == "final" else IDLE_LIMIT_S

    def closed_by(self, now: Moment) -> bool:
        """Whether a new swallow with no `recorded_at` would be held."""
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
            notes=_notes(entry),
            learned=entry.reading.learned,
            measured=entry.reading.measured,
            clinician_type=entry.clinician_type,
            moved_cm=entry.moved_cm,
        )

    @property
    def results(self) -> list[Result]:
        return [self.result(swallow_id) for swallow_id in self.entries]

    def with_entries(self, *entries: Entry) -> "Study":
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


_BOLUS_NAMES: dict[Bolus, str] = {
    "dry": "A dry swallow",
    "solid": "A solid swallow",
    "mrs": "A run of multiple rapid swallows",
    "rdc": "A rapid drink challenge",
}


def _notes(entry: Entry) -> list[Note]:
    """Why it does not count comes first."""
    said: dict[Standing, str] = {}
    if entry.choice == "exclude":
        said["excluded"] = "Left out by a clinician. Include it to count it again."
    if entry.forced:
        said["included"] = "Counted at a clinician's request, which makes the study technically limited."
    if entry.held:
        said["study_closed"] = (
            "The study had closed. Reopen it if this is the same patient; if not, start a new study."
        )
    if entry.duplicate_of is not None:
        said["duplicate"] = (
            f"The same pressures as swallow {entry.duplicate_of}. Check the console, then repeat."
        )
    if entry.bolus != "wet":
        said["not_wet"] = f"{_BOLUS_NAMES[entry.bolus]} is kept but not counted. Only wet swallows are."
    return [*(Note(code=code, message=message) for code, message in said.items()), *entry.reading.notes]
