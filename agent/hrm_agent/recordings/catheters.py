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
    positions_cm = _sensor_levels(catheter)
    return tuple(round(each - positions_cm[0], 6) for each in positions_cm)


def impedance_positions(
    channels: str | Sequence[float], catheter: str | Sequence[float] | None
) -> tuple[float, ...]:
    """Each channel's distance from the top sensor. They are given on the same scale as the sensors."""
    top_cm = _sensor_levels(catheter)[0] if catheter is not None else 0
    return tuple(round(each - top_cm, 6) for each in _levels(channels, "impedance", "1,3,5,..."))


def _sensor_levels(catheter: str | Sequence[float]) -> list[float]:
    given = CATHETERS.get(catheter, catheter) if isinstance(catheter, str) else catheter
    return _levels(given, "sensor", f"0,2,4,..., or one of {', '.join(CATHETERS)}.")


def _levels(given: str | Sequence[float], kind: str, example: str) -> list[float]:
    try:
        positions_cm = [float(each) for each in (given.split(",") if isinstance(given, str) else given)]
    except ValueError:
        positions_cm = []
    if not positions_cm:
        raise HrmError(f"Give the {kind} positions in cm, such as {example}")
    if not all(-math.inf < above < below < math.inf for above, below in itertools.pairwise(positions_cm)):
        raise HrmError(f"The {kind} positions must increase, in cm from the top sensor down.")
    return positions_cm
