"""Whether a study's pressures and their timing can be a human's, and how far its sensors have drifted."""

from hrm_agent.measured.drift import seen_drift_mmhg
from hrm_agent.measured.plausibility import why_implausible
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Study


def implausible(study: Study, reader: Reader) -> str | None:
    """What is wrong and what to check, if anything is."""
    own = [entry for entry in study.entries.values() if entry.shapes_landmarks]
    # The rounding of a sum would otherwise depend on the order of arrival.
    return why_implausible([reader.window(entry) for entry in sorted(own, key=lambda entry: entry.digest)])


def drift_mmhg(study: Study, reader: Reader) -> float:
    """In the primary position, whose swallows make the diagnosis."""
    own = [
        each for each in study.entries.values() if each.counted and each.position == study.criteria.primary
    ]
    return seen_drift_mmhg([reader.window(entry) for entry in own])
