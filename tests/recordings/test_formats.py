import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hrm_agent.errors import HrmError
from hrm_agent.recordings.formats import parse_recording, read_text
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.studies import read_study
from support.exports import export, marks_s, simulated

LAYOUTS = ["manoview", "laborie", "table"]
OPTIONS = Options("water-perfused", "water-perfused-22")


def table(times, header="time", sensors=12):
    rows = [",".join([header, *(f"P{n + 1}" for n in range(sensors))])]
    rows += [",".join([str(time), *(str(n + 0.5) for n in range(sensors))]) for time in times]
    return "\n".join(rows) + "\n"


def laborie(rows, preamble="Sf=, 20\n"):
    header = ", ".join(["Sample number", *(f"P{n}" for n in range(1, 21)), "Resp1", "Marker"])
    body = [", ".join(map(str, [500 + index, *range(1, 21), 7, rest])) for index, rest in enumerate(rows)]
    return "\n".join([f"Name=, Removed\n{preamble}", header, *body])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_export_is_recognised_by_content_and_read_back(tmp_path, layout):
    made = simulated(layout)
    path = export(tmp_path / "export.dat", layout)

    recording = parse_recording(read_text(path))
    study = read_study(
        path, {"manoview": None, "laborie": OPTIONS, "table": Options("water-perfused")}[layout]
    )

    np.testing.assert_allclose(recording.pressure, made.recording.pressure, atol=0.006)
    assert recording.sample_rate_hz == made.recording.sample_rate_hz
    assert study.criteria.system == made.system
    assert study.notices == []
    assert [each.header.position for each in study.swallows.values()] == ["supine", "supine", "upright"]
    assert marks_s(study) == pytest.approx(made.onsets_s, abs=0.05)


@pytest.mark.parametrize(("on", "off"), [("1", "0"), ("x", ""), ("TRUE", "FALSE"), (" Yes", " no")])
def test_a_marker_may_be_a_tick(on, off):
    lines = table(np.arange(6) / 10).splitlines()
    ticks = ["marker", off, on, off, off, on, on]

    recording = parse_recording("\n".join(f"{line},{tick}" for line, tick in zip(lines, ticks, strict=True)))

    assert (recording.markers_s, recording.annotations) == ([0.1, 0.4], [])


def cells(change, separator=","):
    return lambda text: "\n".join(
        separator.join(change([cell.strip() for cell in re.split("[,\t]", line)]))
        for line in text.split("\n")
    )


RESAVED = {
    "semicolons": cells(list, ";"),
    "tabs": cells(list, "\t"),
    "decimal commas": cells(lambda row: [cell.replace(".", ",") for cell in row], ";"),
    "quoted decimal commas": cells(lambda row: [f'"{cell.replace(".", ",")}"' for cell in row]),
    "minus signs": lambda text: text.replace("\t-", "\t\u2212").replace(",-", ",\u2212"),
    "padded rows": cells(lambda row: row + [""] * (45 - len(row))),
    "spaces": cells(list, " , "),
    "empty rows": lambda text: text.replace("\n", "\n\n,,,\n", 40),
    "byte-order mark": lambda text: "\ufeff" + text,
    "title": lambda text: "Motility lab, room 2\n\n" + text,
    "upper case": str.upper,
    "windows": lambda text: text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("change", RESAVED)
def test_a_resaved_export_is_the_same_study(tmp_path, layout, change):
    clean = export(tmp_path / "clean.csv", layout, supine=1)
    resaved = tmp_path / "resaved.csv"
    resaved.write_bytes(RESAVED[change](clean.read_text()).encode())

    expected, study = read_study(clean, OPTIONS), read_study(resaved, OPTIONS)

    assert (study.study_id, study.notices) == (expected.study_id, expected.notices)


@pytest.mark.parametrize("encoding", ["cp1252", "cp1251", "shift_jis", "big5"])
def test_the_name_may_be_in_any_code_page_and_changes_nothing(tmp_path, encoding):
    path = export(tmp_path / "a.csv", "laborie")
    expected = read_study(path, OPTIONS).study_id
    name = 'Mü"ller Иван 表功'.encode(encoding, "ignore")
    path.write_bytes(path.read_bytes().replace(b"Name=, ", b"Name=, " + name))

    assert read_study(path, OPTIONS).study_id == expected


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("Déglutition sèche", "cp1252"),
        ("Déglutition\xa0n°1", "utf-8"),
        ("sólido", "utf-16"),
        ("水嚥下", "cp932"),
    ],
)
@pytest.mark.parametrize("times", [1, 15])
def test_a_few_words_among_numbers_are_decoded(tmp_path, words, encoding, times):
    text = table(range(500)) + f"{words}\n" * times
    (tmp_path / "a").write_text(text, encoding)

    assert read_text(tmp_path / "a") == text


def test_laborie_counts_its_sensors_from_the_bottom_and_its_time_from_the_first_row():
    recording = parse_recording(laborie([0, 0, 100, 100, 0, 100]))

    assert recording.pressure[0].tolist() == list(range(20, 0, -1))
    assert recording.markers_s == [0.1, 0.25]


def test_laborie_events_may_stand_in_a_column_with_no_name():
    recording = parse_recording(laborie([0, "100, MRS1, Failed", 0]))

    assert [(each.at_s, each.bolus) for each in recording.annotations] == [(0.05, "mrs"), (0.05, None)]


def test_manoview_sets_impedance_apart_and_times_annotations_from_the_first_row():
    header = ["TIME:", *range(1, 37), "", *range(1, 19)]
    rows = [[f"{812.5 + n / 100:.2f}", *range(36), "", *[9000] * 18] for n in range(300)]
    lines = ["\t".join(map(str, row)) for row in [header, *rows, ["Annotations:"], [814, "Swallow #1"]]]

    recording = parse_recording("\n".join(lines))

    assert recording.pressure.tolist() == [list(range(36))] * 300
    assert recording.impedance.values.tolist() == [[9000] * 18] * 300
    assert (recording.sample_rate_hz, recording.annotations[0].at_s) == (100, 1.5)


@given(st.sampled_from([10, 20, 25, 30, 40, 50, 75, 100, 128]), st.integers(0, 5000))
def test_the_rate_survives_rounded_times(rate_hz, start_s):
    recording = parse_recording(table(f"{start_s + n / rate_hz:.3f}" for n in range(10 * rate_hz)))

    assert recording.sample_rate_hz == pytest.approx(rate_hz, abs=0.02)
    assert len(recording.pressure) == 10 * rate_hz


def test_a_table_may_count_milliseconds_or_have_no_header():
    assert parse_recording(table([0, 50, 100], "Time (ms)")).sample_rate_hz == 20
    assert parse_recording(table([0, 0.05, 0.1]).split("\n", 1)[1]).pressure.shape == (3, 12)


def test_deleted_rows_and_empty_cells_are_missing_samples():
    text = table([0, 0.1, 0.2, 0.5, 0.6]).replace("0.6,0.5,1.5", "0.6,,n/a")

    missing = np.isnan(parse_recording(text).pressure)

    assert missing.sum(axis=1).tolist() == [0, 0, 0, 12, 12, 0, 2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("Surname,Jane\n1,2\n", "Not a known export"),
        (table([]), "no rows"),
        (table([0, 0.1]) + '"', "quotation mark"),
        (table([0, 0.1, 0.1]), "does not advance at line 4"),
        (table([0, 0.1, 0.2, 1e12]), "jumps at line 5"),
        (table([0, 0.1, 0.2, 1500]), "jumps at line 5"),
        (table(range(4)), "not a count of samples"),
        (table([*range(40), *np.arange(40, 100, 1.6)]), "not evenly spaced"),
        (table([0, 0.1]).replace("0.1,0.5", "0.1,Surname"), "Line 3, column 2 is not a number"),
        (table([0, 0.1]).replace("0.1,0.5", "0.1,inf"), "Line 3, column 2 is not a finite"),
        (table([0, 0.1, ""]), "Line 4, column 1 has no time"),
        (table([0, 1]).replace(".", ","), "decimal commas"),
        (table([0, 1]).replace("P2", "P1"), "twice"),
        (table([0, 1]).replace("P", "Surname"), "names 0 sensors"),
        (table([0, 1], "TIME:"), "1 to 36"),
        (laborie([0, 0], preamble=""), "Sf="),
        (laborie([0, 0]).replace("P7", "Surname"), "no column P7"),
        (laborie([0, 0]).replace("\n50", "\n1.50"), "thousands separator"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause_and_none_of_its_text(text, cause):
    with pytest.raises(HrmError, match=cause) as refusal:
        parse_recording(text)
    assert "surname" not in str(refusal.value).lower()


@given(
    st.integers(0, 600), st.integers(0, 20), st.text('0123456789,;.\t\n"-e x\0', max_size=6), st.booleans()
)
def test_damage_gives_a_recording_or_a_plain_error(at, length, inserted, plain):
    text = table(np.arange(8) / 8) if plain else laborie([0, 100, 0, 0, 0])
    try:
        recording = parse_recording(text[:at] + inserted + text[at + length :])
    except HrmError as error:
        assert str(error).endswith(".")
    else:
        assert not np.isinf(recording.pressure).any()
        assert recording.sample_rate_hz > 0
