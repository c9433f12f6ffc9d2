import pytest
from hypothesis import given
from hypothesis import strategies as st

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.simulator import simulate_study
from hrm_agent.study.diagnosis import Evidence, diagnose
from support.alone import read_swallow
from support.fields import reading

MEDTRONIC = Criteria("medtronic")


def study(supine, upright=None, count=10):
    return [Evidence("supine", supine)] * count + [Evidence("upright", upright or supine)] * 5


def codes(verdict):
    assert verdict.needs_review == bool(verdict.review_reasons)
    return {reason.code for reason in verdict.review_reasons}


@pytest.mark.parametrize(
    ("swallow", "label"),
    [
        (reading(), "NEM"),
        (reading("weak"), "IEM"),
        (reading("fragmented"), "IEM"),
        (reading("failed", 3), "ABC"),
        (reading("failed", 35), "T1A"),
        (reading("failed", 35, "panesophageal"), "T2A"),
        (reading("premature", 35), "T3A"),
        (reading("hypercontractile"), "JES"),
    ],
)
def test_a_plain_study_needs_no_review(bundle, swallow, label):
    verdict = diagnose(study(swallow), MEDTRONIC, bundle)
    assert (verdict.blend.label, verdict.measured.label, codes(verdict)) == (label, label, set())
    assert sum(verdict.blend.probabilities.values()) == pytest.approx(1, abs=0.001)
    assert "simulated" in verdict.model.notice


def test_spasm_is_never_called_achalasia_alone(bundle):
    verdict = diagnose(study(reading("premature")), MEDTRONIC, bundle)
    assert (verdict.blend.label, verdict.measured.v3) == ("T3A", "spasm")
    assert "spasm" in verdict.blend.name


@pytest.mark.parametrize(
    ("swallows", "more", "expected"),
    [
        (study(reading("weak", learned_kind="normal")), {}, "readers_differ"),
        ([Evidence("supine", reading("failed", 15))], {}, "unsure"),
        (study(reading(irp=13), reading()), {}, "borderline_irp"),
        (study(reading(irp=17), reading()), {}, "borderline_irp"),
        (study(reading(irp=25), reading()), {}, "v4_differs"),
        (study(reading(irp=25)), {}, "inconclusive"),
        (study(reading(), count=6), {}, "inconclusive"),
        (study(reading(), count=6), {"finished": True}, "limited"),
        (study(reading()), {"limits": ["A swallow was lost."]}, "limited"),
        (study(reading()), {"prior_surgery": True}, "prior_surgery"),
    ],
)
def test_each_reason_for_review(bundle, swallows, more, expected):
    assert expected in codes(diagnose(swallows, MEDTRONIC, bundle, **more))


def test_an_irp_just_outside_the_margin_is_not_borderline(bundle):
    assert "borderline_irp" not in codes(diagnose(study(reading(irp=12.9), reading()), MEDTRONIC, bundle))


def test_with_no_primary_swallow_there_is_no_label(bundle):
    verdict = diagnose(study(reading("weak"), count=0), MEDTRONIC, bundle)
    assert (verdict.blend.label, verdict.measured.label, verdict.measured.conclusive) == (None, None, False)
    assert "5 of 5 weak" in verdict.measured.reasons[0]


@pytest.mark.parametrize(("kind", "warned"), [("failed", True), ("normal", False)])
def test_an_uncrossed_junction_with_no_peristalsis_does_not_exclude_achalasia(bundle, kind, warned):
    tries = [Evidence("supine", reading(kind, None, note="catheter_position"))] * 3
    verdict = diagnose([], MEDTRONIC, bundle, uncounted=tries, finished=True)
    assert f"3 of 3 {kind}" in verdict.measured.reasons[0]
    assert ("achalasia is not excluded" in " ".join(verdict.measured.reasons)) == warned
    assert codes(verdict) == {"limited"}


def test_a_clinicians_type_decides_the_measured_diagnosis_only(bundle):
    verdict = diagnose([Evidence("supine", reading(), "weak")] * 10, MEDTRONIC, bundle)
    assert (verdict.measured.label, verdict.blend.label) == ("IEM", "NEM")
    assert "A clinician set the type of 10" in " ".join(verdict.measured.reasons)


@pytest.fixture(scope="module")
def mixed(bundle):
    swallows = simulate_study(5, "ineffective", sample_rate_hz=20).swallows
    return [Evidence(each.position, read_swallow(each.swallow, bundle)) for each in swallows]


@given(order=st.permutations(range(15)))
def test_the_order_of_the_swallows_makes_no_difference(bundle, mixed, order):
    assert diagnose([mixed[index] for index in order], MEDTRONIC, bundle) == diagnose(
        mixed, MEDTRONIC, bundle
    )
