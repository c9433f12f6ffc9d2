"""The words of annotations and column names: those shipped in words/, and a lab's own."""

import copy
import difflib
import functools
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field, ValidationError

from hrm_agent.domain.record import Record
from hrm_agent.domain.vocabulary import POSITIONS, SYMPTOMS, Symptom
from hrm_agent.errors import HrmError

Sense = Literal[
    "swallow", "amount", "wet", "dry", "solid", "mrs", "rdc", "rest", "leg_raise", "supine", "upright",
    "other", "end", "negation", "subject", "remark", "hedge", "filler",
]  # fmt: skip
Role = Literal["time", "pressure", "sensor", "impedance", "marker", "patient", "identifier"]
SymptomSense = Literal[Symptom, "denial", "history", "equipment", "list", "contrast", "filler"]
UNKNOWN = "unknown"
COMPLAINT = "complaint"
"""The sense, in an annotation, of a symptom whose words have no other."""

_Phrases = dict[tuple[str, ...], list[str]]
_SHIPPED = Path(__file__).with_name("words")
# Japanese is written without spaces, so each of its characters stands alone.
_JAPANESE = "\u3041-\u30fa\u30fc\u4e00-\u9fff"
_WORD = re.compile(rf"\d+(?:[.,]\d+)?|[{_JAPANESE}]|[^\W\d_{_JAPANESE}]+")
_CLAUSE_END = re.compile(r"(?<!\d)[.,]|[.,](?!\d)|[;:!?()\[\]/|、。]| [-\u2013\u2014] ")
_ACCENT = re.compile("[\u0300-\u036f\u3099\u309a]")
_NUMBERING = re.compile(r"\bno\.? ?(?=#?\d)")
_SAMPLED_CHARACTERS = 1000
_MISSPELT = 0.8
"""How alike an unknown word and a position must be, from 0 to 1, to be taken for a slip of the pen."""


class _Words(Record):
    """One file of words."""

    model_config = ConfigDict(extra="forbid")

    annotations: dict[Sense, list[str]] = Field(default_factory=dict)
    symptoms: dict[SymptomSense, list[str]] = Field(default_factory=dict)
    columns: dict[Role, list[str]] = Field(default_factory=dict)


def fold(text: str) -> str:
    """Without letter case, accents or the difference between wide and narrow characters."""
    return _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())


class Lexicon:
    def __init__(self, own: _Words) -> None:
        english = _read(_SHIPPED / "en.toml")
        others = [_read(path) for path in sorted(_SHIPPED.glob("*.toml")) if path.stem != "en"]
        common, labs = _phrases(english.annotations), _phrases(own.annotations)
        # Languages are kept apart, since "pain" is bread in one of them and "fine" the end in another.
        self._languages = [
            _with_complaints(common | _phrases(each.annotations) | labs, english, each, own)
            for each in (english, *others)
        ]
        self._symptoms: _Phrases = {}
        for each in (*others, english, own):
            self._symptoms |= _phrases({"denial": each.annotations.get("negation", [])})
            self._symptoms |= _phrases(each.symptoms)
        self._longest = max(len(phrase) for known in (*self._languages, self._symptoms) for phrase in known)
        self._positions = {
            phrase[0]: senses[0]
            for language in self._languages
            for phrase, senses in language.items()
            if len(phrase) == 1 and senses[0] in POSITIONS
        }
        self._columns = [each.columns for each in (own, english, *others)]

    def names(self, *roles: Role) -> list[str]:
        """The words for such columns, folded, the most telling first."""
        return [fold(name) for columns in self._columns for role in roles for name in columns.get(role, ())]

    def clauses(self, text: str) -> list[list[str]]:
        """The senses of each clause's words, in the language that knows most of them."""
        best = min(self._readings(text), key=_unknown_words)
        return [senses for clause in best if (senses := [each for each in clause if each != "filler"])]

    def symptom_clauses(self, text: str) -> list[list[str]]:
        """The senses that each clause's words have under `symptoms`, in any language."""
        clauses: list[list[str]] = []
        for words in _clause_words(text):
            clauses.append([])
            for sense in self._senses(words, self._symptoms):
                if sense == "contrast":
                    clauses.append([])
                clauses[-1] += [sense] * (sense != "filler")
        return [each for each in clauses if each]

    def for_file(self, texts: Iterable[str]) -> Lexicon:
        """Where two languages know a text equally well, the one that the whole file is written in wins."""
        readings = list(self._readings(";".join(texts)[:_SAMPLED_CHARACTERS]))
        ranked = sorted(zip(readings, self._languages, strict=True), key=lambda each: _unknown_words(each[0]))
        lexicon = copy.copy(self)
        lexicon._languages = [language for _, language in ranked]
        return lexicon

    def _readings(self, text: str) -> Iterator[list[list[str]]]:
        parts = _clause_words(text)
        return ([list(self._senses(words, language)) for words in parts] for language in self._languages)

    def misspelt_positions(self, text: str) -> Iterable[str]:
        for word in _WORD.findall(fold(text)):
            if not any((word,) in language for language in self._languages):
                yield from map(
                    self._positions.__getitem__,
                    difflib.get_close_matches(word, self._positions, 1, _MISSPELT),
                )

    def _senses(self, words: list[str], language: Mapping[tuple[str, ...], list[str]]) -> Iterator[str]:
        """The longest phrase wins. A number that is part of none only counts the swallows."""
        at = 0
        while at < len(words):
            starts = (tuple(words[at : at + length]) for length in range(self._longest, 0, -1))
            phrase = next((each for each in starts if each in language), ())
            yield from language[phrase] if phrase else [UNKNOWN] * (not words[at][0].isdigit())
            at += len(phrase) or 1


def _clause_words(text: str) -> list[list[str]]:
    return [_WORD.findall(each) for each in _CLAUSE_END.split(_NUMBERING.sub("", fold(text)))]


def _with_complaints(language: _Phrases, *files: _Words) -> _Phrases:
    """A symptom is no unknown word. One that starts with a known word is left to that word's sense."""
    named = [entry for each in files for name in SYMPTOMS for entry in each.symptoms.get(name, ())]
    complaints = _phrases({COMPLAINT: named})
    return {phrase: senses for phrase, senses in complaints.items() if phrase[:1] not in language} | language


def _unknown_words(clauses: list[list[str]]) -> int:
    return sum(each.count(UNKNOWN) for each in clauses)


def load_lexicon(path: Path | None = None) -> Lexicon:
    """The shipped words, with those of a lab's own file in front."""
    return _lexicon(_read(path).model_dump_json() if path else "{}")


@functools.lru_cache(maxsize=4)
def _lexicon(own: str) -> Lexicon:
    return Lexicon(_Words.model_validate_json(own))


def _phrases[S: str](words: Mapping[S, list[str]]) -> _Phrases:
    phrases: _Phrases = {}
    for sense, entries in words.items():
        for phrase in dict.fromkeys(tuple(_WORD.findall(fold(each))) for each in entries):
            if phrase:
                phrases.setdefault(phrase, []).append(sense)
    return phrases


def _read(path: Path) -> _Words:
    try:
        return _Words.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except OSError as error:
        raise HrmError(f"Cannot read the words in {path}: {error.strerror}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"][:2]))
        raise HrmError(f"The words in {path} have a fault at {key}: {fault['msg']}.") from None
    except ValueError as error:
        raise HrmError(f"The words in {path} are not TOML in UTF-8: {error}.") from None
