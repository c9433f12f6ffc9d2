"""A study as the pages speak of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from hrm_agent.chicago.thresholds import MIN_PRIMARY_SWALLOWS
from hrm_agent.contract import messages
from hrm_agent.domain.findings import Measured
from hrm_agent.domain.notes import Note
from hrm_agent.domain.vocabulary import Position
from hrm_agent.study.entry import Entry
from hrm_agent.study.record import Correction, Study
from hrm_agent.views import wording
from hrm_agent.views.measures import Measure, measures
from hrm_agent.views.rendering import LANDMARK_NAMES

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
}
"""Words that fit under a thumbnail."""


_CONTEXT = {
    "prior_surgery": "prior surgery or dilation",
    "dysphagia": "dysphagia",
    "chest_pain": "chest pain",
    "opioids": "opioids",
    "confirmed_by": "obstruction on",
}


def plot_key(entry: Entry) -> str:
    """All that a swallow's plot depends on. Its time zero may move once the study has settled the UES."""
    measured = entry.machine.measured
    return f"{entry.digest}-{measured.onset_s}" if measured else entry.digest


@dataclass(frozen=True, eq=False)
class SwallowView:
    study: Study
    entry: Entry

    @property
    def id(self) -> str:
        return self.entry.swallow_id

    @property
    def plot_key(self) -> str:
        return plot_key(self.entry)

    @property
    def measured(self) -> Measured | None:
        return self.entry.reading.measured

    @cached_property
    def notes(self) -> list[Note]:
        return self.study.result(self.id).notes

    @property
    def type(self) -> str:
        """The one that the Chicago readings go by."""
        return self.entry.clinician_type or (self.measured.type if self.measured else "")

    @property
    def caption(self) -> str:
        word = self.type if self.entry.counted else self.notes[0].code
        return self.entry.bolus if word == "not_wet" else _CAPTIONS.get(word, word)

    @property
    def measures(self) -> list[Measure]:
        return self._beside_limits(self.measured)

    @property
    def before_moving(self) -> str:
        """The machine's own measures, where a clinician has moved a landmark since."""
        machine = self.entry.machine.measured
        if machine is None or not self.entry.moved_cm:
            return ""
        return ", ".join([machine.type, *(f"{m.name} {m.text}" for m in self._beside_limits(machine))])

    def _beside_limits(self, measured: Measured | None) -> list[Measure]:
        return measures([measured] if measured else [], self.study.criteria.cutoff_mmhg(self.entry.position))


@dataclass(frozen=True, eq=False)
class StudyView:
    record: Study

    @property
    def id(self) -> str:
        return self.record.study_id

    @cached_property
    def swallows(self) -> list[SwallowView]:
        return [SwallowView(self.record, entry) for entry in self.record.entries.values()]

    @property
    def latest(self) -> SwallowView | None:
        return self.swallows[-1] if self.swallows else None

    def counted(self, position: Position) -> list[SwallowView]:
        return [each for each in self.swallows if each.entry.counted and each.entry.position == position]

    def medians(self, position: Position) -> list[Measure]:
        measured = [each.measured for each in self.counted(position) if each.measured]
        return measures(measured, self.record.criteria.cutoff_mmhg(position))

    @cached_property
    def uncounted(self) -> list[SwallowView]:
        return [each for each in self.swallows if not each.entry.counted]

    @property
    def tally(self) -> str:
        return wording.tally(self.record.counts)

    @property
    def too_few(self) -> bool:
        return self.record.counts[self.record.criteria.primary] < MIN_PRIMARY_SWALLOWS

    @property
    def recorded_at(self) -> datetime | None:
        return min(
            (each.recorded_at for each in self.record.entries.values() if each.recorded_at), default=None
        )

    @property
    def context(self) -> list[str]:
        """What has been said of the patient. Prior surgery is named only where there was some."""
        said = {name: getattr(self.record, name) for name in _CONTEXT}
        return _context_words(said | {"prior_surgery": self.record.prior_surgery or None})

    @property
    def findings(self) -> list[str]:
        return self.record.diagnosis.measured.findings if self.record.diagnosis else []

    @property
    def limits(self) -> list[str]:
        reasons = self.record.diagnosis.review_reasons if self.record.diagnosis else []
        return [
            each.message
            for each in reasons
            if each.code in ("identity", "implausible", "limited", "prior_surgery")
        ]

    @cached_property
    def corrections(self) -> list[Correction]:
        """An undo shows on the correction that it took back."""
        return [
            each
            for each in self.record.corrections
            if each.subjects or isinstance(each.command, messages.Move)
        ]

    @property
    def last_swallow_correction(self) -> Correction | None:
        standing = [each for each in self.corrections if each.undone_at is None]
        return standing[-1] if standing and standing[-1].swallow_id is not None else None

    def words(self, correction: Correction) -> str:
        command = correction.command
        if correction.swallow_id is not None:
            return f"Swallow {correction.swallow_id}: {self._swallow_words(correction)}"
        match command:
            case messages.SetLandmark(position=position):
                return f"All {position} swallows: {self._swallow_words(correction)}"
            case messages.Start(prior_surgery=prior_surgery):
                return f"Noted: {_context_words({'prior_surgery': prior_surgery})[0]}"
            case messages.SetContext():
                return f"Noted: {', '.join(_context_words(command.context))}"
            case messages.Finish(reason=reason):
                return f"Study finished{_because(reason)}"
            case messages.Confirm(swallow_ids=swallow_ids, reason=reason):
                return f"Confirmed as this patient's{_because(reason)}: {', '.join(swallow_ids)}"
            case messages.Move(swallow_ids=swallow_ids, to_study_id=to_study_id):
                return f"Moved to study {to_study_id}: {', '.join(swallow_ids)}"
            case messages.ReportLost(swallow_id=swallow_id, reason=reason):
                return (
                    f"{f'Swallow {swallow_id}' if swallow_id else 'Swallows'} reported lost{_because(reason)}"
                )
        return "Study reopened" if isinstance(command, messages.Reopen) else "Conclusion written"

    def _swallow_words(self, correction: Correction) -> str:
        match correction.command:
            case messages.Choose(action=action, reason=reason):
                return f"{action}d{_because(reason)}"
            case messages.SetPosition(position=position):
                return f"position set to {position}"
            case messages.SetType(type=kind):
                return f"labelled {kind} by a clinician"
            case messages.SetLandmark(landmark=landmark, cm=cm):
                return f"{LANDMARK_NAMES[landmark][1].lower()} moved to {cm:g} cm"
            case other:
                return other.action


def _context_words(said: Mapping[str, object]) -> list[str]:
    wordings: dict[object, str] = {True: "{}", False: "no {}", "barium": "{} barium", "flip": "{} FLIP"}
    return [wordings[value].format(_CONTEXT[name]) for name, value in said.items() if value in wordings]


def _because(reason: str | None) -> str:
    return f" ({reason})" if reason else ""
