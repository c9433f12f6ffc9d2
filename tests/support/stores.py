"""A store with its worker and no broker."""

import contextlib
import json
import sqlite3

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.service.worker import Worker
from hrm_agent.store import database
from hrm_agent.store.folder import StateFolder
from hrm_agent.store.shelf import Shelf


@contextlib.contextmanager
def opened(state, bundle, station=None):
    with StateFolder(state) as folder, folder.open_store() as writer:
        if station:
            folder.name_station(writer, station)
        yield writer, Worker(folder, writer, Shelf(writer, bundle, None), Criteria("medtronic"))


def play(state, bundle, messages, station=None):
    with opened(state, bundle, station) as (_, worker):
        for each in messages:
            worker.handle("swallow", each if isinstance(each, bytes) else json.dumps(each).encode())
    return state


def sql(state, statement, *values):
    with contextlib.closing(sqlite3.connect(state / database.FILE)) as connection, connection:
        return connection.execute(statement, values).fetchall()
