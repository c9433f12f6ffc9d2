"""Trains XGBoost and the ANN on the CNNs' predictions, and weighs them for the blend."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import xgboost
from numpy.typing import NDArray

from hrm_agent.domain.findings import Learned
from hrm_agent.domain.pressures import Floats
from hrm_agent.domain.vocabulary import LABELS, MERGED
from hrm_agent.learned import manifest as layout
from hrm_agent.learned.features import features
from hrm_agent.learned.networks import Task, as_learned
from hrm_agent.learned.study_models import Member, StudyModels, ann_input, ann_weights, rule_margin
from hrm_agent.simulator import CASE_MIX
from hrm_converters.clinical_errors import with_clinical_errors
from hrm_converters.corpus import Corpus, by_position
from hrm_converters.progress import with_bar

BLENDED: tuple[Member, ...] = ("xgboost", "ann")
_ANN_WIDTHS = (50, 50, 25, 25, 25)
_READINGS = 3
_CUTS = 3
_PRIOR_CUTS = 20


@dataclass(frozen=True, eq=False)
class Studies:
    features: Floats
    labels: NDArray[np.intp]
    weights: Floats
    whole: NDArray[np.bool_]


def gather(
    corpus: Corpus, studies: NDArray[np.intp], outputs: Mapping[Task, Floats], seed: int, errors: bool = True
) -> Studies:
    """Each study whole and cut short at random, always under the diagnosis of the whole.

    With `errors`, each simulated study is read several times, with errors as large as clinical ones.
    """
    rng = np.random.default_rng(seed)
    rows, owners, whole = [], [], []
    for study in with_bar(studies, "Cutting studies short"):
        labelled = corpus.study(study)
        own = [
            as_learned({task: out[row] for task, out in outputs.items()}) for row in corpus.swallows_of(study)
        ]
        for _ in range(_READINGS):
            read = with_clinical_errors(rng, own) if errors and labelled.simulated else own
            for cut, seen in enumerate(_cuts(rng, *by_position(labelled, read))):
                rows.append(features(*seen, labelled.criteria))
                owners.append(study)
                whole.append(cut == 0)
    chosen = corpus.studies[owners]
    weights = _case_mix_weights(chosen["label"], chosen["simulated"])
    return Studies(np.array(rows, np.float32), chosen["label"].astype(np.intp), weights, np.array(whole))


def _cuts(
    rng: np.random.Generator, primary: list[Learned], secondary: list[Learned]
) -> Iterator[tuple[list[Learned], list[Learned]]]:
    """The whole study comes first."""
    if not primary:
        return
    yield primary, secondary
    for length in rng.integers(1, len(primary) + len(secondary) + 1, _CUTS).tolist():
        first = [primary[index] for index in rng.permutation(len(primary))[:length]]
        # Some labs sit the patient up first.
        yield first, secondary if rng.random() < 0.1 else secondary[: max(length - len(primary), 0)]


def _case_mix_weights(labels: NDArray[np.int8], simulated: NDArray[np.bool_]) -> Floats:
    """Brings simulated studies back to a clinic's case mix, which the probabilities must assume."""
    wanted = np.array([sum(share for k, share in CASE_MIX.items() if MERGED[k] == label) for label in LABELS])
    drawn = (np.bincount(labels[simulated], minlength=len(LABELS)) + 1) / (simulated.sum() + len(LABELS))
    return np.where(simulated, (wanted / drawn)[labels], 1).astype(np.float32)


def fit_xgboost(train: Studies, validation: Studies, seed: int, start: Path | None) -> bytes:
    """`start` is a folder of models to go on from."""
    matrices = [
        xgboost.DMatrix(
            each.features, each.labels, weight=each.weights, base_margin=rule_margin(each.features)
        )
        for each in (train, validation)
    ]
    settings = {"objective": "multi:softprob", "num_class": len(LABELS), "max_depth": 4, "eta": 0.3}
    settings |= {"min_child_weight": 10, "lambda": 10, "seed": seed}
    booster = xgboost.train(
        settings,
        matrices[0],
        120,
        evals=[(matrices[1], "validation")],
        early_stopping_rounds=10,
        verbose_eval=10,
        xgb_model=start and start / layout.BOOSTER,
    )
    return bytes(booster[: booster.best_iteration + 1].save_raw("ubj"))


def fit_ann(train: Studies, validation: Studies, start: Path | None) -> bytes:
    inputs = ann_input(train.features)
    hidden = [keras.layers.Dense(width, activation="relu") for width in _ANN_WIDTHS]
    ann = keras.Sequential(
        [keras.Input(inputs.shape[1:]), *hidden, keras.layers.Dense(len(LABELS), "softmax")]
    )
    if start:
        ann.set_weights(ann_weights((start / layout.ANN).read_bytes()))
    ann.compile(
        keras.optimizers.AdamW(2e-4 if start else 3e-3, weight_decay=0.05),
        "sparse_categorical_crossentropy",
        jit_compile=False,
    )
    ann.fit(
        inputs,
        train.labels,
        sample_weight=train.weights,
        validation_data=(ann_input(validation.features), validation.labels, validation.weights),
        batch_size=min(256, len(inputs) // 8 + 1),
        epochs=40,
        callbacks=[
            keras.callbacks.ReduceLROnPlateau(factor=0.3, patience=2),
            keras.callbacks.EarlyStopping(patience=6, restore_best_weights=True),
        ],
        verbose=2,
    )
    saved = io.BytesIO()
    np.savez(saved, *ann.get_weights())
    return saved.getvalue()


def precision(models: StudyModels, validation: Studies) -> dict[Member, list[float]]:
    """On validation studies, since precision on the training ones flatters a member that overfits."""
    members = models(validation.features)
    weights = {}
    for name in BLENDED:
        said = members[name].argmax(axis=1)
        right = np.bincount(said, validation.weights * (said == validation.labels), len(LABELS))
        named = np.bincount(said, validation.weights, len(LABELS))
        # A class with few validation studies keeps near the member's overall precision.
        shares = (right + _PRIOR_CUTS * (right.sum() + 1) / (named.sum() + 1)) / (named + _PRIOR_CUTS)
        weights[name] = shares.round(4).tolist()
    return weights
