"""The scores of an evaluation, as tables that the terminal, the HTML report and JSON all show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hrm_agent.domain.pressures import Array
from hrm_agent.domain.vocabulary import LABELS, PRESSURIZATIONS, SWALLOW_TYPES
from hrm_converters.corpus import LabelledStudy
from hrm_converters.evaluation.answers import LENGTHS, Answers, clear_cut, clear_of_thresholds, true_answers
from hrm_converters.evaluation.statistics import (
    Bootstrap,
    Estimate,
    calibration_error,
    confusion,
    reliability,
)

Cell = Estimate | float | int | str | None
CLASSES: dict[str, Sequence[str]] = {
    "type": SWALLOW_TYPES,
    "pressurization": PRESSURIZATIONS,
    "diagnosis": LABELS,
}
_DOUBTS = {"readers_differ", "unsure", "limited"}


@dataclass(frozen=True)
class Table:
    title: str
    rows: Mapping[str, Mapping[str, Cell]]
    note: str = ""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows.values() for column in row))

    def text(self, row: str, column: str) -> str:
        cell = self.rows[row].get(column)
        if isinstance(cell, int | str):
            return str(cell)
        if cell is None or np.isnan(cell.value if isinstance(cell, Estimate) else cell):
            return "-"
        return format(cell, ".2f" if "mmHg" in row + column or "cm" in row else ".3f")


@dataclass(frozen=True, eq=False)
class Comparison:
    """Several readers' answers on the same studies."""

    studies: Sequence[LabelledStudy]
    readers: Mapping[str, Answers]

    @cached_property
    def true(self) -> Answers:
        return true_answers(self.studies)

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        return Bootstrap(len(self.studies))

    @cached_property
    def _clear_cut(self) -> Array:
        return np.array([clear_cut(study) for study in self.studies])

    def _owners(self, what: str) -> Array:
        each = np.arange(len(self.studies))
        return each if what == "diagnosis" else each.repeat([len(study.examples) for study in self.studies])

    def accuracy(self, said: Answers, what: str, among: Array | slice = slice(None)) -> Estimate:
        right = getattr(said, what) == getattr(self.true, what)
        return self._bootstrap.mean(right[among], self._owners(what)[among])

    def irp_error(self, said: Answers) -> Estimate:
        return self._bootstrap.mean(np.abs(said.irp_mmhg - self.true.irp_mmhg), self._owners("irp"))

    def confusion(self, said: Answers, what: str) -> Array:
        return confusion(getattr(self.true, what), getattr(said, what), len(CLASSES[what]))

    def reliability(self, probabilities: Array) -> list[tuple[float, float, int]]:
        judged = probabilities.any(axis=1)
        right = probabilities.argmax(axis=1) == self.true.diagnosis
        return reliability(probabilities.max(axis=1)[judged], right[judged])

    def tables(self) -> Iterator[Table]:
        yield self._overall()
        yield self._study_models()
        yield from map(self._by_class, CLASSES)
        yield self._calibration()
        if review := self._review():
            yield review

    def _overall(self) -> Table:
        clear = np.array(
            [clear_of_thresholds(each.labels) for study in self.studies for each in study.examples]
        )
        columns = {}
        for name, said in self.readers.items():
            errors = said.irp_mmhg - self.true.irp_mmhg
            column: dict[str, Cell] = {
                "Swallow type": self.accuracy(said, "type"),
                "Swallow type, clear of thresholds": self.accuracy(said, "type", clear),
                "Pressurization": self.accuracy(said, "pressurization"),
                "IRP error, mmHg": self.irp_error(said),
                "IRP bias, mmHg": float(errors.mean()),
                "IRP limits of agreement, +/- mmHg": float(1.96 * errors.std()),
                "Diagnosis": self.accuracy(said, "diagnosis"),
                "Diagnosis, clear-cut studies": self.accuracy(said, "diagnosis", self._clear_cut),
            }
            for what, classes in CLASSES.items():
                pair = getattr(self.true, what), getattr(said, what)
                column[f"Kappa, {what}"] = self._bootstrap.kappa(*pair, self._owners(what), len(classes))
            columns[name] = column
        note = (
            f"{len(self.studies)} studies, {len(clear)} counted swallows. Shares right, with 95% intervals "
            "from a bootstrap over studies. Clear of thresholds: the type stands with the DCI 20%, "
            "the latency 0.5 s and the break 1 cm off. "
            f"Clear-cut: the {self._clear_cut.sum()} studies whose diagnosis stands "
            "with every swallow that far off, and with the IRP 3 mmHg off."
        )
        return Table("Overall", transposed(columns), note)

    def _study_models(self) -> Table:
        rows: dict[str, dict[str, Cell]] = {}
        for reader, said in self.readers.items():
            for member, probabilities in said.members.items():
                hits = (-probabilities).argsort(axis=1, kind="stable") == self.true.diagnosis[:, None]
                for top in (1, 2) if member != "rule" else (1,):
                    right = self._bootstrap.mean(hits[:, :top].any(axis=1), self._owners("diagnosis"))
                    rows.setdefault(member, {})[f"{reader} top-{top}"] = right
        return Table("Study models", rows)

    def _by_class(self, what: str) -> Table:
        rows: dict[str, dict[str, Cell]] = {name: {} for name in CLASSES[what]}
        for reader, said in self.readers.items():
            counts = self.confusion(said, what)
            for index, row in enumerate(rows.values()):
                right, true, named = counts[index, index], counts[index].sum(), counts[:, index].sum()
                row["n"] = int(true)
                row[f"{reader} recall"] = float(right / true) if true else None
                row[f"{reader} precision"] = float(right / named) if named else None
        return Table(f"By {what}", rows)

    def _calibration(self) -> Table:
        rows: dict[str, dict[str, Cell]] = {
            f"After {length} swallow{'s' * (length > 1)}": {} for length in LENGTHS
        }
        for reader, said in self.readers.items():
            for row, probabilities in zip(rows.values(), said.early.values(), strict=False):
                if bins := self.reliability(probabilities):
                    row[f"{reader} right"] = sum(right * n for _, right, n in bins) / sum(n for *_, n in bins)
                    row[f"{reader} calibration error"] = calibration_error(bins)
                    row[f"{reader} mean probability"] = float(probabilities.max(axis=1).mean())
                    row[f"{reader} highest probability"] = float(probabilities.max())
        return Table(
            "Calibration", rows, "The blend, against the whole study's diagnosis, in ten bins of confidence."
        )

    def _review(self) -> Table | None:
        columns: dict[str, dict[str, Cell]] = {}
        each = self._owners("diagnosis")
        for reader, said in self.readers.items():
            if len(said.verdicts) == len(self.studies):
                asked = np.array([verdict.needs_review for verdict in said.verdicts])
                doubts = [any(reason.code in _DOUBTS for reason in v.review_reasons) for v in said.verdicts]
                columns[reader] = {
                    "Wrong, with no review asked": self._bootstrap.mean(
                        (said.diagnosis != self.true.diagnosis) & ~asked, each
                    ),
                    "Review as readers_differ, unsure or limited": self._bootstrap.mean(doubts, each),
                    "The same, of clear-cut studies": self._bootstrap.mean(
                        np.array(doubts)[self._clear_cut], each[self._clear_cut]
                    ),
                    "Review for any reason": self._bootstrap.mean(asked, each),
                }
        return Table("Review", transposed(columns), "Shares of studies.") if columns else None


def transposed(columns: Mapping[str, Mapping[str, Cell]]) -> dict[str, dict[str, Cell]]:
    rows: dict[str, dict[str, Cell]] = {}
    for name, column in columns.items():
        for row, cell in column.items():
            rows.setdefault(row, {})[name] = cell
    return rows
