"""One event of a study, a swallow or a further test, as the pages speak of it."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from hrm_agent.contract.messages import NotedSymptom
from hrm_agent.domain.findings import Measured, Reading
from hrm_agent.domain.further import FurtherTest, WholeTest
from hrm_agent.domain.notes import Note
from hrm_agent.domain.pressures import Pressures
from hrm_agent.domain.vocabulary import SINGLE_SWALLOWS, Bolus
from hrm_agent.study.entry import Entry
from hrm_agent.study.record import Study
from hrm_agent.views import further, wording
from hrm_agent.views.measures import Measure, measures
from hrm_agent.views.plot import Plot, draw

BOLUS_CAPTIONS: dict[Bolus, str] = {
    "wet": "wet",
    "dry": "dry",
    "solid": "solid",
    "mrs": "rapid",
    "rdc": "drink",
    "rest": "baseline",
    "leg_raise": "leg",
}
_CAPTIONS: dict[str, str] = {
    "fragmented": "fragm.",
    "premature": "premat.",
    "hypercontractile": "hyper.",
    "interrupted": "cut short",
    "rapid_swallows": "rapid",
    "no_swallow": "none",
    "too_short": "short",
    "sensors_failed": "sensors",
    "catheter_position": "catheter",
    "sensor_order": "reversed",
    "study_closed": "held",
    "id_taken": "id taken",
    "too_few_swallows": "too few",
    "swallowed": "swallow",
    "no_abdominal_rise": "no rise",
    "not_supine": "upright",
}
"""Words that fit under a thumbnail."""


def plot_key(entry: Entry) -> str:
    """All that an event's plot depends on. Its time zero may move once the study has settled the UES."""
    onset_s = entry.machine.onset_s
    return entry.digest if onset_s is None else f"{entry.digest}-{onset_s}"


def plot_of(entry: Entry, pressures: Pressures) -> Plot:
    return draw(pressures, entry.machine.onset_s, whole=entry.bolus not in SINGLE_SWALLOWS)


@dataclass(frozen=True, eq=False)
class SwallowView:
    study: Study
    entry: Entry

    @property
    def id(self) -> str:
        return self.entry.swallow_id

    @property
    def name(self) -> str:
        return wording.event_name(self.entry.bolus, self.id)

    @property
    def plot_key(self) -> str:
        return plot_key(self.entry)

    @property
    def measured(self) -> Measured | None:
        return self.entry.reading.measured

    @property
    def test(self) -> FurtherTest | None:
        return self.entry.reading.test

    @property
    def whole_test(self) -> WholeTest | None:
        return self.test if isinstance(self.test, WholeTest) else None

    @property
    def is_test(self) -> bool:
        return self.entry.is_further_test

    @property
    def fills_its_window(self) -> bool:
        return self.entry.bolus not in SINGLE_SWALLOWS

    @property
    def used(self) -> bool:
        """Whether the diagnosis goes by it, as a counted swallow or as a sound test."""
        return self.entry.counted or self.entry.supports

    @cached_property
    def notes(self) -> list[Note]:
        return wording.warnings(self.study.result(self.id))

    @property
    def symptoms(self) -> list[NotedSymptom]:
        return [each for each in self.study.symptoms if each.swallow_id == self.id]

    @property
    def type(self) -> str:
        """The one that the Chicago readings go by."""
        return self.entry.clinician_type or (self.measured.type if self.measured else "")

    @property
    def caption(self) -> str:
        word = self.type if self.entry.counted else self.notes[0].code if not self.used else "not_wet"
        return BOLUS_CAPTIONS[self.entry.bolus] if word == "not_wet" else _CAPTIONS.get(word, word)

    @property
    def measures(self) -> list[Measure]:
        return self._beside_limits(self.entry.reading)

    @property
    def clearance(self) -> list[Measure]:
        """Empty without impedance."""
        return further.clearance(self.measured)

    @property
    def before_moving(self) -> str:
        """The machine's own measures, where a clinician has moved a landmark since."""
        machine = self.entry.machine
        if machine.landmarks_cm is None or not self.entry.moved_cm:
            return ""
        kind = [machine.measured.type] if machine.measured and not machine.test else []
        return ", ".join([*kind, *(f"{each.name} {each.text}" for each in self._beside_limits(machine))])

    def _beside_limits(self, reading: Reading) -> list[Measure]:
        criteria, position = self.study.criteria, self.entry.position
        if reading.test is None:
            return measures([reading.measured] if reading.measured else [], criteria.cutoff_mmhg(position))
        counted = (each for each in self.study.entries.values() if each.counted and each.position == position)
        dcis = [each.reading.measured.dci for each in counted if each.reading.measured]
        return further.of_test(reading.test, reading.measured, criteria.system, fmean(dcis) if dcis else None)
