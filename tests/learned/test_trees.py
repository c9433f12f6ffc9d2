"""The walk through the trees against XGBoost's own."""

import json

import numpy as np
import pytest
import xgboost

from hrm_agent.labels import LABELS
from hrm_agent.learned.bundle import SHIPPED
from hrm_agent.learned.features import FEATURES, RULE
from hrm_agent.learned.manifest import BOOSTER
from hrm_agent.learned.study_models import rule_margin
from hrm_agent.learned.trees import Trees


def test_the_shipped_model_gives_xgboosts_probabilities_even_right_on_a_threshold(bundle):
    rng, booster = np.random.default_rng(0), xgboost.Booster(model_file=SHIPPED / BOOSTER)
    features = rng.uniform(-1, 3, (1000, FEATURES)).astype(np.float32)
    for tree in json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]:
        features[rng.integers(0, 1000, (9, 1)), tree["split_indices"]] = tree["split_conditions"]
    features[:, RULE] = rng.integers(0, len(LABELS), len(features))

    expected = booster.predict(xgboost.DMatrix(features, base_margin=rule_margin(features)))

    np.testing.assert_allclose(bundle.models.study(features)["xgboost"], expected, atol=1e-5)


@pytest.mark.parametrize("settings", [{"max_depth": 1}, {"max_depth": 9}, {"gamma": 3}, {"gamma": 1e9}])
def test_trees_of_any_shape_give_xgboosts_margins(settings):
    rng = np.random.default_rng(1)
    features = rng.integers(0, 5, (300, 4)).astype(np.float32)
    labels = (features[:, 0] + rng.integers(0, 4, 300)).astype(int)
    studies = xgboost.DMatrix(features, labels, base_margin=np.zeros((300, len(LABELS))))
    booster = xgboost.train({"objective": "multi:softprob", "num_class": len(LABELS)} | settings, studies, 4)

    margins = Trees(bytes(booster.save_raw("ubj"))).margins(features)

    np.testing.assert_allclose(margins, booster.predict(studies, output_margin=True), atol=1e-5)
