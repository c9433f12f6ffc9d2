"""The networks' input. Training, quantization and the agent all make it here."""

import numpy as np
from numpy.typing import NDArray

from hrm_agent.anatomy.signals import rows
from hrm_agent.domain.pressures import Floats, interpolation
from hrm_agent.measured.reader import Examined

Picture = NDArray[np.int8]

LEVELS = 36
SAMPLES = 240
ONSET_S = 4

# Pressures reach 600 mmHg, yet the IRP needs steps under 1 mmHg. asinh is linear below its knee and
# logarithmic above, which fits both into 256 steps: 0.5 mmHg at zero, 2% of the value at the top.
KNEE_MMHG = 25
STEP = 0.02
ZERO = -70


def picture_of(examined: Examined) -> Picture | None:
    """36 levels 1 cm apart by 24 s, with the onset at 4 s, or None where there is no swallow to show.

    A catheter longer than that loses pharynx first, and its tip always stands in the last row, so that
    the stomach is in view. Time that was not recorded is filled with each sensor's resting pressure.
    """
    if examined.measured is None:
        return None
    field, onset_s = examined.field, examined.measured.onset_s
    top_cm = min(max(field.tip_cm - (LEVELS - 1), 0), max(examined.found_ues_cm - 1.5, 0))
    levels_cm = top_cm + np.arange(LEVELS)
    levels_cm[-1] = field.tip_cm
    start = rows(onset_s - ONSET_S)
    recorded = field.pressure[max(start, 0) : start + SAMPLES].T
    window = field.level(0.4)[:, None].repeat(SAMPLES, axis=1)
    window[:, max(-start, 0) :][:, : recorded.shape[1]] = recorded
    return encode(interpolation(field.positions_cm, levels_cm).T @ window)


def encode(pressure_mmhg: Floats) -> Picture:
    knees = pressure_mmhg / np.float32(KNEE_MMHG)
    asinh = np.log(knees + np.sqrt(knees * knees + 1))  # np.arcsinh is not vectorised.
    steps = np.rint(asinh / np.float32(STEP)) + ZERO
    return np.asarray(steps.clip(-128, 127), np.int8)


def to_float(pictures: Picture) -> Floats:
    """What a Keras model takes: asinh(mmHg / 25), with a channel axis."""
    return (pictures.astype(np.float32)[..., None] - ZERO) * np.float32(STEP)
