"""`hrm-convert evaluate --data` scores a clinician's labels, and nothing else."""

import json
from dataclasses import replace

import numpy as np
import pytest

from hrm_agent.analysis import analyze
from hrm_agent.errors import HrmError
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.writing import write_recording
from hrm_agent.simulator import simulate_recording
from hrm_converters import training
from hrm_converters.corpus import Corpus
from hrm_converters.evaluation.evaluate import evaluate
from hrm_converters.lab import LabData
from support.convert import convert

SEEDS = {"normal": 0, "achalasia_3": 13, "spasm": 6, "ineffective": 8, "fragmented": 9}
OPTIONS = Options("medtronic")


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Each file is named for what it shows, and one has only upright swallows."""
    folder = tmp_path_factory.mktemp("audit")
    (folder / "exports").mkdir()
    studies = {name: simulate_recording(seed, name, sample_rate_hz=10) for name, seed in SEEDS.items()}
    studies["upright"] = simulate_recording(1, "normal", sample_rate_hz=10, supine=0, upright=2)
    for name, study in studies.items():
        marks = [
            (at_s, each.position, "wet") for at_s, each in zip(study.onsets_s, study.swallows, strict=True)
        ]
        write_recording(folder / f"exports/{name}.csv", study.recording, "table", marks)
    (folder / "exports/<b>broken.csv").write_text("not a recording")
    return folder


def lab_with(work, labels):
    (work / "labels.csv").write_text(labels)
    return LabData(work / "exports", OPTIONS, work / "labels.csv")


def audit(work, labels):
    lab = lab_with(work, labels)
    report = evaluate(None, old=None, run=None, lab=lab, recordings=None, options=OPTIONS, count=1, seed=0)
    assert "Overall" in report.html()
    return json.loads(report.json())["tables"]


def test_unlabelled_studies_are_left_out_and_those_that_disagree_are_listed(work):
    lab_with(work, "study,diagnosis\nnormal,Achalasia type I\nspasm,normal\nfragmented,N/A\n<b>broken,DES\n")
    said = convert(work, "evaluate", "--data", "exports", "--labels", "labels.csv", "--system", "medtronic")
    page = work / "evaluation.html"
    for view in (" ".join(said.stdout.split()), page.read_text()):
        assert "2 of 7 studies scored, 5 left out, 2 disagree" in view
        listed = view.split("Studies that disagree")[1].split("Studies left out")[0]
        assert "normal.csv" in listed and "spasm.csv" in listed and "fragmented.csv" not in listed
    assert "Diagnosis 0.000" in " ".join(said.stdout.split()) and "Swallow type 1" not in said.stdout
    assert "<b>" not in page.read_text() and page.stat().st_mode & 0o077 == 0


def test_outcomes_that_share_a_class_are_told_apart(work):
    swapped = "study,diagnosis\nspasm,achalasia_3\nachalasia_3,spasm\nineffective,fragmented\n"
    tables = audit(work, swapped)
    assert tables["Overall"]["Diagnosis"] == {"measured": {"value": 0, "low": 0, "high": 0}}
    assert set(tables["Overall"]["Merged class"]) == {"learned"}
    assert tables["Labels"]["Diagnoses"] == {"all": 7, "labelled": 3, "scored": 3, "left out": 4}
    assert set(tables["Studies that disagree"]) == {"spasm.csv", "achalasia_3.csv", "ineffective.csv"}
    row = tables["Studies that disagree"]["spasm.csv"]
    assert (row["clinician"], row["Chicago 4.0"]) == ("Type III achalasia", "Distal esophageal spasm")


def test_a_study_is_judged_as_analyze_judges_it_by_either_version(work):
    labels = "".join(f"{name},{name}\n" for name in SEEDS if name != "achalasia_3")
    tables = audit(work, f"study,diagnosis\n{labels}achalasia_3,T3A\nupright,normal\n")
    assert tables["Overall"]["Diagnosis"]["measured"]["value"] == 4 / 5
    assert tables["Overall"]["Diagnosis, Chicago 4.0"]["measured"]["value"] == 3 / 4
    assert tables["Labels"]["Diagnoses"] == {"all": 7, "labelled": 6, "scored": 5, "left out": 2}
    assert [(name, row["Chicago 3.0"]) for name, row in tables["Studies that disagree"].items()] == [
        ("upright.csv", "No diagnosis")
    ]
    assert list(tables["Studies that agree by one version only"]) == ["fragmented.csv"]
    names = {*SEEDS, "upright"} - {"achalasia_3"}
    asked = [
        analyze(work / f"exports/{name}.csv", system="medtronic").diagnosis.needs_review for name in names
    ]
    assert tables["Review"]["Review for any reason"]["learned"]["value"] == np.mean(asked)


def test_each_field_of_a_swallow_is_scored_only_where_it_was_labelled(work):
    irp_mmhg = analyze(work / "exports/normal.csv", system="medtronic").swallows[2].measured.irp_mmhg
    tables = audit(
        work, f"study,swallow,type,irp\nnormal,1,failed,N/A\nnormal,2,intact,\nnormal,3,,{irp_mmhg + 4}\n"
    )
    overall = tables["Overall"]
    assert overall["Swallow type"]["measured"]["value"] == 0.5
    assert overall["IRP bias, mmHg"]["measured"] == pytest.approx(-4)
    assert not {"Pressurization", "Diagnosis", "Merged class"} & overall.keys()
    assert [row["scored"] for row in tables["Labels"].values()] == [0, 2, 0, 1]
    assert tables["Swallows that disagree"] == {
        "normal.csv, swallow 1, type": {"clinician": "failed", "measured": "normal"}
    }


def test_with_no_label_there_is_no_score(work):
    with pytest.raises(HrmError, match="Nothing can be scored"):
        audit(work, "study,patient,diagnosis\nnormal,p1,N/A\n")


def test_a_runs_held_out_scores_pass_over_the_programs_own_labels(work, tmp_path):
    study = next(lab_with(work, "study,swallow,type\nnormal,1,failed\n").read({"learned": None})).labelled()
    corpus = Corpus.write(tmp_path, (replace(study, patient=str(n)) for n in range(7)), seed=0)
    held_out = corpus.study(corpus.held_out()[0])
    assert not held_out.known and [each.known for each in held_out.examples[:2]] == [{"type"}, set()]
    always_normal = np.eye(6)[np.zeros(len(corpus.swallows), int)]
    outputs = dict.fromkeys(("type", "pressurization", "irp"), always_normal)
    assert training.swallow_scores(corpus, outputs) == {"test_type": 0}
