"""The Chicago measurements of a single swallow, given its time zero and its landmarks."""

from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.anatomy.window import Event
from hrm_agent.chicago.swallow_types import swallow_type
from hrm_agent.chicago.thresholds import FAILED_DCI, RAISED_BOLUS_MMHG
from hrm_agent.domain.findings import Measured
from hrm_agent.measured.body import body_of
from hrm_agent.measured.contraction import find_contraction, longest_break_cm
from hrm_agent.measured.fluid import Fluid, find_fluid
from hrm_agent.measured.junction import measure_junction
from hrm_agent.measured.latency import find_deceleration


def measure_swallow(event: Event, marks: Landmarks, fluid: Fluid | None = None) -> Measured:
    """Only the simulator knows the `fluid` beforehand."""
    junction, body = measure_junction(event, marks), body_of(event, marks)
    fluid = fluid or find_fluid(body, junction.closed)
    contraction = find_contraction(body, fluid, marks, junction.closed)

    # The type follows from the numbers as they are published, so that the two never disagree.
    dci = round(contraction.dci)
    contracts, sleeve = dci >= FAILED_DCI, marks.sleeve_cm
    break_cm = round(longest_break_cm(body, contraction, marks), 1) if contracts else None
    slows = (
        find_deceleration(contraction, body.positions_cm, marks, fluid.compartment.mmhg)
        if contracts
        else None
    )
    dl_s = round(slows.latency_s, 2) if slows else None
    return Measured(
        type=swallow_type(dci, dl_s, break_cm),
        pressurization=fluid.pressurization(contracts),
        irp_mmhg=_rounded(junction.irp_mmhg),
        dci=dci,
        dl_s=dl_s,
        break_cm=break_cm,
        onset_s=round(event.timing.onset_s, 2),
        landmarks_cm=marks.published,
        deceleration_cm=round(slows.level_cm, 1) if slows else None,
        sleeve_cm=sleeve and (round(sleeve[0], 1), round(sleeve[1], 1)),
        raised_bolus_pressure=fluid.highest_mmhg >= RAISED_BOLUS_MMHG,
        resting_junction_mmhg=_rounded(junction.resting_mmhg),
        hernia_cm=_rounded(marks.hernia_cm),
    )


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 1)
