"""The line that the nurse reads from across the room."""

from dataclasses import dataclass

from hrm_agent.chicago.thresholds import INTERVAL_S
from hrm_agent.contract.messages import Rejected
from hrm_agent.domain.vocabulary import Position
from hrm_agent.study.clock import Moment
from hrm_agent.study.progress import progress
from hrm_agent.views.study import StudyView

_REFUSAL_SHOWN_S = 300


@dataclass(frozen=True)
class Guide:
    step: str
    detail: str
    attention: bool = False
    position: Position | None = None
    """Of the next swallow, while one is wanted."""
    offer_finish: bool = False
    explains: str | None = None
    """The id of the swallow whose first note stands in `detail`."""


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
        step, what = guide.step, "A command from the console was refused"
    else:
        step = "not received: check the console"
        what = (
            f"Swallow {rejected.swallow_id} was refused" if rejected.swallow_id else "A message was refused"
        )
    if rejected.study_id and (study is None or rejected.study_id != study.id):
        what += f" in study {rejected.study_id}"
    return Guide(step, f"{what}. {rejected.message}", True, guide.position, guide.offer_finish)


def _protocol(study: StudyView | None) -> Guide:
    if study is None:
        return Guide("waiting for the console", "The first swallow opens the study.")
    record = study.record
    if not record.closed and record.closed_by(Moment.now()):
        return Guide("study closed", "It stood idle for too long. Reopen it, or start a new one.")
    told, latest = progress(record), study.latest
    spoilt, explains = False, None
    if told.next_position is None:
        detail = f"Counted: {study.tally}."
    else:
        detail = f"One wet swallow, {told.next_position}, {INTERVAL_S} s after the last."
    if latest and not latest.entry.counted and latest.entry.choice != "exclude":
        spoilt = latest.entry.held or (latest.entry.bolus == "wet" and not told.closed)
        if spoilt or not told.closed:
            detail = f"Swallow {latest.id} does not count. {latest.notes[0].message}"
            explains = latest.id
    if record.suspects and explains is None:
        spoilt, detail = (
            True,
            "Some swallows may be another patient's. Compare the study id with the console's.",
        )
    return Guide(told.next_step, detail, spoilt, told.next_position, told.offer_finish, explains)
