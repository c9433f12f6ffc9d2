"""The description that heads a bundle, and the files that it vouches for."""

import hashlib
from typing import Literal

from pydantic import BaseModel, ConfigDict

from hrm_agent.domain.findings import ModelInfo
from hrm_agent.domain.pressures import RATE_HZ
from hrm_agent.domain.vocabulary import LABELS, PRESSURIZATIONS, SWALLOW_TYPES
from hrm_agent.learned import picture
from hrm_agent.learned.features import FEATURES
from hrm_agent.learned.networks import TASKS, Task
from hrm_agent.learned.study_models import Member

FORMAT = 1
MANIFEST = "manifest.json"
BOOSTER = "xgboost.ubj"
ANN = "ann.npz"
KNOWN_INPUTS = "known_inputs.npz"
NETWORKS: dict[Task, str] = {task: f"{task}.tflite" for task in TASKS}
FILES = (*NETWORKS.values(), BOOSTER, ANN, KNOWN_INPUTS)

TrainedOn = Literal["simulation", "lab", "lab+simulation"]
_SOURCES: dict[TrainedOn, str] = {
    "simulation": "simulated swallows only",
    "lab": "a lab's own recordings",
    "lab+simulation": "a lab's own recordings and simulated swallows",
}


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Interface(_Strict):
    """What the models take and give. The defaults are this agent's, and a bundle must match them."""

    swallow_types: tuple[str, ...] = SWALLOW_TYPES
    pressurizations: tuple[str, ...] = PRESSURIZATIONS
    diagnoses: tuple[str, ...] = LABELS
    input_shape: tuple[int, int] = (picture.LEVELS, picture.SAMPLES)
    input_rate_hz: float = RATE_HZ
    input_onset_s: float = picture.ONSET_S
    input_scaling: str = f"asinh(mmHg / {picture.KNEE_MMHG})"
    study_features: int = FEATURES


class Training(_Strict):
    trained_on: TrainedOn
    details: dict[str, str | int | float]
    precision: dict[Member, list[float]]
    """The members of the blend, each with its validation precision for every diagnosis."""
    scores: dict[str, float]
    """On held-out data of the same kind as the training data."""


class Manifest(_Strict):
    format: int
    interface: Interface
    training: Training
    sha256: dict[str, str]
    known_outputs: dict[Task | Member, list[list[float]]]

    @property
    def info(self) -> ModelInfo:
        identity = repr((sorted(self.sha256.items()), sorted(self.training.precision.items())))
        return ModelInfo(
            id=hashlib.sha256(identity.encode()).hexdigest()[:12],
            trained_on=self.training.trained_on,
            notice=f"The models were trained on {_SOURCES[self.training.trained_on]}. "
            "Research software, not a medical device.",
        )
