"""The real recordings, whole."""

import numpy as np

from hrm_agent.domain.pressures import Pressures
from hrm_agent.recordings.catheters import CATHETERS
from hrm_agent.recordings.formats import parse_recording, read_text


def whole_recording(path):
    """Its pressures, and the times of its markers."""
    recording = parse_recording(read_text(path))
    positions_cm = np.array(CATHETERS["water-perfused-22"], float)
    return Pressures(recording.pressure, recording.sample_rate_hz, positions_cm), recording.markers_s
