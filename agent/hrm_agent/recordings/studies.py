"""From a file to its events, each with an id, a position and a bolus."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import xxhash
from pydantic import TypeAdapter, ValidationError

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.chicago.thresholds import SHORTEST_AFTER_S
from hrm_agent.contract.messages import MAX_SWALLOWS, Id, Refused
from hrm_agent.contract.wire import Received, receive
from hrm_agent.domain.pressures import MMHG_PER, Floats, Pressures
from hrm_agent.domain.vocabulary import SYSTEMS, Position
from hrm_agent.errors import HrmError
from hrm_agent.recordings import saved
from hrm_agent.recordings.annotations import Mark
from hrm_agent.recordings.catheters import CATHETERS, sensor_positions
from hrm_agent.recordings.columns import split_impedance
from hrm_agent.recordings.file_study import FileStudy
from hrm_agent.recordings.formats import parse_recording, read_text
from hrm_agent.recordings.impedance import Channels, left_out, settle_impedance
from hrm_agent.recordings.lexicon import load_lexicon
from hrm_agent.recordings.marking import settle_marks
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.positions import Plan, settle_positions
from hrm_agent.recordings.recording import Recording
from hrm_agent.recordings.symptoms import symptom_notes
from hrm_agent.recordings.units import settle_unit
from hrm_agent.recordings.windows import window_of

_NO_SYSTEM = (
    f"The file does not name its system, which sets the IRP limits. Give --system: {', '.join(SYSTEMS)}."
)
_UNNAMED = "unnamed"


def read_study(path: Path, options: Options | None = None) -> FileStudy:
    """Reads an export of any format. No error names the file, whose name may be the patient's."""
    options, text = options or Options(), read_text(path)
    if saved.is_saved(text):
        return _from_saved(text, options)
    return _cut_up(parse_recording(text, load_lexicon(options.words)), options)


def with_id(study: FileStudy, study_id: str) -> FileStudy:
    try:
        TypeAdapter(Id).validate_python(study_id)
    except ValidationError as error:
        raise HrmError(f"--study-id: {error.errors()[0]['msg']}.") from None
    return replace(
        study, study_id=study_id, messages=[saved.renamed(each, study_id) for each in study.messages]
    )


def _from_saved(text: str, options: Options) -> FileStudy:
    head, messages = saved.parse(text)
    study_ids = {message.study_id for message in messages}
    if len(study_ids) != 1:
        raise HrmError(f"The file must hold the messages of one study, and holds those of {len(study_ids)}.")
    notices: list[str] = []
    criteria = _criteria(head.criteria if head else None, options, notices)
    study = FileStudy(study_ids.pop(), criteria, messages, {}, notices, opened=head.opened if head else None)
    return replace(study, starts_s=saved.starts_s(study.swallows))


def _cut_up(recording: Recording, options: Options) -> FileStudy:
    notices = [f"The file looks unfinished: {recording.cut_off}."] if recording.cut_off else []
    notices += recording.notices
    pressure, geometry_cm, channels = _catheter(recording, options, notices)
    criteria = _criteria(recording.system and options.criteria(recording.system), options, notices)
    if (unit := settle_unit(recording.units, options.unit, notices)) != "mmHg":
        pressure = pressure * np.float32(MMHG_PER[unit])
    impedance = settle_impedance(channels, options.channels_cm(), geometry_cm[-1], notices)
    whole = Pressures(pressure, recording.sample_rate_hz, np.array(geometry_cm, float), impedance=impedance)
    # The rate and the catheter must be within the limits before anything is computed from them.
    _received("1", whole.part(0, 1), "supine", Mark(0))

    marks, found = settle_marks(recording, whole, options.ignore_markers, notices)
    if len(marks) > MAX_SWALLOWS:
        raise HrmError(
            f"The file has {len(marks)} swallows, and a study holds {MAX_SWALLOWS}. Export a part."
        )
    # Nobody counts a swallow that was never marked and that the end of the file cuts off.
    last_s = whole.duration_s - SHORTEST_AFTER_S if found else whole.duration_s
    plan = Plan.parse(options.positions) if options.positions else None
    positions = settle_positions(list(marks.values()), recording.annotations, plan, last_s, notices)

    swallows, starts_s = [], {}
    for (swallow_id, mark), position in zip(marks.items(), positions, strict=True):
        window, starts_s[swallow_id] = window_of(whole, mark, marks.values(), notices)
        swallows.append(_received(swallow_id, window, position, mark))
    symptoms = symptom_notes(_UNNAMED, recording.annotations, marks, whole.duration_s, notices)
    study = FileStudy(_UNNAMED, criteria, [*swallows, *symptoms], starts_s, notices, recording, whole, marks)
    # The same for a copy of the file, new when it is read another way, and silent on the patient.
    parts = [*(each.digest for each in swallows), *(each.command_id for each in symptoms)]
    content = xxhash.xxh3_64_hexdigest("".join(parts).encode())
    return with_id(study, f"F-{content[:12]}")


def _received(swallow_id: str, window: Pressures, position: Position, mark: Mark) -> Received:
    try:
        return receive(_UNNAMED, swallow_id, window, position, mark.bolus, unmarked=mark.unmarked)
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
    return options.criteria(options.system)


def _catheter(
    recording: Recording, options: Options, notices: list[str]
) -> tuple[Floats, tuple[float, ...], Channels | None]:
    """The pressures, where their sensors are, and any impedance."""
    own, sensors = recording.sensor_positions_cm, recording.pressure.shape[1]
    given = None if options.sensor_positions is None else sensor_positions(options.sensor_positions)
    if own and given not in (None, own):
        notices.append("The file gives its own sensor positions, so --sensor-positions was not applied.")
    if positions_cm := own or given:
        if len(positions_cm) == sensors:
            return recording.pressure, positions_cm, recording.impedance
        if (parts := split_impedance(recording.pressure, len(positions_cm))) is None:
            raise HrmError(
                f"The file has {sensors} sensors, but --sensor-positions gives {len(positions_cm)}."
            )
        pressure, surplus = parts
        notices.append(f"Channels that look like impedance were not taken as pressures: {surplus.shape[1]}.")
        notices += left_out(surplus.shape[1]) if recording.impedance else []
        return pressure, positions_cm, recording.impedance or Channels(surplus)
    fitting = [f", or the name {name}" for name, layout in CATHETERS.items() if len(layout) == sensors]
    also = "" if recording.system or options.system else f" {_NO_SYSTEM}"
    raise HrmError(
        f"The file does not say where its {sensors} sensors are. Give --sensor-positions: "
        f"their distances in cm from the top one, such as 0,2,4,...{''.join(fitting)}.{also}"
    )
