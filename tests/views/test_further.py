"""The further tests' measures beside their limits."""

import pytest

from hrm_agent.domain.further import Drink, LegRaise, RapidSwallows, Solid, StudyJunction
from hrm_agent.views import further, wording
from support.fields import measured
from support.room import read, whole_study

SPAN = {"start_s": 5, "end_s": 15, "landmarks_cm": {}}
RUN = {**SPAN, "swallows": 5, "swallows_s": [], "irp_mmhg": 3, "dci_during": 0}


def shown(measures, name):
    return next((each.text, each.limit, each.flag) for each in measures if each.name == name)


@pytest.mark.parametrize(
    ("after", "mean", "expected"),
    [
        (900, 800, ("900", "> 800", None)),
        (800, 800, ("800", "> 800", "low")),
        (60, 20, ("60", "≥ 100", "low")),
        (900, None, ("900", "", None)),
    ],
)
def test_the_contraction_after_a_run_stands_beside_the_swallows_mean(after, mean, expected):
    run = RapidSwallows(**RUN, dci_after=after)
    assert shown(further.of_test(run, None, "medtronic", mean), "DCI after") == expected


@pytest.mark.parametrize(("system", "limit", "flag"), [("medtronic", "≤ 12", "high"), ("laborie", "", None)])
def test_a_drinks_irp_has_a_limit_only_where_one_is_known(system, limit, flag):
    drink = Drink(**RUN | {"irp_mmhg": 12.04}, duration_s=10, pressurized=True)
    measures = further.of_test(drink, None, system)
    assert shown(measures, "IRP") == ("12.04" if flag else "12.0", limit, flag)
    assert shown(measures, "Pressurized") == ("yes", "no", "high")


def test_a_leg_raise_is_flagged_from_its_limit_on():
    raised = LegRaise(**SPAN, abdominal_rise_mmhg=20, esophageal_rise_mmhg=11)
    assert shown(further.of_test(raised, None), "Esophagus rise") == ("11.0", "< 11", "high")


def test_a_solid_is_not_judged_by_a_wet_swallows_limits():
    measures = further.of_test(Solid(effective=False), measured(irp=20))
    assert shown(measures, "IRP") == ("20.0", "", None)
    assert shown(measures, "DCI") == ("1000", "> 1000", "low")


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (1, ("1, no hernia", "1", None)),
        (2, ("2, hiatal hernia", "1", "high")),
        (None, ("\N{EN DASH}", "1", None)),
    ],
)
def test_a_hernia_is_called_one(kind, expected):
    assert shown(further.of_junction(StudyJunction(type=kind, source="baseline")), "EGJ type") == expected


def test_a_pattern_is_named_as_one_and_not_as_inconclusive(bundle):
    diagnosis = read(whole_study()[:2], bundle).diagnosis
    chicago = diagnosis.measured.model_copy(update={"v4": "spasm", "conclusive": False, "pattern_only": True})
    pattern = diagnosis.model_copy(update={"measured": chicago, "headline": "Distal esophageal spasm"})

    named = "Distal esophageal spasm (manometric pattern)"
    assert wording.headline(pattern) == wording.readings(pattern)[1].name == named
