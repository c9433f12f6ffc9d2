"""The rule model, XGBoost, the ANN, and their blend."""

import io
from collections.abc import Mapping
from typing import Literal

import numpy as np
import xgboost
from scipy.special import softmax

from hrm_agent.domain.findings import MISLEADING_SHARE
from hrm_agent.domain.pressures import Floats
from hrm_agent.domain.vocabulary import LABELS
from hrm_agent.learned.features import FULL_COUNT, RULE

Member = Literal["rule", "xgboost", "ann"]

_RULE_MARGIN = 3
_ONE_HOT = np.eye(len(LABELS), dtype=np.float32)


def rule_answers(features: Floats) -> Floats:
    return np.asarray(_ONE_HOT[features[:, RULE].astype(int)])


def rule_margin(features: Floats) -> Floats:
    """XGBoost starts from the rule model's answer, and learns only where to depart from it."""
    return _RULE_MARGIN * rule_answers(features)


def ann_input(features: Floats) -> Floats:
    """A label has no order, so the ANN gets the rule's one-hot; a huge IRP says no more than a high one."""
    numbers = features.clip(-4, 4)
    numbers[:, RULE] = 0
    return np.concatenate((numbers, rule_answers(features)), axis=1)


def ann_weights(saved: bytes) -> list[Floats]:
    """Each layer's kernel, then its bias."""
    with np.load(io.BytesIO(saved), allow_pickle=False) as arrays:
        return [arrays[f"arr_{index}"] for index in range(len(arrays))]


class StudyModels:
    def __init__(self, booster: bytes, ann: bytes) -> None:
        self._booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(booster))
        weights = ann_weights(ann)
        self._layers = list(zip(weights[::2], weights[1::2], strict=True))

    def __call__(self, features: Floats) -> dict[Member, Floats]:
        """Each member's probabilities, for studies x features."""
        signal = ann_input(features)
        for kernel, bias in self._layers[:-1]:
            signal = np.maximum(signal @ kernel + bias, 0)
        kernel, bias = self._layers[-1]
        return {
            "rule": rule_answers(features),
            "xgboost": self._booster.inplace_predict(features, base_margin=rule_margin(features)),
            "ann": softmax(signal @ kernel + bias, axis=1),
        }


def blend(members: Mapping[Member, Floats], precision: Mapping[Member, list[float]]) -> Floats:
    """Weighs each member's probability of a class by its precision for that class."""
    total = np.sum([np.array(weights, np.float32) * members[name] for name, weights in precision.items()], 0)
    return np.asarray(total / total.sum(axis=-1, keepdims=True))


def with_doubt(probabilities: Floats, swallows: int) -> Floats:
    """Leaves room for the swallows to have misled, so that no bundle is sure from a few of them.

    It is only a ceiling. A blend that is already unsure is calibrated, and more doubt would make it less so.
    """
    ceiling = 1 - MISLEADING_SHARE / min(swallows, FULL_COUNT)
    highest, even = float(probabilities.max()), 1 / len(probabilities)
    if highest <= ceiling:
        return probabilities
    kept = (ceiling - even) / (highest - even)
    return np.asarray(kept * probabilities + (1 - kept) * even)
