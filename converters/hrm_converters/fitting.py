"""Trains the three CNNs."""

import itertools
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import keras
import numpy as np
from keras import layers, ops
from numpy.typing import NDArray

from hrm_agent.chicago import thresholds
from hrm_agent.domain.pressures import Floats
from hrm_agent.learned.networks import OUTPUTS, TASKS, Task
from hrm_agent.learned.picture import LEVELS, SAMPLES, Picture, to_float
from hrm_converters.corpus import Columns, Corpus
from hrm_converters.networks import INPUT_SHAPE, Tensor, axial_trunk, head, irp_loss
from hrm_converters.progress import with_bar

Rows = NDArray[np.intp]

BATCH = 64
_MEASURES = "measures"
_WEIGHTS = {"type": 1, "pressurization": 1, "irp": 0.03, _MEASURES: 2}
# The worst recalls belong to the rare classes, so their swallows weigh more.
_RARITY_POWER = {"type": 0.3, "pressurization": 0.5}


def joint_network() -> keras.Model:
    """One trunk under all three heads, and under the Chicago measures, which teach it more than labels do."""
    picture = keras.Input(INPUT_SHAPE)
    features = axial_trunk(picture)
    outputs: dict[str, Tensor] = {task: head(features, task) for task in TASKS}
    return keras.Model(picture, outputs | {_MEASURES: layers.Dense(4, name=_MEASURES)(features)})


def branch(joint: keras.Model, task: Task) -> keras.Model:
    """A network of its own for one task, starting from the joint weights."""
    shared = keras.Model(joint.input, joint.output[task])
    own = keras.models.clone_model(shared)
    own.set_weights(shared.get_weights())
    return own


def fit(
    model: keras.Model,
    task: Task | None,
    corpus: Corpus,
    rows: Rows,
    *,
    epochs: int,
    rate: float,
    seed: int,
    backup: Path,
) -> None:
    """Trains one task's network, or the joint one. An interrupted run goes on from its last epoch."""
    names: Sequence[str] = [task] if task else list(_WEIGHTS)
    batch = min(BATCH, len(rows))
    steps = len(rows) // batch
    total = steps * epochs
    schedule = keras.optimizers.schedules.CosineDecay(
        rate / 20, total - total // 12, alpha=0.005, warmup_target=rate, warmup_steps=max(total // 12, 1)
    )
    losses = {name: _loss(name, corpus.swallows[rows]) for name in names}
    model.compile(
        keras.optimizers.AdamW(schedule, weight_decay=0.05, global_clipnorm=5),
        loss=losses[task] if task else losses,
        loss_weights=None if task else _WEIGHTS,
        jit_compile=False,
    )

    model.optimizer.build(model.trainable_variables)
    backup.mkdir(exist_ok=True)
    if done := max((int(path.name.split(".")[0]) for path in backup.glob("[0-9]*.weights.h5")), default=0):
        model.load_weights(backup / f"{done}.weights.h5")

    def keep(epoch: int, _: object) -> None:
        """Keras's own checkpoint is overwritten in place, so a kill can leave none that loads."""
        model.save_weights(backup / "part.weights.h5")
        (backup / "part.weights.h5").replace(backup / f"{epoch + 1}.weights.h5")

    def batches() -> Iterator[tuple[Floats, Floats | dict[str, Floats]]]:
        for epoch in itertools.count(done):
            rng = np.random.default_rng([seed, epoch])
            order = rng.permutation(rows)
            for start in range(0, steps * batch, batch):
                chosen = np.sort(order[start : start + batch])
                wanted = _targets(corpus.swallows[chosen])
                yield to_float(_nudged(rng, corpus.pictures[chosen])), wanted[task] if task else wanted

    shown = 1 if sys.stdout.isatty() else 2  # A log gets one line an epoch in place of the bar.
    model.fit(
        batches(),
        epochs=epochs,
        initial_epoch=done,
        steps_per_epoch=steps,
        callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=keep)],
        shuffle=False,
        verbose=shown,
    )


def predict(model: keras.Model, pictures: Picture, rows: Rows, description: str) -> Floats:
    starts = with_bar(range(0, len(rows), 256), description)
    batches = (to_float(pictures[rows[start : start + 256]]) for start in starts)
    return np.concatenate([model(batch, training=False).numpy() for batch in batches])


def _nudged(rng: np.random.Generator, pictures: Picture) -> Picture:
    """The same swallows with the catheter a little deeper or shallower, and the onset a little off."""
    levels = (np.arange(LEVELS) + rng.choice([-1, 0, 0, 1, 2])).clip(0, LEVELS - 1)
    levels[-1] = LEVELS - 1
    samples = (np.arange(SAMPLES) + rng.choice([-1, 0, 0, 1])).clip(0, SAMPLES - 1)
    return np.asarray(pictures.take(levels, 1).take(samples, 2))


def _targets(swallows: Columns) -> dict[str, Floats]:
    dci = swallows["dci"]
    measures = (
        np.log((dci + thresholds.FAILED_DCI) / thresholds.WEAK_DCI) * 1.5,
        (dci / thresholds.HYPERCONTRACTILE_DCI).clip(0, 1.5) * 3,
        (swallows["dl_s"].clip(2, 7) - thresholds.PREMATURE_DL_S) * 0.7,
        np.where(
            dci < thresholds.FAILED_DCI, np.nan, swallows["break_cm"].clip(1.5, 9) - thresholds.LARGE_BREAK_CM
        )
        / 3,
    )
    return {
        "type": np.eye(OUTPUTS["type"], dtype=np.float32)[swallows["type"]],
        "pressurization": np.eye(OUTPUTS["pressurization"], dtype=np.float32)[swallows["pressurization"]],
        "irp": swallows["irp_mmhg"][:, None].clip(-10, 80),
        _MEASURES: np.stack(measures, axis=1).astype(np.float32),
    }


def _loss(name: str, swallows: Columns) -> object:
    if name == "irp":
        return irp_loss
    if name == _MEASURES:
        return _measures_loss
    counts = np.bincount(swallows[name], minlength=len(_targets(swallows[:1])[name][0])) + 1
    rarity = (counts.sum() / counts) ** _RARITY_POWER[name]
    weights = (rarity / np.average(rarity, weights=counts)).astype(np.float32)

    def cross_entropy(true: Tensor, logits: Tensor) -> Tensor:
        # Smoothing keeps the logits in a narrow range, which int8 then divides finely.
        loss = keras.losses.categorical_crossentropy(true, logits, from_logits=True, label_smoothing=0.01)
        return loss * ops.sum(true * weights, axis=-1)

    return cross_entropy


def _measures_loss(true: Tensor, predicted: Tensor) -> Tensor:
    """A measure that could not be had teaches nothing."""
    error = ops.where(ops.isnan(true), 0.0, ops.nan_to_num(true) - predicted)
    return ops.mean(ops.sqrt(ops.square(error) + 0.01), axis=-1)
