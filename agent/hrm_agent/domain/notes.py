"""What can be said of one event, as codes. Programs decide by the code, and people read the message."""

from typing import Literal, get_args

from pydantic import Field

from hrm_agent.domain.record import Record

Harmless = Literal["double_swallow", "sensor_repaired"]
"""The faults that a swallow counts in spite of."""
Spoiling = Literal[
    "interrupted",
    "rapid_swallows",
    "cough",
    "no_swallow",
    "too_short",
    "sensors_failed",
    "catheter_position",
    "sensor_order",
]
"""The faults that keep a swallow from counting."""
TestFault = Literal["too_few_swallows", "swallowed", "no_abdominal_rise", "not_supine"]
"""Only a further test can have these. They spoil it, as most of those above do."""
Fault = Literal[Harmless, Spoiling]
Standing = Literal["not_wet", "duplicate", "study_closed", "id_taken", "moved", "excluded", "included"]
"""What the study's rules or a clinician made of a swallow, whatever its pressures show."""
NoteCode = Literal[Fault, TestFault, Standing]

FAULTS: tuple[Fault, ...] = get_args(Fault)
SPOILING: tuple[Spoiling, ...] = get_args(Spoiling)
_TEST_FAULTS = get_args(TestFault)


class Note(Record):
    code: NoteCode
    message: str = Field(description="What happened and what to do, in words for the nurse.")

    @property
    def spoils(self) -> bool:
        return self.code in SPOILING or self.code in _TEST_FAULTS
