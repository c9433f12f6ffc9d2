"""The measured reading of one event, by its kind and its study's landmarks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from hrm_agent.anatomy.event import Event, Stillness
from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.anatomy.placing import move
from hrm_agent.anatomy.survey import Placement, survey
from hrm_agent.anatomy.window import Window
from hrm_agent.chicago.further import is_effective
from hrm_agent.domain.findings import Measured
from hrm_agent.domain.further import FurtherTest, Solid
from hrm_agent.domain.notes import Note
from hrm_agent.domain.pressures import Pressures
from hrm_agent.domain.vocabulary import MovableLandmark
from hrm_agent.measured import quality
from hrm_agent.measured.baseline import examine_baseline
from hrm_agent.measured.bridging import check_sensors
from hrm_agent.measured.clearance import bolus_cleared
from hrm_agent.measured.leg_raise import examine_leg_raise
from hrm_agent.measured.plausibility import why_implausible
from hrm_agent.measured.runs import examine_drink, examine_rapid_swallows
from hrm_agent.measured.strain import stirred_s
from hrm_agent.measured.swallow import measure_swallow


@dataclass(frozen=True)
class Examined:
    notes: list[Note]
    """Those that spoil it come first."""
    event: Event | None = None
    measured: Measured | None = None
    test: FurtherTest | None = None
    stirred_s: float | None = None

    @property
    def usable(self) -> bool:
        return not any(note.spoils for note in self.notes)


def examine(
    window: Window, placement: Placement | None, moved_cm: Mapping[MovableLandmark, float] | None = None
) -> Examined:
    """`moved_cm` holds the landmarks that a physician placed. Raises HrmError if they do not fit."""
    examined = _examine(window, placement, moved_cm)
    # A wrong unit or rate looks like other faults, and no diagnosis says so while no swallow counts.
    if examined.usable or (cause := why_implausible([window])) is None:
        return examined
    first, *others = examined.notes
    return replace(examined, notes=[Note(code=first.code, message=f"{cause} {first.message}"), *others])


def _examine(
    window: Window, placement: Placement | None, moved_cm: Mapping[MovableLandmark, float] | None
) -> Examined:
    if placement is None:
        return Examined([quality.why_unreadable(window)])
    event = window.event(placement.ues_cm)
    if event is None:
        return Examined([quality.NO_SWALLOW])
    if placement.landmarks is None or not event.readable:
        return Examined([quality.too_short(event.recorded_after_s, window.bolus)])
    marks = move(placement.landmarks, moved_cm, window.field.tip_cm) if moved_cm else placement.landmarks
    measured, test = None, None
    if window.is_whole_test:
        test, notes = _whole_test(window, event, marks)
    else:
        measured, notes = _single_swallow(window, event, marks)
        if window.bolus == "solid":
            test = Solid(effective=is_effective(measured.dci, measured.break_cm))
    notes.sort(key=lambda note: not note.spoils)
    return Examined(notes, event, measured, test, stirred_s(event, marks))


def _single_swallow(window: Window, event: Event, marks: Landmarks) -> tuple[Measured, list[Note]]:
    measured = measure_swallow(event, marks)
    if window.impedance:
        cleared = bolus_cleared(window.impedance, event.timing, marks)
        measured = measured.model_copy(update={"bolus_cleared": cleared})
    return measured, [
        *quality.check_single(event.timing),
        *quality.check_length(event),
        *check_sensors(event, marks),
        *quality.check_junction(event, marks),
    ]


def _whole_test(window: Window, event: Event, marks: Landmarks) -> tuple[FurtherTest | None, list[Note]]:
    if not isinstance(event, Stillness):
        return (examine_drink if window.bolus == "rdc" else examine_rapid_swallows)(event, marks)
    if window.bolus == "rest":
        return examine_baseline(event, marks)
    return examine_leg_raise(event, marks, window.mark_s)


def examine_together(swallows: Sequence[Pressures]) -> list[Examined]:
    """The wet swallows of one patient in one position, for those who need no study around them."""
    windows = list(map(Window, swallows))
    return list(map(examine, windows, survey(windows), strict=True))
