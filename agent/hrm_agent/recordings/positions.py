"""The patient's position for swallows whose file does not give it."""

import re
from dataclasses import dataclass
from typing import cast

from hrm_agent.chicago.thresholds import SUPINE_SWALLOWS
from hrm_agent.domain.vocabulary import Position
from hrm_agent.errors import HrmError

_STEP = re.compile(r"(supine|upright)(?::(\d{1,4}))?")


@dataclass(frozen=True)
class Plan:
    first: tuple[Position, ...]
    rest: Position | None

    @classmethod
    def parse(cls, text: str) -> "Plan":
        first: list[Position] = []
        rest = None
        for step in text.lower().replace(" ", "").split(","):
            found = _STEP.fullmatch(step)
            if not found or rest:
                raise HrmError("Give --positions as supine:10,upright:5, as supine:10,upright or as supine.")
            position = cast(Position, found[1])
            if found[2]:
                first += [position] * int(found[2])
            else:
                rest = position
        return cls(tuple(first), rest)

    def take(self, swallows: int) -> list[Position]:
        """Fewer than asked for, where the plan runs out."""
        return [*self.first, *([self.rest] * swallows if self.rest else ())][:swallows]


def assign(unlabelled: int, plan: Plan | None) -> tuple[list[Position], str | None]:
    """Positions for the wet swallows that have none, in order, and what the user should know of them."""
    if not unlabelled:
        return [], None
    counted = f"{unlabelled} wet swallow{'s' * (unlabelled > 1)}"
    if plan is None:
        # The protocol starts with the supine swallows. Further ones could be in either position.
        if unlabelled > SUPINE_SWALLOWS:
            raise HrmError(
                f"The file gives no position for {counted}. "
                "Give --positions, such as supine:10,upright:5, or supine for all."
            )
        return ["supine"] * unlabelled, f"The file gives no position for {counted}: taken as supine."
    if plan.rest:
        return plan.take(unlabelled), None
    mismatch = f"--positions covers {len(plan.first)} swallows, but the file has {counted} with no position."
    if unlabelled > len(plan.first):
        raise HrmError(f"{mismatch} Correct the counts, or leave the last one open, as in supine:10,upright.")
    notice = f"{mismatch} Check each swallow's position." if unlabelled < len(plan.first) else None
    return plan.take(unlabelled), notice
