"""Baselines, runs and leg raises in a file: their marks, ids and windows."""

from dataclasses import replace

import numpy as np
import pytest

from hrm_agent.analysis import analyze
from hrm_agent.contract.messages import MAX_MESSAGE_BYTES
from hrm_agent.contract.wire import Received, encode_swallow, receive
from hrm_agent.domain.pressures import Impedance, Pressures
from hrm_agent.recordings.annotations import Annotation, Mark
from hrm_agent.recordings.cutting import find_onsets
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.studies import read_study
from hrm_agent.recordings.versions import next_version
from hrm_agent.recordings.windows import window_of
from hrm_agent.recordings.writing import write_recording
from support.exports import annotated, marks_s, simulated, whole_study
from support.real import whole_recording

OPTIONS = Options("medtronic", positions="supine:2,upright")


def times_s(bolus):
    return [float(at_s) for at_s, _, kind in whole_study().marks if kind == bolus]


def kinds(study):
    return {name: each.header.bolus for name, each in study.swallows.items()}


def span_s(study, name):
    return study.starts_s[name], study.starts_s[name] + study.swallows[name].swallow.duration_s


@pytest.fixture
def read(tmp_path):
    def read(texts, recording=None, options=OPTIONS):
        return read_study(annotated(tmp_path / "a.csv", recording or whole_study().recording, texts), options)

    return read


@pytest.fixture
def wet():
    return dict.fromkeys(times_s("wet"), "Wet swallow")


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        (
            "rest",
            "Resting1|baseline|Landmark ID|Basal pressure|Upright, baseline 30 s|Baseline (no swallows)",
        ),
        ("rest", "Ruhedruck|Repos assis|Línea de base|Basale|Repouso|安静時"),
        ("leg_raise", "leg raise|SLR 2|Straight leg raise, supine|Patient leg raise|Beinheben|下肢挙上"),
        ("leg_raise", "Lever de jambe|Elevación de piernas|Sollevamento gambe|Elevação da perna"),
        (None, "patient resting|at rest feels fine|baseline end|End of baseline|Baseline drift|at rest"),
        (None, "Anxious, resting|Resting comfortably|Leg raise: refused|SLR? No|no leg raise|Ruhe Ende"),
        (None, "Wet swallow 3, baseline shift|Leg raise not possible|Cough|Patient au repos|安静終了"),
    ],
)
def test_only_plain_words_start_a_baseline_or_a_leg_raise(kind, texts):
    meanings = {text: Annotation.of(text, 0) for text in texts.split("|")}

    started = {text: each.still_test if each.stage == "start" else None for text, each in meanings.items()}

    assert started == dict.fromkeys(meanings, kind)


@pytest.mark.parametrize("layout", ["table", "laborie", "manoview"])
def test_a_whole_study_is_read_back_from_each_layout(tmp_path, layout):
    made = whole_study(layout)
    write_recording(tmp_path / "a", made.recording, layout, made.marks)

    analysis = analyze(tmp_path / "a", system="medtronic", sensor_positions="solid-state-36")

    assert [(each.position, each.bolus) for each in analysis.swallows] == [each[1:] for each in made.marks]
    assert all(each.test for each in analysis.swallows if each.bolus != "wet")
    for result, (at_s, _, bolus) in zip(analysis.swallows, made.marks, strict=True):
        # A baseline is measured from the start of a breath.
        assert result.at_s == pytest.approx(at_s, abs=6 if bolus == "rest" else 1)
    assert analysis.notices == []


def test_further_tests_change_neither_a_wet_swallow_nor_its_id(read, wet):
    plain = read(wet)
    tests = {**dict.fromkeys(times_s("rest"), "Baseline"), **dict.fromkeys(times_s("leg_raise"), "SLR")}

    study = read(wet | tests)

    assert [name for name, kind in kinds(study).items() if kind == "wet"] == ["1", "2", "3", "4"]
    assert all(study.swallows[name].digest == each.digest for name, each in plain.swallows.items())
    assert set(study.swallows) - set(plain.swallows) == {"rest-1", "rest-2", "leg_raise-1"}
    assert study.swallows["rest-2"].header.position == "upright"
    assert "was taken as upright, like the swallow after it" in " ".join(study.notices)


def test_wet_swallows_are_found_where_only_tests_are_marked(read):
    study = read({times_s("rest")[0]: "Baseline", times_s("leg_raise")[0]: "Leg raise"})

    assert marks_s(study) == pytest.approx(times_s("wet"), abs=1)


def test_each_window_holds_its_test_and_stops_short_of_the_next(read, wet):
    made = whole_study()
    names = {"rest": "Baseline", "leg_raise": "SLR", "mrs": "MRS", "rdc": "RDC"}
    study = read(
        wet | {at_s - 2 * (kind in "mrs rdc"): names[kind] for at_s, _, kind in made.marks if kind != "wet"}
    )
    onsets_s = np.array(find_onsets(made.recording))

    assert span_s(study, "rest-1") == pytest.approx((times_s("rest")[0] - 2, times_s("wet")[0] - 1), abs=0.5)
    raised_s = times_s("leg_raise")[0]
    assert span_s(study, "leg_raise-1") == pytest.approx((raised_s - 10, raised_s + 20), abs=0.1)
    runs = [name for name, kind in kinds(study).items() if kind in ("mrs", "rdc")]
    for name, first_s in zip(runs, [*times_s("mrs"), *times_s("rdc")], strict=True):
        last_s = onsets_s[onsets_s < first_s + 35].max()
        start_s, end_s = span_s(study, name)
        assert start_s == pytest.approx(first_s - 8, abs=0.5)
        assert max(last_s + 20, first_s + 32) <= end_s < first_s + 60


def test_a_baseline_ends_where_it_is_said_to_and_within_a_minute(read):
    made = simulated("table").recording
    quiet = replace(made, pressure=np.concatenate([*[made.pressure[:100]] * 20, made.pressure]))

    assert span_s(read({5: "Baseline"}, quiet), "rest-1") == (3, 63)
    assert span_s(read({5: "Baseline", 40: "Baseline end"}, quiet), "rest-1") == (3, 40)
    assert "passed over: 1, the first at 0:05" in read({5: "Baseline xyz"}, quiet).notices[0]


@pytest.mark.parametrize(("text", "before_s"), [("Baseline", 4), ("Leg raise", 1)])
def test_a_swallow_within_a_test_is_no_wet_swallow(read, text, before_s):
    made = simulated("table")

    study = read({made.onsets_s[0] - before_s: text}, made.recording)

    assert marks_s(study) == pytest.approx(made.onsets_s[1:], abs=1)
    assert list(study.swallows)[1:] == ["2", "3"]
    assert "Swallows within a test were taken as part of it, and not as wet swallows: 1." in study.notices


@pytest.mark.parametrize("text", [None, "MRS"])
def test_markers_on_the_swallows_of_an_annotated_run_are_one_test(read, wet, text):
    first_s = times_s("mrs")[0]
    swallows_s = [each for each in find_onsets(whole_study().recording) if 0 < each - first_s + 1 < 20]

    study = read(wet | dict.fromkeys(swallows_s, text) | {first_s - 3: "MRS"})

    assert len(swallows_s) >= 4
    assert marks_s(study) == pytest.approx(times_s("wet"), abs=0.1)
    assert marks_s(study, "mrs") == pytest.approx(times_s("mrs"), abs=0.5)


def test_the_kind_that_is_annotated_stands_over_the_one_that_is_found(read):
    study = read({times_s("mrs")[0] + 1: "RDC", times_s("rdc")[0] + 1: "MRS"})

    assert marks_s(study, "rdc") == pytest.approx(times_s("mrs")[:1], abs=0.5)
    assert marks_s(study, "mrs")[-1] == pytest.approx(times_s("rdc")[0], abs=0.5)


def test_tests_that_nobody_marked_are_found_and_the_user_is_told(read):
    study = read({})

    assert list(kinds(study).values()) == ["rest", "wet", "wet", "mrs", "wet", "wet", "rdc"]
    assert "found from the pressures: baseline at 0:" in study.notices[1]


def test_a_bare_marker_on_a_run_is_a_wet_swallow_that_does_not_count(tmp_path, wet):
    path = annotated(tmp_path / "a.csv", whole_study().recording, wet | {times_s("mrs")[0]: None})

    marked = analyze(path, system="medtronic").swallows[2]

    assert (marked.bolus, marked.counted) == ("wet", False)
    assert "rapid_swallows" in [note.code for note in marked.notes]


def test_a_file_with_only_a_baseline_gives_its_result(tmp_path):
    path = annotated(tmp_path / "a.csv", whole_study().recording.part(0, 36 * 20), {3: "Resting1"})

    analysis = analyze(path, system="medtronic")

    assert [(each.swallow_id, each.test.kind) for each in analysis.swallows] == [("rest-1", "rest")]
    assert analysis.diagnosis.junction.source == "baseline"
    assert "Tests that the file gives no position for were taken as supine: 1." in analysis.notices


def test_the_longest_drink_on_the_fastest_console_fits_one_message():
    values = np.ones((200 * 500, 64), np.float32)
    whole = Pressures(values, 500, np.arange(64.0), impedance=Impedance(values, np.arange(64.0)))
    notices = []

    window, _ = window_of(whole, Mark(10, "rdc", lasts_s=150), [], notices)

    assert len(encode_swallow(receive("S", "1", window, "upright", "rdc"))) < MAX_MESSAGE_BYTES
    assert window.duration_s == 119
    assert ["cut short" in notices[0], "50 Hz" in notices[1]] == [True, True]


def test_a_corrected_file_keeps_each_id_as_tests_come_and_go(read, wet):
    def publish(texts, known, recording=None):
        study = read(texts, recording)
        news, record = next_version(study, study.whole, known, 0)
        sent = [
            each.header.swallow_id if isinstance(each, Received) else each.action for each in news.messages
        ]
        return sent, record

    _, first = publish(wet, [])
    sent, second = publish(wet | {times_s("rest")[0]: "Baseline", times_s("mrs")[0]: "MRS"}, [first])
    assert sent == ["reopen", "rest-1"]

    trimmed = whole_study().recording.part(400, None)
    sent, third = publish({at_s - 20: text for at_s, text in wet.items()}, [second], trimmed)
    assert (sent, third.study_id) == (["sync", "exclude"], first.study_id)
    assert third.swallows["rest-1"].excluded_by


def test_the_real_runs_are_counted_and_measured_once_annotated(tmp_path, recordings):
    whole, markers_s = whole_recording(recordings / "rapid-swallows.csv")
    lines = (recordings / "rapid-swallows.csv").read_text().splitlines()
    header = next(number for number, line in enumerate(lines) if line.startswith("Sample number"))
    for number, at_s in enumerate(markers_s, 1):
        lines[header + 1 + round(at_s * whole.sample_rate_hz)] += f", MRS{number}"
    (tmp_path / "a.csv").write_text("\n".join([*lines, ""]))

    analysis = analyze(tmp_path / "a.csv", system="water-perfused", sensor_positions="water-perfused-22")

    runs = [each for each in analysis.swallows if each.bolus == "mrs"]
    assert [each.at_s for each in runs] == pytest.approx([1.4, 39.8, 76.5], abs=1)
    assert [each.test.swallows for each in runs] == [5, 4, 5]
    assert all(each.test.dci_after is not None for each in runs)
