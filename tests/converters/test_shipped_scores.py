"""The shipped bundle and the measured reader against their targets."""

import pytest

from hrm_agent.learned.bundle import Bundle
from hrm_agent.recordings.options import Options
from hrm_converters.evaluation.reference import reference_table
from support.convert import evaluation


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return evaluation(tmp_path_factory.mktemp("evaluation"))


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
    ],
)
def test_scores_on_unseen_simulated_studies(tables, table, row, column, low, high):
    assert low <= tables[table][row][column]["value"] <= high


@pytest.mark.parametrize("what", ["type", "pressurization", "diagnosis"])
@pytest.mark.parametrize("reader", ["learned", "measured"])
def test_every_class_is_recalled(tables, what, reader):
    assert min(row[f"{reader} recall"] for row in tables[f"By {what}"].values()) >= 0.85


def test_the_blend_is_calibrated_at_every_length(tables):
    assert max(row["learned calibration error"] for row in tables["Calibration"].values()) <= 0.05


def test_both_readers_stand_heavy_noise(tables):
    assert min(tables["Sensor noise"]["8"].values()) > 0.9


def test_faultless_swallows_are_counted(tables):
    assert tables["Faults"]["none"]["counted"] >= 0.98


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
