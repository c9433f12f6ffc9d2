"""What one piece of an operator's text means. A remark is no instruction, and nothing is half understood."""

import functools
import itertools
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from hrm_agent.domain.vocabulary import POSITIONS, STILL_TESTS, Bolus, Position, Symptom
from hrm_agent.recordings.lexicon import COMPLAINT, UNKNOWN, Lexicon
from hrm_agent.recordings.symptom_words import felt_symptoms, named_symptoms

BOLUSES: tuple[Bolus, ...] = ("rdc", "mrs", "solid", "dry", "wet")
"""The first that is named holds: "200 ml water" is no wet swallow."""
RUNS = {"mrs", "rdc"}
_NAMING = {"swallow", "amount", *RUNS}
_ASIDE = {"remark", "hedge", "negation"}
_FOR_SWALLOWS: dict[str, str] = {**dict.fromkeys(STILL_TESTS, "other"), COMPLAINT: "remark"}
"""What these senses amount to where swallows and positions are concerned."""
_TITLE = re.compile(r"\b[Mm]rs\.? +[^\W\d]+")
_LONGEST_CHARACTERS = 1000


@dataclass(frozen=True)
class Meaning:
    bolus: Bolus | None = None
    position: Position | None = None
    other_event: bool = False
    """It names something that is not a swallow, such as the resting period."""
    ends_swallow: bool = False
    passing: bool = False
    """It names its swallow in a remark, which may be about an earlier one."""
    vague: bool = False
    """Its swallow is taken as wet, though some of its words might say otherwise."""
    half_understood: bool = False
    """It may name a swallow, but unknown words stand where its kind would."""
    hinted: frozenset[Position] = frozenset()
    """The positions that it may or may not put the patient in."""
    leaves: Position | None = None
    """The position that it says is over, or was not taken."""
    bare: bool = False
    """It names a swallow, but not its kind."""
    stray_word: bool = False
    """It describes its swallow with an unknown word, which may be a position."""
    mere_remark: bool = False
    still_test: Bolus | None = None
    """The test with no swallow that it is about."""
    stage: Literal["start", "end"] | None = None
    """None where its other words leave open whether that test starts here."""
    symptoms: frozenset[Symptom] = frozenset()
    """Those that it says the patient feels now."""
    names_symptom: bool = False

    @property
    def understood(self) -> bool:
        return bool(self.bolus or self.position or self.other_event or self.mere_remark)


@functools.lru_cache(maxsize=256)
def meaning_of(text: str, lexicon: Lexicon) -> Meaning:
    text = " ".join(text[:_LONGEST_CHARACTERS].replace("_", " ").split())
    clauses = lexicon.clauses(text)
    if any(UNKNOWN in each for each in clauses):
        # Before a surname, "Mrs" is a title.
        clauses = lexicon.clauses(_TITLE.sub("", text))
    plain = [[_FOR_SWALLOWS.get(sense, sense) for sense in clause] for clause in clauses]
    meaning = _together(_joined(map(_without_dry_coughs, plain)))
    complaints = lexicon.symptom_clauses(text)
    return replace(
        meaning if meaning.bolus else _with_still_test(meaning, clauses),
        hinted=meaning.hinted | _positions(list(lexicon.misspelt_positions(text))),
        # A marker beside a symptom may have been pressed for that, so its swallow stays in doubt.
        mere_remark=meaning.mere_remark and not any(COMPLAINT in each for each in clauses),
        symptoms=felt_symptoms(complaints),
        names_symptom=bool(named_symptoms(complaints)),
    )


def _with_still_test(meaning: Meaning, clauses: Sequence[list[str]]) -> Meaning:
    """The test must be the text's subject: "patient resting" and "anxious, resting" are remarks."""
    unplaced = ([sense for sense in clause if sense not in POSITIONS] for clause in clauses)
    first, *others = [each for each in unplaced if each] or [[]]
    if "leg_raise" in first:
        first = [sense for sense in first if sense != "subject"]
    head = [sense for sense in first if sense != "end"][:1]
    if not (kind := next((each for each in STILL_TESTS if [each] == head), None)):
        return meaning
    if "end" in first or ["end"] in others or ["negation"] in others:
        return replace(meaning, still_test=kind, stage="end")
    return replace(meaning, still_test=kind, stage="start" if set(first) == {kind} else None)


def _without_dry_coughs(clause: list[str]) -> list[str]:
    """The "dry" of "dry cough" is not the swallow's."""

    def is_the_events(at: int) -> bool:
        beside_event = "other" in clause[max(at - 1, 0) : at + 2]
        return clause[at] == "dry" and beside_event and ("swallow" not in clause or "wet" in clause[:at])

    return [sense for at, sense in enumerate(clause) if not is_the_events(at)]


def _joined(clauses: Iterable[list[str]]) -> list[list[str]]:
    """Reads "Upright: not done" and "Upright? No" as one clause."""
    joined: list[list[str]] = []
    for clause in clauses:
        if joined and set(joined[-1]) <= set(POSITIONS) and clause in (["end"], ["negation"]):
            joined[-1] = [*joined[-1], "end"]
        else:
            joined.append(clause)
    return joined


def _together(clauses: Sequence[list[str]]) -> Meaning:
    parts: list[Meaning] = []
    remarking = complaining = False
    for clause in clauses:
        # A remark may run on, as "trouble with bread, rice" and "heartburn (lying down)" do.
        if remarking and set(clause) <= set(BOLUSES) - RUNS:
            parts.append(Meaning())
        elif complaining and set(clause) <= set(POSITIONS) and not any(each.bolus for each in parts):
            parts.append(Meaning(hinted=_positions(clause)))
        else:
            parts.append(_of_clause(clause))
        remarking |= not parts[-1].bolus and bool({*_ASIDE, UNKNOWN} & set(clause))
        complaining = "remark" in clause
    # "Supine to upright" and "Supine done, now upright" both end upright.
    position = next((each.position for each in reversed(parts) if each.position), None)
    placed = Meaning(
        position=position,
        hinted=frozenset().union(*(each.hinted for each in parts)),
        leaves=next((each.leaves for each in parts if each.leaves), None),
    )
    bolus = _bolus([each.bolus for each in parts if each.bolus])
    if bolus and ["end"] in clauses:
        return replace(placed, other_event=True, ends_swallow=True)
    if not bolus:
        return replace(
            placed,
            other_event=any(each.other_event for each in parts),
            ends_swallow=any(each.ends_swallow for each in parts),
            half_understood=any(each.half_understood for each in parts),
            mere_remark=bool(clauses) and all(set(each) <= _ASIDE for each in clauses),
        )

    said = [_said(each) for each in clauses]
    senses = set(itertools.chain(*said))
    stray_word = any(
        UNKNOWN in each and (part.bolus or each == [UNKNOWN]) for each, part in zip(said, parts, strict=True)
    )
    passing = all(each.passing for each in parts if each.bolus)
    meaning = replace(placed, bolus=bolus, passing=passing, stray_word=stray_word)
    if bolus != "wet" or "wet" in senses:
        return _of_wet_and_dry(meaning, said, parts)

    pairs = {pair for clause in clauses for pair in itertools.pairwise(clause)}
    if ("negation", "wet") in pairs and "amount" not in senses:
        return replace(meaning, bolus="dry")
    vague = UNKNOWN in senses
    unclear = stray_word or "swallow" not in senses or any(each.half_understood for each in parts)
    # "Swallow 3 was dry" gives its kind in what looks like a remark.
    if (vague and unclear) or any(("hedge", each) in pairs for each in ("dry", "solid")):
        return replace(placed, half_understood=True)
    return replace(meaning, vague=vague, bare="amount" not in senses)


def _of_wet_and_dry(meaning: Meaning, said: Sequence[list[str]], parts: Sequence[Meaning]) -> Meaning:
    """No swallow is both, so in "wet swallow 3, then dry swallow" the second kind is likely another's."""
    senses = [sense for clause, part in zip(said, parts, strict=True) if part.bolus for sense in clause]
    both = meaning.bolus in ("dry", "solid") and "dry" in senses and "wet" in senses[: senses.index("dry")]
    return replace(meaning, bolus="wet", vague=True) if both else meaning


def _of_clause(clause: list[str]) -> Meaning:
    senses = [each for each in clause if each != "subject"]
    said = _said(senses)
    aside = senses[len(said) :]
    if "end" in said:
        if len(_positions(said)) > 1:
            return Meaning(position=_last_position(said), other_event=True)
        leaves = _last_position(said) if set(said) <= {"end", *POSITIONS} else None
        return Meaning(other_event=True, ends_swallow=bool(_bolus(said)), leaves=leaves)
    if not aside and UNKNOWN not in said:
        return Meaning(_bolus(said), _last_position(said), other_event="other" in said)

    head = list(itertools.takewhile(UNKNOWN.__ne__, said))
    names_swallow = bool(_NAMING & set(said))
    names_kind = bool(RUNS & set(head) or ("swallow" in head and set(BOLUSES) & set(head)))
    if names_kind or (names_swallow and head == said):
        # In "wet swallow 1 dry mouth", the second kind belongs to the word after it.
        own = [
            sense
            for at, sense in enumerate(said)
            if not (
                "wet" in said[:at] and sense not in RUNS and {UNKNOWN, *_ASIDE} & set(senses[at + 1 : at + 2])
            )
        ]
        position = _last_position([*head, *said[-1:]] if not aside else head)
        hinted = _positions([] if position else [*said, *_unless_denied(aside)])
        return Meaning(_bolus(own), position, passing=True, hinted=hinted)

    about_patient = [sense for before, sense in itertools.pairwise(clause) if before == "subject"]
    # Unlike "catheter sits well", "was sat up" has nobody but the patient to speak of.
    about_patient += aside if {"remark", "negation"}.isdisjoint(aside) else []
    return Meaning(
        other_event=head[:1] == ["other"] or ("negation", "swallow") in itertools.pairwise(senses),
        half_understood=bool(names_swallow or (_bolus(said) and not aside))
        or ("swallow" in aside and _bolus(_unless_denied(aside)) not in (None, "wet")),
        hinted=_positions([*said, *about_patient]),
    )


def _said(senses: list[str]) -> list[str]:
    """What comes before the first word of a remark or a denial."""
    return list(itertools.takewhile(lambda sense: sense not in _ASIDE, senses))


def _unless_denied(aside: list[str]) -> list[str]:
    return [sense for before, sense in itertools.pairwise(aside) if before != "negation"]


def _bolus(senses: Collection[str]) -> Bolus | None:
    return next((each for each in BOLUSES if each in senses), "wet" if _NAMING & set(senses) else None)


def _positions(senses: Collection[str]) -> frozenset[Position]:
    return frozenset(each for each in POSITIONS if each in senses)


def _last_position(senses: list[str]) -> Position | None:
    return next((each for sense in reversed(senses) for each in POSITIONS if each == sense), None)
