"""The line that the nurse reads from across the room."""

from dataclasses import dataclass, replace

from hrm_agent.chicago.thresholds import BASELINE_S, INTERVAL_S, LEG_RAISE_S, RUN_SWALLOWS
from hrm_agent.contract.messages import PlannedStep, Progress, Rejected
from hrm_agent.domain.notes import NoteCode
from hrm_agent.domain.vocabulary import Bolus
from hrm_agent.study.clock import Moment
from hrm_agent.study.progress import progress
from hrm_agent.views.study import StudyView
from hrm_agent.views.swallow import SwallowView

_REFUSAL_SHOWN_S = 300
_INSTRUCTIONS: dict[Bolus, str] = {
    "wet": f"One wet swallow, {{position}}, {INTERVAL_S} s after the last.",
    "rest": f"Baseline, {{position}}: {BASELINE_S} s of quiet breathing, with no swallowing or talking.",
    "mrs": f"Rapid swallows, {{position}}: {RUN_SWALLOWS} swallows of 2 mL, 2 to 3 s apart, then no more.",
    "rdc": "Rapid drink, {position}: 200 mL of water through a straw, as quickly as the patient can.",
    "solid": "Solids, {position}: one mouthful at a time, chewed well and swallowed once.",
    "leg_raise": f"Leg raise, {{position}}: a leg held up straight for {LEG_RAISE_S} s, with no swallowing.",
}
_LASTING: tuple[NoteCode, ...] = ("catheter_position", "sensors_failed", "sensor_order", "duplicate")
"""These would spoil the next event too."""


@dataclass(frozen=True)
class Guide:
    step: str
    detail: str
    attention: bool = False
    steps: tuple[PlannedStep, ...] = ()
    """The protocol, while the study is open."""
    ready: bool = False
    """Only the wait after the last swallow stands before the next step."""
    offer_finish: bool = False
    explains: str | None = None
    """The id of the swallow whose first note `detail` stands for."""

    @property
    def next(self) -> PlannedStep | None:
        return next((each for each in self.steps if each.state == "next"), None)


def next_step(study: StudyView | None, refusal: tuple[Rejected, Moment] | None) -> Guide:
    guide = _protocol(study)
    # A swallow that the study kept speaks for itself.
    if refusal is None or (study and refusal[0].kept_as and refusal[0].study_id == study.id):
        return guide
    (rejected, at), now = refusal, Moment.now()
    age_s = now.seconds_since(at)
    if age_s > _REFUSAL_SHOWN_S or (study and age_s > now.seconds_since(study.record.opened)):
        return guide
    if rejected.command_id is not None:
        if guide.attention:  # What to do about a spoilt swallow comes first.
            return guide
        what = "A command from the console was refused"
    else:
        guide = replace(guide, step="not received: check the console", ready=False)
        what = (
            f"Swallow {rejected.swallow_id} was refused" if rejected.swallow_id else "A message was refused"
        )
    if rejected.study_id and (study is None or rejected.study_id != study.id):
        what += f" in study {rejected.study_id}"
    return replace(guide, detail=f"{what}. {rejected.message}", attention=True, explains=None)


def _protocol(study: StudyView | None) -> Guide:
    if study is None:
        return Guide("waiting for the console", "The first swallow opens the study.")
    record = study.record
    if not record.closed and record.closed_by(Moment.now()):
        return Guide("study closed", "It stood idle for too long. Reopen it, or start a new one.")
    told, latest = progress(record), study.latest
    steps = () if told.closed else tuple(told.steps)
    guide = Guide(told.next_step, f"Counted: {study.tally}.", False, steps, told.ready, told.offer_finish)
    if wanted := guide.next:
        guide = replace(guide, detail=_INSTRUCTIONS[wanted.bolus].format(position=wanted.position))
    if latest and not latest.used and latest.entry.choice != "exclude":
        guide = _after_unused(guide, latest, told)
    if record.suspects and guide.explains is None:
        detail = "Some swallows may be another patient's. Compare the study id with the console's."
        return replace(guide, detail=detail, attention=True, ready=False)
    return guide


def _after_unused(guide: Guide, latest: SwallowView, told: Progress) -> Guide:
    """Its advice takes the place of the instruction only where there is something to repeat or mend."""
    entry, note = latest.entry, latest.notes[0]
    if told.closed and not entry.held:
        return guide
    verdict = f"{latest.name} {'cannot be used' if latest.is_test else 'does not count'}"
    if entry.held or _still_wanted(latest, told):
        return replace(guide, detail=f"{verdict}. {note.message}", attention=True, explains=latest.id)
    if note.code in _LASTING:
        return replace(guide, detail=f"{verdict}. {guide.detail}", attention=True, ready=False)
    if entry.bolus == "dry":
        return replace(guide, detail=f"{verdict}, as it was dry. {guide.detail}", explains=latest.id)
    return replace(guide, detail=f"{verdict}, and need not be repeated. {guide.detail}", explains=latest.id)


def _still_wanted(latest: SwallowView, told: Progress) -> bool:
    bolus, position = latest.entry.bolus, latest.entry.position
    unfinished = [each for each in told.steps if each.bolus == bolus and each.state in ("next", "open")]
    # A test may have been spoilt by the very position that it was done in.
    return any(each.position == position or (latest.is_test and each.state == "next") for each in unfinished)
