"""The room, moves and losses, on a real store and real models. The broker plays no part in them."""

import itertools
import json
from datetime import UTC, datetime, timedelta

import pytest

from hrm_agent.analysis import analyze
from hrm_agent.chicago.criteria import Criteria
from hrm_agent.recordings import saved
from hrm_agent.service.worker import Worker
from hrm_agent.store.erasing import Eraser
from hrm_agent.store.folder import StateFolder
from hrm_agent.store.shelf import Shelf
from hrm_agent.study.clock import Moment
from support import swallows

START = datetime(2026, 3, 1, 9, tzinfo=UTC)


class Box:
    def __init__(self, folder, bundle):
        self.folder, self.bundle, self.store = folder, bundle, None
        self.seconds, self.jump, self.heard, self.ids = 0, timedelta(), [], itertools.count()
        self.restart()

    def restart(self):
        if self.store:
            self.store.close()
        self.store = self.folder.open_store()
        self.worker = Worker(
            self.folder, self.store, Shelf(self.store, self.bundle, None), Criteria("medtronic")
        )

    def now(self):
        self.seconds += 0.01
        return Moment(
            time=START + self.jump + timedelta(seconds=self.seconds), boot="a", uptime_s=self.seconds
        )

    def handle(self, topic, message):
        handled = self.worker.handle(topic, json.dumps(message).encode())
        self.heard += [(each.topic, json.loads(each.payload)) for each in handled.outgoing]
        return handled

    def play(self, messages, from_min=None, **more):
        for n, message in enumerate(messages):
            if from_min is not None:
                more["recorded_at"] = (START + timedelta(minutes=from_min + n / 2)).isoformat()
            handled = self.handle("swallow", message | more)
        return handled

    def command(self, study_id, action, **fields):
        command = {"command_id": next(self.ids), "study_id": study_id, "action": action, **fields}
        return self.handle("command", command)

    @property
    def room(self):
        return self.worker.current.study_id

    def findings(self, study_id):
        return self.store.study(study_id).diagnosis.model_dump(exclude={"revision", "study_id"})

    def read_back(self, study_id, tmp_path):
        lines = saved.lines(self.store.study(study_id), self.store.history(study_id))
        (tmp_path / "saved.jsonl").write_text("\n".join(lines))
        return analyze(tmp_path / "saved.jsonl").diagnosis.model_dump(exclude={"revision", "study_id"})

    def assert_no_revision_went_back(self):
        last = {}
        for topic, answer in self.heard:
            if topic != "rejected":
                key = answer["study_id"], answer.get("swallow_id")
                earlier = last.get(key, answer)
                assert answer == earlier or answer["revision"] > earlier["revision"]
                last[key] = answer


@pytest.fixture
def box(tmp_path, bundle, monkeypatch):
    with StateFolder(tmp_path / "state") as folder:
        box = Box(folder, bundle)
        monkeypatch.setattr(Moment, "now", box.now)
        yield box
        box.store.close()
        box.assert_no_revision_went_back()


def first(study_id="A"):
    return swallows.study(study_id)


def second(study_id="A"):
    return swallows.study(study_id, 5, "achalasia_2")


@pytest.mark.parametrize("same_ids", [True, False])
def test_a_move_parts_two_patients_as_if_each_had_had_an_id(box, tmp_path, same_ids):
    box.play(second("alone"))
    box.command("alone", "exclude", swallow_id=2)
    box.play(first(), 0)
    box.command("A", "finish", swallow_ids=list(range(1, 16)))
    box.command("A", "conclude", text="Normal.")
    before = box.findings("A")

    intruders = [each | {"swallow_id": each["swallow_id"] + "b" * (not same_ids)} for each in second()]
    handled = box.play(intruders, 1440)
    assert (handled.rejected and handled.rejected.kept_as) == ("15~2" if same_ids else None)
    box.command("A", "finish", swallow_ids=[each["swallow_id"] for each in intruders])
    suspects = box.worker.current.suspects
    box.command("A", "exclude", swallow_id=suspects[1])
    assert box.read_back("A", tmp_path) == box.findings("A") != before

    for _ in range(2):
        assert not box.command("A", "move", command_id="m", swallow_ids=suspects, to_study_id="B").rejected
    box.restart()
    assert box.findings("A") == before == box.read_back("A", tmp_path)
    assert box.findings("B") == box.findings("alone") == box.read_back("B", tmp_path)
    assert box.room == "B"
    assert box.play(intruders[:1], 1440).step.results[0].notes[0].code == "moved"
    assert box.findings("A") == before

    with Eraser(box.store, owner=True) as eraser:
        eraser.erase(["B", "alone"])
    assert sum(hasattr(each, "samples") for each in box.store.history("A")) == 15
    assert box.store.refusals() == []


def test_a_move_joins_one_patients_two_studies(box, tmp_path):
    box.play(first("whole"))
    box.play(first()[:10], 0)
    box.command("A", "finish")
    box.command("B", "start", prior_surgery=True)
    box.play([each | {"swallow_id": str(n)} for n, each in enumerate(first("B")[10:], 1)], 45)
    box.command("B", "move", swallow_ids=[1, 2, 3, 4, 5], to_study_id="A")
    joined = box.findings("A")
    assert (joined["stage"], joined["measured"]) == ("final", box.findings("whole")["measured"])
    assert [each["code"] for each in joined["review_reasons"]] == ["prior_surgery"]
    assert box.read_back("A", tmp_path) == joined
    assert (box.findings("B")["counts"], box.room) == ({"supine": 0, "upright": 0}, "A")


def test_what_the_second_patients_console_said_goes_with_that_patient(box, tmp_path):
    box.play(first(), 0)
    box.command("A", "finish", swallow_ids=list(range(1, 16)))
    box.command("A", "conclude", text="Normal.")
    before = box.findings("A")

    box.command("A", "start", prior_surgery=True)
    box.play(second()[:6] + second()[7:], 1440)
    box.command("A", "finish", swallow_ids=list(range(1, 17)))
    assert box.command("A", "exclude", swallow_id=3).rejected.code == "conflict"
    assert box.command("A", "conclude", text="Achalasia.").rejected.code == "not_possible"
    box.command("A", "move", swallow_ids=box.worker.current.suspects, to_study_id="B")

    assert box.findings("A") == before == box.read_back("A", tmp_path)
    parted = box.findings("B")
    assert set(parted["lost_swallow_ids"]) == {"7", "16"}
    assert "prior_surgery" in [each["code"] for each in parted["review_reasons"]]
    assert box.read_back("B", tmp_path) == parted


def test_a_stray_swallow_takes_nothing_of_the_study_with_it(box):
    box.command("A", "start", prior_surgery=True)
    box.play([*first()[:14], second()[2]])
    box.command("A", "finish", swallow_ids=list(range(1, 16)))
    box.command("A", "move", swallow_ids=["3~2"], to_study_id="B")
    left, arrived = box.store.study("A"), box.store.study("B")
    assert (left.prior_surgery, left.lost, arrived.prior_surgery, arrived.lost) == (True, ["15"], False, [])


@pytest.mark.parametrize(
    ("first_id", "listed", "lost"),
    [(11, range(11, 17), ["16"]), (11, range(1, 17), ["16"]), (1, range(1, 7), ["6~2"]), (1, None, ["6~2"])],
)
def test_a_join_keeps_the_losses(box, first_id, listed, lost):
    box.play(first()[:10], 0)
    box.play([each | {"swallow_id": str(n)} for n, each in enumerate(first("B")[10:], first_id)], 7)
    if listed:
        box.command("B", "finish", swallow_ids=list(listed))
    else:
        box.command("B", "report_lost", swallow_id=6)
    box.command("B", "move", swallow_ids=list(range(first_id, first_id + 5)), to_study_id="A")
    assert box.findings("A")["lost_swallow_ids"] == lost


@pytest.mark.parametrize("timed", [True, False])
def test_a_move_into_another_patients_study_is_doubted(box, tmp_path, timed):
    box.play(first(), 0 if timed else None)
    box.command("A", "finish")
    box.play(second("B"), 1440 if timed else None)
    box.command("B", "move", swallow_ids=list(range(1, 16)), to_study_id="A")
    assert box.findings("A")["review_reasons"][0]["code"] == "identity"
    assert box.read_back("A", tmp_path)["review_reasons"][0]["code"] == "identity"


@pytest.mark.parametrize(
    ("fields", "code"),
    [({"swallow_ids": [1, 9]}, "unknown_swallow"), ({"to_study_id": "A"}, "invalid_field")],
)
def test_a_move_that_cannot_be_made_changes_nothing(box, fields, code):
    box.play(first()[:2])
    before = box.store.study("A")
    assert box.command("A", "move", **{"swallow_ids": [1], "to_study_id": "B"} | fields).rejected.code == code
    assert (box.store.study("A"), box.store.study_ids()) == (before, ["A"])


@pytest.mark.parametrize("number", [0, 3])
@pytest.mark.parametrize("fault", [{"position": "prone"}, {"system": "Laborie"}, {"unit": "psi"}])
def test_a_refused_swallow_is_a_loss_until_it_comes_again(box, tmp_path, number, fault):
    messages = first()[:5]
    box.play([each | fault if n == number else each for n, each in enumerate(messages)])
    assert box.findings("A")["lost_swallow_ids"] == [str(number + 1)]
    assert box.read_back("A", tmp_path) == box.findings("A")
    box.play([messages[number] | {"system": "MEDTRONIC"}])
    assert box.findings("A")["lost_swallow_ids"] == []


@pytest.mark.parametrize("timed", [True, False])
def test_a_next_patient_whose_swallows_are_all_refused_gets_no_verdict(box, tmp_path, timed):
    box.play(first(), 0 if timed else None)
    box.play(first()[2:3], 1 if timed else None, unit="psi")
    box.command("A", "finish", swallow_ids=list(range(1, 16)))
    box.command("A", "conclude", text="Normal.")
    assert box.findings("A")["headline"] == "Normal motility"

    box.play(second(), 1440 if timed else None, system="laborie")
    box.command("A", "finish", swallow_ids=list(range(1, 16)))
    found = box.findings("A")
    assert (found["headline"], found["conclusion_stale"], len(found["lost_swallow_ids"])) == (None, True, 15)
    assert box.read_back("A", tmp_path) == found


def test_a_refused_swallow_of_restarted_numbering_is_lost_until_it_is_confirmed(box):
    box.play(first()[:10])
    box.play([first()[10] | {"swallow_id": "1"}], unit="psi")
    assert box.findings("A")["lost_swallow_ids"] == ["1~2"]
    box.play([first()[10] | {"swallow_id": "1"}])
    box.command("A", "confirm", swallow_ids=["1~2"])
    assert box.findings("A")["lost_swallow_ids"] == []


@pytest.mark.parametrize("away", [True, False])
def test_numbers_that_are_skipped_while_the_agent_is_away_are_lost(box, away):
    box.worker.intake.back = box.now() if away else None
    box.play(first()[1:2] + first()[5:7])
    assert box.findings("A")["lost_swallow_ids"] == (["1", "3", "4", "5"] if away else [])


@pytest.mark.parametrize(("unit", "mmhg"), [("kPa", 7.50062), ("CMH2O", 0.735559)])
def test_a_declared_unit_is_converted(box, unit, mmhg):
    message = first()[0]
    expected = box.play([message]).step.results[0].measured
    scaled = message | {
        "study_id": "B",
        "unit": unit,
        "pressure": message["pressure"] | {"scale": 0.1 / mmhg},
    }
    measured = box.play([scaled]).step.results[0].measured
    assert (measured.irp_mmhg, measured.dci) == pytest.approx((expected.irp_mmhg, expected.dci), rel=0.01)


@pytest.mark.parametrize("pause_s", [0, 2400])
def test_a_study_that_is_saved_after_a_clock_jump_reads_back_the_same(box, tmp_path, pause_s):
    box.play(first()[:6])
    box.jump, box.seconds = timedelta(days=400, seconds=-pause_s), box.seconds + pause_s
    box.play(first()[6:])
    assert box.store.study("A").diagnosis.doubts("identity") == bool(pause_s)
    assert box.read_back("A", tmp_path) == box.findings("A")


@pytest.mark.parametrize("started", ["past", "mistyped"])
@pytest.mark.parametrize("timed", [False, True])
def test_the_next_swallow_takes_the_room_back_from_a_start(box, started, timed):
    box.play(second("past")[:1], -60 if timed else None)
    box.command("past", "finish")
    box.play(first()[:2], 0 if timed else None)
    box.command(started, "start")
    assert box.room == started
    box.play(first()[2:3], 1 if timed else None)
    assert box.room == "A"


def test_a_late_swallow_is_announced_and_a_backlog_of_them_too(box):
    box.play(first()[:2], 0)
    box.play(second("B")[:1], 20)
    box.play(first()[2:6], 1)
    stray = box.worker.room.stray
    assert (box.room, stray.study_id, stray.entry.swallow_id) == ("B", "A", "6")


@pytest.mark.parametrize(("before", "idle_s", "sent"), [(15, 0, 1), (3, 600, 1), (3, 0, 2)])
def test_a_console_whose_clock_was_put_back_gets_the_room(box, before, idle_s, sent):
    box.play(first()[:before], 0)
    box.seconds += idle_s
    box.play(second("B")[:sent], -60)
    assert box.room == "B"


def test_a_swallow_under_a_closed_id_takes_only_a_free_room(box):
    box.play(first()[:1])
    box.command("A", "finish")
    box.play(first("B")[:1])
    box.play(second()[1:2])
    assert (box.room, box.worker.room.stray.study_id) == ("B", "A")
    box.command("B", "finish")
    box.play(second()[2:3])
    assert box.room == "A"


def test_a_move_takes_the_history_only_where_it_is_plainly_that_patients(box, tmp_path):
    box.command("A", "start")
    box.command("A", "set_context", opioids=False)
    box.play(first(), 0)
    box.command("A", "set_context", dysphagia=True, confirmed_by="barium", prior_surgery=True)
    box.play(second("A")[:3], 1440)
    theirs = box.worker.current.suspects
    box.command("A", "note_symptom", symptom="heartburn", swallow_id=2)
    box.command("A", "note_symptom", symptom="chest_pain", swallow_id=theirs[0], at_s=12)
    assert box.command("A", "move", swallow_ids=theirs, to_study_id="B").rejected is None

    left, arrived = box.store.study("A"), box.store.study("B")
    assert (left.opioids, left.dysphagia, left.confirmed_by, left.prior_surgery) == (False, None, None, True)
    assert (arrived.opioids, arrived.dysphagia, arrived.prior_surgery) == (None, None, True)
    assert [(each.symptom, each.swallow_id) for each in left.symptoms] == [("heartburn", "2")]
    assert [(each.symptom, each.swallow_id, each.at_s) for each in arrived.symptoms] == [
        ("chest_pain", "1", 12)
    ]
    assert [box.read_back(each, tmp_path) for each in "AB"] == [box.findings(each) for each in "AB"]

    box.command("B", "set_context", dysphagia=True)
    box.command("B", "move", swallow_ids=[1, 2, 3], to_study_id="C")
    assert (box.store.study("C").dysphagia, len(box.store.study("C").symptoms)) == (True, 1)
