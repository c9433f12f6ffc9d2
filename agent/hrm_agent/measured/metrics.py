"""The Chicago measurements of one swallow, given its time zero and its landmarks."""

import numpy as np

from hrm_agent.anatomy.field import Field
from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.anatomy.onset import Timing
from hrm_agent.anatomy.rest import Rest
from hrm_agent.anatomy.signals import held, mean, median, quantile, rows, runs
from hrm_agent.chicago import thresholds
from hrm_agent.chicago.swallow_types import swallow_type
from hrm_agent.chicago.thresholds import CONTOUR_MMHG, FRONT_MMHG, STRAIN_MMHG
from hrm_agent.domain.findings import Measured
from hrm_agent.domain.pressures import RATE_HZ, Array
from hrm_agent.measured.bolus import LONGEST_LIFT_CM, find_bolus

_LONGEST_SWALLOW_S = 20
_DECELERATION_REACH_CM = 3
_CLOSED_MMHG = 10
_RAPID_CM_S = 6
_STALLED_S_PER_CM = 1.4
_LONGEST_PULSE_S = 0.6
_LARGEST_OFFSET_MMHG = 14


def gastric_pressure(field: Field, gastric_cm: float) -> Array:
    """The middle reading of the sensors from the gastric landmark down, so no one offset decides the IRP."""
    return quantile(field.pressure[:, field.between(gastric_cm, gastric_cm + 6)], 0.5, axis=1)


def strain(field: Field, rest: Rest, marks: Landmarks) -> Array:
    """For each row, the rise that the stomach and the chest share, exact wherever it is a strain."""
    if marks.gastric is None:
        return np.zeros(len(field.pressure), np.float32)
    stomach, body = (
        field.between(marks.gastric, field.tip_cm),
        field.between(marks.ues + 4, marks.les_top - 2),
    )
    in_stomach = (field.pressure[:, stomach] - rest.usual_mmhg[stomach]).min(axis=1)
    if in_stomach.max() <= STRAIN_MMHG:
        return np.asarray(in_stomach)
    return np.asarray(
        np.minimum(in_stomach, (field.pressure[:, body] - rest.usual_mmhg[body]).min(axis=1) + 5)
    )


def measure(field: Field, timing: Timing, rest: Rest, marks: Landmarks) -> Measured:
    start = min(rows(timing.onset_s), len(field.pressure) - 1)
    stop = start + rows(_LONGEST_SWALLOW_S)
    if timing.next_s is not None:  # Until then, the next swallow's wave is in the striated muscle.
        stop = min(stop, rows(timing.next_s + 4))
    irp_mmhg, resting_mmhg = _junction_pressures(field, start, rest, marks)

    span = field.between(marks.ues, marks.les_top + 0.99)
    z, pressure = field.positions_cm[span], field.pressure[start:stop, span]
    edges_cm = np.concatenate(([z[0] - 0.5], (z[1:] + z[:-1]) / 2, [max(z[-1] + 0.5, marks.les_top)]))
    level = pressure - np.minimum(rest.usual_mmhg[span] - rest.chest_mmhg, _LARGEST_OFFSET_MMHG)
    inner = field.between(marks.ues + 2.5, marks.les_top - 0.5)
    body = slice(
        min(max(inner.start - span.start, 0), len(z) - 1), min(max(inner.stop - span.start, 1), len(z))
    )
    for edge in (body.start, body.stop - 1):  # A sphincter's fringe is no offset: bolus pressure replaces it.
        level[:, edge] = np.maximum(level[:, edge], pressure[:, edge])
    straining = strain(field, rest, marks)[start:stop] > STRAIN_MMHG
    closed = irp_mmhg is not None and irp_mmhg > _CLOSED_MMHG
    bolus = find_bolus(level[:, body], z[body], straining, rest.chest_mmhg, closed)

    # Muscle is what stands out from the pressure that the body shares, and from the sensor's own pulses.
    own_mmhg = np.minimum(rest.high_mmhg - rest.usual_mmhg, 25) + 3 + rest.usual_mmhg - rest.chest_mmhg
    muscle = pressure > bolus.shared_mmhg[:, None] + own_mmhg[span]
    muscle[:, body] &= ~bolus.trapped
    muscle[:, body.stop :] &= ~bolus.trapped[:, -1:]
    muscle = held(muscle & (pressure > CONTOUR_MMHG), rows(_LONGEST_PULSE_S) + 1)
    contraction = np.where(muscle, pressure, np.float32(CONTOUR_MMHG))

    edges_cm = edges_cm.clip(marks.transition, marks.les_top)
    lengths_cm = edges_cm[1:] - edges_cm[:-1]
    excess = contraction - CONTOUR_MMHG
    first, last = _contraction_rows(excess @ lengths_cm)
    by_sensor = excess[first:last].sum(axis=0) * lengths_cm / RATE_HZ
    dci = float(by_sensor.sum())
    above_lift = float(by_sensor[z < marks.les_top - LONGEST_LIFT_CM].sum())
    if above_lift < min(thresholds.FAILED_DCI, dci / 5) and closed:
        dci = above_lift  # All the rest is a sphincter that never opened, pulled up by shortening.

    contour_mmhg = max(FRONT_MMHG, bolus.compartment_mmhg + 8)
    deceleration = _deceleration(contraction[:last], first, z, marks, contour_mmhg)
    dl_s, deceleration_cm = deceleration if deceleration and dci >= thresholds.FAILED_DCI else (None, None)

    until = max(last, rows(thresholds.IRP_WINDOW_S))
    peaks = (pressure[:until] * ~straining[:until, None]).max(axis=0)
    pulsing = (z > marks.ues + 3) & (z < marks.les_top - 1) & (peaks < rest.high_mmhg[span] + 6)
    pulsing &= rest.high_mmhg[span] > median(rest.high_mmhg[span]) + 6
    break_cm = _longest_break(z, np.where(pulsing, np.minimum(peaks, 10), peaks), marks)

    # The type follows from the numbers as they are published, so that the two never disagree.
    dci, dl_s, break_cm = round(dci), _rounded(dl_s, 2), round(break_cm, 1)
    sleeve = marks.sleeve_cm
    hernia_cm = None
    if marks.les_bottom is not None and marks.diaphragm is not None:
        hernia_cm = max(marks.diaphragm - (marks.les_top + marks.les_bottom) / 2, 0)
    shown = vars(marks) | ({} if sleeve else {"les_top": None})
    return Measured(
        type=swallow_type(dci, dl_s, break_cm),
        pressurization=bolus.pressurization(contracts=dci >= thresholds.FAILED_DCI),
        irp_mmhg=_rounded(irp_mmhg),
        dci=dci,
        dl_s=dl_s,
        break_cm=break_cm,
        onset_s=round(timing.onset_s, 2),
        landmarks_cm={name: _rounded(level_cm) for name, level_cm in shown.items()},
        deceleration_cm=_rounded(deceleration_cm),
        sleeve_cm=sleeve and (round(sleeve[0], 1), round(sleeve[1], 1)),
        raised_bolus_pressure=bolus.highest_mmhg >= thresholds.RAISED_BOLUS_MMHG,
        resting_junction_mmhg=_rounded(resting_mmhg),
        hernia_cm=_rounded(hernia_cm),
    )


def _rounded(value: float | None, digits: int = 1) -> float | None:
    return None if value is None else round(value, digits)


def _junction_pressures(
    field: Field, start: int, rest: Rest, marks: Landmarks
) -> tuple[float | None, float | None]:
    """The IRP and the resting pressure."""
    sleeve = marks.sleeve_cm
    if sleeve is None or marks.gastric is None:
        return None, None
    gastric = gastric_pressure(field, marks.gastric)
    across = field.pressure[:, field.between(*sleeve)].max(axis=1) - gastric
    resting_mmhg = float(mean(across[rest.quiet]))
    window = slice(start, start + rows(thresholds.IRP_WINDOW_S))
    if window.stop > len(across):
        return None, resting_mmhg

    # A sphincter that lifts out of the sleeve leaves an unbroken ridge above it. One that relaxes breaks
    # the ridge, and the running minimum then keeps the arriving contraction out.
    above = field.between(sleeve[0] - LONGEST_LIFT_CM, sleeve[0])
    lifted = (field.pressure[window, above] - rest.usual_mmhg[above]).max(axis=1) + rest.chest_mmhg
    sleeved, lifted = across[window], lifted - gastric[window]
    ridge = np.minimum.accumulate(np.maximum(lifted, sleeved))
    # Once the sphincter has plainly left the sleeve, a dip on its way between two sensors is not held on to.
    left = (ridge > _CLOSED_MMHG) & (sleeved < 0.6 * ridge)
    ridge = np.where(left, np.minimum(lifted, np.maximum(ridge, resting_mmhg)), ridge)
    lowest = np.sort(np.maximum(sleeved, ridge))[: rows(thresholds.IRP_LOWEST_S)]
    return float(mean(lowest)), resting_mmhg


def _contraction_rows(strength: Array) -> tuple[int, int]:
    """The swallow's own contraction, less the tail of the last one and any secondary wave after it."""
    bursts = [(first, last) for first, last in runs(strength > 3) if first > 0 or last > rows(3)]
    if not bursts or bursts[0][0] > rows(12):
        return 0, 0
    first, last = bursts[0]
    for begins, ends in bursts[1:]:
        if begins > rows(thresholds.IRP_WINDOW_S) and begins - last > rows(1.5):
            break
        last = ends
    return first, last


def _deceleration(
    contraction: Array, first: int, z: Array, marks: Landmarks, contour_mmhg: float
) -> tuple[float, float] | None:
    """The time and the level at which the front slows, or None where no front gets near the sphincter."""
    above = contraction[first:] >= contour_mmhg
    if len(above) < 2:
        return None
    near = (z >= max(marks.les_top - 9, marks.transition)) & (z <= marks.les_top) & above.any(axis=0)
    sensors = (near & ~(above[0] & (first == 0))).nonzero()[0]
    top_cm = marks.les_top - _DECELERATION_REACH_CM
    if len(sensors) == 0 or z[sensors[-1]] < top_cm - 2:
        return None
    row = first + above[:, sensors].argmax(axis=0)
    now, before = contraction[row, sensors], contraction[np.maximum(row - 1, 0), sensors]
    front_s = (row + 0.5 - (now - contour_mmhg) / np.maximum(now - before, 1e-3)).clip(0) / RATE_HZ
    # A long wait between the contour and the upstroke means that the contour was crossed by something else.
    risen = above[:, sensors]
    first_rise = np.logical_and.accumulate(risen == np.logical_or.accumulate(risen))
    own = contraction[first:, sensors] * first_rise
    upstroke_s = (first + (own >= 0.6 * own.max(axis=0)).argmax(axis=0)) / RATE_HZ
    front_s = np.where(upstroke_s - front_s > 1.5, upstroke_s - 0.6, front_s)
    # Pressure that shows up below the front ahead of it is bolus or a lifted sphincter.
    front_s, z = np.maximum.accumulate(front_s), z[sensors]
    # Where a rapid front all but stops, it has met a lifted sphincter, which then sinks back.
    stops = front_s[1:] - front_s[:-1] > _STALLED_S_PER_CM * np.maximum(z[1:] - z[:-1], 1)
    stops &= ((z >= top_cm - 2.5) & (z - z[0] > _RAPID_CM_S * (front_s - front_s[0])))[:-1]
    if stops.any():
        front_s, z = front_s[: stops.argmax() + 1], z[: stops.argmax() + 1]
    if z[-1] <= top_cm or len(z) < 3:
        return float(front_s[-1]), float(z[-1])
    knees_cm = np.arange(max(top_cm, z[0]), z[-1] + 0.01, 0.5)
    knees_s = np.interp(knees_cm, z, front_s)
    knee = int((np.interp(knees_cm, z[[0, -1]], front_s[[0, -1]]) - knees_s).argmax())
    return float(knees_s[knee]), float(knees_cm[knee])


def _longest_break(z: Array, peaks: Array, marks: Landmarks) -> float:
    step_cm = 0.1
    along = np.interp(np.arange(marks.ues, marks.les_top, step_cm), z, peaks)
    return step_cm * max((end - start for start, end in runs(along < CONTOUR_MMHG)), default=0)
