"""The junction and the upper sphincter during a quiet baseline."""

import numpy as np

from hrm_agent.anatomy.event import Stillness
from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.anatomy.signals import rows, runs, smoothed
from hrm_agent.chicago.thresholds import BASELINE_BREATHS, BASELINE_S
from hrm_agent.domain.further import Baseline
from hrm_agent.domain.notes import Note
from hrm_agent.domain.pressures import RATE_HZ, Array
from hrm_agent.measured import quality
from hrm_agent.measured.bridging import check_sensors
from hrm_agent.measured.junction import Sleeve, junction_at_rest, rounded

_SHORTEST_S = BASELINE_S - 5
"""The mark may come this late in a baseline of full length."""
_FEWEST_QUIET_S = 15
"""A cough is left out, as long as three slow breaths remain."""
_HALF_BREATH_S = 1.5
_UES_CM = (-2, 2)


def examine_baseline(event: Stillness, marks: Landmarks) -> tuple[Baseline | None, list[Note]]:
    """It is measured over its longest stretch with no swallow."""
    field, marked = event.field, rows(event.timing.onset_s)
    stretches = [(marked + start, marked + end) for start, end in runs(event.undisturbed[marked:])]
    first, last = max(stretches, key=lambda each: each[1] - each[0], default=(marked, marked))
    quiet = np.sort(event.rest.quiet[(event.rest.quiet >= first) & (event.rest.quiet < last)])
    if sleeve := Sleeve.of(event, marks):
        quiet = quiet[~sleeve.relaxed()[quiet]]
    notes = [
        *_check_stillness(event, last - first, len(quiet)),
        *check_sensors(event, marks, (first / RATE_HZ, last / RATE_HZ)),
        *([] if marks.crossed else [quality.NOT_ACROSS]),
    ]
    if len(quiet) < rows(_HALF_BREATH_S):
        return None, notes
    time = _whole_breaths(event.rest.breath_mmhg, quiet)
    return Baseline(
        **vars(junction_at_rest(sleeve, marks, time)),
        start_s=time[0] / RATE_HZ,
        end_s=(time[-1] + 1) / RATE_HZ,
        landmarks_cm=marks.published,
        les_length_cm=rounded(marks.les_bottom and marks.les_bottom - marks.les_top),
        ues_mmhg=round(float(field.pressure[time, field.below(marks.ues, _UES_CM)].max(axis=1).mean()), 1),
    ), notes


def _check_stillness(event: Stillness, free_rows: int, quiet_rows: int) -> list[Note]:
    if event.recorded_after_s < _SHORTEST_S:
        return [quality.too_short(event.recorded_after_s, "rest")]
    if free_rows < rows(_SHORTEST_S):
        message = (
            f"The patient swallowed during the baseline, which left {free_rows / RATE_HZ:.0f} s of rest. "
            f"{quality.AGAIN}, and ask for {BASELINE_S} s of quiet breathing."
        )
        return [Note(code="swallowed", message=message)]
    if quiet_rows < rows(_FEWEST_QUIET_S):
        return [quality.coughed("Coughing, straining or venting of the stomach filled much of the baseline.")]
    return []


def _whole_breaths(breath_mmhg: Array, quiet: Array) -> Array:
    """From the start of one breath to the start of another, so that no part of a breath weighs more."""
    breath_mmhg = smoothed(breath_mmhg[quiet], _HALF_BREATH_S)
    starts = [start for start, _ in runs(breath_mmhg > breath_mmhg.mean()) if start]
    whole = quiet[starts[0] : starts[-1]] if len(starts) > BASELINE_BREATHS else quiet
    # Where no breathing shows, noise may cross the mean in a short stretch alone.
    return whole if len(whole) > len(quiet) / 2 else quiet
