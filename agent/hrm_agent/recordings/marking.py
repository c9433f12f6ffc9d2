"""Settles which events a recording has, from its markers, its annotations and its pressures."""

from collections.abc import Sequence

from hrm_agent.chicago.thresholds import DRY_WITHIN_S
from hrm_agent.contract.messages import MAX_SWALLOWS
from hrm_agent.domain.pressures import Pressures
from hrm_agent.domain.vocabulary import BOLUS_NAMES
from hrm_agent.errors import HrmError
from hrm_agent.recordings import cutting, runs, still_tests
from hrm_agent.recordings.annotations import Annotation, Mark, clock, never_begun, swallow_marks
from hrm_agent.recordings.events import Claims, name_events
from hrm_agent.recordings.recording import Recording

_MOST_MARKERS = 5 * MAX_SWALLOWS


def settle_marks(
    recording: Recording, whole: Pressures, ignore_markers: bool, notices: list[str]
) -> tuple[dict[str, Mark], bool]:
    """One mark an event, by its id and in their order, and whether the wet swallows had to be found."""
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

    onsets_s = cutting.find_onsets(whole)
    tests = runs.whole_runs([mark for mark in inside if mark.is_run], onsets_s)
    tests += still_tests.annotated_still_tests(annotations, whole.duration_s, notices)
    marked = Claims(whole, tests, annotations, found=False)
    found = ignore_markers or all(mark.bolus != "wet" or marked.test_of(mark) for mark in inside)
    if found:
        not_wet = [mark for mark in inside if mark.bolus != "wet"]
        marks = _found(whole, cutting.marks_of(onsets_s, not_wet), bool(tests), notices)
    else:
        marks = cutting.one_mark_a_swallow(whole, inside)
        _tell_of_text(recording, annotations, [*inside, *tests], len(inside) - len(marks), notices)

    unannotated = _found_tests(whole, onsets_s, tests, inside, found)
    claims = Claims(whole, [*tests, *unannotated], annotations, found)
    events = name_events(marks, claims, notices)
    if guessed := sum(mark.unmarked for mark in events.values() if not found):
        notices.append(f"Markers whose text was not understood were taken as wet swallows: {guessed}.")
    if unannotated := [each for each in unannotated if each in events.values()]:
        listed = ", ".join(f"{BOLUS_NAMES[m.bolus].lower()} at {clock(m.at_s)}" for m in unannotated)
        notices.append(f"Tests that nobody marked were found from the pressures: {listed}.")
    return {
        name: still_tests.with_its_end(mark, list(events.values()), whole) if mark.is_still else mark
        for name, mark in sorted(events.items(), key=lambda each: each[1].at_s)
    }, found


def _found_tests(
    whole: Pressures, onsets_s: Sequence[float], tests: Sequence[Mark], given: Sequence[Mark], found: bool
) -> list[Mark]:
    """A run at a swallow's mark, or close behind it, is that swallow gone wrong, and no test."""
    seen = runs.whole_runs(runs.found_runs(onsets_s), onsets_s, [each for each in tests if each.is_run])
    swallows = [each for each in given if each.is_one_swallow and not (found and each.bolus == "wet")]
    seen = [
        run
        for run in seen
        if not any(run.at_s - DRY_WITHIN_S <= each.at_s <= run.until_s + cutting.LATE_S for each in swallows)
    ]
    if found and onsets_s and not any(each.bolus == "rest" or each.at_s < onsets_s[0] for each in tests):
        seen += filter(None, [still_tests.found_baseline(whole, onsets_s[0])])
    return sorted(seen, key=lambda each: each.at_s)


def _tell_of_text(
    recording: Recording,
    annotations: Sequence[Annotation],
    marks: Sequence[Mark],
    seconds: int,
    notices: list[str],
) -> None:
    if seconds:
        notices.append(f"Second markers on one swallow were left out: {seconds}.")
    # With no markers to fall back on, a swallow that is annotated in other words would go unseen.
    unknown = len(recording.annotations) - sum(each.understood or each.names_symptom for each in annotations)
    if unknown and not recording.markers_s:
        notices.append(f"Annotations that name no swallow or position were passed over: {unknown}.")
    if ended := never_begun([each for each in marks if not each.is_still], annotations):
        notices.append(f"Annotations that end a swallow that is not marked were passed over: {ended}.")


def _meant(recording: Recording, whole: Pressures) -> list[Annotation]:
    """Text that only may mark a swallow is a remark, unless it is at a marker or a swallow of its own."""
    markers_s, annotations = recording.markers_s, recording.annotations
    loose = {
        each
        for each in annotations
        if (each.passing or each.half_understood) and not any(map(each.covers, markers_s))
    }
    if len(loose.union(each for each in annotations if each.bolus or each.still_test)) > _MOST_MARKERS:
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


def _found(whole: Pressures, seen: Sequence[Mark], has_tests: bool, notices: list[str]) -> list[Mark]:
    marks = cutting.one_mark_a_swallow(whole, seen)
    if not marks and not has_tests:
        raise HrmError(
            "The file marks no swallow, and none was found in its pressures. Check that it starts with the "
            "top sensor, that the upper sphincter is on the catheter, and its unit (--unit)."
        )
    notices.append(
        "The swallows were found from the pressures, not from markers. "
        f"One under {DRY_WITHIN_S} s after the one before is taken as dry, any other as wet."
    )
    return marks
