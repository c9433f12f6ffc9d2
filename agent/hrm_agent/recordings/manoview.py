"""Medtronic ManoView text."""

import itertools
import re

from hrm_agent.errors import HrmError
from hrm_agent.recordings.annotations import Annotation
from hrm_agent.recordings.catheters import CATHETERS, MANOVIEW_CHANNELS_CM
from hrm_agent.recordings.columns import bare
from hrm_agent.recordings.impedance import Channels
from hrm_agent.recordings.lexicon import Lexicon
from hrm_agent.recordings.recording import Recording
from hrm_agent.recordings.rows import Row, number, split
from hrm_agent.recordings.table import read_samples

_SENSORS_CM = CATHETERS["solid-state-36"]
_TRAILER = re.compile(r'\n[ "]*annotations:.*', re.IGNORECASE)


def is_header(row: Row) -> bool:
    return row.cells[:1] == ["time:"]


def read(text: str, header: Row, lexicon: Lexicon) -> Recording:
    # Impedance channels follow the pressures, numbered from 1 again.
    numbered = itertools.takewhile(
        lambda pair: number(bare(pair[1])) == pair[0], enumerate(header.cells[1:], 1)
    )
    columns = [column for column, _ in numbered]
    if len(columns) != len(_SENSORS_CM):
        raise HrmError(
            f"The ManoView header in line {header.line} must list the sensors 1 to 36 after TIME:."
        )

    channels = [at for at, cell in enumerate(header.cells) if at > columns[-1] and re.search(r"\d", cell)]
    usual_cm = MANOVIEW_CHANNELS_CM if len(channels) == len(MANOVIEW_CHANNELS_CM) else None

    trailer = _TRAILER.search(text)
    samples = read_samples(
        text,
        header,
        0,
        columns,
        lexicon,
        others=False,
        end=trailer.start() if trailer else None,
        channels=channels,
    )
    rate_hz = round(1 / samples.step, 2)
    texts, footer = [], []
    for line in text[trailer.end() :].split("\n") if trailer else ():
        time, *words = [cell for cell in split(line, header.separator) if cell] or [""]
        if (time_s := number(time)) is None:
            footer.append(line)
        else:
            texts.append((" ".join(words), time_s - samples.start))
    lexicon = lexicon.for_file(words for words, _ in texts)
    annotations = [Annotation.of(words, at_s, lexicon=lexicon) for words, at_s in texts]
    open_line = not text.endswith("\n")
    return Recording(
        samples.on_grid(samples.values, rate_hz),
        rate_hz,
        annotations=annotations,
        system="medtronic",
        sensor_positions_cm=_SENSORS_CM,
        units=samples.units(text, header, columns, footer),
        impedance=Channels(samples.on_grid(samples.channels, rate_hz), usual_cm=usual_cm)
        if channels
        else None,
        cut_off=_cut_off(annotations[-1:] if open_line else []) if trailer else "it has no line Annotations:",
        may_go_on=open_line,
        annotated_last=True,
    )


def _cut_off(open_line: list[Annotation]) -> str | None:
    """An editor may leave the last line without its end, but not in the middle of a word."""
    broken = any(each.stray_word or not each.understood for each in open_line)
    return "its last annotation breaks off" if broken else None
