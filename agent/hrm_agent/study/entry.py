"""One swallow as its study keeps it, and what the study's rules say of it."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from hrm_agent.contract.messages import (
    Result,
)
from hrm_agent.domain.findings import Reading
from hrm_agent.domain.notes import Note, Standing
from hrm_agent.domain.record import Changeable
from hrm_agent.domain.vocabulary import (
    BOLUS_NAMES,
    TEST_BOLUSES,
    Bolus,
    MovableLandmark,
    Position,
    SwallowType,
)
from hrm_agent.study.clock import Moment


class Entry(Changeable):
    """One swallow of a study."""

    swallow_id: str
    sent_as: str | None = None
    """The id that it came under, where another swallow had that one."""
    digest: str
    """Of its content. The store keeps the pressures under it."""
    pressure_digest: str
    sent_position: Position
    bolus: Bolus
    arrived: Moment
    waited_s: float | None = None
    """Stands in for the time since the last arrival, where it first arrived in another study or store."""
    recorded_at: datetime | None
    machine: Reading
    """The readings by the study's own landmarks, before any correction."""
    unmarked: bool = False
    duplicate_of: str | None = None
    held: bool = False
    """It may be another patient's, since it came after the study had closed or under another's id."""
    awaited: bool = False
    """It came under the id of a lost swallow."""
    expected: bool = False
    """It was the first after a `reopen`, so a person has accounted for the pause before it."""
    choice: Literal["exclude", "include"] | None = None
    clinician_position: Position | None = None
    clinician_type: SwallowType | None = None
    moved_cm: dict[MovableLandmark, float] = Field(default_factory=dict)
    """The landmarks that a physician placed, for it or for its position."""
    remeasured: Reading | None = None
    revision: int = 1

    @property
    def sent_id(self) -> str:
        return self.sent_as or self.swallow_id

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
    def is_wet(self) -> bool:
        """Whether it is one of the protocol's wet swallows, good or bad."""
        return self.bolus == "wet" and self.belongs

    @property
    def is_further_test(self) -> bool:
        return self.bolus in TEST_BOLUSES

    @property
    def faults(self) -> list[Note]:
        """Those that spoil it come first."""
        misplaced = self.bolus == "leg_raise" and self.position != "supine"
        return [_NOT_SUPINE, *self.reading.notes] if misplaced else self.reading.notes

    @property
    def supports(self) -> bool:
        """Whether it is a further test that was well done, and that the diagnosis takes in."""
        sound = self.reading.test is not None and not any(note.spoils for note in self.faults)
        return sound and self.shapes_landmarks

    @property
    def countable(self) -> bool:
        """Whether the agent would count it, left to itself."""
        return self.is_wet and self.reading.usable

    @property
    def forced(self) -> bool:
        return self.choice == "include" and not self.countable and self.reading.measured is not None

    @property
    def counted(self) -> bool:
        return self.forced or (self.countable and self.choice != "exclude")


class Departed(Changeable):
    """What is left of a swallow that was moved to another study. It holds no reading."""

    result: Result
    sent_id: str
    digest: str
    awaited: bool


_NOT_SUPINE = Note(
    code="not_supine", message="A leg raise is read only supine. Lay the patient down, then repeat."
)


def notes_of(entry: Entry) -> list[Note]:
    """Why it does not count comes first."""
    said: dict[Standing, str] = {}
    if entry.choice == "exclude":
        said["excluded"] = "Left out by a clinician. Include it to count it again."
    if entry.forced:
        said["included"] = "Counted at a clinician's request, which makes the study technically limited."
    if entry.held and entry.sent_as:
        said["id_taken"] = (
            f"It came as swallow {entry.sent_as}, and the study has another of that name. "
            "Confirm it if this is the same patient; if not, move it to a study of its own."
        )
    elif entry.held:
        said["study_closed"] = (
            "The study had closed. Reopen it if this is the same patient; if not, move this to a new study."
        )
    if entry.duplicate_of is not None:
        said["duplicate"] = (
            f"The same pressures as swallow {entry.duplicate_of}. Check the console, then repeat."
        )
    if entry.bolus == "dry":
        said["not_wet"] = "A dry swallow is kept but not counted. Only wet swallows are."
    notes = [*(Note(code=code, message=message) for code, message in said.items()), *entry.faults]
    if entry.is_further_test:
        message = f"{BOLUS_NAMES[entry.bolus]}: a further test, which is not counted among the wet swallows."
        notes.append(Note(code="not_wet", message=message))
    return notes
