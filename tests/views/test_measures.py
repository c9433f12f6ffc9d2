import pytest

from hrm_agent.views.measures import MISSING, measures
from support.alone import examine
from support.fields import drawn, measured, reading


def shown_break(*swallows):
    return measures(swallows, 15)[-1].text


def test_a_swallow_with_no_contraction_has_no_break():
    failed = examine(drawn(wave_mmhg=0)).measured
    assert (failed.type, failed.break_cm, shown_break(failed)) == ("failed", None, MISSING)


def test_the_break_that_an_earlier_release_stored_for_a_failed_swallow_is_not_shown():
    failed, broken = measured("failed"), measured().model_copy(update={"break_cm": 4})
    assert failed.break_cm == 0
    assert (shown_break(failed), shown_break(failed, failed, broken)) == (MISSING, "4.0")


@pytest.mark.parametrize(("sure", "shown"), [(0.999, 0.88), (0.6, 0.6)])
def test_one_swallows_learned_type_is_never_shown_as_near_certain(sure, shown):
    assert reading(sure=sure).learned.confidence == shown
