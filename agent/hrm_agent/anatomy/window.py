"""The pressures of one event, and what can be found in them without the rest of the study."""

from functools import cached_property
from typing import Literal

import numpy as np

from hrm_agent.anatomy.catheter import breathes_upside_down, is_curled, is_reversed, tip_is_squeezed
from hrm_agent.anatomy.diaphragm import IN_ABDOMEN, IN_CHEST
from hrm_agent.anatomy.event import SHORTEST_READABLE_S, Event, Stillness, Succession
from hrm_agent.anatomy.les import WAVE_MMHG
from hrm_agent.anatomy.preparing import prepare
from hrm_agent.anatomy.settling import settle_landmarks
from hrm_agent.anatomy.signs import Signs
from hrm_agent.anatomy.swallows import find_rapid_swallows, find_swallows
from hrm_agent.anatomy.timing import Timing, find_run, time_zero
from hrm_agent.anatomy.ues import find_ues
from hrm_agent.anatomy.vitals import Vitals, read_vitals, steps_like_cmh2o
from hrm_agent.domain.pressures import Pressures
from hrm_agent.domain.vocabulary import SINGLE_SWALLOWS, STILL_TESTS, Bolus

Unreadable = Literal["brief", "flat", "broken", "reversed"]

_MOST_BROKEN_SHARE = 0.2
_SAME_UES_CM = 1.5
"""The sphincter is twice this long, so a level this near its middle shows the same swallows."""


class Window:
    """It keeps what it finds, since a study asks again whenever another event comes."""

    def __init__(self, pressures: Pressures, bolus: Bolus = "wet") -> None:
        self.bolus, self.mark_s = bolus, pressures.onset_s
        self.is_whole_test = bolus not in SINGLE_SWALLOWS
        self.field = prepare(pressures, swallowing=bolus not in STILL_TESTS)
        self.impedance = None if self.is_whole_test else pressures.resampled_impedance()
        self.steps_like_cmh2o = steps_like_cmh2o(pressures.pressure)
        self._events: dict[float, Event | None] = {}

    @cached_property
    def unreadable(self) -> Unreadable | None:
        field = self.field
        sensors, broken = len(field.positions_cm), len(field.broken_cm)
        if field.duration_s < SHORTEST_READABLE_S:
            return "brief"
        if broken == sensors or np.median(field.swing_mmhg) == 0:
            return "flat"
        if broken > _MOST_BROKEN_SHARE * sensors:
            return "broken"
        back_to_front = breathes_upside_down if self.bolus in STILL_TESTS else is_reversed
        return "reversed" if back_to_front(field) else None

    @cached_property
    def ues_cm(self) -> float:
        """As this window alone shows it."""
        return find_ues(self.field, swallowing=self.bolus not in STILL_TESTS)

    @cached_property
    def les_cm(self) -> float | None:
        """The top of the lower sphincter, as this window alone shows it."""
        marks = self._signs and settle_landmarks(self.field, self.ues_cm, self._signs, roughly=True)
        return marks.les_top if marks and marks.crossed else None

    @cached_property
    def falls_short(self) -> bool:
        """Whether the tip is plainly not in the stomach, whatever the study's other events show."""
        if self._signs is None:
            return False
        follows = self._signs.follows_chest
        tip_follows = 0 if follows is None else follows[-1]
        # A tip that breathes with the abdomen has not doubled back.
        curled = tip_follows > IN_ABDOMEN and is_curled(self.field)
        in_chest = tip_follows > IN_CHEST or self._signs.wave_mmhg[-1] > WAVE_MMHG
        squeezed = self.bolus != "leg_raise" and tip_is_squeezed(self.field)
        return curled or squeezed or (self.les_cm is None and in_chest)

    @cached_property
    def vitals(self) -> Vitals | None:
        """None where nothing moves. In a wrong unit most sensors seem broken, so that is no bar."""
        still = self.unreadable in ("brief", "reversed") or not self.field.swing_mmhg.any()
        # What is usual is known only for single swallows.
        return None if still or self.is_whole_test else read_vitals(self.field, self.ues_cm)

    @property
    def shows_a_swallow(self) -> bool:
        return not self.unreadable and self.event(self.ues_cm) is not None

    @cached_property
    def _signs(self) -> Signs | None:
        event = self.event(self.ues_cm)
        return event.signs if event and event.readable else None

    def event(self, ues_cm: float) -> Event | None:
        """None if no swallow lies near the mark, with the upper sphincter where the study has it."""
        if abs(ues_cm - self.ues_cm) <= _SAME_UES_CM:
            ues_cm = self.ues_cm
        if ues_cm not in self._events:
            self._events[ues_cm] = self._find(ues_cm)
        return self._events[ues_cm]

    def _find(self, ues_cm: float) -> Event | None:
        if self.bolus in STILL_TESTS:
            swallows_s = tuple(find_swallows(self.field, ues_cm))
            return Stillness(self.field, ues_cm, Timing(self.mark_s or 0), swallows_s)
        if self.is_whole_test:
            drinking = self.bolus == "rdc"
            timing = find_run(find_rapid_swallows(self.field, ues_cm, drinking), self.mark_s, drinking)
            return Succession(self.field, ues_cm, timing) if timing else None
        timing = time_zero(find_swallows(self.field, ues_cm, expected=True), self.mark_s)
        return Event(self.field, ues_cm, timing) if timing else None
