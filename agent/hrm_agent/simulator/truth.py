"""The right answers for a simulated swallow, from what the simulator knows and a reader must find."""

from dataclasses import replace

import numpy as np

from hrm_agent.anatomy.event import Event
from hrm_agent.anatomy.field import Field
from hrm_agent.anatomy.landmarks import Landmarks, gastric_level
from hrm_agent.anatomy.signals import held, rows
from hrm_agent.anatomy.timing import Timing
from hrm_agent.chicago.thresholds import FAILED_DCI, PRESSURIZED_FOR_S
from hrm_agent.domain.findings import Measured
from hrm_agent.domain.pressures import Array, Pressures
from hrm_agent.measured.body import Body, body_of
from hrm_agent.measured.compartment import SHORTEST_CM, Compartment
from hrm_agent.measured.fluid import find_fluid
from hrm_agent.measured.swallow import measure_swallow
from hrm_agent.simulator.effort import Effort
from hrm_agent.simulator.patient import Anatomy


def true_measures(
    clean: Pressures, in_bolus: Array, anatomy: Anatomy, effort: Effort, onset_s: float
) -> Measured:
    """`clean` has the sensors' offsets but no noise, and `in_bolus` is of the same shape."""
    field = Field(clean.resampled(), clean.sensor_positions_cm)
    later = [onset_s + at_s for at_s in effort.onsets_s if at_s > 0]
    earlier = tuple(onset_s + at_s for at_s in effort.onsets_s if at_s < 0)
    event = Event(field, anatomy.ues_cm, Timing(onset_s, min(later, default=None), earlier))
    marks = Landmarks(
        ues=anatomy.ues_cm,
        transition=anatomy.transition_cm,
        les_top=anatomy.les_top_cm,
        les_bottom=anatomy.les_bottom_cm,
        diaphragm=anatomy.diaphragm_cm,
        inversion=anatomy.inversion_cm,
        gastric=gastric_level(anatomy.les_bottom_cm, anatomy.diaphragm_cm, field.tip_cm),
    )
    if effort.pressurized_mmhg is not None or effort.dci < FAILED_DCI:
        return measure_swallow(event, marks)
    mask = in_bolus[:: len(in_bolus) // len(field.pressure)]
    body = body_of(event, marks)
    compartment = _compartment(body, mask[rows(onset_s) :][: len(body.pressure)], field.positions_cm)
    seen = find_fluid(body, junction_closed=False)
    whole_mmhg = min(seen.whole_mmhg, compartment.mmhg)
    fluid = replace(seen, whole_mmhg=whole_mmhg, nearly_whole_mmhg=whole_mmhg, compartment=compartment)
    return measure_swallow(event, marks, fluid)


def _compartment(body: Body, in_bolus: Array, positions_cm: Array) -> Compartment:
    z = body.positions_cm[body.lumen]
    trapped = in_bolus[:, positions_cm.searchsorted(z)]
    long = np.where(trapped, z, -np.inf).max(axis=1) - np.where(trapped, z, np.inf).min(axis=1) >= SHORTEST_CM
    long &= ~body.straining
    mmhg = np.zeros(len(trapped))
    mmhg[long] = np.nanmedian(np.where(trapped, body.levelled, np.nan)[long], axis=1)
    return Compartment(float(held(mmhg, PRESSURIZED_FOR_S).max()), trapped)
