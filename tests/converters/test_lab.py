import shutil
from collections import Counter
from dataclasses import replace

import pytest

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.contract import wire
from hrm_agent.errors import HrmError
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.writing import write_recording
from hrm_agent.service.worker import Worker
from hrm_agent.simulator import simulate_recording
from hrm_agent.store.folder import StateFolder
from hrm_agent.store.shelf import Shelf
from hrm_converters.corpus import Corpus, LabelledStudy
from hrm_converters.lab import LabData, LeftOut
from support.swallows import simulated

CLEAN = "study,patient,swallow,type,irp_mmhg,diagnosis\na.csv,p1,2,weak,12.5,T1A\n"


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for seed, name in enumerate(["a.csv", "b.csv"]):
        study = simulate_recording(seed, "normal", sample_rate_hz=10, supine=3, upright=0)
        write_recording(
            folder / name, study.recording, "table", [(at, "supine", "wet") for at in study.onsets_s]
        )
    shutil.copy(folder / "b.csv", folder / "copy of b.csv")
    (folder / "notes.txt").write_text("not a recording")
    return folder


def read(exports, labels):
    (exports / "labels.csv").write_text(labels)
    return list(LabData(exports, Options("medtronic"), exports / "labels.csv").read({"learned": None}))


def test_the_table_comes_before_the_measured_reader_and_is_counted(exports):
    a, b, *left_out = read(exports, CLEAN.replace("a.csv", "a"))
    first, second = a.labelled(), b.labelled()
    labelled, unlabelled = first.examples[1], first.examples[0]
    assert (first.label, labelled.labels.type, labelled.labels.irp_mmhg) == ("T1A", "weak", 12.5)
    assert (second.label, unlabelled.labels.irp_mmhg) == ("NEM", unlabelled.measured.irp_mmhg)
    assert (first.known, second.known) == (True, False)
    assert (labelled.known, unlabelled.known) == ({"type", "irp_mmhg"}, set())
    assert a.sources + b.sources == {
        "swallows_from_table": 1,
        "swallows_from_measured_reader": 5,
        "diagnoses_from_table": 1,
        "diagnoses_from_swallow_labels": 1,
    }
    assert [each.name for each in left_out] == ["copy of b.csv", "notes.txt"]


def test_training_says_what_it_left_out(exports, capsys):
    read(exports, CLEAN)
    sources = Counter()
    with pytest.raises(HrmError, match="2 patients, and 7 are needed"):
        list(LabData(exports, Options("medtronic"), exports / "labels.csv").studies(sources))
    assert sources["studies_left_out"] == 2 and "notes.txt" in capsys.readouterr().err


def test_a_table_from_analyze_gives_only_the_labels_that_were_added_to_it(exports):
    table = f"study_id,file,measured_v4,blend_label,diagnosis\nF-1,{exports}/a.csv,normal,NEM,DES\n"
    a, b, *_ = read(exports, f"{table}F-2,{exports}/b.csv,normal,NEM,\n")
    assert (a.diagnosed, b.diagnosed) == ("spasm", None)


def test_of_two_copies_the_labelled_one_is_kept(exports):
    kept, *others = read(exports, "study,swallow,type\ncopy of b,Swallow #02,weak\ncopy of b,3.0,failed\n")
    assert [kept.examples[each].labels.type for each in "23"] == ["weak", "failed"]
    assert [each.name for each in others if isinstance(each, LeftOut)] == ["b.csv", "notes.txt"]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("name,kind\na,weak\n", "needs a header"),
        (CLEAN.replace("patient", "pateint"), "Column 2 .* looks like patient"),
        (CLEAN.replace("diagnosis", "diagnoses"), "Column 6 .* looks like diagnosis"),
        (CLEAN.replace("weak", "feeble"), "Line 2 .* type must be one of"),
        (CLEAN.replace("12.5", "12,5"), "Line 2 .* more cells"),
        (CLEAN.replace(",2,", ",,"), "names no swallow"),
        (CLEAN.replace(",2,", ",9,"), "line 2 .* is not in its study"),
        (CLEAN.replace("a.csv", "z.csv"), "line 2 .* is not in the folder"),
        (CLEAN + "a.csv,p1,2,failed,,\n", "Line 3 .* another type"),
    ],
)
def test_a_label_that_cannot_be_placed_stops_the_run(exports, labels, cause):
    with pytest.raises(HrmError, match=cause):
        read(exports, labels)


def test_a_patients_studies_share_a_split(exports, tmp_path):
    examples = read(exports, CLEAN)[0].labelled().examples
    studies = (LabelledStudy(f"p{index % 20}", "medtronic", "NEM", examples, False) for index in range(60))
    table = Corpus.write(tmp_path, studies, seed=0).studies
    assert len(set(zip(table["patient"], table["split"], strict=True))) == 20
    assert Counter(table["split"].tolist()) == {0: 42, 1: 9, 2: 9}


@pytest.mark.parametrize("code", ["p{}", "renamed {}"])
def test_a_run_that_goes_on_from_another_keeps_its_patients_in_their_splits(exports, tmp_path, code):
    example = read(exports, CLEAN)[0].examples["1"]

    def splits(name, patients, code, earlier=None):
        studies = (
            LabelledStudy(
                code.format(n), "medtronic", "NEM", [replace(example, picture=example.picture ^ n)], False
            )
            for n in patients
        )
        return (
            Corpus.write(tmp_path / name, studies, 0, earlier and tmp_path / earlier)
            .studies["split"]
            .tolist()
        )

    first = splits("first", range(50), "p{}")
    splits("second", range(25, 70), code, "first")
    third = splits("third", range(60), code, "second")
    assert third[:50] == first and set(third) == {0, 1, 2}
    with pytest.raises(HrmError, match="leaves none for validation"):
        splits("fourth", [n for n in range(50) if first[n] == 0], code, "third")


def test_a_correction_in_a_store_is_the_label_and_changes_the_fingerprint(tmp_path, bundle):
    lab = LabData(tmp_path / "state", Options())
    with StateFolder(lab.folder) as folder, folder.open_store() as store:
        worker = Worker(folder, store, Shelf(store, bundle, None), Criteria(system="medtronic"))
        worker.handle(
            "swallow", wire.encode_swallow(wire.receive("S", "1", simulated()[0].swallow, "supine"))
        )
        before = lab.fingerprint()
        assert lab.fingerprint() == before
        worker.handle(
            "command",
            b'{"command_id": 1, "study_id": "S", "action": "set_type", "swallow_id": 1, "type": "weak"}',
        )
        assert lab.fingerprint() != before
        worker.handle(
            "command",
            b'{"command_id": 2, "study_id": "S", "action": "conclude", "text": "Achalasia type II"}',
        )
    (study,) = lab.read({"learned": None})
    assert (study.examples["1"].labels.type, study.examples["1"].known) == ("weak", {"type"})
    assert study.diagnosed == "achalasia_2"


def test_a_file_exported_anew_changes_the_fingerprint(tmp_path):
    lab = LabData(tmp_path, Options("medtronic"))
    (tmp_path / "a.csv").write_text("1,2")
    before = lab.fingerprint()
    (tmp_path / "a.csv").write_text("1,2,3")
    assert lab.fingerprint() != before
