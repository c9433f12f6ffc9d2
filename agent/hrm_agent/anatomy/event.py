"""A window in which the swallow, the run or the quiet stretch has been found."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hrm_agent.anatomy.field import Field
from hrm_agent.anatomy.rest import Rest, find_rest, find_still_rest
from hrm_agent.anatomy.signals import during
from hrm_agent.anatomy.signs import Signs, read_signs, read_still_signs
from hrm_agent.anatomy.timing import Timing
from hrm_agent.domain.pressures import Array

SHORTEST_READABLE_S = 3
"""No wave has left the striated muscle by then."""
_SWALLOW_S = (-0.5, 13)
"""A swallow disturbs the junction over this time, and its wave has passed by the end of it."""


@dataclass(frozen=True, eq=False)
class Event:
    """A window whose time zero has been found."""

    field: Field
    ues_cm: float
    timing: Timing

    @property
    def recorded_after_s(self) -> float:
        return self.field.duration_s - self.timing.onset_s

    @property
    def readable(self) -> bool:
        return self.recorded_after_s >= SHORTEST_READABLE_S

    @cached_property
    def rest(self) -> Rest:
        return find_rest(self.field, self.timing, self.ues_cm)

    @cached_property
    def signs(self) -> Signs:
        return read_signs(self.field, self.timing, self.rest, self.ues_cm)


@dataclass(frozen=True, eq=False)
class Succession(Event):
    """A run of swallows. Its time zero is the start of the last, with which a long drink's window may end."""

    @property
    def readable(self) -> bool:
        return self.field.duration_s - self.timing.first_s >= SHORTEST_READABLE_S

    @cached_property
    def signs(self) -> Signs:
        onset_s = min(self.timing.onset_s, self.field.duration_s - SHORTEST_READABLE_S)
        return read_signs(self.field, replace(self.timing, onset_s=onset_s), self.rest, self.ues_cm)


@dataclass(frozen=True, eq=False)
class Stillness(Event):
    """A test during which the patient should not swallow. Its time zero is the mark."""

    swallows_s: tuple[float, ...]

    @cached_property
    def undisturbed(self) -> Array:
        """For each row, whether no swallow is under way."""
        free = np.ones(len(self.field.pressure), bool)
        for at_s in self.swallows_s:
            free[during(at_s + _SWALLOW_S[0], at_s + _SWALLOW_S[1])] = False
        return free

    @cached_property
    def rest(self) -> Rest:
        return find_still_rest(self.field, self.undisturbed, self.ues_cm)

    @cached_property
    def signs(self) -> Signs:
        return read_still_signs(self.field, self.rest, self.ues_cm)
