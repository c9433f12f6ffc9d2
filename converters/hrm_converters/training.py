"""A whole training run, kept in one folder so that it can be resumed and then quantized."""

import itertools
import json
import shutil
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from hrm_agent.domain.pressures import Floats
from hrm_agent.errors import HrmError
from hrm_agent.learned import manifest as layout
from hrm_agent.learned.networks import TASKS, Task
from hrm_agent.learned.study_models import StudyModels, blend
from hrm_converters import fitting, study_fitting
from hrm_converters.corpus import OF_SWALLOW, Columns, Corpus, LabelledStudy
from hrm_converters.lab import LabData
from hrm_converters.networks import Design, load_network, paper_network
from hrm_converters.runs import CORPUS, TRAINING, network_path, read_training, study_models_in
from hrm_converters.simulated import training_studies
from hrm_converters.splits import LEARNED_FROM, SPLITS, learned_from

_RECIPE = "recipe.json"
_SOURCES = "label_sources.json"
_FIRST_RATE = 3e-3
_BRANCH_RATE = 2e-4
_JOINT_EPOCHS_A_BRANCH_EPOCH = 6
_FINE_TUNING_RATE = 3e-4


@dataclass(frozen=True)
class Recipe:
    studies: int
    """How many to simulate."""
    epochs: int
    seed: int
    design: Design = "axial"
    start: Path | None = None
    """The float models to go on from."""
    lab: LabData | None = None


def train(run: Path, recipe: Recipe) -> layout.Training:
    trained_on = _trained_on(recipe)
    _claim(run, recipe)
    corpus = _corpus(run, recipe)
    corpus.check_sources()
    tf.config.experimental.enable_op_determinism()
    _fit_networks(run, corpus, recipe)

    outputs = {}
    for task in TASKS:
        network = load_network(network_path(run, task), task)
        outputs[task] = fitting.predict(
            network, corpus.pictures, np.arange(len(corpus.swallows)), f"Reading {task}"
        )
    keras.utils.set_random_seed(recipe.seed)
    fitted, validation = (
        study_fitting.gather(corpus, corpus.studies_in(s), outputs, recipe.seed) for s in SPLITS[:2]
    )
    start = recipe.start and study_models_in(recipe.start)
    booster = study_fitting.fit_xgboost(fitted, validation, recipe.seed, start)
    ann = study_fitting.fit_ann(fitted, validation, start)
    (run / layout.BOOSTER).write_bytes(booster)
    (run / layout.ANN).write_bytes(ann)

    models = StudyModels(booster, ann)
    precision = study_fitting.precision(models, validation)
    scores = swallow_scores(corpus, outputs)
    if len(diagnosed := corpus.held_out()[corpus.studies["known"][corpus.held_out()]]):
        test = study_fitting.gather(corpus, diagnosed, outputs, recipe.seed, errors=False)
        right = blend(models(test.features), precision).argmax(axis=1) == test.labels
        name = "diagnosis" if corpus.studies["simulated"][diagnosed].all() else "merged_class"
        scores[f"test_{name}_top_1"] = float(np.average(right[test.whole], weights=test.weights[test.whole]))
    training = layout.Training(
        trained_on=trained_on,
        details=_details(run, corpus, recipe),
        precision=precision,
        scores={name: round(score, 4) for name, score in scores.items()},
    )
    (run / TRAINING).write_text(training.model_dump_json(indent=1))
    return training


def _trained_on(recipe: Recipe) -> layout.TrainedOn:
    """Weights keep what they learned before, so the start counts too."""
    earlier = read_training(recipe.start).trained_on if recipe.start else ""
    if not recipe.lab and "lab" not in earlier:
        return "simulation"
    return "lab+simulation" if recipe.studies or "simulation" in earlier else "lab"


def _details(run: Path, corpus: Corpus, recipe: Recipe) -> dict[str, str | int | float]:
    """No path or name goes into a bundle."""
    simulated = corpus.studies["simulated"]
    details: dict[str, str | int | float] = {
        "start": "earlier weights" if recipe.start else f"untrained {recipe.design} networks",
        "epochs": recipe.epochs,
        "seed": recipe.seed,
        "simulated_studies": int(simulated.sum()),
        "lab_studies": int((~simulated).sum()),
        "swallows": len(corpus.swallows),
        "scored_on": "simulation" if simulated[corpus.held_out()].any() else "the lab's held-out patients",
    }
    sources: dict[str, int] = json.loads((run / _SOURCES).read_text())
    if details["lab_studies"]:
        known = _held_out_swallows(corpus)[1]["known"].sum(axis=0).tolist()
        details |= {f"test_{name}_labels": count for name, count in zip(OF_SWALLOW, known, strict=True)}
        details["test_diagnosis_labels"] = int(corpus.studies["known"][corpus.held_out()].sum())
    marks = corpus.marks_of_learned()
    if recipe.start:
        marks |= learned_from(read_training(recipe.start))
    if marks:
        details[LEARNED_FROM] = " ".join(sorted(marks))
    return details | sources


def _claim(run: Path, recipe: Recipe) -> None:
    """Checkpoints are only good for the recipe that made them."""
    described = json.dumps(asdict(recipe) | {"lab": recipe.lab and recipe.lab.fingerprint()}, default=str)
    if (run / _RECIPE).exists():
        if (earlier := (run / _RECIPE).read_text()) != described:
            raise HrmError(
                f"{run} holds a run with other settings or data: {earlier}. Repeat it, or use a new folder."
            )
    elif run.exists() and any(run.iterdir()):
        raise HrmError(f"{run} is not empty, and holds no training run. Use a new folder.")
    run.mkdir(parents=True, exist_ok=True)
    run.chmod(0o700)  # It will hold patients' pressures.
    (run / _RECIPE).write_text(described)


def _corpus(run: Path, recipe: Recipe) -> Corpus:
    if Corpus.exists(run / CORPUS):
        return Corpus.open(run / CORPUS)
    sources: Counter[str] = Counter()

    def own() -> Iterable[LabelledStudy]:
        yield from recipe.lab.studies(sources) if recipe.lab else ()
        (run / _SOURCES).write_text(json.dumps(sources))

    try:
        studies = itertools.chain(own(), training_studies(recipe.studies, recipe.seed))
        return Corpus.write(run / CORPUS, studies, recipe.seed, recipe.start and recipe.start / CORPUS)
    except HrmError:
        # Nothing was trained, and the mended data will need the folder.
        shutil.rmtree(run / CORPUS)
        (run / _RECIPE).unlink()
        raise


def _fit_networks(run: Path, corpus: Corpus, recipe: Recipe) -> None:
    rows = corpus.swallows_in("train")
    own = rows[~corpus.studies["simulated"][corpus.swallows["study"][rows]]]
    if len(own):  # Repeated until they make up about half, so that a few dozen studies are not drowned.
        rows = np.concatenate([rows, np.tile(own, min(max(len(rows) // len(own) - 2, 0), 8))])

    def fitted(task: Task | None, build: Callable[[], keras.Model], epochs: int, rate: float) -> Path:
        name = task or "joint"
        path = run / f"{name}.keras"
        if not path.exists():
            print(f"Training the {name} network")
            keras.utils.set_random_seed(recipe.seed)
            model, backup = build(), run / f"{name}.checkpoint"
            fitting.fit(model, task, corpus, rows, epochs=epochs, rate=rate, seed=recipe.seed, backup=backup)
            # Saved afresh, without the optimizer's state and the losses.
            keras.Model(model.input, model.output).save(run / "part.keras")
            (run / "part.keras").replace(path)
            shutil.rmtree(backup)
        return path

    for task in TASKS:
        if recipe.start:
            fitted(
                task,
                partial(load_network, network_path(recipe.start, task), task),
                recipe.epochs,
                _FINE_TUNING_RATE,
            )
        elif recipe.design == "paper":
            fitted(task, partial(paper_network, task), recipe.epochs, _FIRST_RATE)
        else:
            joint = keras.saving.load_model(fitted(None, fitting.joint_network, recipe.epochs, _FIRST_RATE))
            fitted(task, partial(fitting.branch, joint, task), _branch_epochs(recipe), _BRANCH_RATE)


def _branch_epochs(recipe: Recipe) -> int:
    return max(recipe.epochs // _JOINT_EPOCHS_A_BRANCH_EPOCH, 1)


def _held_out_swallows(corpus: Corpus) -> tuple[fitting.Rows, Columns]:
    rows = np.flatnonzero(np.isin(corpus.swallows["study"], corpus.held_out()))
    return rows, corpus.swallows[rows]


def swallow_scores(corpus: Corpus, outputs: dict[Task, Floats]) -> dict[str, float]:
    """A label that the program filled in teaches, but is not scored."""
    rows, true = _held_out_swallows(corpus)
    each = {
        "test_type": outputs["type"][rows].argmax(axis=1) == true["type"],
        "test_pressurization": outputs["pressurization"][rows].argmax(axis=1) == true["pressurization"],
        "test_irp_error_mmhg": np.abs(outputs["irp"][rows, 0] - true["irp_mmhg"]),
    }
    return {
        name: float(values[known].mean())
        for (name, values), known in zip(each.items(), true["known"].T, strict=True)
        if known.any()
    }
