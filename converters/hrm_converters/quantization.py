"""Turns Keras models into full-integer TFLite, and writes a bundle only if they still agree."""

import contextlib
import hashlib
import io
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from hrm_agent.domain.pressures import Floats
from hrm_agent.domain.vocabulary import LABELS
from hrm_agent.errors import HrmError
from hrm_agent.learned import manifest as layout
from hrm_agent.learned.bundle import Models
from hrm_agent.learned.features import FEATURES, RULE
from hrm_agent.learned.networks import TASKS, Task
from hrm_agent.learned.picture import Picture, to_float
from hrm_converters.corpus import Corpus
from hrm_converters.fitting import predict
from hrm_converters.networks import load_network
from hrm_converters.progress import with_bar
from hrm_converters.runs import CORPUS, network_path, read_training
from hrm_converters.simulated import TRAINING_MIX, cases, training_study

LEAST_AGREEMENT = 0.99
LARGEST_IRP_SHIFT_MMHG = 0.5
_CALIBRATION_SWALLOWS = 300
_KNOWN_STUDIES = 6


def quantize(run: Path, bundle: Path, own_models: Mapping[Task, Path]) -> layout.Manifest:
    """`own_models` stand in for the run's networks. The run gives the swallows and the study models."""
    training = read_training(run)
    if bundle.exists() and not {path.name for path in bundle.iterdir()} <= {layout.MANIFEST, *layout.FILES}:
        raise HrmError(f"{bundle} holds files that are not a bundle's. Use a new folder.")
    corpus = Corpus.open(run / CORPUS)
    networks = {task: load_network(own_models.get(task, network_path(run, task)), task) for task in TASKS}

    calibration = np.random.default_rng(0).permutation(corpus.swallows_in("train"))[:_CALIBRATION_SWALLOWS]
    files = {
        layout.NETWORKS[task]: to_int8(networks[task], corpus.pictures[calibration])
        for task in with_bar(TASKS, "Converting")
    }
    files |= {name: (run / name).read_bytes() for name in (layout.BOOSTER, layout.ANN)}
    files[layout.KNOWN_INPUTS] = _known_inputs()
    models = Models(files)

    rows = corpus.swallows_in("validation")
    agreement = check_agreement(
        {task: predict(networks[task], corpus.pictures, rows, f"Checking {task}") for task in TASKS},
        {task: np.array([models.networks[task](corpus.pictures[row]) for row in rows]) for task in TASKS},
    )
    # The run's scores say nothing of networks that it did not train.
    scores = agreement if own_models else training.scores | agreement
    details = training.details | {f"{task}_network": "the lab's own" for task in own_models}
    trained_on = (
        "lab+simulation" if own_models and training.trained_on == "simulation" else training.trained_on
    )
    manifest = layout.Manifest(
        format=layout.FORMAT,
        interface=layout.Interface(),
        training=training.model_copy(update={"scores": scores, "details": details, "trained_on": trained_on}),
        sha256={name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
        known_outputs={
            name: answer.astype(float).round(5).tolist()
            for name, answer in models.answers(files[layout.KNOWN_INPUTS]).items()
        },
    )
    _write(bundle, files | {layout.MANIFEST: manifest.model_dump_json(indent=1).encode() + b"\n"})
    return manifest


def _known_inputs() -> bytes:
    """Always simulated, since a bundle travels and a patient's pressures must not."""
    studies = [training_study(case) for case in cases(_KNOWN_STUDIES, 0, TRAINING_MIX, unseen=False)]
    known = io.BytesIO()
    rng = np.random.default_rng(0)
    study_features = rng.uniform(0, 1, (len(LABELS), FEATURES)).astype(np.float32)
    study_features[:, RULE] = range(len(LABELS))
    pictures = np.array([study.examples[0].picture for study in studies])
    np.savez_compressed(known, pictures=pictures, features=study_features)
    return known.getvalue()


def to_int8(model: keras.Model, calibration: Picture) -> bytes:
    def examples() -> Iterator[list[Floats]]:
        for picture in calibration:
            picture = picture.copy()
            picture[0, :2] = (-128, 127)  # Spanning the whole range gives the model the picture's own steps.
            yield [to_float(picture[None])]

    single = keras.Input(batch_shape=(1, *model.inputs[0].shape[1:]))
    converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(single, model(single)))
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = examples
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    # tflite-runtime 2.14 takes one scale for a dense layer, and misreads a scale for each unit.
    converter._experimental_disable_per_channel_quantization_for_dense_layers = True
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        return bytes(converter.convert())


def check_agreement(floats: Mapping[Task, Floats], integers: Mapping[Task, Floats]) -> dict[str, float]:
    scores = {}
    for task in TASKS:
        if task == "irp":
            shift = scores["int8_irp_shift_mmhg"] = float(np.abs(floats[task] - integers[task]).mean())
            if not shift <= LARGEST_IRP_SHIFT_MMHG:
                raise HrmError(
                    f"No bundle written: in int8 the IRP moves by {shift:.2f} mmHg on average, "
                    f"and at most {LARGEST_IRP_SHIFT_MMHG} is allowed."
                )
        else:
            same = float((floats[task].argmax(axis=1) == integers[task].argmax(axis=1)).mean())
            scores[f"int8_{task}_agreement"] = same
            if same < LEAST_AGREEMENT:
                raise HrmError(
                    f"No bundle written: the int8 {task} model agrees with the float one on {same:.2%} "
                    f"of validation swallows, and {LEAST_AGREEMENT:.0%} is required."
                )
    return {name: round(score, 4) for name, score in scores.items()}


def _write(bundle: Path, files: Mapping[str, bytes]) -> None:
    """Nothing replaces an earlier bundle until every new file is on disk."""
    bundle.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=bundle.parent) as staging:
        for name, content in files.items():
            (Path(staging) / name).write_bytes(content)
        for name in files:
            (Path(staging) / name).replace(bundle / name)
