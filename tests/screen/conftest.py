import itertools
from dataclasses import dataclass, replace

import numpy as np
import pytest

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.simulator import simulate_study
from hrm_agent.study.diagnosis import Evidence, diagnose
from support.alone import read_swallow
from support.browser import chromium, new_page
from support.room import open_room


@dataclass
class Patient:
    swallows: list
    coughed: object

    def recorded_for(self, after_s):
        first = self.swallows[0]
        rows = round((first.truth.onset_s + after_s) * first.swallow.sample_rate_hz)
        pressure = np.pad(first.swallow.pressure, ((0, rows), (0, 0)), "edge")[:rows]
        return replace(first, swallow=replace(first.swallow, pressure=pressure))


@pytest.fixture(scope="session")
def patient(bundle):
    """The first simulated patient whom the shipped models read plainly, so that retraining breaks no test."""
    for seed in range(50):
        *swallows, coughed = simulate_study(seed, "normal", upright=6, faults={15: "cough"}).swallows
        read = [Evidence(each.position, read_swallow(each.swallow, bundle)) for each in swallows]
        if (
            all(each.reading.usable for each in read)
            and (read[0].reading.measured.type, read[0].reading.notes) == ("normal", [])
            and [note.code for note in read_swallow(coughed.swallow, bundle).notes] == ["cough"]
            and not diagnose(read, Criteria("medtronic"), bundle).needs_review
        ):
            return Patient(swallows, coughed)
    pytest.fail("none of 50 normal studies was read as plainly normal")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with new_page(browser, has_touch=True) as page:
        yield page


@pytest.fixture(scope="module")
def shared_room(tmp_path_factory):
    with open_room(tmp_path_factory.mktemp("room")) as room:
        yield room, itertools.count(100)


@pytest.fixture
def room(shared_room):
    """An agent that a module's tests share, each with a study of its own."""
    room, numbers = shared_room
    room.study_id = f"S-{next(numbers)}"
    return room


@pytest.fixture
def own_room(request, tmp_path):
    with open_room(tmp_path, getattr(request, "param", None)) as room:
        yield room
