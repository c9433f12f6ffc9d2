"""The networks' input. Training, quantization and the agent all make it here."""

import numpy as np
from numpy.typing import NDArray

from hrm_agent.anatomy.event import Event
from hrm_agent.anatomy.signals import rows
from hrm_agent.domain.pressures import Floats, interpolation

Picture = NDArray[np.int8]

LEVELS = 36
SAMPLES = 240
ONSET_S = 4
_KEPT_ABOVE_UES_CM = 1.5

# Pressures reach 600 mmHg, yet the IRP needs steps under 1 mmHg. asinh is linear below its knee and
# logarithmic above, which fits both into 256 steps: 0.5 mmHg at zero, 2% of the value at the top.
KNEE_MMHG = 25
STEP = 0.02
ZERO = -70


def picture_of(event: Event) -> Picture:
    """36 levels 1 cm apart by 24 s, with the onset at 4 s.

    A catheter longer than that loses pharynx first, and its tip always stands in the last row, so that
    the stomach is in view. Time that was not recorded is filled with each sensor's resting pressure.
    """
    field, onset_s = event.field, event.timing.onset_s
    top_cm = min(max(field.tip_cm - (LEVELS - 1), 0), max(event.ues_cm - _KEPT_ABOVE_UES_CM, 0))
    levels_cm = top_cm + np.arange(LEVELS)
    levels_cm[-1] = field.tip_cm
    start = rows(onset_s - ONSET_S)
    recorded = field.pressure[max(start, 0) : start + SAMPLES].T
    window = field.usual_mmhg[:, None].repeat(SAMPLES, axis=1)
    window[:, max(-start, 0) :][:, : recorded.shape[1]] = recorded
    return encode(interpolation(field.positions_cm, levels_cm).T @ window)


def encode(pressure_mmhg: Floats) -> Picture:
    steps = np.rint(np.arcsinh(pressure_mmhg / np.float32(KNEE_MMHG)) / np.float32(STEP)) + ZERO
    return np.asarray(steps.clip(-128, 127), np.int8)


def to_float(pictures: Picture) -> Floats:
    """What a Keras model takes: asinh(mmHg / 25), with a channel axis."""
    return (pictures.astype(np.float32)[..., None] - ZERO) * np.float32(STEP)
