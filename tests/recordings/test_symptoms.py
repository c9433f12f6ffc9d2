import pytest

from hrm_agent.analysis import analyze
from hrm_agent.recordings.annotations import Annotation
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.studies import read_study
from hrm_agent.recordings.versions import next_version
from support.exports import annotated, simulated


@pytest.mark.parametrize(
    ("symptom", "texts"),
    [
        ("dysphagia", "dysphagia|Patient felt swallow stick|Wet swallow no 3 sticking|No pain, bolus stuck"),
        ("dysphagia", "Bolus steckt|Blocage|Disfagia|つかえ感あり|no chest pain but dysphagia"),
        ("chest_pain", "Chest pain 6/10|c/o pain in the chest|Brustschmerzen|Douleur thoracique|胸痛"),
        ("chest_pain", "Dolor torácico|Dolore toracico|Dor no peito|Can't swallow, chest pain"),
        (
            "chest_pain",
            "History of heartburn, now chest pain|Chest pain, no heartburn|chest pain no heartburn",
        ),
        ("heartburn", "Heartburn (lying down)|Sodbrennen|Pyrosis|Pirosis|Pirosi|Azia|胸やけ"),
        ("regurgitation", "Regurgitated|Régurgitation|Regurgitación|Rigurgito|Regurgitação|逆流感"),
        (
            None,
            "no chest pain|denies heartburn|Heartburn denied|Chest pain: no|Dysphagia? None|chest pain free",
        ),
        (None, "No heartburn, chest pain or regurgitation|history of heartburn|Hx: heartburn, dysphagia"),
        (None, "heartburn at night|Catheter stuck|tape not sticking|tell us if chest pain|Pain|throat pain"),
        (None, "kein Sodbrennen|pas de douleur thoracique|sin disfagia|nessun dolore toracico|sem azia"),
        (None, "胸痛なし|胸痛はない|胸やけの既往|Antécédent de pyrosis|Heartburn (history)"),
    ],
)
def test_a_symptom_is_one_that_is_felt_now(symptom, texts):
    felt = {text: set(Annotation.of(text, 0).symptoms) for text in texts.split("|")}

    assert felt == {text: {symptom} - {None} for text in felt}


def export(path, more):
    made = simulated("table")
    return annotated(path, made.recording, dict.fromkeys(made.onsets_s, "Wet swallow supine") | more)


def test_a_symptom_keeps_its_time_and_swallow_but_not_its_words(tmp_path):
    more = {0: "Dysphagia", 2: "Heartburn", 50: "Surname has chest pain", 55: "no regurgitation"}

    analysis = analyze(export(tmp_path / "a.csv", more), system="water-perfused")

    noted = [(each.symptom, each.at_s, each.swallow_id) for each in analysis.diagnosis.symptoms]
    assert noted == [("heartburn", 2, None), ("chest_pain", 50, "2")]
    assert analysis.study.chest_pain is None
    plain = analyze(export(tmp_path / "b.csv", {}), system="water-perfused")
    assert [each.measured for each in analysis.swallows] == [each.measured for each in plain.swallows]
    assert analysis.notices == [
        "Annotations that name a symptom, but not as one felt during the study, were passed over: 2."
    ]
    assert "Surname" not in analysis.model_dump_json()


def test_a_corrected_file_notes_each_symptom_once(tmp_path):
    known, commands = [], []
    for more in (
        {50: "Heartburn"},
        {50: "Heartburn", 80: "Chest pain"},
        {80: "Chest pain"},
        {50: "Heartburn"},
    ):
        study = read_study(export(tmp_path / "a.csv", more), Options("water-perfused"))
        news, record = next_version(study, study.whole, known, 0)
        known = [record]
        commands.append([each for each in news.messages if hasattr(each, "action") and each.action != "sync"])

    assert [[each.action for each in version] for version in commands] == [
        ["note_symptom"],
        ["note_symptom"],
        ["undo"],
        ["undo", "note_symptom"],
    ]
    assert commands[2][0].undoes == commands[0][0].command_id != commands[3][1].command_id
    assert "heartburn" not in record.model_dump_json()
