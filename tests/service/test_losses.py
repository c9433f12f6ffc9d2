"""What a console learns when swallows go astray, or the store is taken back under it."""

from support import swallows
from support.mosquitto import OPEN, Mosquitto
from support.station import AgentProcess, Client, cli


def test_swallows_that_a_full_queue_dropped_are_lost_until_they_come_again(tmp_path):
    study = swallows.study()
    with (
        Mosquitto(tmp_path / "broker", f"{OPEN}max_queued_messages 3\n") as broker,
        AgentProcess(broker.url, tmp_path / "agent") as agent,
        Client(broker.port) as client,
    ):
        agent.stop()
        for message in study[:6]:
            client.publish("swallow", message)
        agent.start()
        client.next("result", swallow_id="3")
        client.publish("swallow", study[6])
        assert client.next("diagnosis", lost_swallow_ids=["4", "5", "6"])["counts"]["supine"] == 4
        for message in study[3:6]:
            client.publish("swallow", message)
            client.next("result", swallow_id=message["swallow_id"])
        assert client.next("diagnosis", lost_swallow_ids=[])["counts"]["supine"] == 7


def test_no_revision_goes_back_after_a_restore_or_a_delete(agent, client, tmp_path):
    def send(messages, counted):
        for message in messages:
            client.publish("swallow", message)
        return client.next("diagnosis", counts={"supine": counted, "upright": 0})["revision"]

    study, state = swallows.study(), ("--state-dir", agent.state)
    send(study[:2], 2)
    assert cli("backup", tmp_path / "backup.db", *state).returncode == 0
    published = send(study[2:5], 5)
    agent.stop()
    assert cli("restore", tmp_path / "backup.db", *state).returncode == 0
    agent.start()
    restored = send([], 2)
    assert published < restored < (published := send(study[2:3], 3))

    assert cli("delete", "S", "--yes", *state).returncode == 0
    assert send(study[:1], 1) > published
    for swallow_id in "13":
        revisions = [each["revision"] for each in client.heard["result"] if each["swallow_id"] == swallow_id]
        assert revisions == sorted(set(revisions))
