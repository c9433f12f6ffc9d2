import numpy as np
import pytest

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.chicago.swallow_types import swallow_type
from hrm_agent.chicago.tally import Tally
from hrm_agent.chicago.v3 import classify_v3
from hrm_agent.domain.vocabulary import OUTCOMES
from hrm_agent.simulator import FAULTS, simulate_recording, simulate_study
from support.alone import examine


def test_a_seed_gives_the_same_study_and_another_seed_does_not():
    first, again, other = (simulate_study(seed).swallows[14].swallow.pressure for seed in (1, 1, 2))
    assert first.shape == (2400, 36)
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("system", ["medtronic", "laborie"])
def test_the_diagnosis_follows_from_the_realised_swallows(outcome, system):
    study = simulate_study(4, outcome, system=system, sample_rate_hz=10)
    assert [each.position for each in study.swallows] == ["supine"] * 10 + ["upright"] * 5
    assert (
        classify_v3(Tally.of_measured(each.truth for each in study.swallows[:10]), Criteria(system))[0]
        == outcome
    )


def test_swallows_crowd_the_thresholds_as_real_ones_do():
    truths = [each.truth for seed in range(40) for each in simulate_study(seed, sample_rate_hz=10).swallows]
    near = [
        swallow_type(t.dci * 0.8, t.dl_s, (t.break_cm or 0) + 1)
        != swallow_type(t.dci * 1.2, t.dl_s, (t.break_cm or 0) - 1)
        for t in truths
    ]
    assert np.mean(near) > 0.08
    assert np.mean([abs(truth.irp_mmhg - 15) < 3 for truth in truths]) > 0.12


@pytest.mark.parametrize("fault", FAULTS)
def test_the_reader_names_the_simulators_faults(fault):
    studies = (
        simulate_study(seed, "normal", sample_rate_hz=20, supine=1, upright=0, faults={0: fault})
        for seed in range(30)
    )
    named = [fault in [note.code for note in examine(study.swallows[0].swallow).notes] for study in studies]
    assert np.mean(named) >= 0.85


def test_a_recording_holds_its_swallows_where_it_says():
    recording = simulate_recording(2, sample_rate_hz=20)
    for onset_s, each in zip(recording.onsets_s, recording.swallows, strict=True):
        shift = round((onset_s - each.truth.onset_s) * 20)
        assert np.array_equal(recording.recording.pressure[shift + 200], each.swallow.pressure[200])
