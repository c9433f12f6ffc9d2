"""A broker, an agent with its screen, and a console that waits for each answer."""

from contextlib import contextmanager

from hrm_agent.contract.messages import Diagnosis, Rejected, Result
from hrm_agent.store.archive import Archive
from hrm_agent.store.writer import Store
from support.mosquitto import Mosquitto, free_port, wait_until
from support.station import AgentProcess, Client
from support.swallows import message


@contextmanager
def open_room(folder, env=None):
    with (
        Mosquitto(folder / "broker") as broker,
        AgentProcess(broker.url, folder / "agent", http=f"127.0.0.1:{free_port()}", env=env) as agent,
        Client(broker.port) as client,
    ):
        yield Room(broker, agent, client)


def fill(state_dir, like, studies):
    """Copies of one study's record, without its pressures, which the list never reads."""
    with Archive(state_dir) as archive:
        study, cause = archive.study(like), archive.history(like)[0]
    with Store(state_dir) as store, store.transaction():
        for number in range(studies):
            store.save(study.but(study_id=f"S-{number:04}"), [cause], study.opened.time)


class Room:
    def __init__(self, broker, agent, client):
        self.broker, self.agent, self.client = broker, agent, client
        self.url, self.study_id = agent.screen_url, "S-0142"

    def open(self, page):
        """Returns once the page has heard from the agent."""
        heard = []
        page.once("websocket", lambda socket: socket.once("framereceived", heard.append))
        page.goto(self.url)
        wait_until(lambda: page.evaluate("true") and heard)

    def send(self, swallow_id, simulated, **more):
        heard = self.client.heard
        results, refusals = len(heard["result"]), len(heard["rejected"])
        sent = {"study_id": self.study_id, "swallow_id": str(swallow_id)}
        self.client.publish("swallow", message(simulated, **sent, **more))
        answer = self.client.wait(
            lambda: _find(heard["result"][results:] + heard["rejected"][refusals:], **sent)
        )
        return (Rejected if "code" in answer else Result).model_validate(answer)

    def play(self, swallows):
        for number, each in enumerate(swallows, 1):
            self.send(number, each)

    def command(self, action, **fields):
        before = self._stored()
        self.client.command(self.study_id, action, **fields)
        wait_until(lambda: self._stored() != before)
        return self.diagnosis()

    def result(self, swallow_id, **fields):
        return Result.model_validate(self._heard("result", swallow_id=str(swallow_id), **fields))

    def diagnosis(self):
        """The latest one, as the console heard it."""
        stored = self._stored().diagnosis
        return stored and Diagnosis.model_validate(self._heard("diagnosis", revision=stored.revision))

    def _heard(self, topic, **fields):
        return self.client.wait(lambda: _find(self.client.heard[topic], study_id=self.study_id, **fields))

    def _stored(self):
        with Archive(self.agent.state) as archive:
            return archive.study(self.study_id)


def _find(messages, **fields):
    return next((each for each in messages if fields.items() <= each.items()), None)
