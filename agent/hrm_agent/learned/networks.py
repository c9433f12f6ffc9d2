"""The three int8 CNNs that read one swallow."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from scipy.special import softmax

from hrm_agent.domain.findings import Learned
from hrm_agent.domain.pressures import Floats
from hrm_agent.domain.vocabulary import PRESSURIZATIONS, SWALLOW_TYPES
from hrm_agent.learned.picture import Picture, to_float

Task = Literal["type", "pressurization", "irp"]
TASKS: tuple[Task, ...] = get_args(Task)
OUTPUTS: dict[Task, int] = {"type": len(SWALLOW_TYPES), "pressurization": len(PRESSURIZATIONS), "irp": 1}


@contextmanager
def _without_greeting() -> Iterator[None]:
    """LiteRT's C++ announces XNNPACK on standard error, which would break a log of JSON lines."""
    with Path(os.devnull).open("wb") as nowhere, os.fdopen(os.dup(2), "wb") as stderr:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


class Network:
    """One full-integer TFLite model. It belongs to one thread at a time."""

    def __init__(self, flatbuffer: bytes) -> None:
        self._interpreter = Interpreter(model_content=flatbuffer, num_threads=1)
        with _without_greeting():
            self._interpreter.allocate_tensors()
        (given,), (taken,) = self._interpreter.get_input_details(), self._interpreter.get_output_details()
        self._input, self._output = given["index"], taken["index"]
        self._scale, self._zero = taken["quantization"]
        scale, zero = given["quantization"]
        every_step = np.arange(256, dtype=np.uint8).view(np.int8)
        recoded = np.rint(to_float(every_step)[:, 0] / scale + zero).clip(-128, 127).astype(np.int8)
        self._recode = None if np.array_equal(recoded, every_step) else recoded

    def __call__(self, picture: Picture) -> Floats:
        """Logits, or the IRP in mmHg."""
        if self._recode is not None:
            picture = self._recode[picture.view(np.uint8)]
        self._interpreter.set_tensor(self._input, picture[None, :, :, None])
        self._interpreter.invoke()
        steps = self._interpreter.get_tensor(self._output)[0].astype(np.float32)
        values: Floats = (steps - np.float32(self._zero)) * np.float32(self._scale)
        return values


def shares[Name](names: tuple[Name, ...], probabilities: Floats) -> dict[Name, float]:
    return dict(zip(names, probabilities.astype(float).round(4).tolist(), strict=True))


def as_learned(outputs: Mapping[Task, Floats]) -> Learned:
    return Learned(
        type=SWALLOW_TYPES[outputs["type"].argmax()],
        pressurization=PRESSURIZATIONS[outputs["pressurization"].argmax()],
        irp_mmhg=round(float(outputs["irp"][0]), 1),
        type_probabilities=shares(SWALLOW_TYPES, softmax(outputs["type"])),
        pressurization_probabilities=shares(PRESSURIZATIONS, softmax(outputs["pressurization"])),
    )
