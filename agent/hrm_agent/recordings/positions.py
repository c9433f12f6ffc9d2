"""The patient's position at each swallow, from the annotations or else from the user."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from hrm_agent.chicago.thresholds import SUPINE_SWALLOWS
from hrm_agent.domain.vocabulary import Position
from hrm_agent.errors import HrmError
from hrm_agent.recordings.annotations import SAME_MOMENT_S, Annotation, Mark, clock

_STEP = re.compile(r"(supine|upright)(?::(\d{1,4}))?")
_TWO_POSITIONS_LIKELY = SUPINE_SWALLOWS + 3
"""With this many wet swallows and only one position, the patient probably turned unnoticed."""


@dataclass(frozen=True)
class Plan:
    first: tuple[Position, ...]
    rest: Position | None

    @classmethod
    def parse(cls, text: str) -> Plan:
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


def position_at(at_s: float, annotations: Sequence[Annotation]) -> Position | None:
    """The position that was last named: it holds until another is."""
    named = [each for each in annotations if each.position and each.at_s <= at_s + SAME_MOMENT_S]
    return max(named, key=lambda each: each.at_s).position if named else None


def settle_positions(
    marks: Sequence[Mark],
    annotations: Sequence[Annotation],
    plan: Plan | None,
    last_s: float,
    notices: list[str],
) -> list[Position]:
    """Only wet swallows before `last_s` take a place in the plan. The others follow their neighbours."""
    known = {mark: position_at(mark.at_s, annotations) for mark in marks}
    wet = [mark for mark in marks if mark.bolus == "wet" and mark.at_s <= last_s]
    turn_missed = len({known[mark] for mark in wet}) == 1 and len(wet) >= _TWO_POSITIONS_LIKELY
    if doubts := {mark: doubt for mark in wet if (doubt := _doubt(mark.at_s, annotations, turn_missed))}:
        planned = dict(zip(wet, plan.take(len(wet)), strict=False)) if plan else {}
        if any(
            mark not in planned or (mark not in doubts and known[mark] not in (None, planned[mark]))
            for mark in wet
        ):
            raise HrmError(
                f"The annotation at {clock(next(iter(doubts.values())).at_s)} is only half understood, "
                "and may change the patient's position. Add its words with --words, reword it, or give "
                "--positions for all the wet swallows."
            )
        known = dict.fromkeys(marks)
    unlabelled = [mark for mark in wet if not known[mark]]
    if plan and not unlabelled and plan.take(len(wet)) != [known[mark] for mark in wet]:
        notices.append("The file gives other positions of its own, so --positions was not applied.")
    assigned, notice = assign(len(unlabelled), plan)
    known.update(zip(unlabelled, assigned, strict=True))
    notices += filter(None, [notice])
    first = assigned[:1] or (plan.take(1) if plan and not wet else []) or ["supine"]
    positions: list[Position] = first[:1]
    for mark in marks:
        positions.append(known[mark] or positions[-1])
    placed = dict(zip(marks, positions[1:], strict=True))
    placed |= {
        mark: _of_baseline(mark, placed, wet, annotations, notices) for mark in marks if mark.bolus == "rest"
    }
    if not wet and not plan and (unplaced := sum(not (m.is_one_swallow or known[m]) for m in marks)):
        notices.append(f"Tests that the file gives no position for were taken as supine: {unplaced}.")
    return [placed[mark] for mark in marks]


def _of_baseline(
    baseline: Mark,
    placed: Mapping[Mark, Position],
    wet: Sequence[Mark],
    annotations: Sequence[Annotation],
    notices: list[str],
) -> Position:
    """A baseline opens the swallows of its position, unless the file says when the patient turned."""
    following = next((each for each in wet if each.at_s >= baseline.at_s), None)
    if following is None or placed[following] == placed[baseline]:
        return placed[baseline]
    since_s = max((each.at_s for each in wet if each.at_s < baseline.at_s), default=-math.inf)
    turns = (each for each in annotations if each.position and not each.bolus)
    if any(since_s < each.at_s < following.at_s - SAME_MOMENT_S for each in turns):
        return placed[baseline]
    notices.append(
        f"The baseline at {clock(baseline.at_s)} was taken as {placed[following]}, like the swallow after it."
    )
    return placed[following]


def _doubt(at_s: float, annotations: Sequence[Annotation], turn_missed: bool) -> Annotation | None:
    """Text since the position was last named, that may have changed it in words that are not known."""
    before = [each for each in annotations if each.at_s <= at_s + SAME_MOMENT_S]
    named_s = max((each.at_s for each in before if each.position), default=-math.inf)
    taken = position_at(at_s, annotations) or "supine"
    # Where no position is ever understood, an unknown word may well be the lab's for one.
    foreign = not any(each.position for each in annotations)

    def may_turn(text: Annotation) -> bool:
        if turn_missed and not foreign and (text.stray_word or not text.understood):
            return True
        unknown = foreign and (text.stray_word or text.half_understood)
        return bool(text.hinted - {taken}) or text.leaves == taken or unknown

    return next((each for each in before if each.at_s > named_s + SAME_MOMENT_S and may_turn(each)), None)
