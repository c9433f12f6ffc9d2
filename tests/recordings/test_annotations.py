import pytest

from hrm_agent.recordings.annotations import Annotation, Mark, never_begun, swallow_marks
from hrm_agent.recordings.positions import position_at


@pytest.mark.parametrize(
    ("text", "bolus", "position"),
    [
        ("Wet swallow3", "wet", None),
        ("WS_10 upright", "wet", "upright"),
        ("5 ml water", "wet", None),
        ("Dry swallow", "dry", None),
        ("MRS1", "mrs", None),
        ("Multiple rapid swallows (sitting)", "mrs", "upright"),
        ("200ml water", "rdc", None),
        ("Bread swallow", "solid", None),
        ("Supine to upright", None, "upright"),
        ("Sit up", None, "upright"),
        ("Supine done, now upright", None, "upright"),
        ("End of upright", None, None),
        ("Unable to sit upright", None, None),
        ("Swallow no 11 upright", "wet", "upright"),
        ("MRS sitting", "mrs", "upright"),
        ("MRS attempt 2", "mrs", None),
        ("Multiple wet swallows", "mrs", None),
        ("Resting1", None, None),
        ("Swallow 2 end", None, None),
        ("Patient asked not to swallow", None, None),
        ("Wet swallow 2 - asked not to swallow again", "wet", None),
        ("MRS unable to swallow fast", "mrs", None),
        ("Wet swallow 5 (ended early)", "wet", None),
        ("Not a swallow", None, None),
        ("Didn't swallow, upright", None, "upright"),
        ("Wet swallow 1 (cough)", "wet", None),
        ("Mrs Surname", None, None),
    ],
)
def test_free_text_gives_bolus_and_position(text, bolus, position):
    annotation = Annotation.of(text, 0)
    assert (annotation.bolus, annotation.position) == (bolus, position)


def test_text_describes_the_marker_beside_it():
    texts = {0: "Resting1", 30: "Wet swallow1", 60: "MRS1", 90: "Upright", 120: "Failed", 150: "Dry swallow"}
    annotations = [Annotation.of(text, at_s) for at_s, text in texts.items()]

    marks = swallow_marks([0, 30, 60, 90, 120], annotations)

    assert marks == [Mark(30), Mark(60, "mrs"), Mark(120), Mark(150, "dry")]
    assert [position_at(mark.at_s, annotations) for mark in marks] == [None, None, "upright", "upright"]


def test_the_end_of_a_swallow_that_was_never_marked_is_noticed():
    texts = {10: "Swallow 1", 25: "Swallow 1 end", 45: "Wet swallow 2 done", 90: "End of study"}
    annotations = [Annotation.of(text, at_s) for at_s, text in texts.items()]

    assert swallow_marks([], annotations) == [Mark(10)]
    assert never_begun([Mark(10)], annotations) == 1


def test_a_column_filled_on_every_row_describes_swallows_but_marks_none():
    annotations = [Annotation.of("wet", 0, 300), Annotation.of("solid", 300, 400)]

    assert swallow_marks([], annotations) == []
    assert swallow_marks([50, 350], annotations) == [Mark(50), Mark(350, "solid")]
