"""The shipped bundle and the measured reader against their targets, and against what the docs claim."""

from pathlib import Path

import pytest

from hrm_agent.learned.bundle import Bundle
from hrm_agent.recordings.options import Options
from hrm_agent.simulator import FAULTS
from hrm_converters.evaluation.reference import reference_table
from support.convert import evaluation

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return evaluation(tmp_path_factory.mktemp("evaluation"))


def claims(page, heading):
    """Each number in the tables under a heading, by its row and its column."""
    section = (ROOT / page).read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    found = {}
    for paragraph in section.strip().split("\n\n"):
        if paragraph.startswith("|"):
            lines = paragraph.lower().splitlines()
            head, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
            for row, *cells in rows:
                found |= {(row, column): cell for column, cell in zip(head[1:], cells, strict=True) if cell}
    return {place: float(cell) for place, cell in found.items()}


def test_the_scores_are_those_that_the_docs_claim(tables):
    """The page names its rows and columns as `evaluate` does."""
    scores = {
        (row.lower(), column.lower()): cell["value"] if isinstance(cell, dict) else cell
        for table in tables.values()
        for row, cells in table.items()
        for column, cell in cells.items()
    }
    claimed = claims("docs/figures.md", "Simulated studies")
    assert len(claimed) > 100
    assert {place: scores[place] for place in claimed} == pytest.approx(claimed, abs=0.02)


def test_the_readme_repeats_the_simulated_scores_rightly():
    headline, claimed = (
        claims("README.md", "How well it works"),
        claims("docs/figures.md", "Simulated studies"),
    )
    for row in ("swallow type", "diagnosis"):
        for reader in ("measured", "learned"):
            assert headline[f"simulated studies: {row}", f"{reader} reader"] == claimed[row, reader]


@pytest.mark.parametrize(
    ("table", "row", "column", "low", "high"),
    [
        ("Overall", "Swallow type", "learned", 0.94, 1),
        ("Overall", "Pressurization", "learned", 0.965, 1),
        ("Overall", "IRP error, mmHg", "learned", 0, 2.2),
        ("Study models", "blend", "learned top-1", 0.905, 1),
        ("Study models", "blend", "learned top-2", 0.96, 1),
        ("Overall", "Swallow type, clear of thresholds", "measured", 0.97, 1),
        ("Overall", "IRP error, mmHg", "measured", 0, 1.5),
        ("Overall", "Diagnosis", "measured", 0.95, 1),
        ("Review", "Wrong, with no review asked", "learned", 0, 0.01),
        ("Review", "Review as readers_differ, unsure or limited", "learned", 0, 0.15),
        ("Review", "The same, of clear-cut studies", "learned", 0, 0.2),
        ("Review", "The same, of clear-cut studies", "with errors", 0, 0.2),
    ],
)
def test_scores_on_unseen_simulated_studies(tables, table, row, column, low, high):
    assert low <= tables[table][row][column]["value"] <= high


@pytest.mark.parametrize("what", ["type", "pressurization", "diagnosis"])
@pytest.mark.parametrize("reader", ["learned", "measured"])
def test_every_class_is_recalled(tables, what, reader):
    assert min(row[f"{reader} recall"] for row in tables[f"By {what}"].values()) >= 0.85


@pytest.mark.parametrize("reader", ["learned", "measured"])
def test_compartmentalized_swallows_are_recalled(tables, reader):
    assert tables["By pressurization"]["compartmentalized"][f"{reader} recall"] >= 0.9


@pytest.mark.parametrize("what", ["LES", "hernia"])
def test_landmarks_hold_across_a_study(tables, what):
    assert tables["Landmarks"]["All patients"][what] >= 0.95


@pytest.mark.parametrize(
    ("row", "clinical", "margin"),
    [("Swallow type", 0.88, 0.02), ("Pressurization", 0.93, 0.02), ("IRP error, mmHg", 4.49, 0.45)],
)
def test_the_added_errors_are_as_large_as_the_papers(tables, row, clinical, margin):
    assert tables["Overall"][row]["with errors"]["value"] == pytest.approx(clinical, abs=margin)


@pytest.mark.parametrize("reader", ["learned", "with errors"])
def test_one_swallow_never_makes_the_blend_sure(tables, reader):
    assert tables["Calibration"]["After 1 swallow"][f"{reader} highest probability"] <= 0.9


@pytest.mark.parametrize("swallows", [3, 7, 10, 15])
def test_the_blend_is_calibrated_on_clean_readings(tables, swallows):
    assert tables["Calibration"][f"After {swallows} swallows"]["learned calibration error"] <= 0.05


def test_the_blend_is_calibrated_from_the_first_swallow_on_readings_with_errors(tables):
    assert max(row["with errors calibration error"] for row in tables["Calibration"].values()) <= 0.05


def test_both_readers_stand_heavy_noise(tables):
    assert min(tables["Sensor noise"]["8"].values()) > 0.9


def test_faultless_swallows_are_counted(tables):
    assert tables["Faults"]["none"]["counted"] >= 0.98


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_gets_its_own_note(tables, fault):
    assert tables["Faults"][fault]["named"] >= 0.9


def test_both_readers_on_real_swallows(recordings):
    options = Options("water-perfused", [*range(0, 30, 2), *range(30, 36), 40], "supine")
    rows = reference_table(recordings, options, Bundle.load()).rows

    def missed(row, reader="measured"):
        right, total = map(int, rows[row][reader].split(" of "))
        return total - right, total

    assert missed("Counted")[0] <= 3
    for reader, wrong_types, irp_mmhg in (("measured", 1, 2), ("learned", 2, 2.5)):
        assert missed("Type within the reference's", reader)[0] <= wrong_types
        assert missed("Right where normal is ruled out", reader) == (0, 1)
        assert rows["IRP error, mmHg"][reader] <= irp_mmhg
    far_off, strong = missed("DCI within 20%, of those over 450")
    assert far_off <= strong / 10
    assert rows["Break error, cm"]["measured"] <= 1.5
    assert rows["Counted in files with no test swallow"]["measured"] == 0
