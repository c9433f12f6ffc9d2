import re
from dataclasses import replace

import numpy as np
import pytest

from hrm_agent.analysis import analyze
from hrm_agent.errors import HrmError
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.studies import read_study
from hrm_agent.recordings.writing import write_recording
from hrm_agent.simulator import simulate_recording

LEVELS_CM = list(range(1, 36, 2))
OPTIONS = Options("medtronic", "solid-state-36", impedance_positions=LEVELS_CM)
NUMBERS = range(1, 19)


@pytest.fixture(scope="module")
def made():
    return simulate_recording(3, "normal", supine=1, upright=0, impedance=True)


@pytest.fixture
def table(tmp_path, made):
    def table(names, factor=1, sensors="P{}", change=lambda text: text, **options):
        recording = made.recording
        values = np.hstack([recording.pressure, recording.impedance.kiloohm * factor])[::5]
        header = ",".join(["time_s", *(sensors.format(n) for n in range(1, 37)), *names])
        rows = (f"{n / 20}," + ",".join(f"{each:.3f}" for each in row) for n, row in enumerate(values))
        (tmp_path / "a.csv").write_text(change("\n".join([header, *rows, ""])), "utf-8")
        return read_study(tmp_path / "a.csv", replace(OPTIONS, **options))

    return table


def named(pattern, numbers=NUMBERS):
    return [pattern.format(n) for n in numbers]


@pytest.mark.parametrize(
    ("layout", "given", "notice"),
    [("table", None, ""), ("manoview", None, "usual 1, 3, ... 35 cm"), ("laborie", LEVELS_CM, "the lowest")],
)
def test_each_layout_keeps_its_impedance(tmp_path, made, layout, given, notice):
    write_recording(tmp_path / "a", made.recording, layout, made.marks)

    analysis = analyze(
        tmp_path / "a", system="medtronic", sensor_positions="solid-state-36", impedance_positions=given
    )

    kept = read_study(tmp_path / "a", replace(OPTIONS, impedance_positions=given)).whole.impedance
    np.testing.assert_allclose(kept.kiloohm, made.recording.impedance.kiloohm, atol=0.006)
    assert kept.positions_cm.tolist() == LEVELS_CM
    assert analysis.swallows[0].measured.bolus_cleared is not None
    assert notice in " ".join(analysis.notices) if notice else analysis.notices == []


@pytest.mark.parametrize(
    ("names", "factor", "sensors"),
    [
        (named("Z{}"), 1, "P{}"),
        (named("I{}"), 1, "P{}"),
        (named("Z{} (Ω)"), 1000, "P{}"),
        (named("ch{} [kOhm]"), 1, "ch{}"),
        (named("Impedanz {}"), 1000, "P{}"),
        (named("Imp_{}cm", LEVELS_CM), 1, "P{}"),
        (named("{}"), 1, "P{}"),
        (named("{}"), 1000, "{}"),
        (named("ch{}", range(37, 55)), 1, "ch{}"),
    ],
)
def test_impedance_is_told_by_name_unit_or_value_and_given_in_kiloohm(table, made, names, factor, sensors):
    study = table(names, factor, sensors)

    np.testing.assert_allclose(
        study.whole.impedance.kiloohm, made.recording.impedance.kiloohm[::5], atol=0.001
    )
    np.testing.assert_allclose(study.whole.pressure, made.recording.pressure[::5], atol=0.001)
    assert "left out" not in " ".join(study.notices)


@pytest.mark.parametrize(
    ("names", "factor", "options", "cause"),
    [
        (named("Z{}"), 1, {"impedance_positions": None}, "Give --impedance-positions"),
        (named("Z{}"), 1, {"impedance_positions": "1,3"}, "--impedance-positions gives 2"),
        (named("Z{}"), 1, {"impedance_positions": range(50, 68)}, "along the catheter"),
        (named("Z{}"), 0, {}, "no readings"),
        (named("Z{}"), -1, {}, "do not fit"),
        (named("Z{} (kOhm)"), 1000, {}, "do not fit"),
        (named("Impedance {}", "abcdefghijklmnopqr"), 1, {}, "left out: 18"),
        (named("{}"), -1, {}, "left out: 18"),
    ],
)
def test_impedance_that_cannot_be_used_is_left_out_with_its_cause(table, names, factor, options, cause):
    study = table(names, factor, **options)

    assert (study.whole.impedance, len(study.swallows)) == (None, 1)
    assert cause in " ".join(study.notices)


@pytest.mark.parametrize("cell", ["ERR", "inf", "", "1e30"])
def test_a_bad_impedance_channel_is_missing_and_stops_nothing(table, cell):
    study = table(named("Z{}"), change=lambda text: re.sub(r",[\d.]+\n", f",{cell}\n", text))

    assert np.isnan(study.swallows["1"].swallow.impedance.kiloohm).all(axis=0).tolist() == [False] * 17 + [
        True
    ]
    assert "Impedance channels with no readings: 1." in study.notices


def test_impedance_positions_are_measured_like_the_sensors():
    assert Options(sensor_positions="10,12,14", impedance_positions="11,13").channels_cm() == (1, 3)
    for mistake in ("3,1", "top", "1,nan", []):
        with pytest.raises(HrmError, match="impedance positions"):
            Options(impedance_positions=mistake)
