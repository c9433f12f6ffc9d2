"""An outcome that hangs on a small error, or on swallows that may be dry, asks for review."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hrm_agent.anatomy.window import Window
from hrm_agent.chicago.criteria import Criteria
from hrm_agent.chicago.swallow_types import swallow_type
from hrm_agent.domain.vocabulary import OUTCOME_NAMES
from hrm_agent.measured.drift import seen_drift_mmhg
from hrm_agent.recordings.cutting import cut
from hrm_agent.simulator import simulate_recording
from hrm_agent.study.diagnosis import Evidence, diagnose
from hrm_agent.study.plausibility import drift_mmhg
from support.fields import drawn, reading
from support.swallows import simulated

MEDTRONIC = Criteria("medtronic")


def swallow(dci=1500, dl_s=6.5, break_cm=1, irp=8, pressurization="normal", learned=None, **more):
    plain = reading(swallow_type(dci, dl_s, break_cm), irp, pressurization, learned)
    numbers = {
        "dci": dci,
        "dl_s": dl_s,
        "break_cm": break_cm,
        "raised_bolus_pressure": pressurization != "normal",
    }
    measured = plain.measured.model_copy(update=numbers)
    return Evidence("supine", plain.model_copy(update={"measured": measured}), **more)


def failed(**more):
    return swallow(0, None, None, **more)


def reasons(bundle, supine, upright=None, **more):
    sitting = (upright or supine[0])._replace(position="upright")
    verdict = diagnose([*supine, *[sitting] * 5], MEDTRONIC, bundle, **more)
    return {reason.code: reason.message for reason in verdict.review_reasons}


def among_normal(*odd):
    return [*[swallow()] * (10 - len(odd)), *odd]


@pytest.mark.parametrize(
    ("supine", "words"),
    [
        (among_normal(swallow(dl_s=3), swallow(dl_s=4.43)), 'latency 0.2 s longer, this would be "Normal'),
        (among_normal(swallow(dl_s=3), swallow(dl_s=4.6)), 'latency 0.2 s shorter, this would be "Distal'),
        (among_normal(swallow(12000), swallow(7600)), 'DCI 10% higher, this would be "Hypercontractile'),
        (among_normal(*[swallow(300)] * 4, swallow(470)), 'DCI 10% lower, this would be "Ineffective'),
        (among_normal(*[swallow(break_cm=8)] * 4, swallow(break_cm=4.9)), "break 0.3 cm longer"),
        (among_normal(*[swallow(300)] * 3, swallow(470), swallow(break_cm=4.9)), "lower and the break"),
        ([*[failed(irp=30)] * 9, swallow(95, None, None, irp=30)], 'this would be "EGJ outflow'),
        ([*[failed(irp=30)] * 8, *[swallow(dl_s=3, irp=30)] * 2], "one premature swallow fewer"),
        (
            [*[swallow(dl_s=3, irp=30)] * 9, swallow(irp=30)],
            'one normal swallow fewer, this would be "Type III',
        ),
        (
            among_normal(swallow(dl_s=3), swallow(pressurization="compartmentalized", learned="premature")),
            "may be a premature contraction",
        ),
    ],
)
def test_an_outcome_that_a_small_error_would_change_is_borderline(bundle, supine, words):
    assert words in reasons(bundle, supine)["borderline"]


@pytest.mark.parametrize(
    "supine",
    [
        among_normal(swallow(dl_s=4.43)),
        among_normal(swallow(dl_s=3), swallow(dl_s=3), swallow(dl_s=4.43)),
        among_normal(swallow(dl_s=3), swallow(dl_s=4.43, clinician_type="premature")),
        among_normal(swallow(460), swallow(7900), swallow(break_cm=5)),
        [*[failed(irp=30)] * 7, *[swallow(dl_s=3, irp=30)] * 3],
    ],
)
def test_a_swallow_near_a_limit_that_decides_nothing_is_not(bundle, supine):
    assert "borderline" not in reasons(bundle, supine)


@pytest.mark.parametrize(("irp", "way"), [(10.5, "higher"), (12, "lower"), (14, "lower")])
def test_the_other_positions_irp_is_borderline_where_it_decides(bundle, irp, way):
    assert (
        f"upright IRP 2 mmHg {way}"
        in reasons(bundle, [failed(irp=5)] * 10, failed(irp=irp))["borderline_irp"]
    )
    assert "borderline_irp" not in reasons(bundle, among_normal(), swallow(irp=irp))


@pytest.mark.parametrize(
    ("seed", "outcome", "system"), [(8403, "hypercontractile", "medtronic"), (8411, "achalasia_3", "laborie")]
)
def test_a_study_that_one_misread_swallow_turns_names_its_true_outcome(room, seed, outcome, system):
    room.study = room.study.but(criteria=Criteria(system))
    whole = simulate_recording(seed, outcome, system=system, sample_rate_hz=20)
    for number, (each, at_s) in enumerate(zip(whole.swallows, whole.onsets_s, strict=True)):
        room.send(number, replace(each, swallow=cut(whole.recording, at_s)[0]))
    said = {reason.code: reason.message for reason in room.study.diagnosis.review_reasons}
    assert room.study.diagnosis.headline is None
    assert OUTCOME_NAMES[outcome] in said["borderline"]


def unmarked(swallows):
    return [each._replace(unmarked=True) for each in swallows]


@pytest.mark.parametrize(
    ("supine", "doubted"),
    [
        (among_normal(*[failed()] * 6), True),
        ([failed(), failed(), swallow(200), swallow()], True),
        ([failed()] * 10, True),
        (among_normal(*[swallow(dl_s=3)] * 2), True),
        (among_normal(), False),
        (among_normal(failed(), failed(), swallow(200), swallow(dl_s=3)), False),
        ([failed(irp=30)] * 10, False),
        ([failed(irp=30), failed(irp=30, pressurization="panesophageal")] * 5, False),
        ([swallow(dl_s=3, irp=30)] * 10, False),
    ],
)
def test_unmarked_swallows_ask_for_review_only_where_dry_ones_could_decide(bundle, supine, doubted):
    assert ("unmarked" in reasons(bundle, unmarked(supine))) == doubted
    assert "unmarked" not in reasons(bundle, supine)


def test_failed_swallows_that_were_marked_are_not_in_doubt(bundle):
    assert "unmarked" not in reasons(bundle, [*[failed()] * 8, *unmarked([swallow(), failed()])])


def test_the_header_carries_unmarked_to_the_diagnosis(room):
    for number, each in enumerate(simulated(5, "ineffective")[:7]):
        room.send(number, each, unmarked=True)
    assert "unmarked" in {reason.code for reason in room.study.diagnosis.review_reasons}


@given(
    st.lists(
        st.builds(
            swallow,
            dci=st.sampled_from([0, 95, 300, 440, 470, 1500, 7900]),
            dl_s=st.sampled_from([None, 3, 4.4, 4.6, 7]),
            break_cm=st.sampled_from([1, 4.9, 5.1]),
            irp=st.sampled_from([5, 14, 30]),
            unmarked=st.booleans(),
        ),
        min_size=1,
        max_size=12,
    ),
    st.randoms(),
)
def test_the_order_of_the_swallows_changes_no_reason(bundle, supine, random):
    shuffled = random.sample(supine, len(supine))
    assert reasons(bundle, shuffled, swallow()) == reasons(bundle, supine, swallow())


def drifted(pressures, by_mmhg):
    return replace(pressures, pressure=pressures.pressure + by_mmhg)


@pytest.mark.parametrize(
    ("offsets_mmhg", "seen_mmhg"),
    [((0, 1, 3, 2), 0), ((0, 0, 0, 20), 0), ((0, 4, 8, 12), 8), ((12,) * 4, 12)],
)
def test_drift_shows_in_the_resting_level_or_in_the_pharynx(offsets_mmhg, seen_mmhg):
    windows = [Window(drifted(drawn(), each)) for each in offsets_mmhg]
    assert seen_drift_mmhg(windows) == pytest.approx(seen_mmhg, abs=0.5)


def test_drift_is_no_longer_seen_once_the_swallows_are_compensated(room):
    swallows = simulated()[:6]
    for number, each in enumerate(swallows):
        room.send(number, replace(each, swallow=drifted(each.swallow, 3 * number)))
    assert drift_mmhg(room.study, room.reader) > 9
    for number, each in enumerate(swallows):
        room.send(number, each, replace=True)
    assert drift_mmhg(room.study, room.reader) == 0


@pytest.mark.parametrize(
    ("each", "instead"), [(swallow(650), "Ineffective"), (failed(irp=19), "Absent"), (swallow(2000), None)]
)
def test_drift_asks_for_review_where_it_could_have_made_the_outcome(bundle, each, instead):
    said = reasons(bundle, [each] * 10, swallow(irp=5), drift_mmhg=10).get("borderline")
    assert f'drift of 10 mmHg taken off, this would be "{instead}' in said if instead else said is None
    assert "borderline" not in reasons(bundle, [each] * 10, swallow(irp=5))


def test_drift_that_makes_weak_swallows_normal_asks_for_review(room):
    for number in range(7):
        weak = drawn(wave_mmhg=27, wave_s=2, leaves_s=3 + number / 10)
        diagnosis = room.send(number, replace(simulated()[0], swallow=drifted(weak, 10))).diagnosis
    assert (diagnosis.measured.v3, diagnosis.headline) == ("normal", None)
    assert any("drift of 10 mmHg" in reason.message for reason in diagnosis.review_reasons)
