"""Which steps a study's protocol has, which of them are done, and which comes next."""

from collections.abc import Iterator
from typing import Literal

from hrm_agent.chicago.thresholds import RUN_TRIES, SOLID_SWALLOWS
from hrm_agent.contract.messages import PlannedStep
from hrm_agent.domain.vocabulary import Bolus, Position, ProtocolStep
from hrm_agent.study.entry import Entry
from hrm_agent.study.record import Study

_State = Literal["done", "open", "skipped"]


class Protocol:
    def __init__(self, study: Study) -> None:
        self._study, self._criteria = study, study.criteria
        self.events = [each for each in study.entries.values() if each.belongs and each.bolus != "dry"]
        """In the order of arrival."""
        self.position = self.events[-1].position if self.events else None
        """That in which the patient now is."""

    def steps(self) -> list[PlannedStep]:
        """Position by position. The next is in the present one, while that has any left."""
        planned = sorted(self._planned(), key=lambda each: each.position != self._criteria.primary)
        waiting = [each for each in planned if each.state == "open" and not self._study.closed]
        chosen = min(
            waiting,
            key=lambda each: (not self._was_just_tried(each), each.position != self.position),
            default=None,
        )
        return [each.model_copy(update={"state": "next"}) if each is chosen else each for each in planned]

    def left_out(self) -> list[ProtocolStep]:
        """The steps that the nurse skipped. A run that she only did not repeat is none of them."""
        done = {each.step for each in self._planned() if each.state == "done"}
        return [step for step in self._study.skipped if step not in done]

    def tries(self, bolus: Bolus, position: Position | None = None) -> list[Entry]:
        return [each for each in self.events if each.bolus == bolus and position in (None, each.position)]

    def sound(self, bolus: Bolus, position: Position | None = None) -> int:
        return sum(each.supports for each in self.tries(bolus, position))

    def _was_just_tried(self, step: PlannedStep) -> bool:
        """A test that was taken out of turn is gone on with, before the nurse is sent back."""
        return step.bolus != "wet" and self.events[-1:] == self.tries(step.bolus, step.position)[-1:] != []

    def _planned(self) -> Iterator[PlannedStep]:
        first, second = self._criteria.primary, self._criteria.secondary
        order: list[tuple[ProtocolStep, Bolus, Position]] = [
            ("baseline", "rest", first),
            ("second_baseline", "rest", second),
            ("swallows", "wet", first),
            ("second_swallows", "wet", second),
            ("rapid_swallows", "mrs", first),
            ("leg_raise", "leg_raise", "supine"),
            ("drink", "rdc", "upright"),
            ("solids", "solid", "upright"),
        ]
        for step, bolus, position in order:
            # These are repeated in whichever position the nurse chose for them.
            if bolus in ("mrs", "rdc", "solid") and (tries := self.tries(bolus)):
                position = tries[-1].position
            if self._is_wanted(step, bolus, position):
                yield PlannedStep(
                    step=step, bolus=bolus, position=position, state=self._state(step, bolus, position)
                )

    def _is_wanted(self, step: ProtocolStep, bolus: Bolus, position: Position) -> bool:
        if bolus == "wet":
            return self._criteria.needed(position) > 0
        # One solid that was sent unasked does not call for nine more.
        if bolus != "solid" and self.tries(bolus, position):
            return True
        if bolus == "rest" and not self._criteria.needed(position):
            return False
        return step in self._criteria.further_tests or (bolus == "rdc" and self._irp_is_borderline())

    def _state(self, step: ProtocolStep, bolus: Bolus, position: Position) -> _State:
        if self._is_done(bolus, position):
            return "done"
        if step in self._study.skipped or (bolus != "wet" and self._was_passed(bolus, position)):
            return "done" if bolus == "mrs" and self.sound(bolus) else "skipped"
        return "open"

    def _is_done(self, bolus: Bolus, position: Position) -> bool:
        match bolus:
            case "wet":
                return self._study.counts[position] >= self._criteria.needed(position)
            case "rest":
                return self.sound(bolus, position) > 0
            case "solid":
                return self.sound(bolus) >= SOLID_SWALLOWS
            case "mrs":
                absent = self._study.diagnosis is not None and self._study.diagnosis.support.reserve is False
                return self.sound(bolus) >= (RUN_TRIES if absent else 1)
        return self.sound(bolus) > 0

    def _was_passed(self, bolus: Bolus, position: Position) -> bool:
        """The nurse went on without it. She is not asked to turn the patient back for a further test."""
        here = [each.bolus for each in self.events if each.position == position]
        if bolus == "rest" and "wet" in here:
            return here[-1] != "rest" or position != self.position
        return bool(here) and position != self.position and self._is_done("wet", position)

    def _irp_is_borderline(self) -> bool:
        """The drink shows an obstruction that single swallows leave in doubt."""
        diagnosis, primary = self._study.diagnosis, self._criteria.primary
        if diagnosis is None or not self._is_done("wet", primary):
            return False
        return diagnosis.doubts("borderline_irp") or (
            diagnosis.measured.v4 in ("absent_contractility", "egjoo") and not diagnosis.measured.conclusive
        )
