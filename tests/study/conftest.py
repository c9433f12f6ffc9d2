import itertools
from datetime import UTC, datetime, timedelta

import pytest

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.contract import wire
from hrm_agent.study.clock import Moment
from hrm_agent.study.corrections import apply
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Study
from hrm_agent.study.swallows import take
from support.swallows import simulated

START = datetime(2026, 3, 1, 9, tzinfo=UTC)


class Room:
    """One study, and a clock that moves only when told."""

    def __init__(self, bundle, **criteria):
        self.bundle, self.minutes, self.pressures, self.ids = bundle, 0, {}, itertools.count(1)
        self.study = Study.open("S", Criteria("medtronic", **criteria), bundle.info, self.now)
        self.restart()

    def restart(self):
        self.reader = Reader(self.bundle, self.pressures.__getitem__)

    @property
    def now(self):
        return Moment(time=START + timedelta(minutes=self.minutes), boot="a", uptime_s=self.minutes * 60)

    def send(self, number, each=None, *, recorded_min=None, position=None, **more):
        each = each or simulated()[number - 1]
        if recorded_min is not None:
            more["recorded_at"] = START + timedelta(minutes=recorded_min)
        received = wire.receive("S", str(number), each.swallow, position or each.position, **more)
        step = take(self.study, received, self.reader, self.now)
        self.pressures[received.digest] = each.swallow
        return self._keep(step)

    def fill(self, count=15):
        return [self.send(number) for number in range(1, count + 1)][-1]

    def command(self, action, **fields):
        command = wire.check_command(
            {"command_id": f"c{next(self.ids)}", "study_id": "S", "action": action, **fields}
        )
        return self._keep(apply(self.study, command, self.reader, self.now))

    def _keep(self, step):
        # Every rule must hold as well for a study that has been through the store.
        self.study = Study.model_validate_json(step.study.model_dump_json())
        assert self.study == step.study
        return step


@pytest.fixture(scope="session")
def new_room(bundle):
    return lambda **criteria: Room(bundle, **criteria)


@pytest.fixture
def room(new_room):
    return new_room()
