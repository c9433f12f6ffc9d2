"""The designs of the three CNNs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import keras
from keras import layers, ops

from hrm_agent.chicago.thresholds import IRP_CUTOFFS_MMHG
from hrm_agent.errors import HrmError
from hrm_agent.learned.networks import OUTPUTS, Task
from hrm_agent.learned.picture import LEVELS, SAMPLES

Design = Literal["axial", "paper"]
Tensor = Any

INPUT_SHAPE = (LEVELS, SAMPLES, 1)
IRP_CUTOFF_MMHG = IRP_CUTOFFS_MMHG["medtronic"][0]
IRP_EMPHASIS = 5
_IRP_UNIT_MMHG = 15

_PAPER_WIDTHS: dict[Task, Sequence[int]] = {
    "type": (8, 16, 32, 64),
    "pressurization": (16, 32, 64, 128),
    "irp": (16, 32, 64, 64, 128),
}
# The kernel and stride of each convolution, then of its pool.
_PAPER_STAGES = (
    ((2, 6), (1, 3), (2, 4), (1, 2)),
    ((2, 3), 1, (2, 3), 1),
    (3, 1, 3, 2),
    (3, 1, 3, 2),
    (3, 1, 0, 0),
)


def irp_loss(true_mmhg: Tensor, predicted_mmhg: Tensor) -> Tensor:
    """Squared error that weighs most near the cut-off, where it changes the diagnosis (Kou et al. 2022)."""
    nearness = ops.exp(-ops.square(true_mmhg - IRP_CUTOFF_MMHG) / (2 * IRP_CUTOFF_MMHG**2))
    weight = (1 + IRP_EMPHASIS * nearness) / (1 + IRP_EMPHASIS)
    return ops.mean(weight * ops.square(predicted_mmhg - true_mmhg), axis=-1)


def _convolve(x: Tensor, width: int, kernel: object, stride: object = 1, padding: str = "same") -> Tensor:
    x = layers.Conv2D(width, kernel, stride, padding, use_bias=False)(x)
    return layers.ReLU()(layers.BatchNormalization(momentum=0.95)(x))


def head(features: Tensor, task: Task) -> Tensor:
    """Logits, or the IRP in mmHg."""
    if task == "irp":
        return layers.Rescaling(_IRP_UNIT_MMHG, name=task)(layers.Dense(1)(features))
    return layers.Dense(OUTPUTS[task], name=task)(features)


def axial_trunk(picture: Tensor) -> Tensor:
    """Sums up each level's 24 s, then reads along the catheter.

    Every Chicago measure is a sum, a run or a maximum along the esophagus, of something that happens
    in time at each level. So time is folded away early, and the 1 cm steps are kept for as long as possible.
    """
    x = layers.Reshape((LEVELS, SAMPLES // 4, 4))(picture)
    x = _convolve(x, 16, (3, 2), (1, 2))
    x = _convolve(x, 24, (3, 3), (1, 2))
    x = _convolve(x, 24, (1, 3), (1, 2))
    x = _convolve(x, 64, (1, 8), padding="valid")
    x = layers.Add()([x, _convolve(x, 64, (5, 1))])
    x = _convolve(x, 64, (4, 1), (2, 1))
    x = layers.Add()([x, _convolve(x, 64, (5, 1))])
    x = _convolve(x, 64, (4, 1), (2, 1))
    return layers.Dense(96, activation="relu")(layers.Flatten()(x))


def paper_network(task: Task) -> keras.Model:
    """The network of Kou et al. (2022), with kernels that give its published shapes."""
    x = picture = keras.Input(INPUT_SHAPE)
    for width, (kernel, stride, pool, pool_stride) in zip(_PAPER_WIDTHS[task], _PAPER_STAGES, strict=False):
        x = _convolve(x, width, kernel, stride, "valid")
        if pool:
            x = layers.MaxPooling2D(pool, pool_stride)(x)
    x = layers.GlobalAveragePooling2D()(x)
    for _ in range(2):
        x = layers.Dense(_PAPER_WIDTHS[task][-1], activation="relu")(x)
    return keras.Model(picture, head(x, task))


def load_network(path: Path, task: Task) -> keras.Model:
    """A Keras model, ours or a lab's own. One that ends in a softmax is cut back to its logits."""
    try:
        model = keras.saving.load_model(path, compile=False)
    except (ValueError, TypeError, OSError, KeyError) as error:
        raise HrmError(f"{path} cannot be loaded as a Keras model: {str(error).splitlines()[0]}") from error
    shapes = [tuple(tensor.shape[1:]) for tensor in (*model.inputs, *model.outputs)]
    if shapes != [INPUT_SHAPE, (OUTPUTS[task],)]:
        raise HrmError(
            f"The {task} model must take {INPUT_SHAPE} and give {OUTPUTS[task]} values, "
            f"but {path} has {shapes}."
        )
    last = model.layers[-1]
    if isinstance(last, layers.Softmax):
        return keras.Model(model.inputs[0], last.input)
    if getattr(last, "activation", None) is keras.activations.softmax:
        last.activation = keras.activations.linear
    return model
