"""The diagnoses that `analyze` gives, against a clinician's, on the full list of outcomes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hrm_agent.domain.findings import Verdict
from hrm_agent.domain.pressures import Array
from hrm_agent.domain.vocabulary import LABEL_NAMES, OUTCOME_NAMES, OUTCOMES, Outcome
from hrm_converters.corpus import OF_SWALLOW
from hrm_converters.evaluation.statistics import Bootstrap, confusion
from hrm_converters.evaluation.tables import Cell, Matrix, Table, recall_and_precision, transposed
from hrm_converters.lab import LeftOut
from hrm_converters.lab_study import LabStudy
from hrm_converters.spellings import class_of

_VERSIONS = ("Chicago 3.0", "Chicago 4.0")
_ANSWERS = (*OUTCOMES, None)
_NONE = "No diagnosis"
_FIELDS = dict(zip(OF_SWALLOW, ("Swallow types", "Pressurizations", "IRPs"), strict=True))


@dataclass(frozen=True, eq=False)
class Audit:
    studies: Sequence[LabStudy]
    left_out: Sequence[LeftOut]

    @cached_property
    def _judged(self) -> list[LabStudy]:
        return [study for study in self.studies if study.diagnosed in OUTCOMES]

    @cached_property
    def _pairs(self) -> dict[str, tuple[Array, Array]]:
        """For each version, the labels and the answers, as indexes."""
        true = np.array([_ANSWERS.index(study.diagnosed) for study in self._judged], int)
        said = np.array([[*map(_ANSWERS.index, _outcomes(study))] for study in self._judged], int)
        v3, v4 = said.reshape(-1, len(_VERSIONS)).T
        in_v4 = true != OUTCOMES.index("fragmented")
        return dict(zip(_VERSIONS, ((true, v3), (true[in_v4], v4[in_v4])), strict=True))

    def summary(self) -> str:
        total, judged = len(self.studies) + len(self.left_out), len(self._judged)
        text = (
            f"Only a clinician's labels are scored. Outcomes: {judged} of {total} studies scored, "
            f"{total - judged} left out, {sum(not _agrees(study) for study in self._judged)} disagree."
        )
        if merged := sum(study.diagnosed == "T3A" for study in self.studies):
            text += f" {merged} labelled T3A are left out: write type III achalasia or spasm to score them."
        if corrected := sum(study.corrected for study in self.studies):
            text += (
                f" In {corrected} studies the diagnosis takes in a clinician's corrections. A corrected type "
                "is a label and one left alone is not, so corrections by themselves understate agreement."
            )
        return text

    def labels(self) -> Table:
        labelled = sum(bool(study.diagnosed) for study in self.studies)
        labelled += sum("diagnosis" in each.given.values for each in self.left_out)
        rows = {"Diagnoses": _counts(len(self.studies) + len(self.left_out), labelled, len(self._judged))}
        counted = [each.known for study in self.studies for each in study.examples.values()]
        others = [known for study in self.studies for known in study.uncounted]
        others += [frozenset(row.values) for each in self.left_out for row in each.given.swallows.values()]
        for field, name in _FIELDS.items():
            scored, lost = (sum(field in known for known in each) for each in (counted, others))
            rows[name] = _counts(len(counted) + len(others), scored + lost, scored)
        note = "A label is not scored if its study was left out, its swallow does not count, or it is T3A."
        return Table("Labels", rows, note)

    def scores(self) -> Table:
        column: dict[str, Cell] = {}
        if self._judged:
            column["Diagnosis"] = _share([_agrees(study) for study in self._judged])
        for version, (true, said) in self._pairs.items():
            if each := len(true):
                column[f"Diagnosis, {version}"] = _share(true == said)
                column[f"Kappa, {version}"] = Bootstrap(each).kappa(
                    true, said, np.arange(each), len(_ANSWERS)
                )
        note = (
            "Diagnosis: the clinician's outcome is the one by Chicago 3.0 or by 4.0. A study with no "
            "diagnosis disagrees. Version 4.0 has no fragmented peristalsis, so its rows leave that out."
        )
        return Table("Overall", transposed({"measured": column}), note if column else "")

    def lists(self) -> Iterator[Table]:
        diagnosed = [study for study in self.studies if study.diagnosed]
        if diagnosed:
            wrong = {_shown(study.name): _side_by_side(study) for study in diagnosed if not _agrees(study)}
            yield Table("Studies that disagree", wrong, prose=True)
        if split := [study for study in self._judged if _outcomes(study).count(study.diagnosed) == 1]:
            rows = {_shown(study.name): _side_by_side(study) for study in split}
            yield Table("Studies that agree by one version only", rows, prose=True)
        if swallows := dict(self._swallows_that_disagree()):
            yield Table("Swallows that disagree", swallows, prose=True)
        if self.left_out:
            rows = {_shown(each.name): {"why": each.why} for each in self.left_out}
            yield Table("Studies left out", rows, prose=True)

    def tables(self) -> Iterator[Table]:
        if not self._judged:
            return
        rows: dict[str, dict[str, Cell]] = {
            outcome: {"n": sum(study.diagnosed == outcome for study in self._judged)} for outcome in OUTCOMES
        }
        for version, matrix in zip(_VERSIONS, self.matrices(), strict=True):
            for index, row in enumerate(rows.values()):
                row |= recall_and_precision(version, matrix.counts, index)
        yield Table("By diagnosis", rows, "The measured reader, which gives the headline.")
        columns = {}
        for reader in self._judged[0].verdicts:
            asked = np.array([study.verdicts[reader].needs_review for study in self._judged])
            wrong = np.array([not _agrees(study) for study in self._judged])
            columns[reader] = {
                "Wrong, with no review asked": _share(wrong & ~asked),
                "Review for any reason": _share(asked),
            }
        yield Table("Review", transposed(columns), "Shares of the studies whose outcome is scored.")

    def matrices(self) -> list[Matrix]:
        names = [answer or "none" for answer in _ANSWERS]
        return [
            Matrix(f"By {version}", names, confusion(*pair, len(names)))
            for version, pair in self._pairs.items()
            if self._judged
        ]

    def _swallows_that_disagree(self) -> Iterator[tuple[str, dict[str, Cell]]]:
        for study in self.studies:
            for swallow_id, each in study.examples.items():
                for field in sorted(each.known - {"irp_mmhg"}):
                    label, said = getattr(each.labels, field), getattr(each.measured, field)
                    if label != said:
                        row = _shown(f"{study.name}, swallow {swallow_id}, {field}")
                        yield row, {"clinician": label, "measured": said}


def _verdict(study: LabStudy) -> Verdict:
    return study.verdicts["learned"]


def _outcomes(study: LabStudy) -> tuple[Outcome | None, Outcome | None]:
    return _verdict(study).measured.v3, _verdict(study).measured.v4


def _agrees(study: LabStudy) -> bool:
    if study.diagnosed == "T3A":
        return any(each and class_of(each) == "T3A" for each in _outcomes(study))
    return study.diagnosed in _outcomes(study)


def _side_by_side(study: LabStudy) -> dict[str, Cell]:
    label, verdict = study.diagnosed, _verdict(study)
    assert label
    said = (OUTCOME_NAMES[each] if each else _NONE for each in _outcomes(study))
    return {
        "clinician": LABEL_NAMES[label] if label == "T3A" else OUTCOME_NAMES[label],
        **dict(zip(_VERSIONS, said, strict=True)),
        "review": ", ".join(reason.code for reason in verdict.review_reasons) or "not asked",
        "findings": " ".join(verdict.measured.findings),
    }


def _counts(total: int, labelled: int, scored: int) -> dict[str, Cell]:
    return {"all": total, "labelled": labelled, "scored": scored, "left out": total - scored}


def _share(hits: Sequence[bool] | Array) -> Cell:
    return Bootstrap(len(hits)).mean(hits, np.arange(len(hits)))


def _shown(name: str) -> str:
    """A file's name must not steer the terminal."""
    return name if name.isprintable() else ascii(name)
