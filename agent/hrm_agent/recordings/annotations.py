"""What an operator's markers and free text say. The text may name the patient, so it is never kept."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hrm_agent.domain.vocabulary import Bolus, Position

_SAME_MOMENT_S = 0.5
_LONGEST_EVENT_S = 45
_LONGEST_SWALLOW_S = 25


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])", re.IGNORECASE)


# First match: a "dry swallow" is not a wet one.
_BOLUSES: dict[Bolus, re.Pattern[str]] = {
    "rdc": _words(r"rdc|rdt|mws|rapid drink\w*|drink challenge|[12]\d0 ?ml"),
    # Before a surname, "Mrs" is a title.
    "mrs": _words(
        r"(?-i:MRS)|mrs(?!\.? +(?!swallow|start|test|supine|upright|sitting)[^\W\d])"
        r"|(multiple|rapid) (water |wet )?swallow(s|ing)?"
    ),
    "solid": _words(r"solids?|viscous|bread|rice|marshmallow|apple ?sauce|meal"),
    "dry": _words(r"dry|saliva|spontaneous"),
    "wet": _words(r"(wet)?swallows?|wet|water|liquid|saline|ws|sw|(5|10) ?(ml|cc)"),
}
_POSITIONS: dict[Position, re.Pattern[str]] = {
    "supine": _words(r"supine|lying|lies? down|recumbent"),
    "upright": _words(r"upright|erect|sits?|sat up|sitting|seated|standing"),
}
_ENDING = _words(r"end|ends|stop|finished|done")
_DENIAL = _words(r"(no|not|never|without|don.?t|didn.?t|can.?t|cannot|unable)( to| a| any)? swallow\w*")
_NOT_TAKEN = _words(r"(no(?! ?#?\d)|not|cannot|can.?t|unable|refus\w*|skip\w*) .*")
_OTHER_EVENT = _words(r"rest(ing)?|baseline|basal|landmarks?|cough\w*|belch\w*|breath\w*|calibrat\w*")


@dataclass(frozen=True)
class Annotation:
    at_s: float
    until_s: float
    """Later than `at_s` where a column repeats the text row after row."""
    bolus: Bolus | None
    position: Position | None
    other_event: bool
    """It names something that is not a swallow, such as the resting period."""
    ends_swallow: bool

    @classmethod
    def of(cls, text: str, at_s: float, until_s: float | None = None) -> "Annotation":
        text = " ".join(text.replace("_", " ").split())
        # "Wet swallow 2, asked not to swallow again" still names one.
        affirmed, denied = _DENIAL.subn("", text)
        ending = _ENDING.search(text)
        swallow = next((name for name, words in _BOLUSES.items() if words.search(affirmed)), None)
        bolus = None if ending else swallow
        # "Supine to upright" and "Supine done, now upright" both end upright.
        clauses = re.split(r"[,;.]| - ", text)
        begun = " ".join(_NOT_TAKEN.sub("", each) for each in clauses if not _ENDING.search(each))
        named = [
            (found.start(), name) for name, words in _POSITIONS.items() for found in words.finditer(begun)
        ]
        position = max(named)[1] if named else None
        other_event = bolus is None and bool(ending or denied or _OTHER_EVENT.search(text))
        return cls(at_s, at_s if until_s is None else until_s, bolus, position, other_event, swallow != bolus)

    @property
    def understood(self) -> bool:
        return bool(self.bolus or self.position or self.other_event)

    def covers(self, at_s: float) -> bool:
        return self.at_s - _SAME_MOMENT_S <= at_s <= self.until_s + _SAME_MOMENT_S


@dataclass(frozen=True)
class Mark:
    """Where a swallow was marked or found, in seconds from the start of the file."""

    at_s: float
    bolus: Bolus = "wet"


def swallow_marks(markers_s: Sequence[float], annotations: Sequence[Annotation]) -> list[Mark]:
    """The swallows that markers and annotations point to. A bare marker is a wet swallow."""
    named = [each for each in annotations if each.bolus and each.until_s - each.at_s < _LONGEST_EVENT_S]
    marks = [Mark(each.at_s, each.bolus or "wet") for each in named if not any(map(each.covers, markers_s))]
    names_wet_swallows = any(each.bolus == "wet" for each in named)
    for at_s in markers_s:
        beside = [each for each in annotations if each.covers(at_s)]
        boluses = [bolus for bolus in _BOLUSES if any(each.bolus == bolus for each in beside)]
        turning = names_wet_swallows and any(each.position and each.at_s == each.until_s for each in beside)
        if boluses:
            marks.append(Mark(at_s, boluses[0]))
        elif not turning and not any(each.other_event for each in beside):
            marks.append(Mark(at_s))
    return sorted(marks, key=lambda mark: mark.at_s)


def unread(marks: Sequence[Mark], annotations: Sequence[Annotation]) -> int:
    """How many of the marks have text beside them, and none that is understood."""
    beside = ([each.understood for each in annotations if each.covers(mark.at_s)] for mark in marks)
    return sum(bool(texts) and not any(texts) for texts in beside)


def never_begun(marks: Sequence[Mark], annotations: Sequence[Annotation]) -> int:
    """How many annotations say that a swallow is over, with none marked shortly before."""
    ends_s = (each.at_s for each in annotations if each.ends_swallow)
    return sum(not any(0 <= end_s - mark.at_s <= _LONGEST_SWALLOW_S for mark in marks) for end_s in ends_s)


def position_at(at_s: float, annotations: Sequence[Annotation]) -> Position | None:
    """The position that was last named: it holds until another is."""
    named = [each for each in annotations if each.position and each.at_s <= at_s + _SAME_MOMENT_S]
    return max(named, key=lambda each: each.at_s).position if named else None
