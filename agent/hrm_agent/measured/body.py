"""The part of a window that lies between the sphincters, from time zero on."""

from dataclasses import dataclass

import numpy as np

from hrm_agent.anatomy.event import Event
from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.anatomy.signals import during
from hrm_agent.anatomy.timing import Timing
from hrm_agent.chicago.thresholds import STRAIN_MMHG
from hrm_agent.domain.pressures import Array
from hrm_agent.measured.strain import strain_mmhg

_LONGEST_SWALLOW_S = 20
_STRIATED_S = 4
"""The next swallow's wave stays this long in the striated muscle, where it adds nothing to this one."""
_PAST_LES_TOP_CM = 0.99
"""A sensor under 1 cm into the sphincter also speaks for the end of the body."""
_CLEAR_OF_UES_CM, _CLEAR_OF_LES_CM = 2.5, 0.5


@dataclass(frozen=True, eq=False)
class Body:
    positions_cm: Array
    pressure: Array
    resting_mmhg: Array
    """Each sensor's, like `high_mmhg`."""
    high_mmhg: Array
    chest_mmhg: float
    lumen: slice
    """The sensors that are clear of both sphincters."""
    straining: Array
    """The rows of a cough or a strain."""

    @property
    def levelled(self) -> Array:
        """The lumen's pressures without each sensor's offset, so that the sensors in one fluid read alike."""
        offsets_mmhg = self.resting_mmhg[self.lumen] - self.chest_mmhg
        # The fringe of a sphincter is no offset, since bolus pressure replaces it.
        offsets_mmhg[[0, -1]] = np.minimum(offsets_mmhg[[0, -1]], 0)
        return np.asarray(self.pressure[:, self.lumen] - offsets_mmhg)


def swallow_span(timing: Timing) -> slice:
    """The rows in which the pressures are this swallow's doing."""
    end_s = min(timing.onset_s + _LONGEST_SWALLOW_S, (timing.next_s or np.inf) + _STRIATED_S)
    return during(timing.onset_s, end_s)


def body_of(event: Event, marks: Landmarks, time: slice | None = None) -> Body:
    """`time` gives other rows than the swallow's own."""
    field, rest, time = event.field, event.rest, time or swallow_span(event.timing)
    span = field.between(marks.ues, marks.les_top + _PAST_LES_TOP_CM)
    z = field.positions_cm[span]
    clear = np.flatnonzero((z >= marks.ues + _CLEAR_OF_UES_CM) & (z <= marks.les_top - _CLEAR_OF_LES_CM))
    return Body(
        z,
        field.pressure[time, span],
        rest.usual_mmhg[span],
        rest.high_mmhg[span],
        rest.chest_mmhg,
        slice(clear[0], clear[-1] + 1) if len(clear) else slice(0, len(z)),
        strain_mmhg(event, marks)[time] > STRAIN_MMHG,
    )
