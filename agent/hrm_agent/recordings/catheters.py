"""Common sensor layouts by name, so that nobody has to type them."""

import itertools
import math
from collections.abc import Sequence

from hrm_agent.errors import HrmError

# Named for their geometry: makers sell several layouts under one name.
CATHETERS: dict[str, tuple[float, ...]] = {
    "solid-state-36": tuple(range(36)),
    "solid-state-32": tuple(range(32)),
    "water-perfused-22": (*range(0, 30, 2), *range(30, 36), 40),
}
MANOVIEW_CHANNELS_CM: tuple[float, ...] = tuple(range(1, 36, 2))
"""Where the 18 impedance channels of a ManoView export usually lie. The file does not say."""


def sensor_positions(catheter: str | Sequence[float]) -> tuple[float, ...]:
    """Each sensor's distance from the top one, from a catheter's name or from positions in cm."""
    given = CATHETERS.get(catheter) or catheter.split(",") if isinstance(catheter, str) else catheter
    try:
        positions_cm = [float(each) for each in given]
    except ValueError:
        raise HrmError(
            f"Give the sensor positions in cm, such as 0,2,4,..., or one of {', '.join(CATHETERS)}."
        ) from None
    if not all(-math.inf < above < below < math.inf for above, below in itertools.pairwise(positions_cm)):
        raise HrmError("The sensor positions must increase, in cm from the top sensor down.")
    return tuple(round(each - positions_cm[0], 6) for each in positions_cm)
