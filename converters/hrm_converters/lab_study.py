"""One of a lab's studies: what a clinician said of it, kept apart from what the program says."""

import contextlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.chicago.tally import Observed, Tally
from hrm_agent.chicago.v3 import classify_v3
from hrm_agent.domain.findings import Verdict
from hrm_agent.domain.vocabulary import MERGED, Label
from hrm_agent.errors import HrmError
from hrm_agent.learned.picture import picture_of
from hrm_agent.study.landmarks import placements_of
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Study
from hrm_converters.corpus import Example, LabelledStudy, Labels
from hrm_converters.label_table import Given
from hrm_converters.spellings import Diagnosed, Unclear, class_of, plain_words, understood


@dataclass(frozen=True)
class LabStudy:
    name: str
    given: Given
    study_id: str
    patient: str
    criteria: Criteria
    diagnosed: Diagnosed | None
    """By a clinician."""
    verdicts: Mapping[str, Verdict]
    """What `analyze` says with each bundle."""
    examples: Mapping[str, Example]
    """The swallows that count, by their ids."""
    uncounted: list[frozenset[str]]
    """For each of the other swallows, the fields that a clinician labelled."""
    corrected: bool
    """Whether a clinician's hand is in the program's diagnosis."""
    sources: Counter[str]
    """How many labels came from where."""

    @property
    def has_primary(self) -> bool:
        return any(each.position == self.criteria.primary for each in self.examples.values())

    @property
    def has_labels(self) -> bool:
        return bool(self.diagnosed or any(self.uncounted) or any(e.known for e in self.examples.values()))

    def labelled(self) -> LabelledStudy:
        """For a study with a swallow that counts. Where no clinician spoke, the program fills in."""
        criteria = self.criteria
        if not self.has_primary:
            criteria = replace(criteria, primary=criteria.secondary)
        examples = list(self.examples.values())
        return LabelledStudy(
            self.patient,
            criteria.system,
            class_of(self.diagnosed) if self.diagnosed else _derived(examples, criteria),
            examples,
            simulated=False,
            known=bool(self.diagnosed) and self.has_primary,
            own_criteria=criteria,
        )


def lab_study(name: str, readings: Mapping[str, Study], reader: Reader, given: Given) -> LabStudy:
    """`readings` has the study as each bundle reads it.

    A label comes from the table, else from a clinician's correction, else from the measured reader.
    """
    study = readings["learned"]
    rows = _by_swallow(study, given)
    placements = placements_of(study, reader)
    sources: Counter[str] = Counter()
    examples, uncounted = {}, []
    for swallow_id, entry in study.entries.items():
        row = rows.get(swallow_id, {})
        own: dict[str, Any] = ({"type": entry.clinician_type} if entry.clinician_type else {}) | row
        examined = reader.examine(entry, placements[swallow_id], entry.moved_cm) if entry.counted else None
        if not (examined and examined.event and examined.measured and examined.measured.irp_mmhg is not None):
            uncounted.append(frozenset(own))
            continue
        corrected = entry.clinician_type or entry.moved_cm
        sources[f"swallows_from_{'table' if row else 'corrections' if corrected else 'measured_reader'}"] += 1
        labels = replace(Labels.of(examined.measured), **own)
        examples[swallow_id] = Example(
            picture_of(examined.event), entry.position, labels, examined.measured, known=frozenset(own)
        )

    diagnosed, source = given.values.get("diagnosis"), "table"
    if not diagnosed and not (study.diagnosis and study.diagnosis.doubts("identity")):
        with contextlib.suppress(Unclear):  # A conclusion is free text, and need not name an outcome.
            diagnosed, source = understood("diagnosis", study.conclusion or ""), "conclusions"
    sources[f"diagnoses_from_{source if diagnosed else 'swallow_labels'}"] += 1
    return LabStudy(
        name,
        given,
        study.study_id,
        f"patient {given.values['patient']}" if "patient" in given.values else f"study {study.study_id}",
        study.criteria,
        cast(Diagnosed | None, diagnosed),
        {bundle: each.diagnosis for bundle, each in readings.items() if each.diagnosis},
        examples,
        uncounted,
        any(each.clinician_type or each.moved_cm for each in study.entries.values()),
        sources,
    )


def _by_swallow(study: Study, given: Given) -> dict[str, dict[str, Any]]:
    """Spreadsheets also write swallow 2 as 02, 2.0 or "Swallow #2"."""
    ids = {swallow_id.lower(): swallow_id for swallow_id in study.entries}
    rows: dict[str, dict[str, Any]] = {}
    for spelt, row in given.swallows.items():
        number = plain_words(spelt).removeprefix("swallow ").removesuffix(" 0").lstrip("0")
        if not (swallow_id := ids.get(spelt) or ids.get(number)):
            raise HrmError(f"The swallow on line {row.line} of the label table is not in its study.")
        if rows.setdefault(swallow_id, row.values) is not row.values:
            raise HrmError(
                f"Line {row.line} of the label table spells an earlier line's swallow another way."
            )
    return rows


def _derived(examples: list[Example], criteria: Criteria) -> Label:
    observed = (
        Observed.of(each.measured, each.labels.type if "type" in each.known else None)._replace(
            pressurization=each.labels.pressurization, irp_mmhg=each.labels.irp_mmhg
        )
        for each in examples
        if each.measured and each.position == criteria.primary
    )
    return MERGED[classify_v3(Tally(observed), criteria)[0]]
