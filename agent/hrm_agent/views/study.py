"""A study as the pages speak of it."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from hrm_agent.chicago.thresholds import MIN_PRIMARY_SWALLOWS
from hrm_agent.contract import messages
from hrm_agent.domain.vocabulary import Position
from hrm_agent.study.record import Correction, Study
from hrm_agent.views import corrections, wording
from hrm_agent.views.measures import Measure, measures
from hrm_agent.views.swallow import SwallowView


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
        """A sound test is not among them."""
        return [each for each in self.swallows if not each.used]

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
        return wording.context(wording.history(self.record))

    @property
    def symptoms(self) -> list[str]:
        return [wording.symptom(each) for each in self.record.symptoms]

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
    def last_slip(self) -> Correction | None:
        """The last correction, if it is of a kind that one stray touch can make."""
        standing = [each for each in self.corrections if each.undone_at is None]
        if not standing:
            return None
        last = standing[-1]
        quick = last.swallow_id is not None or isinstance(last.command, messages.Skip | messages.NoteSymptom)
        return last if quick else None

    def words(self, correction: Correction) -> str:
        return corrections.words(self.record, correction)
