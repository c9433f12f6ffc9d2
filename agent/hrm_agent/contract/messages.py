"""The messages of the public contract, and their limits."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from hrm_agent.domain.findings import Learned, Measured, ReviewCode, Verdict
from hrm_agent.domain.further import FurtherTest
from hrm_agent.domain.notes import Note
from hrm_agent.domain.pressures import MMHG_PER, Unit
from hrm_agent.domain.record import Record
from hrm_agent.domain.vocabulary import (
    POSITIONS,
    SYSTEMS,
    Bolus,
    ConfirmingTest,
    LandmarksCm,
    MovableLandmark,
    Position,
    ProtocolStep,
    SwallowType,
    Symptom,
    System,
)
from hrm_agent.errors import HrmError

MAX_MESSAGE_BYTES = 4 * 2**20
MIN_SENSORS, MAX_SENSORS, STANDARD_SENSORS = 12, 64, 36
MIN_CHANNELS = 2
MIN_APART_CM = 0.01
MAX_CHANNEL_REACH_CM = 5
"""No impedance channel lies further than this beyond the pressure sensors."""
MAX_DURATION_S = 120
MAX_PRESSURE_MMHG = 100_000
MAX_SWALLOWS = 200
MAX_ID_CHARACTERS = 64

Topic = Literal["swallow", "command", "result", "diagnosis", "rejected", "progress", "status", "probe"]
Stage = Literal["provisional", "incomplete", "final"]
RefusalCode = Literal[
    "too_large",
    "invalid_json",
    "invalid_field",
    "retained",
    "conflict",
    "study_full",
    "unknown_study",
    "unknown_swallow",
    "unknown_command",
    "not_possible",
    "model_unavailable",
    "set_aside",
    "internal_error",
    "unavailable",
]
AlarmCode = Literal[
    "disk_full",
    "disk_low",
    "session_lost",
    "cannot_hear",
    "publish_refused",
    "answer_too_large",
    "station_taken",
    "clock_jumped",
]


def topic(station: str, name: Topic) -> str:
    return f"hrm/v1/{station}/{name}"


def _as_text(value: object) -> object:
    return str(value) if type(value) in (int, float) else value


def _no_number(value: object) -> object:
    # Pydantic would take a number, quoted or not, as seconds since 1970.
    if isinstance(value, int | float) or (isinstance(value, str) and value[4:5] != "-"):
        raise ValueError("give ISO 8601 with an offset, such as 2026-03-01T09:30:00+01:00")
    return value


_Text = Annotated[str, Field(min_length=1, max_length=MAX_ID_CHARACTERS)]
Id = Annotated[_Text, BeforeValidator(_as_text, json_schema_input_type=_Text | float)]
Time = Annotated[AwareDatetime, Field(strict=False), BeforeValidator(_no_number)]


class Incoming(Record):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)


class Packing(Incoming):
    dtype: Literal["int16", "float32"] = Field(description="Little-endian. In float32, NaN is missing.")
    scale: float = Field(1, gt=0, description="Pressure in `unit` = value x scale. int16 must give it.")
    sensors: int = Field(ge=MIN_SENSORS, le=MAX_SENSORS)


class Packed(Packing):
    """The pressure matrix, row after row."""

    base64: str


class ImpedancePacking(Packing):
    scale: float = Field(1, gt=0, description="Impedance in kΩ = value x scale. int16 must give it.")
    sensors: int = Field(ge=MIN_CHANNELS, le=MAX_SENSORS, description="The number of channels.")


class PackedImpedance(ImpedancePacking):
    base64: str


class SwallowHeader(Incoming):
    """A `swallow` message without its pressures."""

    study_id: Id
    swallow_id: Id
    position: Position
    sample_rate_hz: float = Field(ge=10, le=500)
    onset_s: float | None = Field(None, ge=0, description="The operator's mark, from the first row.")
    sensor_positions_cm: list[float] | None = Field(
        None,
        min_length=MIN_SENSORS,
        max_length=MAX_SENSORS,
        description="Each sensor's distance from the top one. Without it: 36 sensors, 1 cm apart.",
    )
    impedance_positions_cm: list[float] | None = Field(
        None,
        min_length=MIN_CHANNELS,
        max_length=MAX_SENSORS,
        description="The middle of each impedance channel, measured like `sensor_positions_cm`.",
    )
    bolus: Bolus = Field("wet", description="Only wet swallows are counted. Most others are further tests.")
    unmarked: bool = Field(False, description="Nobody marked it as wet: it was found from the pressures.")
    unit: Unit = Field("mmHg", description="Of the pressures, in any letter case.")
    system: System | None = Field(None, description="The swallow is refused if this is not the study's.")
    recorded_at: Time | None = None
    waited_s: float | None = Field(
        None, ge=0, description="In a saved study: how long after the swallow before it this one arrived."
    )
    replace: bool = Field(False, description="Supersedes an earlier version of the same swallow.")

    @field_validator("unit", "system", mode="before")
    @classmethod
    def _in_any_case(cls, name: object) -> object:
        spellings = {each.lower(): each for each in (*MMHG_PER, *SYSTEMS)}
        return spellings.get(name.lower(), name) if isinstance(name, str) else name

    @field_validator("sensor_positions_cm")
    @classmethod
    def _catheter(cls, positions_cm: list[float] | None) -> list[float] | None:
        if positions_cm is None:
            return None
        if any(below - above < MIN_APART_CM for above, below in pairwise(positions_cm)):
            raise ValueError("the distances must increase, from the top sensor down")
        if positions_cm[0] < 0 or not 10 <= positions_cm[-1] - positions_cm[0] <= 100:
            raise ValueError("give distances in cm below the top sensor, spanning 10 to 100 cm")
        return positions_cm

    @field_validator("impedance_positions_cm")
    @classmethod
    def _channels(cls, positions_cm: list[float] | None) -> list[float] | None:
        if positions_cm and any(below - above < MIN_APART_CM for above, below in pairwise(positions_cm)):
            raise ValueError("the distances must increase, from the top channel down")
        return positions_cm


class SwallowMessage(SwallowHeader):
    """One recorded swallow."""

    pressure: list[list[float | None]] | Packed = Field(
        description="Against the atmosphere: one row a sample, top sensor first, null where missing."
    )
    impedance: list[list[float | None]] | PackedImpedance | None = Field(
        None, description="In kΩ, top channel first, with a row for each row of `pressure`."
    )


class BaseCommand(Incoming):
    command_id: Id = Field(description="Applied once in its study, however often it arrives.")
    study_id: Id


class SwallowCommand(BaseCommand):
    swallow_id: Id


class Start(BaseCommand):
    action: Literal["start"]
    prior_surgery: bool | None = Field(None, description="As in `set_context`, but only true counts.")


class SetContext(BaseCommand):
    """Changes only the fields that it names."""

    action: Literal["set_context"]
    prior_surgery: bool | None = Field(None, description="Foregut surgery or dilation.")
    dysphagia: bool | None = None
    chest_pain: bool | None = None
    opioids: bool | None = None
    confirmed_by: ConfirmingTest | None = Field(None, description="The test that showed an obstruction.")

    @property
    def context(self) -> dict[str, object]:
        return self.model_dump(exclude_none=True, exclude={"action", *BaseCommand.model_fields})


class NoteSymptom(BaseCommand):
    """What the patient felt during the study. It is shown, and unlike `set_context` changes no diagnosis."""

    action: Literal["note_symptom"]
    symptom: Symptom
    swallow_id: Id | None = Field(None, description="The event that it came with, or after.")
    at_s: float | None = Field(None, ge=0, description="In seconds from the start of the recording.")
    recorded_at: Time | None = None


class Skip(BaseCommand):
    """The nurse is no longer asked for this step."""

    action: Literal["skip"]
    step: ProtocolStep


class Choose(SwallowCommand):
    action: Literal["exclude", "include"]
    reason: str | None = Field(None, max_length=500)


class SetPosition(SwallowCommand):
    action: Literal["set_position"]
    position: Position


class SetType(SwallowCommand):
    action: Literal["set_type"]
    type: SwallowType


class SetLandmark(BaseCommand):
    action: Literal["set_landmark"]
    swallow_id: Id | None = Field(None, description="Places it for this swallow alone.")
    position: Position | None = Field(None, description="In place of `swallow_id`: for all in this position.")
    landmark: MovableLandmark
    cm: float = Field(description="From the top sensor.")

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if (self.swallow_id is None) == (self.position is None):
            raise ValueError("give either swallow_id or position")
        return self


class Finish(BaseCommand):
    action: Literal["finish"]
    swallow_ids: list[Id] | None = Field(None, max_length=MAX_SWALLOWS, description="All that were sent.")
    reason: str | None = Field(None, max_length=500)


class Reopen(BaseCommand):
    action: Literal["reopen"]


class Confirm(BaseCommand):
    """These swallows are this patient's. Those that were held or refused for their id now count."""

    action: Literal["confirm"]
    swallow_ids: list[Id] = Field(max_length=MAX_SWALLOWS)
    reason: str | None = Field(None, max_length=500)


class Move(BaseCommand):
    action: Literal["move"]
    swallow_ids: list[Id] = Field(min_length=1, max_length=MAX_SWALLOWS)
    to_study_id: Id = Field(description="It is opened if need be.")

    @model_validator(mode="after")
    def _elsewhere(self) -> Self:
        if self.to_study_id == self.study_id:
            raise ValueError("to_study_id must be another study")
        return self


class Conclude(BaseCommand):
    action: Literal["conclude"]
    text: str = Field(max_length=4000, pattern=r"\S")


class ReportLost(BaseCommand):
    action: Literal["report_lost"]
    swallow_id: Id | None = Field(None, description="Without it, any number of swallows may be missing.")
    reason: str | None = Field(None, max_length=500)


class Sync(BaseCommand):
    action: Literal["sync"]


class Undo(BaseCommand):
    action: Literal["undo"]
    undoes: Id = Field(description="The `command_id` of the correction to take back.")


Command = Annotated[
    Start
    | SetContext
    | NoteSymptom
    | Skip
    | Confirm
    | Move
    | Choose
    | SetPosition
    | SetType
    | SetLandmark
    | Finish
    | Reopen
    | Conclude
    | ReportLost
    | Sync
    | Undo,
    Field(discriminator="action"),
]


class Result(Record):
    """Both readings of one swallow."""

    study_id: str
    swallow_id: str
    revision: int = Field(description="Starts at 1 for each swallow. Keep the highest.")
    position: Position
    bolus: Bolus
    counted: bool
    notes: list[Note]
    learned: Learned | None
    measured: Measured | None
    test: FurtherTest | None = Field(None, description="For any bolus but `wet` and `dry`.")
    clinician_type: SwallowType | None = Field(description="Stands in for `measured.type` in the diagnosis.")
    moved_cm: dict[MovableLandmark, float] = Field(description="The landmarks that a clinician placed.")


class NotedSymptom(Record):
    symptom: Symptom
    swallow_id: str | None
    at_s: float | None
    recorded_at: AwareDatetime | None


class Diagnosis(Verdict):
    """Both readings of a study."""

    study_id: str
    revision: int = Field(description="Rises with each change. Keep the highest.")
    stage: Stage
    counts: dict[Position, int]
    system: System
    finished: bool
    landmarks_cm: dict[Position, LandmarksCm | None] = Field(
        default_factory=lambda: dict.fromkeys(POSITIONS),
        description="Null until a position has a swallow. After a move, the set that most were read by.",
    )
    symptoms: list[NotedSymptom] = Field(default_factory=list, description="Noted during the study.")
    lost_swallow_ids: list[str] = Field(description="Sent, but never received, or refused.")
    conclusion: str | None = Field(description="The physician's own. Show it above the readings.")
    conclusion_stale: bool = Field(False, description="The readings have changed since it was written.")

    def doubts(self, code: ReviewCode) -> bool:
        return any(reason.code == code for reason in self.review_reasons)


class Rejected(Record):
    """A message was refused."""

    study_id: str | None = None
    swallow_id: str | None = None
    command_id: str | None = None
    kept_as: str | None = Field(
        None, description="The id under which the study keeps the swallow, uncounted."
    )
    code: RefusalCode
    message: str


class PlannedStep(Record):
    step: ProtocolStep
    bolus: Bolus
    position: Position
    state: Literal["done", "next", "open", "skipped"]


class Progress(Record):
    """Where the protocol stands. It holds no finding."""

    study_id: str | None = Field(description="Null once the room's last study has been deleted.")
    counts: dict[Position, int]
    needed: dict[Position, int]
    next_step: str = Field(description="In words for the nurse.")
    next_position: Position | None = Field(description="Null when no more wet swallows are wanted.")
    steps: list[PlannedStep] = Field(default_factory=list, description="The protocol. At most one is next.")
    ready: bool = Field(
        False,
        description="Nothing, such as turning the patient, has to come before the next step.",
    )
    offer_finish: bool
    closed: bool


class Alarm(Record):
    code: AlarmCode
    message: str = Field(description="What is wrong with the agent, and what to do.")


class Status(Record):
    """Whether the agent is there, and what is wrong with it."""

    state: Literal["online", "stopped", "offline"]
    station: str
    system: System
    version: str
    model: str
    instance: str = Field(description="New at each start.")
    healthy: bool
    warnings: list[Alarm]


Answer = Result | Diagnosis | Rejected | Progress | Status
ANSWERS: dict[Topic, type[Answer]] = {
    "result": Result,
    "diagnosis": Diagnosis,
    "rejected": Rejected,
    "progress": Progress,
    "status": Status,
}


class Refused(HrmError):
    """A message cannot be taken. The text never repeats the message's content."""

    def __init__(self, code: RefusalCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message
