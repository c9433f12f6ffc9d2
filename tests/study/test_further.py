"""What the further tests and the patient's history add to a diagnosis."""

import importlib.util
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hrm_agent.chicago.context import Context
from hrm_agent.chicago.criteria import Criteria
from hrm_agent.contract.messages import Refused
from hrm_agent.domain.further import Drink, LegRaise, RapidSwallows, Solid, Support
from hrm_agent.domain.vocabulary import FURTHER_STEPS
from hrm_agent.simulator import simulate_study
from hrm_agent.study.diagnosis import Evidence, diagnose
from support.fields import drawn, drawn_baseline, drawn_leg_raise, drawn_run, reading

WHOLE = {"start_s": 0, "end_s": 10, "landmarks_cm": {}}
RUN = WHOLE | {"swallows": 5, "swallows_s": [], "dci_during": 0}


def run(dci_after, position="supine"):
    return position, RapidSwallows(**RUN, irp_mmhg=3, dci_after=dci_after)


def drink(irp_mmhg, pressurized=False):
    return "upright", Drink(**RUN, irp_mmhg=irp_mmhg, duration_s=10, pressurized=pressurized)


def leg_raise(rise_mmhg):
    return "supine", LegRaise(**WHOLE, abdominal_rise_mmhg=20, esophageal_rise_mmhg=rise_mmhg)


def swallow(kind="normal", irp=5.0, **measures):
    whole = reading(kind, irp)
    return whole.model_copy(update={"measured": whole.measured.model_copy(update=measures)})


NORMAL = [swallow()]


@pytest.fixture
def verdict(bundle):
    def of(supine=NORMAL, tests=(), system="medtronic", **context):
        counted = [Evidence("supine", supine[n % len(supine)]) for n in range(10)]
        counted += [Evidence("upright", supine[0])] * 5
        return diagnose(counted, Criteria(system), bundle, tests=tests, context=Context(**context))

    return of


def said(verdict):
    return " ".join(verdict.measured.reasons)


def test_a_test_that_was_not_done_is_null(verdict):
    assert verdict().support == Support()


@pytest.mark.parametrize(
    ("mean_dci", "after", "ratio", "reserve"),
    [
        (1000, [400, 1500, 900], 1.5, True),
        (1000, [1000], 1, False),
        (40, [90], 2.25, False),
        (0, [0], None, False),
        (0, [300], None, True),
    ],
)
def test_the_reserve_goes_by_the_best_run(verdict, mean_dci, after, ratio, reserve):
    support = verdict([swallow(dci=mean_dci / 2), swallow(dci=mean_dci * 1.5)], list(map(run, after))).support
    assert (support.mrs_ratio, support.reserve) == (ratio, reserve)


def test_a_run_is_compared_with_the_swallows_of_its_own_position(verdict):
    assert verdict([swallow(dci=500), swallow(dci=1500)], [run(750, "upright")]).support.mrs_ratio == 1.5


@pytest.mark.parametrize(
    ("system", "test", "obstructed"),
    [
        ("medtronic", drink(12), False),
        ("medtronic", drink(12.1), True),
        ("medtronic", drink(3, True), True),
        ("laborie", drink(8), False),
        ("laborie", drink(30), None),
        ("laborie", drink(30, True), True),
    ],
)
def test_an_obstructed_drink_puts_a_normal_study_in_doubt(verdict, system, test, obstructed):
    found = verdict(tests=[test], system=system)
    assert (found.support.rdc_obstructed, found.measured.v4) == (obstructed, "normal")
    assert found.needs_review == bool(obstructed)


def test_solids_the_leg_raise_and_clearance_are_summed_up(verdict):
    solids = [("upright", Solid(effective=n < 2)) for n in range(10)]
    found = verdict([swallow(bolus_cleared=False), swallow(bolus_cleared=True)], [*solids, leg_raise(11)])
    assert found.support == Support(
        solids_effective_share=0.2, leg_raise_positive=True, bolus_cleared_share=0.333
    )
    assert "2 of 10 effective (too few" in said(found) and "No real impedance has been tested" in said(found)
    assert verdict(tests=[leg_raise(10.9)]).support.leg_raise_positive is False


@pytest.mark.parametrize(
    ("bolus_pressure", "context", "lacks"),
    [
        (True, {"dysphagia": True, "confirmed_by": "flip"}, None),
        (True, {"chest_pain": True, "dysphagia": False, "confirmed_by": "barium"}, None),
        (True, {"dysphagia": True}, "needs a timed barium esophagram or FLIP"),
        (True, {"confirmed_by": "flip"}, "needs dysphagia or chest pain (neither is known)"),
        (True, {"dysphagia": False, "chest_pain": False, "confirmed_by": "flip"}, "the patient has neither"),
        (False, {"dysphagia": True, "confirmed_by": "flip"}, "bolus pressure is raised in under 20%"),
    ],
)
def test_outflow_obstruction_is_conclusive_only_with_all_that_it_needs(
    verdict, bolus_pressure, context, lacks
):
    found = verdict([swallow(irp=30, raised_bolus_pressure=bolus_pressure)], **context)
    assert (found.measured.v4, found.measured.conclusive) == ("egjoo", lacks is None)
    assert found.headline == (None if lacks else "EGJ outflow obstruction")
    assert (lacks or "It is conclusive") in said(found)


@pytest.mark.parametrize(
    ("each", "caution"),
    [
        (swallow("premature", dl_s=3), "Opioids can cause"),
        (swallow("hypercontractile", dci=12000), "mechanical obstruction must be excluded"),
    ],
)
def test_a_pattern_is_no_diagnosis_without_symptoms_and_asks_for_no_review(verdict, each, caution):
    unknown, painful = verdict([each, each, *NORMAL]), verdict([each, each, *NORMAL], chest_pain=True)
    assert (unknown.measured.conclusive, unknown.measured.pattern_only, unknown.needs_review) == (
        False,
        True,
        False,
    )
    assert (painful.measured.conclusive, painful.measured.pattern_only, painful.needs_review) == (
        True,
        False,
        False,
    )
    assert caution in said(unknown) and caution in said(painful)
    assert verdict([each], chest_pain=True, confirmed_by="barium").needs_review


def test_type_3_achalasia_carries_the_caution_about_opioids(verdict):
    assert "takes opioids" in said(verdict([swallow("premature", 40, dl_s=3)], opioids=True))


def test_an_absent_reserve_supports_an_inconclusive_ineffective_motility(verdict):
    half = [swallow("weak", dci=250), swallow(dci=750)]
    assert "supported by an absent reserve" in said(verdict(half, [run(200)]))
    assert "supported" not in said(verdict(half, [run(900)]))


def send(room, name, pressures, bolus="wet", position="supine"):
    return room.send(name, SimpleNamespace(swallow=pressures, position=position), bolus=bolus)


def test_a_large_hernia_is_named_with_or_without_a_baseline(room):
    simulated = simulate_study(123, sample_rate_hz=20, tests=["baseline"])
    for number, each in enumerate(simulated.swallows, 1):
        without = room.send(number, each).diagnosis
    with_one = room.send("rest", simulated.events[0], bolus="rest").diagnosis
    for diagnosis, source in ((without, "between_swallows"), (with_one, "baseline")):
        junction = diagnosis.junction
        assert (junction.type, junction.hernia_cm, junction.source) == (3, pytest.approx(5.5, abs=1), source)
        assert "hiatal hernia" in diagnosis.for_surgeon and "hiatal hernia" in said(diagnosis)
    assert "with no baseline" in said(without)


def test_the_surgeons_line_names_a_weak_junction_and_weak_peristalsis(room):
    for number in range(10):
        send(room, number, drawn(wave_mmhg=25 + number / 10, les_mmhg=7, relaxed_mmhg=1))
    line = send(room, "rest", drawn_baseline(les_mmhg=7), "rest").diagnosis.for_surgeon
    assert line.startswith(
        "Weak junction; no hernia; weak peristalsis (10 of 10 ineffective); reserve not known."
    )


def test_only_a_sound_test_in_its_place_reaches_the_diagnosis(room):
    send(room, 1, drawn())
    spoilt = send(room, 2, drawn_run(3, wave_mmhg=150), "mrs")
    assert (spoilt.results[0].notes[0].code, room.study.diagnosis.support) == ("too_few_swallows", Support())
    sound = send(room, 3, drawn_run(wave_mmhg=160), "mrs")
    assert (sound.results[0].counted, [note.code for note in sound.results[0].notes]) == (False, ["not_wet"])
    assert (sound.diagnosis.support.mrs_ratio, sound.diagnosis.counts["supine"]) == (
        pytest.approx(2, 0.03),
        1,
    )
    assert room.command("exclude", swallow_id=3).diagnosis.support == Support()
    assert room.command("include", swallow_id=3).diagnosis.support.reserve
    with pytest.raises(Refused, match="neither counted"):
        room.command("include", swallow_id=2)

    upright = send(room, 4, drawn_leg_raise(), "leg_raise", "upright")
    assert (upright.results[0].notes[0].code, upright.diagnosis.support.leg_raise_positive) == (
        "not_supine",
        None,
    )
    assert room.command("set_position", swallow_id=4, position="supine").diagnosis.support.leg_raise_positive


def test_a_placed_landmark_holds_for_the_tests_too(room):
    send(room, "rest", drawn_baseline(), "rest")
    send(room, 1, drawn())
    junction = room.command("set_landmark", position="supine", landmark="diaphragm", cm=32).diagnosis.junction
    assert (junction.source, junction.type, junction.hernia_cm) == ("baseline", 3, pytest.approx(3, abs=0.3))


def test_a_symptom_is_kept_with_its_time_and_changes_no_reading(room):
    before = room.fill(7).diagnosis
    after = room.command("note_symptom", symptom="chest_pain", swallow_id=7, at_s=200).diagnosis
    assert [(each.symptom, each.swallow_id, each.at_s) for each in after.symptoms] == [
        ("chest_pain", "7", 200)
    ]
    assert after.measured == before.measured
    assert room.command("undo", undoes="c1").diagnosis.symptoms == []


EVENTS = simulate_study(
    5, supine=3, upright=2, sample_rate_hz=20, tests=FURTHER_STEPS, impedance=True
).events[:-8]


def played(room, order):
    for number in order:
        room.send(number, EVENTS[number], bolus=EVENTS[number].bolus)
    answers = [*map(room.study.result, sorted(room.study.entries)), room.study.diagnosis]
    return [each.model_dump(exclude={"revision"}) for each in answers]


@settings(max_examples=6)
@given(st.permutations(range(len(EVENTS))))
def test_a_whole_study_reads_the_same_in_any_order(new_room, order):
    assert played(new_room(), order) == played(new_room(), range(len(EVENTS)))


def test_the_findings_are_right_in_simulated_studies(pytestconfig):
    spec = importlib.util.spec_from_file_location(
        "scores", pytestconfig.rootpath / "benchmarks/further_tests.py"
    )
    spec.loader.exec_module(scores := importlib.util.module_from_spec(spec))
    cases = defaultdict(list)
    for seed in range(800_000, 800_040):
        for name, right in scores.score(seed).items():
            cases[name] += right
    for name in (
        "Well-done test accepted",
        "Reserve",
        "Drink obstructed",
        "Leg raise positive",
        "Bolus clearance",
    ):
        assert np.mean(cases[name]) >= 0.95, name
    # These two lie nearer their target, and so few studies can miss it by chance.
    for name in ("Contractile integral within 10%", "Junction type"):
        assert np.mean(cases[name]) >= 0.85, name
