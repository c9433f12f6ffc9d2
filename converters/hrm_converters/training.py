"""A whole training run, kept in one folder so that it can be resumed and then quantized."""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from hrm_agent.errors import HrmError
from hrm_agent.learned import manifest as layout
from hrm_agent.learned.networks import TASKS, Task
from hrm_agent.learned.study_models import StudyModels, blend
from hrm_agent.swallow import Floats
from hrm_converters import fitting, study_fitting
from hrm_converters.corpus import SPLITS, Corpus, LabelledStudy
from hrm_converters.networks import Design, load_network, paper_network
from hrm_converters.simulated import training_studies

CORPUS = "corpus"
TRAINING = "training.json"
_RECIPE = "recipe.json"


@dataclass(frozen=True)
class Recipe:
    studies: int
    epochs: int
    seed: int
    design: Design


def network_path(run: Path, task: Task) -> Path:
    return run / f"{task}.keras"


def train(run: Path, recipe: Recipe) -> layout.Training:
    _claim(run, recipe)
    corpus = _corpus(run, recipe.seed, lambda: training_studies(recipe.studies, recipe.seed))
    tf.config.experimental.enable_op_determinism()
    _fit_networks(run, corpus, recipe)

    everything = np.arange(len(corpus.swallows))
    outputs = {
        task: fitting.predict(
            load_network(network_path(run, task), task), corpus.pictures, everything, f"Reading {task}"
        )
        for task in TASKS
    }
    keras.utils.set_random_seed(recipe.seed)
    fitted, validation, test = (study_fitting.gather(corpus, split, outputs, recipe.seed) for split in SPLITS)
    booster = study_fitting.fit_xgboost(fitted, validation, recipe.seed)
    ann = study_fitting.fit_ann(fitted, validation)
    (run / layout.BOOSTER).write_bytes(booster)
    (run / layout.ANN).write_bytes(ann)
    np.save(run / "features.npy", validation.features[:: max(len(validation.features) // 8, 1)])

    models = StudyModels(booster, ann)
    precision = study_fitting.precision(models, validation)
    right = blend(models(test.features), precision).argmax(axis=1) == test.labels
    scores = _swallow_scores(corpus, outputs)
    scores["test_diagnosis_top_1"] = float(np.average(right[test.whole], weights=test.weights[test.whole]))
    training = layout.Training(
        trained_on="simulation",
        details=asdict(recipe) | {"swallows": len(corpus.swallows)},
        precision=precision,
        scores={name: round(score, 4) for name, score in scores.items()},
    )
    (run / TRAINING).write_text(training.model_dump_json(indent=1))
    return training


def _claim(run: Path, recipe: Recipe) -> None:
    """Checkpoints are only good for the recipe that made them."""
    described = json.dumps(asdict(recipe), default=str)
    if (run / _RECIPE).exists():
        if (earlier := (run / _RECIPE).read_text()) != described:
            raise HrmError(
                f"{run} holds a run with other settings: {earlier}. Repeat those, or use a new folder."
            )
    elif run.exists() and any(run.iterdir()):
        raise HrmError(f"{run} is not empty, and holds no training run. Use a new folder.")
    run.mkdir(parents=True, exist_ok=True)
    (run / _RECIPE).write_text(described)


def _corpus(run: Path, seed: int, studies: Callable[[], Iterable[LabelledStudy]]) -> Corpus:
    folder = run / CORPUS
    return Corpus.open(folder) if Corpus.exists(folder) else Corpus.write(folder, studies(), seed)


def _fit_networks(run: Path, corpus: Corpus, recipe: Recipe) -> None:
    rows = corpus.swallows_in("train")

    def fitted(task: Task | None, build: Callable[[], keras.Model], epochs: float, rate: float) -> Path:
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
        return path

    for task in TASKS:
        if recipe.design == "paper":
            fitted(task, lambda task=task: paper_network(task), recipe.epochs, 3e-3)  # type: ignore[misc]
        else:
            joint = keras.saving.load_model(fitted(None, fitting.joint_network, recipe.epochs, 3e-3))
            fitted(task, lambda task=task, joint=joint: fitting.branch(joint, task), 1, 2e-4)  # type: ignore[misc]


def _swallow_scores(corpus: Corpus, outputs: dict[Task, Floats]) -> dict[str, float]:
    rows = corpus.swallows_in("test")
    true = corpus.swallows[rows]
    return {
        "test_type": float((outputs["type"][rows].argmax(axis=1) == true["type"]).mean()),
        "test_pressurization": float(
            (outputs["pressurization"][rows].argmax(axis=1) == true["pressurization"]).mean()
        ),
        "test_irp_error_mmhg": float(np.abs(outputs["irp"][rows, 0] - true["irp_mmhg"]).mean()),
    }
