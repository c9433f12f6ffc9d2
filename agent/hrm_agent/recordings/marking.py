"""Settles which swallows a recording has, from its markers, its annotations and its pressures."""

from collections.abc import Sequence

from hrm_agent.chicago.thresholds import DRY_WITHIN_S
from hrm_agent.contract.messages import MAX_SWALLOWS
from hrm_agent.domain.pressures import Pressures
from hrm_agent.errors import HrmError
from hrm_agent.recordings import cutting
from hrm_agent.recordings.annotations import Annotation, Mark, clock, never_begun, swallow_marks
from hrm_agent.recordings.recording import Recording

_MOST_MARKERS = 5 * MAX_SWALLOWS


def settle_marks(
    recording: Recording, whole: Pressures, ignore_markers: bool, notices: list[str]
) -> tuple[list[Mark], bool]:
    """One mark a swallow, and whether they had to be found."""
    markers_s = recording.markers_s
    if len(markers_s) > _MOST_MARKERS:
        raise HrmError(
            f"The file has over {_MOST_MARKERS} markers. Its marker column must be 0 between swallows."
        )
    annotations = _meant(recording, whole)
    if not ignore_markers:
        _refuse_half_understood(annotations, markers_s)
    given = swallow_marks(markers_s, annotations)
    inside = [mark for mark in given if 0 <= mark.at_s <= whole.duration_s]
    if len(inside) < len(given):
        notices.append(f"Annotations outside the recording were left out: {len(given) - len(inside)}.")
    not_wet = [mark for mark in inside if mark.bolus != "wet"]
    if ignore_markers or len(not_wet) == len(inside):
        return _found(whole, not_wet, notices), True

    marks = cutting.one_mark_a_swallow(whole, inside)
    if len(marks) < len(inside):
        notices.append(f"Second markers on one swallow were left out: {len(inside) - len(marks)}.")
    # With no markers to fall back on, a swallow that is annotated in other words would go unseen.
    unknown = len(recording.annotations) - sum(each.understood for each in annotations)
    if unknown and not markers_s:
        notices.append(f"Annotations that name no swallow or position were passed over: {unknown}.")
    if ended := never_begun(inside, annotations):
        notices.append(f"Annotations that end a swallow that is not marked were passed over: {ended}.")
    if guessed := sum(mark.unmarked for mark in marks):
        notices.append(f"Markers whose text was not understood were taken as wet swallows: {guessed}.")
    return marks, False


def _meant(recording: Recording, whole: Pressures) -> list[Annotation]:
    """Text that only may mark a swallow is a remark, unless it is at a marker or a swallow of its own."""
    markers_s, annotations = recording.markers_s, recording.annotations
    loose = {
        each
        for each in annotations
        if (each.passing or each.half_understood) and not any(map(each.covers, markers_s))
    }
    if len(loose.union(each for each in annotations if each.bolus)) > _MOST_MARKERS:
        raise HrmError(f"The file has over {_MOST_MARKERS} annotations about swallows. Export a part.")
    claimed = swallow_marks(markers_s, [each for each in annotations if each not in loose])
    return [each for each in annotations if each not in loose or cutting.unclaimed(whole, each.at_s, claimed)]


def _refuse_half_understood(annotations: Sequence[Annotation], markers_s: Sequence[float]) -> None:
    for half in (each for each in annotations if each.half_understood):
        for at_s in [each for each in markers_s if half.covers(each)] or [half.at_s]:
            if not any(each.bolus and each.covers(at_s) for each in annotations):
                raise HrmError(
                    f"The annotation at {clock(half.at_s)} is only half understood: its unknown words may "
                    "give the swallow's kind or position. Add them with --words, reword it, or give "
                    "--ignore-markers."
                )


def _found(whole: Pressures, not_wet: Sequence[Mark], notices: list[str]) -> list[Mark]:
    marks = cutting.one_mark_a_swallow(whole, cutting.find_marks(whole, not_wet))
    if not marks:
        raise HrmError(
            "The file marks no swallow, and none was found in its pressures. Check that it starts with the "
            "top sensor, that the upper sphincter is on the catheter, and its unit (--unit)."
        )
    notices.append(
        "The swallows were found from the pressures, not from markers. "
        f"One under {DRY_WITHIN_S} s after the one before is taken as dry, any other as wet."
    )
    return marks
