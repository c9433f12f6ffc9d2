"""Multiple rapid swallows and the rapid drink. Each swallow holds back the wave of the one before."""

from typing import Any

from hrm_agent.anatomy.event import Event
from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.anatomy.signals import during
from hrm_agent.chicago import thresholds
from hrm_agent.chicago.thresholds import IRP_WINDOW_S, RAPID_SWALLOWS, SHORTEST_AFTER_S, STRAIN_MMHG
from hrm_agent.domain.further import Drink, RapidSwallows
from hrm_agent.domain.notes import Note
from hrm_agent.measured import quality
from hrm_agent.measured.body import body_of
from hrm_agent.measured.bridging import check_sensors
from hrm_agent.measured.contraction import find_contraction
from hrm_agent.measured.fluid import find_fluid
from hrm_agent.measured.junction import Sleeve, is_closed, rounded
from hrm_agent.measured.strain import strain_mmhg
from hrm_agent.measured.swallow import measure_swallow

_LAST_BOLUS_S = 3
"""The last mouthful has filled the esophagus by then, and no wave has yet reached its lower half."""
_FEWEST_GULPS = 5
"""Nobody drinks a whole cup in fewer swallows."""
_MOST_STRAINING_SHARE = 0.25
"""A cough hides little of a drink, unless it fills this share of it."""
_RUN_AGAIN = f"{quality.AGAIN}: {thresholds.RUN_SWALLOWS} swallows, 2 to 3 s apart, and then none."


def examine_rapid_swallows(event: Event, marks: Landmarks) -> tuple[RapidSwallows, list[Note]]:
    timing = event.timing
    span_s = (timing.first_s, timing.onset_s + SHORTEST_AFTER_S)
    cut_short = quality.check_length(event)
    notes = [
        *_check_count(event, RAPID_SWALLOWS, _RUN_AGAIN),
        *quality.check_interruption(timing, _RUN_AGAIN, thresholds.RUN_INTERRUPTED_S),
        *cut_short,
        *check_sensors(event, marks, span_s),
        *quality.check_junction(event, marks),
    ]
    run = _measure_run(event, marks, max(timing.onset_s - timing.first_s, IRP_WINDOW_S))
    dci_after = None if cut_short else measure_swallow(event, marks).dci
    return RapidSwallows(**run, dci_after=dci_after), notes


def examine_drink(event: Event, marks: Landmarks) -> tuple[Drink, list[Note]]:
    """Half of healthy people have no contraction after it, so none is looked for."""
    timing = event.timing
    span_s = (timing.first_s, timing.onset_s + _LAST_BOLUS_S)
    notes = [
        *_check_count(event, _FEWEST_GULPS, f"{quality.AGAIN}: a cup of 200 mL, drunk without stopping."),
        *check_sensors(event, marks, span_s),
        *([] if marks.crossed else [quality.NOT_ACROSS]),
    ]
    if (recorded_s := event.field.duration_s - timing.first_s) < SHORTEST_AFTER_S:
        notes.append(quality.too_short(recorded_s, "rdc"))
    if (strain_mmhg(event, marks)[during(*span_s)] > STRAIN_MMHG).mean() > _MOST_STRAINING_SHARE:
        notes.append(quality.coughed("Coughing or straining filled much of the drink."))
    run = _measure_run(event, marks, thresholds.DRINK_IRP_S)
    return Drink(
        **run,
        duration_s=round(timing.onset_s - timing.first_s, 1),
        pressurized=_is_pressurized(event, marks, during(*span_s), is_closed(run["irp_mmhg"])),
    ), notes


def _measure_run(event: Event, marks: Landmarks, irp_s: float) -> dict[str, Any]:
    """The fields that both tests have."""
    timing, sleeve = event.timing, Sleeve.of(event, marks)
    irp_mmhg = sleeve.irp_mmhg(timing.first_s, irp_s) if sleeve else None
    dci, closed = 0.0, is_closed(irp_mmhg)
    if timing.repeats_s:
        body = body_of(event, marks, during(timing.first_s, timing.onset_s))
        dci = find_contraction(body, find_fluid(body, closed), marks, closed, throughout=True).dci
    swallows_s = [round(at_s, 2) for at_s in (*timing.repeats_s, timing.onset_s)]
    return {
        "start_s": swallows_s[0],
        "end_s": swallows_s[-1],
        "landmarks_cm": marks.published,
        "swallows": len(swallows_s),
        "swallows_s": swallows_s,
        "irp_mmhg": rounded(irp_mmhg),
        "dci_during": round(dci),
    }


def _is_pressurized(event: Event, marks: Landmarks, time: slice, junction_closed: bool) -> bool:
    fluid = find_fluid(body_of(event, marks, time), junction_closed)
    return fluid.nearly_whole_mmhg >= thresholds.DRINK_PRESSURIZED_MMHG


def _check_count(event: Event, fewest: int, advice: str) -> list[Note]:
    count = event.timing.run_length
    message = f"Only {count} swallow{'s' * (count > 1)} came in a row, of at least {fewest}. {advice}"
    return [Note(code="too_few_swallows", message=message)] if count < fewest else []
