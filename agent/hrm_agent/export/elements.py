"""The small parts that FHIR resources are made of.

Findings are coded in this project's own systems, under `urn:hrm-agent:`. None is a LOINC or SNOMED code.
"""

import re
from typing import Any

from hrm_agent.views.quantities import DCI_UNIT

Json = dict[str, Any]

OWN = "urn:hrm-agent"
_UCUM = {
    "mmHg": "mm[Hg]",
    DCI_UNIT: "mm[Hg].s.cm",
    "mmHg·cm": "mm[Hg].cm",
    "s": "s",
    "cm": "cm",
    "%": "%",
    "": "1",
}
_ABSENT = {
    "coding": [{"system": "http://terminology.hl7.org/CodeSystem/data-absent-reason", "code": "unknown"}]
}
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def concept(system: str, code: str, name: str) -> Json:
    return {"coding": [{"system": f"{OWN}:{system}", "code": code}], "text": name}


def coded(code: str, title: str, value: str | None, name: str | None = None) -> Json:
    found = {"valueCodeableConcept": concept(code, value, name or value)} if value else None
    return finding(code, title, found)


def flag(code: str, title: str, value: bool) -> Json:
    return finding(code, title, {"valueBoolean": value})


def quantity(code: str, title: str, value: float | None, unit: str) -> Json:
    return finding(code, title, None if value is None else {"valueQuantity": amount(value, unit)})


def finding(code: str, title: str, found: Json | None) -> Json:
    return {"code": concept("measure", code, title), **(found or {"dataAbsentReason": _ABSENT})}


def amount(value: float, unit: str) -> Json:
    spelt = unit.replace("·", ".") or "1"
    return {"value": value, "unit": spelt, "system": "http://unitsofmeasure.org", "code": _UCUM[unit]}


def notes(texts: list[str]) -> Json:
    """FHIR forbids an empty list."""
    return {"note": [{"text": text(each)} for each in texts]} if texts else {}


def text(words: str) -> str:
    """FHIR forbids control characters in a string."""
    return _CONTROL.sub("\ufffd", words)
