"""The measured reading of one event, by its kind and its study's landmarks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from hrm_agent.anatomy.placing import move
from hrm_agent.anatomy.survey import Placement, survey
from hrm_agent.anatomy.window import Event, Window
from hrm_agent.domain.findings import Measured
from hrm_agent.domain.notes import Note
from hrm_agent.domain.pressures import Pressures
from hrm_agent.domain.vocabulary import SINGLE_SWALLOWS, Bolus, MovableLandmark
from hrm_agent.measured import quality
from hrm_agent.measured.bridging import check_sensors
from hrm_agent.measured.plausibility import why_implausible
from hrm_agent.measured.swallow import measure_swallow


@dataclass(frozen=True)
class Examined:
    notes: list[Note]
    """Those that keep it from counting come first."""
    event: Event | None = None
    measured: Measured | None = None

    @property
    def usable(self) -> bool:
        return not any(note.spoils for note in self.notes)


def examine(
    window: Window,
    placement: Placement | None,
    bolus: Bolus = "wet",
    moved_cm: Mapping[MovableLandmark, float] | None = None,
) -> Examined:
    """`moved_cm` holds the landmarks that a physician placed. Raises HrmError if they do not fit."""
    examined = _examine(window, placement, bolus, moved_cm)
    # A wrong unit or rate looks like other faults, and no diagnosis says so while no swallow counts.
    if examined.usable or (cause := why_implausible([window])) is None:
        return examined
    first, *others = examined.notes
    return replace(examined, notes=[Note(code=first.code, message=f"{cause} {first.message}"), *others])


def _examine(
    window: Window,
    placement: Placement | None,
    bolus: Bolus,
    moved_cm: Mapping[MovableLandmark, float] | None,
) -> Examined:
    if placement is None:
        return Examined([quality.why_unreadable(window)])
    event = window.event(placement.ues_cm)
    if event is None:
        return Examined([quality.NO_SWALLOW])
    if placement.landmarks is None or not event.readable:
        return Examined([quality.too_short(event.recorded_after_s)])
    marks = move(placement.landmarks, moved_cm, window.field.tip_cm) if moved_cm else placement.landmarks
    notes = [
        # A run is meant to be several swallows, so it is not faulted for that.
        *(quality.check_single(event.timing) if bolus in SINGLE_SWALLOWS else ()),
        *quality.check_length(event),
        *check_sensors(event, marks),
        *quality.check_junction(event, marks),
    ]
    return Examined(sorted(notes, key=lambda note: not note.spoils), event, measure_swallow(event, marks))


def examine_together(swallows: Sequence[Pressures]) -> list[Examined]:
    """The wet swallows of one patient in one position, for those who need no study around them."""
    windows = list(map(Window, swallows))
    return list(map(examine, windows, survey(windows), strict=True))
