"""Ways of putting a finding that the terminal, the pages and the exports share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.contract.messages import Diagnosis, NotedSymptom, Result
from hrm_agent.domain.findings import Chicago
from hrm_agent.domain.notes import Note
from hrm_agent.domain.vocabulary import (
    BOLUS_NAMES,
    OUTCOME_NAMES,
    TEST_BOLUSES,
    Bolus,
    Position,
    ProtocolStep,
    Symptom,
)

if TYPE_CHECKING:
    from hrm_agent.study.record import Study


class Stated(NamedTuple):
    code: str
    title: str
    value: str | None
    name: str | None


STALE = "The readings have changed since it was written."
UNTESTED_IMPEDANCE = "No real impedance has been tested: clearance has been checked only in simulation."
SYMPTOM_NAMES: dict[Symptom, str] = {
    "dysphagia": "Dysphagia",
    "chest_pain": "Chest pain",
    "heartburn": "Heartburn",
    "regurgitation": "Regurgitation",
}
CONTEXT_NAMES = {
    "prior_surgery": "prior surgery or dilation",
    "dysphagia": "dysphagia",
    "chest_pain": "chest pain",
    "opioids": "opioids",
    "confirmed_by": "obstruction on",
}
_STEP_NAMES: dict[ProtocolStep, str] = {
    "baseline": "{0.primary} baseline",
    "swallows": "{0.primary} swallows",
    "rapid_swallows": "rapid swallows",
    "leg_raise": "leg raise",
    "second_baseline": "{0.secondary} baseline",
    "second_swallows": "{0.secondary} swallows",
    "drink": "rapid drink",
    "solids": "solids",
}


def headline(diagnosis: Diagnosis) -> str:
    if diagnosis.headline is None:
        return "Needs review" if diagnosis.needs_review else "No diagnosis"
    chicago = diagnosis.measured
    return f"{diagnosis.headline} ({certainty(chicago)})" if chicago.pattern_only else diagnosis.headline


def certainty(chicago: Chicago) -> str:
    """What Chicago 4.0 makes of its result."""
    if chicago.pattern_only:
        return "manometric pattern"
    return "conclusive" if chicago.conclusive else "inconclusive"


def opening(diagnosis: Diagnosis, summary: str) -> list[str]:
    """The physician's conclusion leads, unless it is out of date."""
    if diagnosis.conclusion is None:
        return [summary]
    if diagnosis.conclusion_stale:
        return [summary, f"Physician's earlier conclusion: {diagnosis.conclusion} ({STALE})"]
    return [f"Physician's conclusion: {diagnosis.conclusion}", summary]


def readings(diagnosis: Diagnosis) -> list[Stated]:
    """The three that always stand together."""
    chicago = diagnosis.measured
    doubt = "" if chicago.conclusive else f" ({certainty(chicago)})"
    return [
        Stated("chicago-3", "Chicago 3.0", chicago.v3, chicago.v3 and OUTCOME_NAMES[chicago.v3]),
        Stated("chicago-4", "Chicago 4.0", chicago.v4, chicago.v4 and OUTCOME_NAMES[chicago.v4] + doubt),
        Stated("learned-diagnosis", "Learned reader", diagnosis.blend.label, diagnosis.blend.name),
    ]


def closing(diagnosis: Diagnosis) -> list[str]:
    """What follows the reasons, where a diagnosis is given as lines of text."""
    lines = [f"For the surgeon: {diagnosis.for_surgeon}"] if diagnosis.for_surgeon else []
    return [*lines, *(f"Symptom: {symptom(each)}." for each in diagnosis.symptoms)]


def event_name(bolus: Bolus, swallow_id: str) -> str:
    """A number straight after a test's name would read as a count."""
    return f"{BOLUS_NAMES[bolus]} (event {swallow_id})" if bolus in TEST_BOLUSES else f"Swallow {swallow_id}"


def step_name(step: ProtocolStep, criteria: Criteria) -> str:
    return _STEP_NAMES[step].format(criteria)


def warnings(result: Result) -> list[Note]:
    """That a test is not a wet swallow is no fault, and is said only where it has nothing else to show."""
    others = [note for note in result.notes if note.code != "not_wet"]
    return others if result.bolus in TEST_BOLUSES and (result.test or others) else result.notes


def about(events: Mapping[str, Bolus], message: str) -> str:
    """One sentence for all the events that it holds for, which are given by their ids."""
    noun = "Event" if any(bolus in TEST_BOLUSES for bolus in events.values()) else "Swallow"
    return f"{noun}{'s' * (len(events) > 1)} {', '.join(events)}: {message}"


def history(study: Study) -> dict[str, object]:
    """What is known of the patient. Prior surgery is named only where there was some."""
    said = {name: getattr(study, name) for name in CONTEXT_NAMES}
    said["prior_surgery"] = study.prior_surgery or None
    return {name: value for name, value in said.items() if value is not None}


def context(said: Mapping[str, object]) -> list[str]:
    forms: dict[object, str] = {True: "{}", False: "no {}", "barium": "{} barium", "flip": "{} FLIP"}
    return [forms[value].format(CONTEXT_NAMES[name]) for name, value in said.items() if value in forms]


def symptom(noted: NotedSymptom) -> str:
    """A time of day is in this machine's time zone."""
    when = []
    if noted.recorded_at:
        when.append(f"at {noted.recorded_at.astimezone():%H:%M:%S %Z}")
    if noted.at_s is not None:
        when.append("{}:{:02} into the recording".format(*divmod(round(noted.at_s), 60)))
    if noted.swallow_id is not None:
        when.append(f"with or after event {noted.swallow_id}")
    return f"{SYMPTOM_NAMES[noted.symptom]} {', '.join(when)}".rstrip()


def tally(counts: Mapping[Position, int]) -> str:
    return ", ".join(f"{count} {position}" for position, count in counts.items())


def fixed(value: float | None, digits: int = 1, missing: str = "-") -> str:
    return missing if value is None else f"{value:z.{digits}f}"


def percent(probability: float) -> str:
    """No model is ever certain, so none is shown as if it were."""
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"
