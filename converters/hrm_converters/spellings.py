"""The ways that clinicians spell a label. A cell is understood whole or not at all."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Literal, NamedTuple

from hrm_agent.domain.vocabulary import MERGED, Label, Outcome

Diagnosed = Outcome | Literal["T3A"]
"""T3A is the learned reader's class for two outcomes, and does not say which."""


class Unclear(ValueError):
    """Its text is the cause and the remedy, and never quotes the cell."""


class _Spelt(NamedTuple):
    names: str
    """With commas between them. A cell needs all the words of one, in any order."""
    beside: str = ""
    """The words that may stand beside those of the names."""


_DIAGNOSES = {
    "normal": _Spelt("normal, nem, nad, wnl, unremarkable", "motility peristalsis study manometry hrm"),
    "achalasia_1": _Spelt("achalasia 1, t 1 a, classic achalasia, classical achalasia"),
    "achalasia_2": _Spelt("achalasia 2, t 2 a", "with panesophageal pressurization compression"),
    "achalasia_3": _Spelt("achalasia 3, spastic achalasia"),
    "T3A": _Spelt("t 3 a, achalasia 3 or spasm", "distal"),
    "egjoo": _Spelt(
        "egjoo, ogjoo, gejoo, gojoo, egjo, egj oo, outflow obstruction, egj obstruction",
        "ogj gej goj esophagogastric gastroesophageal esophago gastric gastro junction",
    ),
    "absent_contractility": _Spelt("absent contractility, absent peristalsis, abc"),
    "spasm": _Spelt("spasm, spasms, des, dos", "distal diffuse"),
    "hypercontractile": _Spelt("hypercontractile, hypercontractility, jackhammer, jes, je, he, hce"),
    "ineffective": _Spelt("ineffective, iem, iom", "motility peristalsis disorder"),
    "fragmented": _Spelt("fragmented, fp", "peristalsis"),
}
_TYPES = {
    "normal": _Spelt("normal, intact, effective"),
    "weak": _Spelt("weak, hypotensive", "ineffective"),
    "failed": _Spelt("failed, fail, failure, absent, aperistaltic, aperistalsis", "ineffective"),
    "fragmented": _Spelt("fragmented, large break", "ineffective with"),
    "premature": _Spelt("premature, spastic, spasm"),
    "hypercontractile": _Spelt("hypercontractile, jackhammer, hyper"),
}
_PRESSURIZATIONS = {
    "normal": _Spelt("normal, none, no, absent"),
    "compartmentalized": _Spelt("compartmentalized, compartmental"),
    "panesophageal": _Spelt("panesophageal, pan, pep"),
}
_COLUMNS: dict[str, tuple[Mapping[str, _Spelt], str]] = {
    "diagnosis": (_DIAGNOSES, "type typ tipo subtype de esophageal esophagus conclusive inconclusive"),
    "type": (_TYPES, "swallow contraction peristalsis peristaltic"),
    "pressurization": (_PRESSURIZATIONS, "pressurization pattern"),
}
"""Each column's labels, and the words that say nothing in it."""

_RESPELT = {
    r"\b(by )?(cc|chicago( classification)?|v) ?(v|version)? ?[34]( 0)?\b": "",
    r"oesoph": "esoph",
    r"is(ed|ation)\b": r"iz\1",
    r"\b(pan|hyper|jack) (?=esoph|contract|hammer)": r"\1",
    r"\b(achalasie|acalasia|akalasie)\b": "achalasia",
    r"\b(typ|type)(?=i+\b)": "type ",
    r"\b(i|one)\b": "1",
    r"\b(ii|two)\b": "2",
    r"\b(iii|three)\b": "3",
    r"^no (esophageal )?(motility )?(disorder|abnormality)$|^within normal limits$": "normal",
    r"^no (contraction|peristalsis)$": "failed",
    r"^ineffective or fragmented peristalsis$": "iem",
}
_AMBIGUOUS = {
    "diagnosis": {
        r"(esophageal )?achalasia": "does not say which type of achalasia. Add I, II or III",
        r"(type )?[123]": "gives a number but no disorder. Write it out, as in achalasia type II",
        r"aperistalsis|failed": "may be achalasia or absent contractility. Say which",
        r"none|no": "may mean a normal study or no label. Write normal, or leave it empty",
        r"inconclusive": "names no outcome. Add the outcome, or leave it empty",
        r"(nutcracker|hypertensive|weak|nonspecific|non specific|vigorous)\b.*": (
            "is from before Chicago 3.0, and has no one outcome today. Give that, or leave it empty"
        ),
    },
    "type": {
        r"ineffective( \w+)?": "may be weak, failed or fragmented. Say which",
        r"none|no": "may mean a failed swallow or no label. Write failed, or leave it empty",
        r"(simultaneous|rapid|hypertensive)( \w+)?": "has no one Chicago type. Give that, or leave it empty",
    },
    "pressurization": {r"yes|present": "may be compartmentalized or panesophageal. Say which"},
}
_HEDGES = re.compile(r"\?|\b(possibl[ey]|probabl[ey]|suspected|likely|borderline|query|vs|versus)\b", re.I)
_BLANK = re.compile(r"[-\u2010-\u2015\u2212./?_\s]*")
_MISSING = re.compile(
    r"n ?a|nan|null|n d|k a|unknown|missing|pending|tbd"
    r"|not (available|applicable|assessed|done|known|measured|measurable|recorded|reported)"
)


def plain_words(text: str) -> str:
    """In lower case, with a space between words and numbers and no punctuation."""
    return " ".join(re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFKC", text).lower()))


def is_missing(cell: str) -> bool:
    """Whether it is empty, a dash, N/A or the like."""
    return bool(_BLANK.fullmatch(cell) or _MISSING.fullmatch(plain_words(cell)))


def class_of(diagnosed: Diagnosed) -> Label:
    return diagnosed if diagnosed == "T3A" else MERGED[diagnosed]


def understood(column: str, cell: str) -> str:
    """The label that a cell of this column names. Raises Unclear."""
    if _HEDGES.search(cell):
        raise Unclear("is given with a doubt. Settle it, or leave it empty")
    text = plain_words(cell)
    for pattern, plainer in _RESPELT.items():
        text = re.sub(pattern, plainer, text).strip()
    labels, idle = _COLUMNS[column]
    words = set(text.split()) - set(idle.split())
    named = []
    for label, spelt in labels.items():
        names = [set(name.split()) for name in spelt.names.split(",")]
        if any(name <= words for name in names):
            if words <= set(spelt.beside.split()).union(*names):
                return label
            named.append(label)
    if len(named) > 1:
        raise Unclear(f"names both {named[0]} and {named[1]}. Give one")
    for pattern, cause in _AMBIGUOUS[column].items():
        if re.fullmatch(pattern, text):
            raise Unclear(cause)
    raise Unclear(f"must be one of {', '.join(labels)}, with no remark beside it")
