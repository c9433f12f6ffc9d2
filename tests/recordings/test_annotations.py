import tomllib
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hrm_agent.errors import HrmError
from hrm_agent.recordings import lexicon
from hrm_agent.recordings.annotations import Annotation, Mark, never_begun, swallow_marks
from hrm_agent.recordings.positions import position_at, settle_positions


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


@pytest.mark.parametrize("until_s", [80, 400])
def test_a_column_of_boluses_describes_the_swallows_that_another_names(until_s):
    annotations = [Annotation.of("bread", 50, until_s), Annotation.of("Swallow 3", 60)]

    assert swallow_marks([], annotations) == [Mark(60, "solid")]


@pytest.mark.parametrize("texts", [["Swallow 3", "custard"], ["Wet swallow 3 (thick saliva)"]])
@pytest.mark.parametrize("markers_s", [[], [60]])
def test_a_swallow_whose_other_words_leave_its_kind_open_is_unmarked(texts, markers_s):
    assert swallow_marks(markers_s, [Annotation.of(text, 60) for text in texts]) == [Mark(60, unmarked=True)]


@pytest.mark.parametrize(("other", "bolus"), [("Déglutition eau", "solid"), ("Wet swallow", None)])
def test_a_word_of_two_languages_is_read_in_that_of_its_file(other, bolus):
    assert Annotation.of("Pain", 0, lexicon=lexicon.load_lexicon().for_file([other, "Pain"])).bolus == bolus


def test_a_column_filled_on_every_row_describes_swallows_but_marks_none():
    annotations = [Annotation.of("wet", 0, 300), Annotation.of("solid", 300, 400)]

    assert swallow_marks([], annotations) == []
    assert swallow_marks([50, 350], annotations) == [Mark(50), Mark(350, "solid")]


@pytest.mark.parametrize(
    ("text", "bolus", "position"),
    [
        ("Wasserschluck 5 ml sitzend", "wet", "upright"),
        ("Schluck Nr. 3, Rückenlage", "wet", "supine"),
        ("Trockenschluck", "dry", None),
        ("Déglutition d'eau 5 mL, couché", "wet", "supine"),
        ("DEGLUTITION SECHE", "dry", None),
        ("Déglutition pain", "solid", None),
        ("Deglución de agua 5 ml en decúbito supino", "wet", "supine"),
        ("Viscoso 5 ml", "solid", None),
        ("Deglutizione 3 acqua, paziente seduto", "wet", "upright"),
        ("Deglutizione 2 fine", None, None),
        ("Deglutição úmida 5ml sentado", "wet", "upright"),
        ("水嚥下\uff15ml 座位", "wet", "upright"),
        ("空嚥下1回目", "dry", None),
        ("仰臥位から座位へ", None, "upright"),
        ("Wet swallow 3 sitzend", "wet", "upright"),
        ("Wet swallow 2 fine", "wet", None),
        ("Wet swallow 1 supine (dry mouth)", "wet", "supine"),
        ("Wet swallow 1 supine dry mouth", "wet", "supine"),
        ("Wet swallow 2 - solid effort", "wet", None),
        ("Wet swallow 2 (trouble with bread, rice)", "wet", None),
        ("Wet swallow 2, nurse standing by", "wet", None),
        ("Wasserschluck (trockener Mund)", "wet", None),
        ("Mrs Surname wet swallow 1", "wet", None),
        ("catheter sits well", None, None),
        ("Patient felt swallow stick", None, None),
        ("water tastes salty", None, None),
        ("Upright not possible", None, None),
        ("Pain", None, None),
        ("Supine finished now sitting", None, "upright"),
        ("Supine then upright", None, "upright"),
        ("Changed to sitting from lying", None, "upright"),
        ("Mise en position assise", None, "upright"),
        ("Upright: not done", None, None),
        ("Upright? No", None, None),
        ("Wet swallow 3 stronger than before", "wet", None),
        ("Swallow 3 (no water)", "dry", None),
        ("Schluck ohne Wasser", "dry", None),
        ("Wet swallow 3, dry cough", "wet", None),
        ("Déglutition 3, toux sèche", "wet", None),
        ("Dry cough", None, None),
        ("Dry swallow, cough", "dry", None),
        ("2 ml water x 5", "mrs", None),
    ],
)
def test_each_language_is_understood_and_a_remark_is_no_instruction(text, bolus, position):
    meaning = Annotation.of(text, 0)

    assert (meaning.bolus, meaning.position) == (bolus, position)
    assert not (meaning.half_understood or meaning.hinted or meaning.vague)


@given(
    st.sampled_from(
        ["5 ml {}", "{} 5 ml", "Swallow 3 {}", "{} swallow", "Swallow ({})", "5 ml, {}", "{} water"]
    ),
    st.text("qxzk", min_size=4, max_size=9),
)
def test_an_unknown_word_where_the_kind_would_stand_never_gives_a_wet_swallow(text, word):
    meaning = Annotation.of(text.format(word), 0)

    assert (meaning.bolus, meaning.half_understood) == (None, True)


def test_no_shipped_word_has_two_senses_that_clash():
    for path in Path(lexicon.__file__).with_name("words").glob("*.toml"):
        senses = defaultdict(set)
        for sense, words in tomllib.loads(path.read_text("utf-8"))["annotations"].items():
            for word in words:
                senses[lexicon.fold(word)].add(sense)

        assert [word for word, each in senses.items() if len(each - {"swallow"}) > 1] == []


@pytest.mark.parametrize(("at_s", "text"), [(290, "Head of bed raised"), (300, "Wet swallow 11 UR")])
def test_an_unknown_word_is_doubted_where_a_whole_study_would_have_one_position(at_s, text):
    marks = [Mark(30 * number) for number in range(15)]
    annotations = [Annotation.of("Supine", 0), Annotation.of(text, at_s)]

    assert settle_positions(marks[:12], annotations, None, 500, []) == ["supine"] * 12
    with pytest.raises(HrmError, match="position"):
        settle_positions(marks, annotations, None, 500, [])
