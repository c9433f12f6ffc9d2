"""Tables whose columns are parted by spaces."""

import re

from hrm_agent.contract.messages import MIN_SENSORS
from hrm_agent.errors import HrmError
from hrm_agent.recordings.rows import head_lines

_SAMPLE = re.compile(
    rf" *\d[\d.,:/TZ+-]*(?: \d+:\S+)?(?: +(?:[-+\u2212]?[\d.,e+-]*\d|nan)){{{MIN_SENSORS},}}(?: |$)", re.I
)
# A name may be quoted, or have a word before it and a unit after it.
_NAME = re.compile(
    r'"[^"]*"|(?:(?:elapsed|sample|patient|study|(?:ch|channel|sensor|pressure)(?= \d)) )?\S+'
    r"(?: (?:[(\[].*?[)\]]|(?:cm|mmhg|kpa|cmh2o)(?!\S)))*",
    re.IGNORECASE,
)
_DATE_AND_TIME = re.compile(r"^( *[\d./-]{8,10}) (?=\d+:)", re.MULTILINE)


def spaces_to_tabs(text: str) -> str:
    """Any other text is left as it is. The last column may hold several words."""
    samples = [index for index, line in enumerate(head_lines(text)) if _SAMPLE.match(line)]
    if len(samples) < 2:
        return text
    first, lines = samples[0], _DATE_AND_TIME.sub(r"\1T", text).split("\n")
    above = [_NAME.findall(line) for line in lines[:first]]
    # A row of units may stand between the header and the samples.
    width = max(map(len, [each for each in above if each][-2:]), default=0)
    rows = [line.split(None, width - 1 if width > MIN_SENSORS else -1) for line in lines[first:]]
    usual = min(len(rows[index - first]) for index in samples[:2])
    for number, cells in enumerate(rows[:-1], first + 1):
        if len(cells) < usual and _SAMPLE.match(lines[number - 1]):
            raise HrmError(
                f"Line {number} lacks a cell, and spaces do not show which. Write NaN in its place."
            )
    return "\n".join(map("\t".join, [*above, *rows]))
