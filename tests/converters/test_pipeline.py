"""The command that builds the shipped bundle, at toy size."""

import json
import subprocess
import time

import keras
import numpy as np
import pytest

from hrm_agent.learned.bundle import Bundle
from hrm_converters.corpus import Corpus
from hrm_converters.networks import INPUT_SHAPE
from hrm_converters.runs import SHIPPED_WEIGHTS
from support.convert import HRM_CONVERT, convert, evaluation

TRAIN = ["train", "--out", "run", "--studies", "80", "--epochs", "5"]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """A run that was killed after its first checkpoint, and then resumed."""
    folder = tmp_path_factory.mktemp("pipeline")
    (folder / "run").mkdir(0o755)
    with subprocess.Popen([HRM_CONVERT, *TRAIN], cwd=folder, stdout=subprocess.DEVNULL) as first:
        while first.poll() is None and not list(folder.glob("run/joint.checkpoint/1.*")):
            time.sleep(0.1)
        first.kill()
    (folder / "run/joint.checkpoint/part.weights.h5").write_bytes(b"cut short")
    (folder / "resumed.log").write_text(convert(folder, *TRAIN).stdout)
    return folder


def test_an_interrupted_run_goes_on_from_its_checkpoint(work):
    log = (work / "resumed.log").read_text()
    assert "Epoch 5/5" in log and "Epoch 1/5" not in log


def test_only_its_owner_can_open_a_run(work):
    assert (work / "run").stat().st_mode & 0o077 == 0


def test_a_bundle_is_not_scored_on_another_runs_patients(work):
    assert "did not come from" in convert(work, "evaluate", "--run", "run", fails=True).stderr


def test_a_toy_run_has_begun_to_learn(work):
    scores = json.loads((work / "run/training.json").read_text())["scores"]
    assert scores["test_type"] > 0.55 and scores["test_irp_error_mmhg"] < 8


def test_studies_are_split_70_15_15(work):
    corpus = Corpus.open(work / "run/corpus")
    assert np.bincount(corpus.studies["split"]).tolist() == [56, 12, 12]


def test_a_run_is_not_resumed_with_other_settings(work):
    assert "other settings" in convert(work, *TRAIN, "--seed", "1", fails=True).stderr


def test_a_labs_own_models_are_quantized_and_scored(work):
    """Toy classifiers sit on too many ties to pass the check. The tutorial quantizes a run's own."""
    shipped = keras.saving.load_model(SHIPPED_WEIGHTS / "type.keras")
    keras.Model(shipped.input, keras.layers.Softmax()(shipped.output)).save(work / "own.keras")
    own = ["--type-model", "own.keras", "--pressurization-model", SHIPPED_WEIGHTS / "pressurization.keras"]
    convert(work, "quantize", "run", "--out", "bundle", *own)
    training = Bundle.load(work / "bundle").manifest.training
    assert training.trained_on == "lab+simulation" and "test_type" not in training.scores

    tables = evaluation(work, "bundle", "--studies", "10")
    assert set(tables["Study models"]) == {"rule", "xgboost", "ann", "blend"}
    kinds = tables["Overall"]["Swallow type"]
    assert kinds["learned"]["value"] == pytest.approx(kinds["old"]["value"], abs=0.02)
    assert "not clinical figures" in (work / "evaluation.html").read_text()


def test_a_model_that_int8_would_spoil_gives_no_bundle(work):
    """The range of its output is so wide that int8 has steps of many mmHg."""
    layers = [keras.Input(INPUT_SHAPE), keras.layers.GlobalAveragePooling2D(), keras.layers.Rescaling(5000)]
    keras.Sequential(layers).save(work / "coarse.keras")
    refused = convert(work, "quantize", "run", "--out", "coarse", "--irp-model", "coarse.keras", fails=True)
    assert "No bundle written" in refused.stderr and not (work / "coarse").exists()
