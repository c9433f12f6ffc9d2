"""Medtronic ManoView text."""

import itertools
import re

from hrm_agent.errors import HrmError
from hrm_agent.recordings.annotations import Annotation
from hrm_agent.recordings.catheters import CATHETERS
from hrm_agent.recordings.recording import Recording
from hrm_agent.recordings.table import Row, number, read_samples, split

_SENSORS_CM = CATHETERS["solid-state-36"]
_TRAILER = re.compile(r'\n[ "]*annotations:.*', re.IGNORECASE)


def is_header(row: Row) -> bool:
    return row.cells[:1] == ["time:"]


def read(text: str, header: Row) -> Recording:
    # Impedance channels follow the pressures, numbered from 1 again.
    numbered = itertools.takewhile(lambda pair: number(pair[1]) == pair[0], enumerate(header.cells[1:], 1))
    columns = [column for column, _ in numbered]
    if len(columns) != len(_SENSORS_CM):
        raise HrmError(
            f"The ManoView header in line {header.line} must list the sensors 1 to 36 after TIME:."
        )

    trailer = _TRAILER.search(text)
    samples = read_samples(text, header, 0, columns, others=False, end=trailer.start() if trailer else None)
    annotations = []
    for line in text[trailer.end() :].split("\n") if trailer else ():
        time, *words = [cell for cell in split(line, header.separator) if cell] or [""]
        if (time_s := number(time)) is not None:
            annotations.append(Annotation.of(" ".join(words), time_s - samples.start))
    return Recording(
        samples.pressure,
        round(1 / samples.step, 2),
        annotations=annotations,
        system="medtronic",
        sensor_positions_cm=_SENSORS_CM,
        cut_off=None if trailer else "it has no line Annotations:",
    )
