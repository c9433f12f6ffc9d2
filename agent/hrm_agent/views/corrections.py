"""A correction, in words for the list of them."""

from hrm_agent.contract import messages
from hrm_agent.study.record import Correction, Study
from hrm_agent.views import wording
from hrm_agent.views.rendering import LANDMARK_NAMES


def words(study: Study, correction: Correction) -> str:
    command = correction.command
    if (swallow_id := correction.swallow_id) is not None:
        bolus = study.entries[swallow_id].bolus if swallow_id in study.entries else "wet"
        return f"{wording.event_name(bolus, swallow_id)}: {_of_swallow(correction)}"
    match command:
        case messages.SetLandmark(position=position):
            return f"All {position} swallows: {_of_swallow(correction)}"
        case messages.Start(prior_surgery=prior_surgery):
            return f"Noted: {wording.context({'prior_surgery': prior_surgery})[0]}"
        case messages.SetContext():
            return f"Noted: {', '.join(wording.context(command.context))}"
        case messages.NoteSymptom(symptom=symptom):
            return f"Symptom noted: {wording.SYMPTOM_NAMES[symptom].lower()}"
        case messages.Skip(step=step):
            return f"Skipped: {wording.step_name(step, study.criteria)}"
        case messages.Finish(reason=reason):
            return f"Study finished{_because(reason)}"
        case messages.Confirm(swallow_ids=swallow_ids, reason=reason):
            return f"Confirmed as this patient's{_because(reason)}: {', '.join(swallow_ids)}"
        case messages.Move(swallow_ids=swallow_ids, to_study_id=to_study_id):
            return f"Moved to study {to_study_id}: {', '.join(swallow_ids)}"
        case messages.ReportLost(swallow_id=lost, reason=reason):
            return f"{f'Swallow {lost}' if lost else 'Swallows'} reported lost{_because(reason)}"
    return "Study reopened" if isinstance(command, messages.Reopen) else "Conclusion written"


def _of_swallow(correction: Correction) -> str:
    match correction.command:
        case messages.Choose(action=action, reason=reason):
            return f"{action}d{_because(reason)}"
        case messages.SetPosition(position=position):
            return f"position set to {position}"
        case messages.SetType(type=kind):
            return f"labelled {kind} by a clinician"
        case messages.SetLandmark(landmark=landmark, cm=cm):
            return f"{LANDMARK_NAMES[landmark][1].lower()} moved to {cm:g} cm"
        case other:
            return other.action


def _because(reason: str | None) -> str:
    return f" ({reason})" if reason else ""
