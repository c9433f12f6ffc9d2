"""What the user says about files that do not say it themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.domain.pressures import MMHG_PER, Unit
from hrm_agent.domain.vocabulary import SYSTEMS, System
from hrm_agent.errors import HrmError
from hrm_agent.recordings.catheters import impedance_positions, sensor_positions
from hrm_agent.recordings.lexicon import load_lexicon
from hrm_agent.recordings.positions import Plan


@dataclass(frozen=True)
class Options:
    system: System | None = None
    sensor_positions: str | Sequence[float] | None = None
    """A catheter's name, or distances in cm from the top sensor."""
    positions: str | None = None
    """Such as `supine:10,upright:5`."""
    ignore_markers: bool = False
    unit: Unit | None = None
    words: Path | None = None
    """A file with the lab's own words for annotations and columns."""
    room: Criteria | None = None
    """The lab's settings, which hold for files of that system."""
    impedance_positions: str | Sequence[float] | None = None
    """In cm, measured like `sensor_positions`."""

    def __post_init__(self) -> None:
        """Refuses a mistake once, and not for each file of a folder."""
        if self.system not in (None, *SYSTEMS):
            raise HrmError(f"The system must be one of {', '.join(SYSTEMS)}.")
        if self.sensor_positions is not None:
            sensor_positions(self.sensor_positions)
        self.channels_cm()
        if self.positions:
            Plan.parse(self.positions)
        if self.unit not in (None, *MMHG_PER):
            raise HrmError(f"The unit must be one of {', '.join(MMHG_PER)}.")
        if self.words:
            load_lexicon(self.words)

    def channels_cm(self) -> tuple[float, ...] | None:
        """The impedance positions, from the top sensor."""
        given = self.impedance_positions
        return None if given is None else impedance_positions(given, self.sensor_positions)

    def criteria(self, system: System) -> Criteria:
        return self.room if self.room and self.room.system == system else Criteria(system)
