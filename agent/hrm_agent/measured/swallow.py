"""The Chicago measurements of a single swallow, given its time zero and its landmarks."""

from hrm_agent.anatomy.event import Event
from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.chicago.swallow_types import swallow_type
from hrm_agent.chicago.thresholds import FAILED_DCI, RAISED_BOLUS_MMHG
from hrm_agent.domain.findings import Measured
from hrm_agent.measured.body import body_of
from hrm_agent.measured.contraction import find_contraction, longest_break_cm
from hrm_agent.measured.fluid import Fluid, find_fluid
from hrm_agent.measured.junction import Sleeve, is_closed, junction_at_rest, rounded
from hrm_agent.measured.latency import find_deceleration


def measure_swallow(event: Event, marks: Landmarks, fluid: Fluid | None = None) -> Measured:
    """Only the simulator knows the `fluid` beforehand."""
    across, body = Sleeve.of(event, marks), body_of(event, marks)
    irp_mmhg = across.irp_mmhg(event.timing.onset_s) if across else None
    resting = junction_at_rest(across, marks, event.rest.quiet)
    fluid = fluid or find_fluid(body, is_closed(irp_mmhg))
    contraction = find_contraction(body, fluid, marks, is_closed(irp_mmhg))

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
        irp_mmhg=rounded(irp_mmhg),
        dci=dci,
        dl_s=dl_s,
        break_cm=break_cm,
        onset_s=round(event.timing.onset_s, 2),
        landmarks_cm=marks.published,
        deceleration_cm=round(slows.level_cm, 1) if slows else None,
        sleeve_cm=sleeve and (round(sleeve[0], 1), round(sleeve[1], 1)),
        raised_bolus_pressure=fluid.highest_mmhg >= RAISED_BOLUS_MMHG,
        resting_junction_mmhg=resting.mean_mmhg,
        hernia_cm=resting.hernia_cm,
        end_expiratory_mmhg=resting.end_expiratory_mmhg,
        contractile_integral_mmhg_cm=resting.contractile_integral_mmhg_cm,
    )
