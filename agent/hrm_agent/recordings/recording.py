"""One export, whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass

from hrm_agent.domain.pressures import Floats
from hrm_agent.domain.vocabulary import System
from hrm_agent.recordings.annotations import Annotation
from hrm_agent.recordings.impedance import Channels


@dataclass(frozen=True, eq=False)
class Recording:
    pressure: Floats
    """Samples x sensors, in the file's unit, top sensor first. NaN is a missing sample."""
    sample_rate_hz: float
    markers_s: Sequence[float] = ()
    annotations: Sequence[Annotation] = ()
    system: System | None = None
    """None, like the sensor positions, where the file leaves it open."""
    sensor_positions_cm: tuple[float, ...] | None = None
    units: frozenset[str] = frozenset()
    """The units that the file names for its pressures."""
    impedance: Channels | None = None
    notices: Sequence[str] = ()
    cut_off: str | None = None
    """The sign, if there is one, that the file was not saved to its end."""
    may_go_on: bool = False
    """It shows a sign of being unfinished that a whole file may show too, as after trimming by hand."""
    annotated_last: bool = False
    """Its annotations follow its samples, so it may stop anywhere among them."""
