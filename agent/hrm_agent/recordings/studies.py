"""From a file to its swallows, each with an id, a position and a bolus."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import xxhash
from pydantic import TypeAdapter, ValidationError

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.chicago.thresholds import DRY_WITHIN_S, SHORTEST_AFTER_S
from hrm_agent.contract.messages import MAX_SWALLOWS, Id, Refused
from hrm_agent.contract.wire import Received, receive
from hrm_agent.domain.pressures import Pressures
from hrm_agent.domain.vocabulary import SYSTEMS, Position
from hrm_agent.errors import HrmError
from hrm_agent.recordings import cutting, saved
from hrm_agent.recordings.annotations import Mark, never_begun, position_at, swallow_marks, unread
from hrm_agent.recordings.catheters import CATHETERS, sensor_positions
from hrm_agent.recordings.file_study import FileStudy
from hrm_agent.recordings.formats import parse_recording, read_text
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.positions import Plan, assign
from hrm_agent.recordings.recording import Recording

_NO_SYSTEM = (
    f"The file does not name its system, which sets the IRP limits. Give --system: {', '.join(SYSTEMS)}."
)
_UNNAMED = "unnamed"
_MOST_MARKERS = 5 * MAX_SWALLOWS


def read_study(path: Path, options: Options | None = None) -> FileStudy:
    """Reads an export of any format. No error names the file, whose name may be the patient's."""
    options, text = options or Options(), read_text(path)
    return _from_saved(text, options) if saved.is_saved(text) else _cut_up(parse_recording(text), options)


def with_id(study: FileStudy, study_id: str) -> FileStudy:
    try:
        TypeAdapter(Id).validate_python(study_id)
    except ValidationError as error:
        raise HrmError(f"--study-id: {error.errors()[0]['msg']}.") from None
    return replace(
        study, study_id=study_id, messages=[saved.renamed(each, study_id) for each in study.messages]
    )


def _from_saved(text: str, options: Options) -> FileStudy:
    own, messages = saved.parse(text)
    study_ids = {message.study_id for message in messages}
    if len(study_ids) != 1:
        raise HrmError(f"The file must hold the messages of one study, and holds those of {len(study_ids)}.")
    notices: list[str] = []
    study = FileStudy(study_ids.pop(), _criteria(own, options, notices), messages, {}, notices)
    return replace(study, starts_s=saved.starts_s(study.swallows))


def _cut_up(recording: Recording, options: Options) -> FileStudy:
    notices = [f"The file looks unfinished: {recording.cut_off}."] if recording.cut_off else []
    geometry_cm = np.array(_geometry(recording, options, notices), float)
    criteria = _criteria(Criteria(recording.system) if recording.system else None, options, notices)
    whole = Pressures(recording.pressure, recording.sample_rate_hz, geometry_cm)
    # The rate and the catheter must be within the limits before anything is computed from them.
    _received("1", replace(whole, pressure=whole.pressure[:1]), "supine", Mark(0))

    marks, found = _marks(recording, whole, options, notices)
    if len(marks) > MAX_SWALLOWS:
        raise HrmError(
            f"The file has {len(marks)} swallows, and a study holds {MAX_SWALLOWS}. Export a part."
        )
    # Nobody counts a swallow that was never marked and that the end of the file cuts off.
    last_s = whole.duration_s - SHORTEST_AFTER_S if found else whole.duration_s
    positions = _positions(marks, recording, last_s, options, notices)

    swallows, starts_s = [], {}
    for number, (mark, position) in enumerate(zip(marks, positions, strict=True), 1):
        window, starts_s[str(number)] = cutting.cut(whole, mark.at_s)
        swallows.append(_received(str(number), window, position, mark))
    study = FileStudy(_UNNAMED, criteria, [*swallows], starts_s, notices, recording.cut_off)
    # The same for a copy of the file, new when it is read another way, and silent on the patient.
    content = xxhash.xxh3_64_hexdigest("".join(each.digest for each in swallows).encode())
    return with_id(study, f"F-{content[:12]}")


def _received(swallow_id: str, window: Pressures, position: Position, mark: Mark) -> Received:
    try:
        return receive(_UNNAMED, swallow_id, window, position, mark.bolus)
    except Refused as refused:
        sensors, rate_hz = window.pressure.shape[1], window.sample_rate_hz
        raise HrmError(
            f"The file, with {sensors} sensors at {rate_hz:g} Hz, is past a limit. {refused}"
        ) from None


def _criteria(own: Criteria | None, options: Options, notices: list[str]) -> Criteria:
    if own and options.system not in (None, own.system):
        notices.append(
            f"The file is from a {own.system} system, so --system {options.system} was not applied."
        )
    if own:
        return own
    if options.system is None:
        raise HrmError(_NO_SYSTEM)
    return Criteria(options.system)


def _positions(
    marks: Sequence[Mark], recording: Recording, last_s: float, options: Options, notices: list[str]
) -> list[Position]:
    """Only wet swallows before `last_s` take a place in --positions. The others follow their neighbours."""
    known = {mark: position_at(mark.at_s, recording.annotations) for mark in marks}
    wet = [mark for mark in marks if mark.bolus == "wet" and mark.at_s <= last_s]
    unlabelled = [mark for mark in wet if not known[mark]]
    plan = Plan.parse(options.positions) if options.positions else None
    if plan and not unlabelled and plan.take(len(wet)) != [known[mark] for mark in wet]:
        notices.append("The file gives other positions of its own, so --positions was not applied.")
    assigned, notice = assign(len(unlabelled), plan)
    known.update(zip(unlabelled, assigned, strict=True))
    notices += filter(None, [notice])
    positions: list[Position] = assigned[:1] or ["supine"]
    for mark in marks:
        positions.append(known[mark] or positions[-1])
    return positions[1:]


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
    also = "" if recording.system or options.system else f" {_NO_SYSTEM}"
    raise HrmError(
        f"The file does not say where its {sensors} sensors are. Give --sensor-positions: "
        f"their distances in cm from the top one, such as 0,2,4,...{''.join(fitting)}.{also}"
    )


def _marks(
    recording: Recording, whole: Pressures, options: Options, notices: list[str]
) -> tuple[list[Mark], bool]:
    """One mark a swallow, and whether they had to be found."""
    if len(recording.markers_s) > _MOST_MARKERS:
        raise HrmError(
            f"The file has over {_MOST_MARKERS} markers. Its marker column must be 0 between swallows."
        )
    given = swallow_marks(recording.markers_s, recording.annotations)
    inside = [mark for mark in given if 0 <= mark.at_s <= whole.duration_s]
    if len(inside) < len(given):
        notices.append(f"Annotations outside the recording were left out: {len(given) - len(inside)}.")
    not_wet = [mark for mark in inside if mark.bolus != "wet"]
    if len(not_wet) < len(inside) and not options.ignore_markers:
        marks = cutting.one_mark_a_swallow(whole, inside)
        if len(marks) < len(inside):
            notices.append(f"Second markers on one swallow were left out: {len(inside) - len(marks)}.")
        # With no markers to fall back on, a swallow that is annotated in other words would go unseen.
        unknown = sum(not each.understood for each in recording.annotations)
        if unknown and not recording.markers_s:
            notices.append(f"Annotations that name no swallow or position were passed over: {unknown}.")
        if ended := never_begun(inside, recording.annotations):
            notices.append(f"Annotations that end a swallow that is not marked were passed over: {ended}.")
        if guessed := unread(marks, recording.annotations):
            notices.append(f"Markers whose text was not understood were taken as wet swallows: {guessed}.")
        return marks, False

    marks = cutting.one_mark_a_swallow(whole, cutting.find_marks(whole, not_wet))
    if not marks:
        raise HrmError(
            "The file marks no swallow, and none was found in its pressures. "
            "Check that it starts with the top sensor, and that the upper sphincter is on the catheter."
        )
    notices.append(
        "The swallows were found from the pressures, not from markers. "
        f"One under {DRY_WITHIN_S} s after the one before is taken as dry, any other as wet."
    )
    return marks, True
