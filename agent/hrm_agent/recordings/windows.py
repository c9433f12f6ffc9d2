"""The window of each kind of event, within the limits of a message."""

import math
from collections.abc import Collection
from dataclasses import replace

from hrm_agent.contract.messages import MAX_DURATION_S, MAX_MESSAGE_BYTES
from hrm_agent.domain.pressures import Pressures
from hrm_agent.domain.vocabulary import BOLUS_NAMES, Bolus
from hrm_agent.recordings.annotations import Mark, clock
from hrm_agent.recordings.cutting import AFTER_S, BEFORE_S, cut

CLEAR_S = 1
"""A window stops this far short of the next event."""
LONGEST_BASELINE_S = 58
"""With the stretch before its mark, its window is a minute long."""
_AROUND_S: dict[Bolus, tuple[float, float]] = {
    "rest": (2, 0),
    "leg_raise": (10, 15),
    "mrs": (BEFORE_S, AFTER_S),
    "rdc": (BEFORE_S, AFTER_S),
}
"""What is kept before a test's start, and after its end."""
_SHORTEST_RUN_S = 35
"""From the first swallow. It holds the drink's IRP, and a run whose later swallows were not seen."""
_SAMPLE_BYTES = 4 * 4 / 3
"""A float32 in base64."""
_HEADER_BYTES = 8192
_SLOWER_HZ = (100, 50)
"""The last fits the longest window of the largest catheter."""


def window_of(
    whole: Pressures, mark: Mark, marks: Collection[Mark], notices: list[str]
) -> tuple[Pressures, float]:
    """An event's pressures, and where they start in the recording."""
    if mark.is_one_swallow:
        window, start_s = cut(whole, mark.at_s)
    else:
        window, start_s = cut(whole, mark.at_s, *_reach_s(mark, marks, notices))
    return _within_a_message(window, notices), start_s


def _reach_s(test: Mark, marks: Collection[Mark], notices: list[str]) -> tuple[float, float]:
    before_s, after_s = _AROUND_S[test.bolus]
    wanted_s = max(test.lasts_s + after_s, _SHORTEST_RUN_S if test.is_run else 0)
    next_s = min((m.at_s for m in marks if not m.is_one_swallow and m.at_s > test.until_s), default=math.inf)
    wanted_s = min(wanted_s, next_s - CLEAR_S - test.at_s)
    # A second is spared for rounding.
    allowed_s = MAX_DURATION_S - before_s - 1
    if wanted_s > allowed_s:
        notices.append(
            f"{BOLUS_NAMES[test.bolus]} at {clock(test.at_s)}: its window was cut short, since one holds "
            f"{MAX_DURATION_S} s."
        )
    return before_s, max(min(wanted_s, allowed_s), CLEAR_S)


def _within_a_message(window: Pressures, notices: list[str]) -> Pressures:
    """The readers work at a lower rate still, so a slower window loses nothing that they use."""
    columns = len(window.sensor_positions_cm) + (len(z.positions_cm) if (z := window.impedance) else 0)
    fastest_hz = (MAX_MESSAGE_BYTES - _HEADER_BYTES) / (_SAMPLE_BYTES * columns * window.duration_s)
    if window.sample_rate_hz <= fastest_hz:
        return window
    rate_hz = next(each for each in _SLOWER_HZ if each <= fastest_hz)
    notice = f"Windows that are too large for one message were averaged down to {rate_hz} Hz."
    notices += [notice] * (notice not in notices)
    pressure, impedance = window.resampled(rate_hz), window.resampled_impedance(rate_hz)
    return replace(window, pressure=pressure, sample_rate_hz=rate_hz, impedance=impedance)
