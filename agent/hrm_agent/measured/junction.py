"""The pressure across the junction, at rest and as it relaxes."""

import numpy as np

from hrm_agent.anatomy.event import Event
from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.anatomy.signals import during, held, highest_near, rows, smoothed
from hrm_agent.chicago.further import junction_type
from hrm_agent.chicago.thresholds import IRP_LOWEST_S, IRP_WINDOW_S
from hrm_agent.domain.further import Junction
from hrm_agent.domain.pressures import Array

LONGEST_LIFT_CM = 5
"""The esophagus shortens as it contracts, and pulls the sphincter up by as much as this."""
_CLOSED_MMHG = 10
"""A junction that stays this far above the stomach has not opened."""
_LEFT_SHARE = 0.6
"""The sphincter has left the sleeve once that reads under this share of it."""
_STOMACH_CM = (0, 6)
"""The median over this span below the gastric landmark keeps one offset sensor from deciding the IRP."""
_BREATH_S, _USUAL_TONE_SHARE = 4, 0.8
"""The sphincter's tone is a mean over this long. It is under its usual one for this share of a rest."""
_RELAXED_SHARE, _RELAXED_S, _LEAST_TONE_MMHG = 0.35, 5, 6
"""That tone does not wander under this share of itself for this long, unless it is under this much anyway."""


class Sleeve:
    """The sensors across the junction of a catheter that has crossed it, read against the stomach."""

    def __init__(self, event: Event, span_cm: tuple[float, float], gastric_cm: float) -> None:
        self._event, self._span_cm = event, span_cm
        field = event.field
        self.gastric_mmhg = np.median(field.pressure[:, field.below(gastric_cm, _STOMACH_CM)], axis=1)
        self._highest_mmhg = field.pressure[:, field.between(*span_cm)].max(axis=1) - self.gastric_mmhg

    @classmethod
    def of(cls, event: Event, marks: Landmarks) -> Sleeve | None:
        span_cm = marks.sleeve_cm
        return None if span_cm is None or marks.gastric is None else cls(event, span_cm, marks.gastric)

    def mean_mmhg(self, time: Array) -> float:
        return float(self._highest_mmhg[time].mean())

    def relaxed(self) -> Array:
        """The rows in which the sphincter has let go by itself, as it does to vent the stomach."""
        tone_mmhg = smoothed(self._highest_mmhg, _BREATH_S)
        usual_mmhg = np.quantile(tone_mmhg, _USUAL_TONE_SHARE)
        low = held(tone_mmhg < _RELAXED_SHARE * usual_mmhg, _RELAXED_S) & (usual_mmhg > _LEAST_TONE_MMHG)
        return highest_near(low, _BREATH_S / 2, _BREATH_S / 2)

    def end_expiratory_mmhg(self, time: Array) -> float:
        return self.mean_mmhg(self._event.rest.breath_ends(time)[0])

    def integral_mmhg_cm(self, time: Array) -> float:
        """The pressure above the stomach's, summed along the junction, as a mean over these rows."""
        field = self._event.field
        z = field.positions_cm
        edges_cm = np.concatenate((z[:1], (z[1:] + z[:-1]) / 2, z[-1:])).clip(*self._span_cm)
        above_mmhg = np.maximum(field.pressure[time] - self.gastric_mmhg[time, None], 0)
        return float(above_mmhg.mean(axis=0) @ np.diff(edges_cm))

    def irp_mmhg(self, start_s: float, length_s: float = IRP_WINDOW_S) -> float | None:
        """None where under IRP_WINDOW_S was recorded."""
        field, rest, window = self._event.field, self._event.rest, during(start_s, start_s + length_s)
        if rows(start_s + IRP_WINDOW_S) > len(field.pressure):
            return None
        above = field.below(self._span_cm[0], (-LONGEST_LIFT_CM, 0))
        risen = (field.pressure[window, above] - rest.usual_mmhg[above]).max(axis=1)
        lifted = risen + rest.chest_mmhg - self.gastric_mmhg[window]
        across = _following_the_lift(self._highest_mmhg[window], lifted, self.mean_mmhg(rest.quiet))
        return float(np.sort(across)[: rows(IRP_LOWEST_S)].mean())


def is_closed(irp_mmhg: float | None) -> bool:
    return irp_mmhg is not None and irp_mmhg > _CLOSED_MMHG


def junction_at_rest(sleeve: Sleeve | None, marks: Landmarks, time: Array) -> Junction:
    """Over these rows."""
    if sleeve is None:
        return Junction()
    hernia_cm = rounded(marks.hernia_cm)
    return Junction(
        type=junction_type(hernia_cm),
        hernia_cm=hernia_cm,
        end_expiratory_mmhg=rounded(sleeve.end_expiratory_mmhg(time)),
        mean_mmhg=rounded(sleeve.mean_mmhg(time)),
        contractile_integral_mmhg_cm=rounded(sleeve.integral_mmhg_cm(time)),
    )


def rounded(value: float | None) -> float | None:
    """As it is published."""
    return None if value is None else round(value, 1)


def _following_the_lift(sleeved: Array, lifted: Array, resting_mmhg: float) -> Array:
    """A sphincter that lifts out of the sleeve leaves an unbroken ridge above it.

    One that relaxes breaks the ridge, and the running minimum then keeps the arriving contraction out.
    """
    ridge = np.minimum.accumulate(np.maximum(lifted, sleeved))
    # Once the sphincter has plainly left the sleeve, a dip on its way between two sensors is not held on to.
    left = (ridge > _CLOSED_MMHG) & (sleeved < _LEFT_SHARE * ridge)
    ridge = np.where(left, np.minimum(lifted, np.maximum(ridge, resting_mmhg)), ridge)
    return np.asarray(np.maximum(sleeved, ridge))
