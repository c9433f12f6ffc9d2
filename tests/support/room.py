"""A broker, an agent with its screen, and a console that waits for each answer."""

import functools
import json
from contextlib import contextmanager

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.contract import wire
from hrm_agent.contract.messages import Diagnosis, Rejected, Result
from hrm_agent.domain.vocabulary import FURTHER_STEPS
from hrm_agent.simulator import simulate_study
from hrm_agent.store.archive import Archive
from hrm_agent.store.writer import Store
from hrm_agent.study.corrections import apply
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Study
from hrm_agent.study.swallows import take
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


@functools.cache
def whole_study(diagnosis="normal", seed=1, tests=FURTHER_STEPS):
    """The events of the protocol, with impedance."""
    return simulate_study(seed, diagnosis, tests=tests, impedance=True).events


def first(events, bolus):
    return next(each for each in events if each.bolus == bolus)


def read(events, bundle, *commands, system="medtronic"):
    """The study that a room would hold after these events, numbered from 1, and these commands."""
    study, reader = Study.open("S-1", Criteria(system), bundle.info), Reader(bundle)
    for number, each in enumerate(events, 1):
        received = wire.receive("S-1", str(number), each.swallow, each.position, each.bolus)
        study = take(study, received, reader).study
    for number, command in enumerate(commands):
        checked = wire.check_command({"command_id": str(number), "study_id": "S-1", **command})
        study = apply(study, checked, reader).study
    return study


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
        return self._answer(message(simulated, str(swallow_id), self.study_id, **more))

    def send_event(self, swallow_id, event):
        """With its bolus and its impedance."""
        received = wire.receive(self.study_id, str(swallow_id), event.swallow, event.position, event.bolus)
        return self._answer(json.loads(wire.encode_swallow(received)))

    def _answer(self, swallow):
        heard = self.client.heard
        results, refusals = len(heard["result"]), len(heard["rejected"])
        sent = {name: swallow[name] for name in ("study_id", "swallow_id")}
        self.client.publish("swallow", swallow)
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
