"""Whether a study's pressures and their timing can be a human's."""

from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Study


def implausible(study: Study, reader: Reader) -> str | None:
    """What is wrong and what to check, if anything is."""
    return None
