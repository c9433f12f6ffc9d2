"""XGBoost's trees as flat arrays, walked all at once.

For one study, a call of XGBoost's own `predict` spends far longer setting up than in the trees: a tenth of
the time to a diagnosis. A bundle's known answers and the tests hold this to the same results.
"""

import json

import numpy as np
import xgboost

from hrm_agent.labels import LABELS
from hrm_agent.swallow import Floats


class Trees:
    def __init__(self, saved: bytes) -> None:
        described = json.loads(xgboost.Booster(model_file=bytearray(saved)).save_raw("json"))
        model = described["learner"]["gradient_booster"]["model"]
        left, right, self._features, values = (
            np.concatenate([tree[name] for tree in model["trees"]])
            for name in ("left_children", "right_children", "split_indices", "split_conditions")
        )
        sizes = [len(tree["left_children"]) for tree in model["trees"]]
        self._roots = np.cumsum([0, *sizes[:-1]])
        self._leaves = left < 0
        # A leaf leads to itself, and holds its value in place of a threshold.
        children = np.array([left, right]) + self._roots.repeat(sizes)
        self._children = np.where(self._leaves, np.arange(len(left)), children).T.ravel()
        self._values: Floats = values.astype(np.float32)
        self._votes_for = np.eye(len(LABELS), dtype=np.float32)[model["tree_info"]]

    def margins(self, features: Floats) -> Floats:
        """What the trees add to each diagnosis's margin, for studies x features with none missing."""
        studies = np.arange(len(features))[:, None]
        nodes = self._roots[None].repeat(len(features), axis=0)
        while not self._leaves[nodes].all():
            rightward = features[studies, self._features[nodes]] >= self._values[nodes]
            nodes = self._children[2 * nodes + rightward]
        return np.asarray(self._values[nodes] @ self._votes_for)
