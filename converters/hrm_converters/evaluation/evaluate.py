"""Chooses the studies and the readers of an evaluation."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from hrm_agent.domain.findings import Learned
from hrm_agent.errors import HrmError
from hrm_agent.learned.bundle import Bundle
from hrm_agent.learned.networks import TASKS, as_learned
from hrm_agent.learned.picture import Picture
from hrm_agent.recordings.options import Options
from hrm_converters.corpus import Corpus, LabelledStudy
from hrm_converters.evaluation import simulation
from hrm_converters.evaluation.answers import Answers, learned_answers, measured_answers
from hrm_converters.evaluation.audit import Audit
from hrm_converters.evaluation.reference import reference_table
from hrm_converters.evaluation.report import Report
from hrm_converters.evaluation.tables import Comparison, Table
from hrm_converters.lab import Bundles, LabData, LeftOut
from hrm_converters.runs import CORPUS, network_path, read_training
from hrm_converters.splits import learned_from, mark_of

_SIMULATED = "Scored on simulated studies. These are not clinical figures."
_SMALLER = 5
"""The noise and fault tables use one study for every so many of the main set."""


def evaluate(
    folder: Path | None,
    *,
    old: Path | None,
    run: Path | None,
    lab: LabData | None,
    recordings: Path | None,
    options: Options,
    count: int,
    seed: int,
) -> Report:
    """A bundle of None is the shipped one, which is also what any other is compared with by default."""
    bundle = Bundle.load(folder)
    if run and read_training(run).precision != bundle.manifest.training.precision:
        raise HrmError(f"The bundle did not come from {run}, and may have been trained on its test patients.")
    caveats = [f"Bundle {bundle.info.id}. {bundle.info.notice}"]
    folders, bundles = {"learned": folder}, {"learned": bundle}
    if folder or old:
        folders["old"], bundles["old"] = old, Bundle.load(old)
        caveats.append(f"Old is bundle {bundles['old'].info.id}. {bundles['old'].info.notice}")
    extras = []
    if recordings:
        extras.append(
            reference_table(recordings, replace(options, positions=options.positions or "supine"), bundle)
        )

    audit, studies = None, []
    if lab:
        audit = _audit(lab, folders, bundles, caveats)
        studies = [study.labelled() for study in audit.studies if study.examples and study.has_labels]
    elif run:
        studies = _held_out(run, bundles, caveats)
    if simulated := not (audit or studies):
        studies = simulation.unseen_studies(count, seed)
        fewer = max(count // _SMALLER, 1)
        faults = simulation.fault_table(fewer, seed, simulation.counted_share(studies, count))
        extras = [
            simulation.landmark_table(studies),
            simulation.noise_table(bundle, fewer, seed),
            faults,
            *extras,
        ]
        caveats.append(
            _SIMULATED + (' Only the table "Real recordings" is of real ones.' if recordings else "")
        )
        caveats.append(
            "With errors is the learned reader with its CNNs made to err as much as clinical ones."
        )

    comparison = Comparison(studies, _readers(studies, bundles, run, simulated)) if studies else None
    return Report(
        caveats,
        [*_tables(audit, comparison), _quantization_table(bundles), *extras],
        comparison,
        audit.matrices() if audit else [],
    )


def _readers(
    studies: list[LabelledStudy], bundles: dict[str, Bundle], run: Path | None, simulated: bool
) -> dict[str, Answers]:
    readers = {name: learned_answers(studies, each) for name, each in bundles.items()}
    if simulated:
        readers["with errors"] = learned_answers(studies, bundles["learned"], errors=True)
    if run:
        readers["float"] = learned_answers(studies, bundles["learned"], partial(_read_in_float, run))
    if measured := measured_answers(studies):
        readers["measured"] = measured
    return readers


def _tables(audit: Audit | None, comparison: Comparison | None) -> Iterator[Table]:
    if audit:
        yield audit.labels()
    parts = [each for each in (audit and audit.scores(), comparison and comparison.overall()) if each]
    rows = {row: cells for part in parts for row, cells in part.rows.items()}
    yield Table("Overall", rows, " ".join(part.note for part in parts).strip())
    if audit:
        yield from audit.lists()
        yield from audit.tables()
    if comparison:
        yield from comparison.tables()


def _audit(lab: LabData, folders: Bundles, bundles: dict[str, Bundle], caveats: list[str]) -> Audit:
    learned = _learned_from(bundles, caveats)
    studies, left_out = [], []
    for read in lab.read(folders):
        if isinstance(read, LeftOut):
            left_out.append(read)
        elif read.examples and mark_of(next(iter(read.examples.values())).picture) in learned:
            left_out.append(LeftOut(read.name, "A bundle was trained on it.", read.given))
        else:
            studies.append(read)
    if not any(study.has_labels for study in studies):
        whys = "".join(f"\nLeft out {each.name!r}: {each.why}" for each in left_out)
        raise HrmError(
            f"Nothing can be scored: {len(studies)} studies in {lab.folder} can be used, and no clinician "
            f"labelled any of those. --labels takes a table of their labels.{whys}"
        )
    audit = Audit(studies, left_out)
    caveats.append(audit.summary())
    return audit


def _held_out(run: Path, bundles: dict[str, Bundle], caveats: list[str]) -> list[LabelledStudy]:
    if not read_training(run).details["lab_studies"]:
        return []
    corpus = Corpus.open(run / CORPUS)
    corpus.check_sources()
    learned = _learned_from(bundles, caveats)
    held_out = [corpus.study(index) for index in corpus.held_out()]
    unseen = [study for study in held_out if mark_of(study.examples[0].picture) not in learned]
    if studies := [study for study in unseen if study.has_labels]:
        caveats.append("Scored on the lab's patients that the run held out.")
    caveats.append(
        f"Only a clinician's labels are scored. Of {len(held_out)} held-out studies, "
        f"{len(unseen) - len(studies)} are left out for having none, "
        f"and {len(held_out) - len(unseen)} because the old bundle was trained on them."
    )
    return studies


def _learned_from(bundles: dict[str, Bundle], caveats: list[str]) -> set[str]:
    marks: set[str] = set()
    for bundle in bundles.values():
        training = bundle.manifest.training
        own, foreign = learned_from(training), any(f"{task}_network" in training.details for task in TASKS)
        if foreign or ("lab" in training.trained_on and not own):
            caveats.append(
                f"Bundle {bundle.info.id} does not say which studies it was trained on. "
                "Any of them among these flatters it."
            )
        marks |= own
    return marks


def _read_in_float(run: Path, pictures: list[Picture]) -> list[Learned]:
    from hrm_converters.fitting import predict
    from hrm_converters.networks import load_network

    stacked, rows = np.array(pictures), np.arange(len(pictures))
    outputs = {
        task: predict(load_network(network_path(run, task), task), stacked, rows, task) for task in TASKS
    }
    return [as_learned({task: output[row] for task, output in outputs.items()}) for row in rows]


def _quantization_table(bundles: dict[str, Bundle]) -> Table:
    names = {
        "Same swallow type": "int8_type_agreement",
        "Same pressurization": "int8_pressurization_agreement",
        "IRP shift, mmHg": "int8_irp_shift_mmhg",
    }
    rows = {
        row: {reader: bundle.manifest.training.scores.get(score) for reader, bundle in bundles.items()}
        for row, score in names.items()
    }
    return Table("Float against int8", rows, "On the validation swallows of each bundle's own run.")
