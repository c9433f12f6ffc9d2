"""Settles a study's landmarks, lays a physician's over them, and reads every event by the result."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from hrm_agent.anatomy.landmarks import Landmarks
from hrm_agent.anatomy.placing import move
from hrm_agent.anatomy.survey import MOVED_CM, Placement
from hrm_agent.contract.messages import Refused, SetLandmark
from hrm_agent.domain.vocabulary import POSITIONS, LandmarksCm, MovableLandmark, Position
from hrm_agent.errors import HrmError
from hrm_agent.study.entry import Entry
from hrm_agent.study.reader import Reader
from hrm_agent.study.record import Anchor, Study

Moves = dict[MovableLandmark, float]
Placements = Mapping[str, Placement | None]
"""By swallow id."""


def placements_of(study: Study, reader: Reader) -> Placements:
    together: defaultdict[tuple[Position, bool, bool], list[Entry]] = defaultdict(list)
    for entry in study.entries.values():
        together[entry.position, entry.held, entry.shapes_landmarks].append(entry)
    return {
        entry.swallow_id: placement
        for entries in together.values()
        for entry, placement in zip(entries, reader.survey(entries), strict=True)
    }


def read_again(study: Study, reader: Reader, revised: Collection[str] = ()) -> tuple[Study, list[Entry]]:
    """Also returns the entries whose readings changed as they were, but for those already `revised`."""
    placements, standing = placements_of(study, reader), _standing(study)
    entries, outdated = [], []
    for entry in study.entries.values():
        placement = placements[entry.swallow_id]
        machine, moved_cm = reader.read(entry, placement, {}), {}
        own = [each for each in standing if _concerns(each, entry)]
        if own and machine.landmarks_cm and placement and placement.landmarks:
            moved_cm = _fitting(own, placement.landmarks, reader.window(entry).field.tip_cm)
        remeasured = reader.read(entry, placement, moved_cm) if moved_cm else None
        if (machine, moved_cm, remeasured) == (entry.machine, entry.moved_cm, entry.remeasured):
            continue
        if news := entry.swallow_id not in revised:
            outdated.append(entry)
        entries.append(
            entry.but(
                machine=machine, moved_cm=moved_cm, remeasured=remeasured, revision=entry.revision + news
            )
        )
    landmarks_cm = {position: _published(study, reader, placements, position) for position in POSITIONS}
    return study.with_entries(*entries).but(landmarks_cm=landmarks_cm), outdated


def check_landmark(study: Study, reader: Reader, command: SetLandmark) -> Anchor | None:
    """Raises Refused if it does not fit. For a whole position, returns where the catheter then lay."""
    placements = placements_of(study, reader)
    if command.position:
        main = _main(study, reader, placements, command.position)
        if main is None:
            raise Refused("not_possible", "position: no swallow has been measured in this position yet.")
        found, tip_cm = main
        moved_cm = _for_position(study, command.position, found, tip_cm)
    else:
        entry = study.entries[command.swallow_id or ""]
        placement = placements[entry.swallow_id]
        if not (entry.reading.landmarks_cm and placement and placement.landmarks):
            raise nothing_measured()
        found, tip_cm, moved_cm = placement.landmarks, reader.window(entry).field.tip_cm, entry.moved_cm
    try:
        move(found, moved_cm | {command.landmark: command.cm}, tip_cm)
    except HrmError as error:
        raise Refused("not_possible", f"cm: {error}") from None
    return Anchor(ues_cm=found.ues, crossed=found.crossed) if command.position else None


def nothing_measured() -> Refused:
    return Refused("not_possible", "swallow_id: nothing could be measured in this swallow. Repeat it.")


def _standing(study: Study) -> list[tuple[SetLandmark, Anchor | None]]:
    """Oldest first."""
    return [
        (each.command, each.anchor)
        for each in study.corrections
        if isinstance(each.command, SetLandmark) and each.undone_at is None
    ]


def _concerns(placed: tuple[SetLandmark, Anchor | None], entry: Entry) -> bool:
    command, _ = placed
    return command.swallow_id == entry.swallow_id or (command.position == entry.position and not entry.held)


def _for_position(study: Study, position: Position, found: Landmarks, tip_cm: float) -> Moves:
    return _fitting([each for each in _standing(study) if each[0].position == position], found, tip_cm)


def _fitting(placed: list[tuple[SetLandmark, Anchor | None]], found: Landmarks, tip_cm: float) -> Moves:
    """The last word on each landmark. Where they cannot all hold, each is kept that fits the newer ones."""
    moved_cm: Moves = {}
    for command, anchor in placed:
        if anchor and anchor.crossed and not found.crossed:
            continue  # This catheter did not reach the junction that the physician saw.
        # A landmark is a place in the patient, so it slides along a catheter that is moved.
        shift_cm = found.ues - anchor.ues_cm if anchor else 0
        moved_cm.pop(command.landmark, None)
        moved_cm[command.landmark] = command.cm + (shift_cm if abs(shift_cm) >= MOVED_CM else 0)
    if _fits(found, moved_cm, tip_cm):
        return moved_cm
    kept: Moves = {}
    for name, level_cm in reversed(moved_cm.items()):
        if _fits(found, kept | {name: level_cm}, tip_cm):
            kept[name] = level_cm
    return kept


def _fits(found: Landmarks, moved_cm: Moves, tip_cm: float) -> bool:
    try:
        move(found, moved_cm, tip_cm)
    except HrmError:
        return False
    return True


def _main(
    study: Study, reader: Reader, placements: Placements, position: Position
) -> tuple[Landmarks, float] | None:
    """The set that most of a position's events were read by, and the length of their catheter."""
    uses = Counter(
        (placement.landmarks, reader.window(entry).field.tip_cm)
        for entry in study.entries.values()
        if entry.position == position and entry.shapes_landmarks
        if (placement := placements[entry.swallow_id]) and placement.landmarks
    )
    # The text of a set breaks a tie, which the order of arrival must not.
    return max(uses, key=lambda each: (each[0].crossed, uses[each], str(each)), default=None)


def _published(
    study: Study, reader: Reader, placements: Placements, position: Position
) -> LandmarksCm | None:
    if (main := _main(study, reader, placements, position)) is None:
        return None
    found, tip_cm = main
    return move(found, _for_position(study, position, found, tip_cm), tip_cm).published
