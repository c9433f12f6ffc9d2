"""From a file to its swallows, each with an id, a position and a bolus."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hrm_agent.errors import HrmError
from hrm_agent.labels import Bolus, Position, System
from hrm_agent.measured.quality import SHORTEST_AFTER_S
from hrm_agent.recordings import cutting
from hrm_agent.recordings.annotations import Mark, position_at, swallow_marks
from hrm_agent.recordings.catheters import CATHETERS, sensor_positions
from hrm_agent.recordings.formats import parse_recording, read_text
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.positions import Plan, assign
from hrm_agent.recordings.recording import Recording
from hrm_agent.swallow import Swallow


@dataclass(frozen=True)
class FileSwallow:
    swallow_id: str
    swallow: Swallow
    position: Position
    bolus: Bolus
    start_s: float | None
    """Where its window starts in the file. None in a saved study, which has no common clock."""


@dataclass(frozen=True)
class FileStudy:
    study_id: str
    system: System | None
    swallows: list[FileSwallow]
    notices: list[str] = field(default_factory=list)
    """What was assumed or left out, for the user to check."""
    cut_off: str | None = None


def read_study(path: Path, options: Options | None = None) -> FileStudy:
    """Reads an export of any format. No error names the file, whose name may be the patient's."""
    options = options or Options()
    return _cut_up(parse_recording(read_text(path)), options)


def _cut_up(recording: Recording, options: Options) -> FileStudy:
    notices = [f"The file looks unfinished: {recording.cut_off}."] if recording.cut_off else []
    whole = Swallow(
        recording.pressure, recording.sample_rate_hz, np.array(_geometry(recording, options, notices), float)
    )
    marks, found = _marks(recording, whole, options, notices)

    # Nobody counts a swallow that was never marked and that the end of the file cuts off.
    last_s = whole.duration_s - SHORTEST_AFTER_S if found else whole.duration_s
    positions = {mark: position_at(mark.at_s, recording.annotations) for mark in marks}
    unlabelled = [
        mark for mark in marks if mark.bolus == "wet" and not positions[mark] and mark.at_s < last_s
    ]
    assigned, notice = assign(len(unlabelled), Plan.parse(options.positions) if options.positions else None)
    positions.update(zip(unlabelled, assigned, strict=True))
    notices += filter(None, [notice])

    swallows = []
    position: Position = assigned[0] if assigned else "supine"
    for number, mark in enumerate(marks, 1):
        position = positions[mark] or position
        window, start_s = cutting.cut(whole, mark.at_s)
        swallows.append(FileSwallow(str(number), window, position, mark.bolus, start_s))
    system = _system(recording.system, options, notices)
    return FileStudy(_study_id(swallows), system, swallows, notices, recording.cut_off)


def _system(own: System | None, options: Options, notices: list[str]) -> System | None:
    if own and options.system not in (None, own):
        notices.append(f"The file is from a {own} system, so --system {options.system} was not applied.")
    return own or options.system


def _geometry(recording: Recording, options: Options, notices: list[str]) -> tuple[float, ...]:
    own, sensors = recording.sensor_positions_cm, recording.pressure.shape[1]
    given = None if options.sensor_positions is None else sensor_positions(options.sensor_positions)
    if own and given not in (None, own):
        notices.append("The file gives its own sensor positions, so --sensor-positions was not applied.")
    if positions_cm := own or given:
        if len(positions_cm) != sensors:
            raise HrmError(
                f"The file has {sensors} sensors, but --sensor-positions gives {len(positions_cm)}."
            )
        return positions_cm
    fitting = [f", or the name {name}" for name, layout in CATHETERS.items() if len(layout) == sensors]
    also = "" if recording.system or options.system else " It does not name its --system either."
    raise HrmError(
        f"The file does not say where its {sensors} sensors are. Give --sensor-positions: "
        f"their distances in cm from the top one, such as 0,2,4,...{''.join(fitting)}.{also}"
    )


def _marks(
    recording: Recording, whole: Swallow, options: Options, notices: list[str]
) -> tuple[list[Mark], bool]:
    """One mark a swallow, and whether they had to be found."""
    given = swallow_marks(recording.markers_s, recording.annotations)
    inside = [mark for mark in given if 0 <= mark.at_s <= whole.duration_s]
    if len(inside) < len(given):
        notices.append(f"Annotations outside the recording were left out: {len(given) - len(inside)}.")
    if unknown := sum(not each.understood for each in recording.annotations):
        notices.append(f"Annotations that name no swallow or position were passed over: {unknown}.")
    not_wet = [mark for mark in inside if mark.bolus != "wet"]
    if len(not_wet) < len(inside) and not options.ignore_markers:
        marks = cutting.one_mark_a_swallow(whole, inside)
        if len(marks) < len(inside):
            notices.append(f"Second markers on one swallow were left out: {len(inside) - len(marks)}.")
        return marks, False

    marks = cutting.one_mark_a_swallow(whole, cutting.find_marks(whole, not_wet))
    if not marks:
        raise HrmError(
            "The file marks no swallow, and none was found in its pressures. "
            "Check that it starts with the top sensor, and that the upper sphincter is on the catheter."
        )
    notices.append(
        "The swallows were found from the pressures, not from markers. "
        f"One under {cutting.DRY_WITHIN_S} s after the one before is taken as dry, any other as wet."
    )
    return marks, True


def _study_id(swallows: Sequence[FileSwallow]) -> str:
    """The same for a copy of the file, new when it is read another way, and silent on the patient."""
    digest = hashlib.sha256()
    for each in swallows:
        swallow = each.swallow
        digest.update(f"{each.position} {each.bolus} {swallow.sample_rate_hz} {swallow.onset_s}".encode())
        digest.update(swallow.sensor_positions_cm.tobytes())
        # Adding zero turns -0, which a spreadsheet saves as 0, into 0.
        digest.update((swallow.pressure + np.float32(0)).tobytes())
    return f"F-{digest.hexdigest()[:12]}"
