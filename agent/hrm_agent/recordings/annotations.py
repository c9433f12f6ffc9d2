"""What an operator's markers and free text say. The text may name the patient, so it is never kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hrm_agent.domain.vocabulary import SINGLE_SWALLOWS, STILL_TESTS, Bolus
from hrm_agent.recordings.lexicon import Lexicon, load_lexicon
from hrm_agent.recordings.meaning import BOLUSES, RUNS, Meaning, meaning_of

SAME_MOMENT_S = 0.5
_LONGEST_EVENT_S = 45
_LONGEST_SWALLOW_S = 25


@dataclass(frozen=True, kw_only=True)
class Annotation(Meaning):
    at_s: float
    until_s: float
    """Later than `at_s` where a column repeats the text row after row."""

    @classmethod
    def of(
        cls, text: str, at_s: float, until_s: float | None = None, lexicon: Lexicon | None = None
    ) -> Annotation:
        meaning = meaning_of(text, lexicon or load_lexicon())
        return cls(**vars(meaning), at_s=at_s, until_s=at_s if until_s is None else until_s)

    def covers(self, at_s: float) -> bool:
        return self.at_s - SAME_MOMENT_S <= at_s <= self.until_s + SAME_MOMENT_S


@dataclass(frozen=True)
class Mark:
    """Where an event was marked or found, in seconds from the start of the file."""

    at_s: float
    bolus: Bolus = "wet"
    unmarked: bool = False
    """It is taken as wet, though nobody said so in words that were understood."""
    lasts_s: float = 0
    """The length of a test. That of a run is from its first swallow to its last."""

    @property
    def until_s(self) -> float:
        return self.at_s + self.lasts_s

    @property
    def is_one_swallow(self) -> bool:
        return self.bolus in SINGLE_SWALLOWS

    @property
    def is_run(self) -> bool:
        return self.bolus in RUNS

    @property
    def is_still(self) -> bool:
        return self.bolus in STILL_TESTS

    def until(self, until_s: float) -> Mark:
        return replace(self, lasts_s=max(until_s - self.at_s, 0))

    def away_s(self, at_s: float) -> float:
        return max(self.at_s - at_s, at_s - self.until_s, 0)


def swallow_marks(markers_s: Sequence[float], annotations: Sequence[Annotation]) -> list[Mark]:
    """The swallows that markers and annotations point to. A bare marker is a wet swallow."""
    named = [each for each in annotations if each.bolus and each.until_s - each.at_s < _LONGEST_EVENT_S]
    instants_s = [each.at_s for each in named if each.at_s == each.until_s]
    # Text that fills a column for a while describes the swallows that are marked or named within it.
    starts_s = {
        each.at_s
        for each in named
        if not any(map(each.covers, [*markers_s, *(instants_s if each.until_s > each.at_s else ())]))
    }
    names_wet_swallows = any(each.bolus == "wet" for each in named)
    marks = []
    for at_s in sorted([*markers_s, *starts_s]):
        beside = [each for each in annotations if each.covers(at_s)]
        turning = names_wet_swallows and any(each.position and each.at_s == each.until_s for each in beside)
        if naming := [each for each in beside if each.bolus]:
            bolus = next(bolus for bolus in BOLUSES if any(each.bolus == bolus for each in naming))
            # An unknown word in a column of its own may be the kind that "Swallow 3" leaves open.
            unknown = any(not each.understood and each.at_s == each.until_s for each in beside)
            marks.append(Mark(at_s, bolus, all(each.vague or (each.bare and unknown) for each in naming)))
        elif not turning and not any(each.other_event for each in beside):
            marks.append(Mark(at_s, unmarked=not all(each.understood for each in beside)))
    return marks


def never_begun(marks: Sequence[Mark], annotations: Sequence[Annotation]) -> int:
    """How many annotations say that a swallow is over, with none marked shortly before."""
    ends_s = (each.at_s for each in annotations if each.ends_swallow)
    return sum(
        not any(mark.at_s <= end_s <= mark.until_s + _LONGEST_SWALLOW_S for mark in marks) for end_s in ends_s
    )


def clock(at_s: float) -> str:
    """Points to an annotation without its text."""
    minutes, seconds = divmod(round(at_s), 60)
    return f"{minutes}:{seconds:02}"
