"""The strength of a swallow's contraction, and the breaks in it."""

from dataclasses import dataclass

import numpy as np

from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.anatomy.signals import held, rows, runs
from hrm_agent.chicago.thresholds import CONTOUR_MMHG, FAILED_DCI, IRP_WINDOW_S
from hrm_agent.domain.pressures import RATE_HZ, Array
from hrm_agent.measured.body import Body
from hrm_agent.measured.fluid import Fluid
from hrm_agent.measured.junction import LONGEST_LIFT_CM

_HIGHEST_PULSE_MMHG = 25
"""A vessel presses no harder than this, so a wider resting range holds something else."""
_STANDS_OUT_MMHG = 3
_SHORTEST_CONTRACTION_S = 0.7
"""A heartbeat is over sooner."""
_SENSOR_REACH_CM = 0.5
"""The sensor at either end speaks for this much beyond itself."""

_BURST_MMHG_CM = 3
"""With less than this above the contour along the whole body, nothing is contracting."""
_LAST_WAVE_S = 3
"""A wave that is under way at time zero, and over by this time, belongs to the swallow before."""
_LATEST_START_S = 12
_SECONDARY_PAUSE_S = 1.5
"""A late wave after a pause this long is a secondary one, which no swallow set off."""
_LIFTED_SHARE = 0.8
"""With this share of a slight DCI within reach of a closed sphincter, it is the sphincter's."""

_VESSEL_MMHG = 6
"""A sensor on a vessel rests this much above the others, and a wave must lift it this much further."""
_VESSEL_CLEAR_OF_UES_CM, _VESSEL_CLEAR_OF_LES_CM = 3, 1
_BREAK_STEP_CM = 0.1


@dataclass(frozen=True, eq=False)
class Contraction:
    muscle_mmhg: Array
    """The body's pressures up to the contraction's end, and the contour's wherever muscle gives none."""
    first_row: int
    dci: float


def find_contraction(
    body: Body, fluid: Fluid, marks: Landmarks, junction_closed: bool, *, throughout: bool = False
) -> Contraction:
    """`throughout` takes all that the muscle does in the body's rows, and not one swallow's wave."""
    muscle_mmhg = np.where(_is_muscle(body, fluid), body.pressure, np.float32(CONTOUR_MMHG))
    excess = (muscle_mmhg - CONTOUR_MMHG) * _lengths_cm(body.positions_cm, marks)
    first, last = (0, len(excess)) if throughout else _own_rows(excess.sum(axis=1))
    by_sensor = excess[first:last].sum(axis=0) / RATE_HZ
    dci = float(by_sensor.sum())
    above_lift = float(by_sensor[body.positions_cm < marks.les_top - LONGEST_LIFT_CM].sum())
    lifted_only = junction_closed and above_lift < min(FAILED_DCI, (1 - _LIFTED_SHARE) * dci)
    return Contraction(muscle_mmhg[:last], first, above_lift if lifted_only else dci)


def longest_break_cm(body: Body, contraction: Contraction, marks: Landmarks) -> float:
    until = max(len(contraction.muscle_mmhg), rows(IRP_WINDOW_S))
    peaks_mmhg = (body.pressure[:until] * ~body.straining[:until, None]).max(axis=0)
    peaks_mmhg[_only_pulses(body, peaks_mmhg, marks)] = CONTOUR_MMHG / 2
    along = np.interp(np.arange(marks.ues, marks.les_top, _BREAK_STEP_CM), body.positions_cm, peaks_mmhg)
    return _BREAK_STEP_CM * max((end - start for start, end in runs(along < CONTOUR_MMHG)), default=0)


def _is_muscle(body: Body, fluid: Fluid) -> Array:
    """Muscle stands out from the pressure that the body shares, and from the sensor's own pulses."""
    pulse_mmhg = np.minimum(body.high_mmhg - body.resting_mmhg, _HIGHEST_PULSE_MMHG)
    own_mmhg = body.resting_mmhg - body.chest_mmhg + pulse_mmhg + _STANDS_OUT_MMHG
    muscle = body.pressure > np.maximum(fluid.shared_mmhg[:, None] + own_mmhg, CONTOUR_MMHG)
    muscle[:, body.lumen] &= ~fluid.compartment.trapped
    muscle[:, body.lumen.stop :] &= ~fluid.compartment.trapped[:, -1:]
    return held(muscle, _SHORTEST_CONTRACTION_S)


def _lengths_cm(z: Array, marks: Landmarks) -> Array:
    """How much of the smooth muscle each sensor speaks for."""
    end_cm = max(z[-1] + _SENSOR_REACH_CM, marks.les_top)
    edges_cm = np.concatenate(([z[0] - _SENSOR_REACH_CM], (z[1:] + z[:-1]) / 2, [end_cm]))
    return np.diff(edges_cm.clip(marks.transition, marks.les_top))


def _own_rows(strength: Array) -> tuple[int, int]:
    """The swallow's own contraction, less the tail of the last one and any secondary wave after it."""
    bursts = [
        (start, end) for start, end in runs(strength > _BURST_MMHG_CM) if start or end > rows(_LAST_WAVE_S)
    ]
    if not bursts or bursts[0][0] > rows(_LATEST_START_S):
        return 0, 0
    first, last = bursts[0]
    for start, end in bursts[1:]:
        if start > rows(IRP_WINDOW_S) and start - last > rows(_SECONDARY_PAUSE_S):
            break
        last = end
    return first, last


def _only_pulses(body: Body, peaks_mmhg: Array, marks: Landmarks) -> Array:
    """A vessel that crosses the contour does not bridge a break."""
    z = body.positions_cm
    inside = (z > marks.ues + _VESSEL_CLEAR_OF_UES_CM) & (z < marks.les_top - _VESSEL_CLEAR_OF_LES_CM)
    on_vessel = inside & (body.high_mmhg > np.median(body.high_mmhg) + _VESSEL_MMHG)
    return np.asarray(on_vessel & (peaks_mmhg < body.high_mmhg + _VESSEL_MMHG))
