"""One study, as people save and annotate it. Each form gives the same swallows, or is refused."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
import xlsxwriter

from hrm_agent.domain.pressures import MMHG_PER
from hrm_agent.errors import HrmError
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.studies import read_study
from support.exports import export, marks_s, simulated

OPTIONS = Options("water-perfused", "water-perfused-22")
SENSORS, RATE_HZ = 22, 20
NAMES = [f"P{n + 1}" for n in range(SENSORS)]
EVENTS = ("Wet swallow 1 supine", "Wet swallow 2", "Wet swallow 3 upright")
MIDNIGHT = datetime(2026, 3, 1, 23, 59, 30)


def rows(events=EVENTS, names=NAMES, time="time_s", at=lambda s: s, unit="mmHg", more=None):
    """`more` has further annotations, by their time."""
    made = simulated("table")
    texts = {
        round(s * RATE_HZ): text
        for s, text in [*zip(made.onsets_s, events, strict=True), *(more or {}).items()]
    }
    pressure = (made.recording.pressure.astype(float).round() / MMHG_PER[unit]).round(4)
    samples = [[at(n / RATE_HZ), *row, texts.get(n, "")] for n, row in enumerate(pressure.tolist())]
    return [[time, *names, "event"], *samples]


def text(table, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in table)


def clock(layout, start=MIDNIGHT):
    return lambda s: (start + timedelta(seconds=s)).strftime(layout)


def with_columns(table, names, cells, at=-1):
    return [[*row[:at], *(cells(n) if n else names), *row[at:]] for n, row in enumerate(table)]


def with_impedance(names, at=-1, ohm=1, table=None):
    values = np.random.default_rng(0).uniform(0.3, 4, (len(rows()), len(names))).round(2) * ohm
    return with_columns(table or rows(), names, lambda n: values[n], at)


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        content = text(content) if isinstance(content, list) else content
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_study(tmp_path / "file", replace(OPTIONS, **options))

    return read


def assert_same(study, clean):
    own = {"study_id", "impedance_positions_cm"}
    assert [each.header.model_dump(exclude=own) for each in study.swallows.values()] == [
        each.header.model_dump(exclude=own) for each in clean.swallows.values()
    ]
    for each, expected in zip(study.swallows.values(), clean.swallows.values(), strict=True):
        np.testing.assert_allclose(each.swallow.pressure, expected.swallow.pressure, atol=0.01)


def numbered(pattern, first=1, count=18, step=1):
    return [pattern.format(first + n * step) for n in range(count)]


FORMS = {
    "unicode text": lambda: text(rows(), "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows": lambda: text(
        rows(["Déglutition couché", "Deglución líquida", "Deglutição água em pé"])
    ).encode("cp1252"),
    "shift-jis": lambda: text(rows(["水嚥下 仰臥位", "水嚥下", "水嚥下 座位"], time="時間(秒)")).encode(
        "cp932"
    ),
    "clock past midnight": lambda: rows(time="Time", at=clock("%H:%M:%S.%f")),
    "clock of twelve hours": lambda: rows(
        time="Time", at=clock("%I:%M:%S.%f %p", datetime(2026, 3, 1, 12, 59))
    ),
    "minutes and seconds": lambda: rows(time="Time (mm:ss.ms)", at=clock("%M:%S.%f")),
    "iso": lambda: rows(time="timestamp", at=clock("%Y-%m-%dT%H:%M:%S.%f+01:00")),
    "local date": lambda: text(rows(time="Datum/Uhrzeit", at=clock("%d.%m.%Y %H:%M:%S,%f")), ";"),
    "clock and seconds": lambda: with_columns(
        rows(time="Elapsed (s)"), ["Time"], lambda n: ["09:00:00 AM"], 0
    ),
    "milliseconds": lambda: rows(time="time", at=lambda s: round(s * 1000)),
    **{
        name: lambda name=name: rows(time=name)
        for name in ("Zeit [s]", "Tempo (s)", "Elapsed time (s)", "Czas", "")
    },
    "patient first": lambda: with_columns(
        rows(names=numbered("{}", count=SENSORS)), ["MRN"], lambda n: [7], 0
    ),
    "numbers in the title": lambda: [["Offsets", *[0.5, 2] * 11], ["Start time", *[""] * 30], *rows()],
    "named sensors": lambda: rows(names=numbered("Druck Kanal {} [mmHg]", count=SENSORS)),
    "spaces": lambda: text(rows(), " "),
    "aligned": lambda: text([[f"{cell:>9}" for cell in row] for row in rows(time="Elapsed time (s)")], " "),
    "spaces and dates": lambda: text(
        rows(names=numbered("{}", count=SENSORS), at=clock("%Y-%m-%d %H:%M:%S.%f")), " "
    ),
    "summary": lambda: [*rows(), ["Mean", *[5] * SENSORS], ["Max", *[99] * SENSORS, "dry swallow"]],
    "footer": lambda: [
        *rows(),
        [],
        ["", *[5] * SENSORS],
        ["Rows:", 2000],
        ["Exported 2026-03-01 09:30"],
        [3],
    ],
    "results below": lambda: [*rows(), [], ["Swallow", "IRP"], [1, 8.8, 3973], [3, "wet", "upright"]],
    "no-break spaces": lambda: rows([each.replace(" ", "\xa0") for each in EVENTS]),
    "summary under a clock": lambda: [*rows(at=clock("%H:%M:%S.%f")), ["Mittelwert", *[5] * SENSORS]],
    "heading between rows": lambda: [
        *(table := rows([*EVENTS[:2], "WS 3"]))[:1200],
        ["Upright"],
        table[0],
        *table[1200:],
    ],
    "unit in the title": lambda: [["Manometry export (pressures in kPa)"], *rows(unit="kPa")],
    "unit in the footer": lambda: [*rows(unit="cmH2O"), ["Unit", "cm H\u2082O"]],
    "unit in the names": lambda: rows(names=[f"{name}_cmH2O" for name in NAMES], unit="cmH2O"),
    "row of units": lambda: [(table := rows(unit="kPa"))[0], ["s", *["[kPa]"] * SENSORS], *table[1:]],
    "column of units": lambda: with_columns(rows(unit="kPa"), ["unit"], lambda n: ["kPa"]),
    "impedance by level": lambda: with_impedance(numbered("{} cm", 0, step=2)),
    "impedance from 1": lambda: with_impedance(numbered("{}")),
    "impedance named": lambda: with_impedance(numbered("Z{} (kOhm)")),
    "impedance first": lambda: with_impedance(
        numbered("{}"), 1, table=rows(names=numbered("{}", count=SENSORS))
    ),
    "impedance numbered on": lambda: with_impedance(
        numbered("ch{}", 23), ohm=1000, table=rows(names=numbered("ch{}", count=SENSORS))
    ),
    "impedance as ch23": lambda: with_impedance(numbered("ch{}", 23)),
    "impedance as P23": lambda: with_impedance(numbered("P{}", 23)),
    "levels twice": lambda: with_impedance(
        numbered("{}cm", 1, step=2),
        table=rows(names=[f"{cm:g}cm" for cm in simulated("table").recording.sensor_positions_cm]),
    ),
    "a curly apostrophe": lambda: [["Pression en cm d\u2019eau"], *rows(unit="cmH2O")],
    "a unit in one word": lambda: [["PressureCmH2O"], *rows(unit="cmH2O")],
    "one patient": lambda: with_columns(rows(), ["Patient name", "id"], lambda n: ["Rice Sitting", n]),
    "remarks": lambda: rows(
        ["Wet swallow 1 supine (dry mouth)", "Wet swallow 2 tickly", EVENTS[2]],
        more={20: "catheter sits well", 22: "swallow felt odd", 24: "Strange swallow", 52: "rice for lunch"},
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_swallows_of_the_clean_file(read, form):
    assert_same(read(FORMS[form]()), read(rows()))


def test_a_workbook_is_read_from_the_sheet_with_the_samples(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "hh:mm:ss.000"}) as book:
        book.add_worksheet().write_row(0, 0, ["Pressure unit", "kPa"])
        sheet = book.add_worksheet()
        for line, row in enumerate(rows(unit="kPa", at=lambda s: MIDNIGHT + timedelta(seconds=s))):
            sheet.write_row(line + 2, 1, row)
    content = (tmp_path / "a.xlsx").read_bytes()

    assert_same(read(content), read(rows()))
    with pytest.raises(HrmError, match="damaged"):
        read(content[:5000])


@pytest.mark.parametrize("layout", ["laborie", "manoview"])
def test_a_consoles_export_may_state_another_unit(read, tmp_path, layout):
    plain = export(tmp_path / "a", layout, supine=1).read_text()

    converted, same = (
        read(content).swallows["1"].swallow.pressure for content in (f"In cmH2O\n{plain}", plain)
    )

    np.testing.assert_allclose(converted, same * MMHG_PER["cmH2O"], rtol=1e-5)


def test_the_unit_is_given_where_the_file_leaves_it_open(read):
    assert_same(read(rows(unit="kPa"), unit="kPa"), read(rows()))
    assert_same(read([["Air pressure 101 kPa"], *rows()], unit="mmHg"), read(rows()))
    assert "--unit cmH2O was not applied" in read(FORMS["row of units"](), unit="cmH2O").notices[0]


@pytest.mark.parametrize("marked", [True, False])
def test_an_export_of_only_the_swallows_windows_is_read(read, marked):
    onsets_s = simulated("table").onsets_s
    header, *samples = rows(EVENTS if marked else [""] * 3)
    windows = [
        [round(row[0] + 600.013 * n, 3), *row[1:]]
        for n, at_s in enumerate(onsets_s)
        for row in samples[round((at_s - 4) * RATE_HZ) : round((at_s + 16) * RATE_HZ)]
    ]

    study = read([header, *windows])

    assert np.diff(marks_s(study)) == pytest.approx(np.diff(onsets_s) + 600, abs=0.5)
    assert [each.swallow.duration_s for each in study.swallows.values()] == [20] * 3
    assert not any(np.isnan(each.swallow.pressure).any() for each in study.swallows.values())


def two_values(name):
    return with_columns(rows(), [name], lambda n: ["Surname" if n < 900 else "Other"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        *(
            (lambda n=n: two_values(n), f"column {n} has 2")
            for n in ("patient_id", "StudyID", "MRN", "Name", "患者ID", "StudyInstanceUID", "subject_key")
        ),
        (lambda: rows(["Slok 5 ml liggend"] * 3), "at 0:0. is only half understood"),
        (lambda: rows([*EVENTS[:2], "Custard 5 ml"]), "half understood"),
        (lambda: rows(["Wet swallow", "Wet swallow", "Wet swallow (zittend)"]), "position"),
        (lambda: rows([*EVENTS[:2], "Wet swallow 3 uprigth"]), "position"),
        (lambda: rows(more={25: "Surname sitting"}), "at 0:25 .* position"),
        *(
            (lambda said=said: rows([*EVENTS[:2], "Wet swallow 3"], more={55: said}), "at 0:55 .* position")
            for said in ("Patient was sat up", "End of supine", "Chest pain (sitting)", "Hat sich aufgesetzt")
        ),
        (lambda: rows([*EVENTS[:2], "Wet swallow 3 then sit up"]), "position"),
        (lambda: rows([EVENTS[0], "Wet swallow 2 stronger than upright", EVENTS[2]]), "position"),
        (lambda: rows([*EVENTS[:2], "Swallow 3 was dry"]), "half understood"),
        (lambda: [["Calibration (cmH2O): 0 / 50"], *rows()], "--unit"),
        (lambda: [["Atmospheric pressure (kPa)", 101.3], *rows()], "--unit"),
        (lambda: with_columns(rows(), ["all in cmH2O"], lambda n: [""]), "--unit"),
        (lambda: [["Converted from mmHg to kPa"], *rows()], "--unit"),
        (lambda: [["Air pressure 101 kPa"], *rows()], "--unit"),
        (lambda: rows(names=[f"{name} (mbar)" for name in NAMES]), "one unit"),
        (lambda: with_columns(rows(), NAMES, lambda n: [-1] * SENSORS), "twice"),
        (
            lambda: with_impedance(numbered("{}cm"), table=rows(names=numbered("Surname{}", count=SENSORS))),
            "which columns",
        ),
        (
            lambda: rows(at=lambda s: clock(f"2026-03-0{1 + (s > 50)} %H:%M:%S.%f", datetime(2026, 1, 1))(s)),
            "jumps",
        ),
        (lambda: rows(at=lambda s: s if s < 50 else "Surname"), "has no time"),
        (lambda: text([*(table := rows())[:9], table[9][:-2], *table[10:]], " "), "Line 10 lacks a cell"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(HrmError, match=cause) as refusal:
        read(content())
    assert "surname" not in str(refusal.value).lower()


def test_a_lab_may_add_words_or_settle_a_doubt_with_flags(read, tmp_path):
    dutch = rows(["Slok 5 ml liggend", "Slok 5 ml", "Slok 5 ml zittend"])
    words = tmp_path / "words.toml"
    words.write_text('[annotations]\nswallow = ["slok"]\nsupine = ["liggend"]\nupright = ["zittend"]')

    assert_same(read(dutch, words=words), read(rows()))
    assert_same(read(rows(more={25: "Surname sitting"}), positions="supine:2,upright"), read(rows()))
    found = read(dutch, ignore_markers=True, positions="supine:2,upright")
    assert [each.header.unmarked for each in found.swallows.values()] == [True] * 3

    words.write_text('[annotations]\nupwrong = ["zittend"]')
    with pytest.raises(HrmError, match=r"annotations\.upwrong"):
        read(dutch, words=words)


def test_with_only_its_runs_annotated_a_recordings_other_swallows_are_unmarked(read, recordings):
    content = (recordings / "rapid-swallows.csv").read_text().splitlines()

    study = read(
        "\n".join(
            f"{line}, MRS" if line.endswith(", 100") and line[0].isdigit() else line for line in content
        )
    )

    kinds = {(each.header.bolus, each.header.unmarked) for each in study.swallows.values()}
    assert {("mrs", False), ("wet", True)} <= kinds
    assert ("wet", False) not in kinds
