"""What the user says about files that do not say it themselves."""

from collections.abc import Sequence
from dataclasses import dataclass

from hrm_agent.domain.vocabulary import SYSTEMS, System
from hrm_agent.errors import HrmError
from hrm_agent.recordings.catheters import sensor_positions
from hrm_agent.recordings.positions import Plan


@dataclass(frozen=True)
class Options:
    system: System | None = None
    sensor_positions: str | Sequence[float] | None = None
    """A catheter's name, or distances in cm from the top sensor."""
    positions: str | None = None
    """Such as `supine:10,upright:5`."""
    ignore_markers: bool = False

    def __post_init__(self) -> None:
        """Refuses a mistake once, and not for each file of a folder."""
        if self.system not in (None, *SYSTEMS):
            raise HrmError(f"The system must be one of {', '.join(SYSTEMS)}.")
        if self.sensor_positions is not None:
            sensor_positions(self.sensor_positions)
        if self.positions:
            Plan.parse(self.positions)
