"""Chooses the studies and the readers of an evaluation."""

from collections import Counter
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
from hrm_converters.evaluation.answers import learned_answers, measured_answers
from hrm_converters.evaluation.reference import reference_table
from hrm_converters.evaluation.report import Report
from hrm_converters.evaluation.tables import Comparison, Table
from hrm_converters.lab import LabData
from hrm_converters.runs import CORPUS, network_path, read_training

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
    bundles = {"learned": bundle}
    if folder or old:
        bundles["old"] = Bundle.load(old)
        caveats.append(f"Old is bundle {bundles['old'].info.id}. {bundles['old'].info.notice}")
    extras = []
    if recordings:
        extras.append(
            reference_table(recordings, replace(options, positions=options.positions or "supine"), bundle)
        )

    if held_out := _lab_studies(run, lab, caveats):
        studies = held_out
    else:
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

    readers = {name: learned_answers(studies, each) for name, each in bundles.items()}
    if not held_out:
        readers["with errors"] = learned_answers(studies, bundle, errors=True)
        caveats.append(
            "With errors is the learned reader with its CNNs made to err as much as clinical ones."
        )
    if run:
        readers["float"] = learned_answers(studies, bundle, partial(_read_in_float, run))
    if measured := measured_answers(studies):
        readers["measured"] = measured
    comparison = Comparison(studies, readers)
    return Report(caveats, [*comparison.tables(), _quantization_table(bundles), *extras], comparison)


def _lab_studies(run: Path | None, lab: LabData | None, caveats: list[str]) -> list[LabelledStudy]:
    if lab:
        sources: Counter[str] = Counter()
        studies = list(lab.studies(sources, for_training=False))
        caveats.append("Scored on every study in the folder. Any that a bundle was trained on flatters it.")
        caveats.append(_label_caveat(sources))
        return studies
    if not run:
        return []
    details = read_training(run).details
    if not details["lab_studies"]:
        return []
    corpus = Corpus.open(run / CORPUS)
    caveats.append("Scored on the lab's patients that the run held out.")
    caveats.append(_label_caveat(details))
    return [corpus.study(index) for index in corpus.held_out()]


def _label_caveat(details: "Counter[str] | dict[str, str | int | float]") -> str:
    counts = ", ".join(f"{name.replace('_', ' ')}: {n}" for name, n in details.items() if "_from_" in name)
    return f"Labels in all: {counts}. Those from the measured reader are no clinician's."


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
