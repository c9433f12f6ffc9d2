"""One export, whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass

from hrm_agent.domain.pressures import Floats
from hrm_agent.domain.vocabulary import System
from hrm_agent.recordings.annotations import Annotation


@dataclass(frozen=True, eq=False)
class Recording:
    pressure: Floats
    """Samples x sensors, in mmHg, top sensor first. NaN is a missing sample."""
    sample_rate_hz: float
    markers_s: Sequence[float] = ()
    annotations: Sequence[Annotation] = ()
    system: System | None = None
    """None, like the sensor positions, where the file leaves it open."""
    sensor_positions_cm: tuple[float, ...] | None = None
    cut_off: str | None = None
    """The sign, if there is one, that the file was not saved to its end."""
