"""The scores of an evaluation, as tables that the terminal, the HTML report and JSON all show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hrm_agent.domain.pressures import Array
from hrm_agent.domain.vocabulary import LABELS, PRESSURIZATIONS, SWALLOW_TYPES
from hrm_converters.corpus import OF_SWALLOW, LabelledStudy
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
    prose: bool = False
    """Whether its cells are words, and not scores."""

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
class Matrix:
    title: str
    names: Sequence[str]
    counts: Array
    """Labels down, answers across."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """Several readers' answers on the same studies, against those labels that the program did not make."""

    studies: Sequence[LabelledStudy]
    readers: Mapping[str, Answers]

    @cached_property
    def true(self) -> Answers:
        return true_answers(self.studies)

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        return Bootstrap(len(self.studies))

    @cached_property
    def _clear(self) -> Array:
        return np.array([clear_of_thresholds(e.labels) for study in self.studies for e in study.examples])

    @cached_property
    def _clear_cut(self) -> Array:
        return np.array([clear_cut(study) for study in self.studies])

    @cached_property
    def _simulated(self) -> bool:
        return all(study.simulated for study in self.studies)

    @cached_property
    def known(self) -> dict[str, Array]:
        examples = [each for study in self.studies for each in study.examples]
        known = {what: np.array([what in each.known for each in examples]) for what in OF_SWALLOW}
        return known | {"diagnosis": np.array([study.known for study in self.studies])}

    def _name(self, what: str) -> str:
        """The audit scores a lab's outcomes, and these classes must not pass for those."""
        return "merged class" if what == "diagnosis" and not self._simulated else what

    def _scored(self, said: Answers) -> list[str]:
        merges = self._simulated or said.members
        return [what for what in CLASSES if self.known[what].any() and (what != "diagnosis" or merges)]

    def _owners(self, what: str) -> Array:
        each = np.arange(len(self.studies))
        return each if what == "diagnosis" else each.repeat([len(study.examples) for study in self.studies])

    def _mean(self, values: Array, what: str, among: Array | bool = True) -> Estimate:
        chosen = self.known[what] & among
        return self._bootstrap.mean(values[chosen], self._owners(what)[chosen])

    def pairs(self, said: Answers, what: str) -> tuple[Array, Array]:
        """The labels, and the answers to them."""
        return getattr(self.true, what)[self.known[what]], getattr(said, what)[self.known[what]]

    def accuracy(self, said: Answers, what: str, among: Array | bool = True) -> Estimate:
        return self._mean(getattr(said, what) == getattr(self.true, what), what, among)

    def confusion(self, said: Answers, what: str) -> Array:
        return confusion(*self.pairs(said, what), len(CLASSES[what]))

    def matrices(self, said: Answers) -> list[Matrix]:
        return [
            Matrix(f"By {self._name(what)}", CLASSES[what], self.confusion(said, what))
            for what in self._scored(said)
        ]

    def reliability(self, probabilities: Array) -> list[tuple[float, float, int]]:
        judged = probabilities.any(axis=1) & self.known["diagnosis"]
        right = probabilities.argmax(axis=1) == self.true.diagnosis
        return reliability(probabilities.max(axis=1)[judged], right[judged])

    def tables(self) -> Iterator[Table]:
        """Those after `overall`."""
        if diagnosed := self.known["diagnosis"].any():
            yield self._study_models()
        yield from (self._by_class(what) for what in CLASSES if self.known[what].any())
        if diagnosed:
            yield self._calibration()
        if self._simulated and (review := self._review()):
            yield review

    def overall(self) -> Table:
        columns = {name: dict(self._scores(said)) for name, said in self.readers.items()}
        shares = "Shares right, with 95% intervals from a bootstrap over studies."
        if self._simulated:
            note = (
                f"{len(self.studies)} studies, {len(self._clear)} counted swallows. {shares} "
                "Clear of thresholds: the type stands with the DCI 20%, "
                "the latency 0.5 s and the break 1 cm off. "
                f"Clear-cut: the {self._clear_cut.sum()} studies whose diagnosis stands "
                "with every swallow that far off, and with the IRP 3 mmHg off."
            )
        else:
            counts = ", ".join(f"{self._name(what)} {known.sum()}" for what, known in self.known.items())
            note = (
                f"{shares} Labels scored: {counts}. A merged class is not an outcome: the learned reader "
                "takes spasm and type III achalasia for one, and fragmented and ineffective for another."
            )
        return Table("Overall", transposed(columns), note)

    def _scores(self, said: Answers) -> Iterator[tuple[str, Cell]]:
        """Only the simulator knows how far from a threshold the truth lies."""
        scored = self._scored(said)
        if "type" in scored:
            yield "Swallow type", self.accuracy(said, "type")
        if self._simulated:
            yield "Swallow type, clear of thresholds", self.accuracy(said, "type", self._clear)
        if "pressurization" in scored:
            yield "Pressurization", self.accuracy(said, "pressurization")
        if (known := self.known["irp_mmhg"]).any():
            errors = said.irp_mmhg - self.true.irp_mmhg
            yield "IRP error, mmHg", self._mean(np.abs(errors), "irp_mmhg")
            yield "IRP bias, mmHg", float(errors[known].mean())
            yield "IRP limits of agreement, +/- mmHg", float(1.96 * errors[known].std())
        if "diagnosis" in scored:
            yield self._name("diagnosis").capitalize(), self.accuracy(said, "diagnosis")
        if self._simulated:
            yield "Diagnosis, clear-cut studies", self.accuracy(said, "diagnosis", self._clear_cut)
        for what in scored:
            owners = self._owners(what)[self.known[what]]
            kappa = self._bootstrap.kappa(*self.pairs(said, what), owners, len(CLASSES[what]))
            yield f"Kappa, {self._name(what)}", kappa

    def _study_models(self) -> Table:
        rows: dict[str, dict[str, Cell]] = {}
        for reader, said in self.readers.items():
            for member, probabilities in said.members.items():
                hits = (-probabilities).argsort(axis=1, kind="stable") == self.true.diagnosis[:, None]
                for top in (1, 2) if member != "rule" else (1,):
                    right = self._mean(hits[:, :top].any(axis=1), "diagnosis")
                    rows.setdefault(member, {})[f"{reader} top-{top}"] = right
        return Table(self._of_classes("Study models"), rows)

    def _of_classes(self, title: str) -> str:
        return title if self._simulated else f"{title}, by merged class"

    def _by_class(self, what: str) -> Table:
        rows: dict[str, dict[str, Cell]] = {name: {} for name in CLASSES[what]}
        for reader, said in self.readers.items():
            if what in self._scored(said):
                counts = self.confusion(said, what)
                for index, row in enumerate(rows.values()):
                    row |= {"n": int(counts[index].sum())} | recall_and_precision(reader, counts, index)
        return Table(f"By {self._name(what)}", rows)

    def _calibration(self) -> Table:
        rows: dict[str, dict[str, Cell]] = {
            f"After {length} swallow{'s' * (length > 1)}": {} for length in LENGTHS
        }
        for reader, said in self.readers.items():
            for row, probabilities in zip(rows.values(), said.early.values(), strict=False):
                if bins := self.reliability(probabilities):
                    row[f"{reader} right"] = sum(right * n for _, right, n in bins) / sum(n for *_, n in bins)
                    row[f"{reader} calibration error"] = calibration_error(bins)
                    highest = probabilities.max(axis=1)[self.known["diagnosis"]]
                    row[f"{reader} mean probability"] = float(highest.mean())
                    row[f"{reader} highest probability"] = float(highest.max())
        return Table(
            self._of_classes("Calibration"),
            rows,
            "The blend, against the whole study's diagnosis, in ten bins of confidence.",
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


def recall_and_precision(reader: str, counts: Array, index: int) -> dict[str, Cell]:
    right, true, named = counts[index, index], counts[index].sum(), counts[:, index].sum()
    return {
        f"{reader} recall": float(right / true) if true else None,
        f"{reader} precision": float(right / named) if named else None,
    }


def transposed(columns: Mapping[str, Mapping[str, Cell]]) -> dict[str, dict[str, Cell]]:
    rows: dict[str, dict[str, Cell]] = {}
    for name, column in columns.items():
        for row, cell in column.items():
            rows.setdefault(row, {})[name] = cell
    return rows
