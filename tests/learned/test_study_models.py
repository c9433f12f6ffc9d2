import numpy as np
import pytest

from hrm_agent.learned.study_models import with_doubt


@pytest.mark.parametrize(("swallows", "ceiling"), [(1, 0.88), (2, 0.94), (10, 0.988), (30, 0.988)])
def test_doubt_lowers_only_what_is_above_the_ceiling(swallows, ceiling):
    for blend in np.random.default_rng(0).dirichlet(np.full(8, 0.05), 200).astype(np.float32):
        doubted = with_doubt(blend, swallows)
        assert doubted.max() == pytest.approx(min(blend.max(), ceiling))
        assert doubted.sum() == pytest.approx(1)
        assert (np.diff(doubted[blend.argsort()]) >= 0).all()
