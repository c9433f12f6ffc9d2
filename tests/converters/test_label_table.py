import random

import pytest

from hrm_agent.domain.vocabulary import (
    LABEL_NAMES,
    OUTCOME_NAMES,
    PRESSURIZATIONS,
    SWALLOW_TYPES,
)
from hrm_agent.errors import HrmError
from hrm_converters.label_table import read_labels
from hrm_converters.spellings import class_of, understood

CLEAN = "study,patient,swallow,type,irp_mmhg,diagnosis\na.csv,p1,2,weak,12.5,T1A\n"
SPELLINGS = {
    "diagnosis": {
        "normal": "Normal; Normal oesophageal motility; NAD; No motility disorder; within normal limits",
        "achalasia_1": "Achalasia type I; Type 1 achalasia; achalasia (type I); Type I (classic) achalasia; "
        "Achalasia1; Achalasia, subtype one",
        "achalasia_2": "Achalasia type II; Achalasie Typ II; acalasia tipo 2; Achalasia typeII; "
        "Type \u2161 achalasia; Type II achalasia with pan-oesophageal pressurisation",
        "achalasia_3": "Achalasia type III; Spastic achalasia; achalasia-3; Type III achalasia (CC v4.0)",
        "egjoo": "EGJOO; EGJ-OO; OGJOO; Esophagogastric junction outflow obstruction (EGJOO); "
        "GOJ outflow obstruction; EGJOO (inconclusive)",
        "absent_contractility": "Absent contractility; absent peristalsis",
        "spasm": "DES; Distal oesophageal spasm (DOS); diffuse esophageal spasm",
        "hypercontractile": "Jackhammer; Jack-hammer oesophagus; hyper-contractile esophagus",
        "ineffective": "IEM; Ineffective oesophageal motility (IOM); IEM by Chicago 3.0",
        "fragmented": "Fragmented peristalsis",
    },
    "type": {
        "normal": "Intact; normal peristalsis",
        "weak": "Weak contraction; Ineffective (weak)",
        "failed": "Failed peristalsis; absent; no contraction",
        "fragmented": "large break",
        "premature": "Spastic; premature contraction",
        "hypercontractile": "Hyper-contractile; jackhammer",
    },
    "pressurization": {
        "normal": "None; no pressurisation",
        "compartmentalized": "Compartmentalised pressurisation",
        "panesophageal": "Pan-oesophageal; PEP",
    },
}


@pytest.fixture
def read(tmp_path):
    def labels(text):
        (tmp_path / "labels").write_text(text, "utf-8", newline="")
        return read_labels(tmp_path / "labels")

    return labels


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffLabels 2026\r\n\r\nFile;Patient;Swallow;Type;IRP (mmHg);Diagnosis;\r\n;;;;;;\r\n"
        "A.CSV;P1;2; Weak ;12,5;Type I achalasia;\r\n",
        "Study ID\tpatient\tSwallow ID\ttype\tIRP\tdiagnosis\tremark\n"
        '"a.csv"\tp1\t2\tWEAK\t12.50\tachalasia 1\tok\n',
        CLEAN.replace("study,patient,swallow,type", "filename,Patient ID,swallow number,Swallow type"),
        CLEAN.replace("diagnosis", "diagnosis,patient name,bolus type").replace("T1A", "T1A,Doe,wet"),
        CLEAN.replace("diagnosis", "Final diagnosis,remark").replace("T1A", 'T1A,"two\nlines"'),
        CLEAN.replace("irp_mmhg,diagnosis", "IRP4s [mm Hg],Chicago v4.0").replace(
            "12.5", "\uff11\uff12.5 mmHg"
        ),
        CLEAN + CLEAN + "b.csv,,1,N/A,,\nTotal: 2 rows\n",
    ],
)
def test_a_label_table_reads_the_same_however_it_was_saved(read, text):
    ((name, given),) = read(text).items()
    assert (name, given.values) == ("a.csv", {"patient": "p1", "diagnosis": "achalasia_1"})
    assert given.swallows["2"].values == {"type": "weak", "irp_mmhg": 12.5}


def test_an_unknown_column_is_named_by_its_place(read, capsys):
    assert read(CLEAN.replace("type", "vigour"))["a.csv"].swallows["2"].values == {"irp_mmhg": 12.5}
    assert "passed over: [4]" in capsys.readouterr().err


@pytest.mark.parametrize(
    "cell", ["N/A", "NA", "n.a.", "#N/A", "<NA>", "NaN", "NULL", "-", "\u2014", ".", "?", "n.d.", "Not done"]
)
def test_a_missing_value_is_no_label_and_no_patient(read, cell):
    given = read(
        f"study,patient,diagnosis,swallow,type,pressurization,irp\na,{cell},{cell},1,weak,{cell},{cell}"
    )
    assert (given["a"].values, given["a"].swallows["1"].values) == ({}, {"type": "weak"})


@pytest.mark.parametrize("column", SPELLINGS)
def test_clinicians_spellings_are_understood_in_any_case_and_spacing(column):
    rng = random.Random(0)
    for label, spellings in SPELLINGS[column].items():
        for cell in spellings.split("; "):
            retyped = "".join(rng.choice([each.upper(), each.lower()]) for each in cell)
            retyped = retyped.replace(" ", rng.choice(["  ", "\xa0", "_", "-"]))
            assert understood(column, cell) == understood(column, retyped) == label, cell


def test_the_programs_own_words_are_understood():
    for outcome, name in OUTCOME_NAMES.items():
        assert understood("diagnosis", outcome) == understood("diagnosis", name) == outcome
    for label, name in LABEL_NAMES.items():
        assert class_of(understood("diagnosis", label)) == class_of(understood("diagnosis", name)) == label
    for column, labels in (("type", SWALLOW_TYPES), ("pressurization", PRESSURIZATIONS)):
        assert tuple(understood(column, label) for label in labels) == labels


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("diagnosis", "Achalasia", "which type"),
        ("diagnosis", "Type II", "no disorder"),
        ("diagnosis", "Achalasia type I/II", "both achalasia_1 and achalasia_2"),
        ("diagnosis", "EGJOO + jackhammer", "both egjoo and hypercontractile"),
        ("diagnosis", "Aperistalsis", "achalasia or absent"),
        ("diagnosis", "Nutcracker esophagus", "before Chicago 3.0"),
        ("diagnosis", "DES?", "doubt"),
        ("diagnosis", "none", "normal study or no label"),
        ("diagnosis", "not normal", "must be one of"),
        ("diagnosis", "no spasm", "must be one of"),
        ("diagnosis", "Achalasia type IV", "must be one of"),
        ("diagnosis", "normal (Mrs Doe)", "must be one of"),
        ("type", "Ineffective", "weak, failed or fragmented"),
        ("type", "simultaneous", "no one Chicago type"),
        ("pressurization", "yes", "compartmentalized or panesophageal"),
        ("pressurization", "+", "must be one of"),
        ("irp_mmhg", "<15", "a number"),
        ("irp_mmhg", "999", "a number"),
    ],
)
def test_an_unclear_label_names_its_line_and_cause(read, column, cell, cause):
    with pytest.raises(HrmError, match=f"Line 3 of the label table: {column} .*{cause}") as refused:
        read(f"study,swallow,{column}\n\na,1,{cell}\n")
    assert "mrs" not in str(refused.value).lower()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("study,diagnosis,diagnosis\na,normal,spasm\n", "Columns 2 and 3 .* both give the diagnosis"),
        ("study,CC 3.0 diagnosis,CC 4.0 diagnosis\na,normal,spasm\n", "Columns 2 and 3"),
        ('study,diagnosis,remark\na,normal,"open\nb,spasm,\n', "Line 2 .* quotation mark"),
    ],
)
def test_no_label_is_dropped_in_silence(read, text, cause):
    with pytest.raises(HrmError, match=cause):
        read(text)
