"""Plays a simulated study through a console."""

from collections import Counter

from hrm_agent.console.client import Console
from hrm_agent.contract import wire
from hrm_agent.contract.messages import Diagnosis, Rejected
from hrm_agent.domain.vocabulary import OUTCOME_NAMES
from hrm_agent.errors import HrmError
from hrm_agent.simulator import SimulatedStudy
from hrm_agent.views import terminal


def play(
    console: Console, study_id: str, study: SimulatedStudy, pause_s: float, finish: bool = False
) -> Diagnosis | None:
    terminal.say(
        f"Study {study_id}: a simulated patient with {OUTCOME_NAMES[study.outcome]}, on {study.system}."
    )
    swallow_ids: list[str] = []
    sent: Counter[str] = Counter()
    for each in study.events:
        console.pause(pause_s if swallow_ids else 0)
        sent[each.bolus] += 1
        swallow_ids.append(str(sent["wet"]) if each.bolus == "wet" else f"{each.bolus}-{sent[each.bolus]}")
        answer = console.send(
            wire.receive(study_id, swallow_ids[-1], each.swallow, each.position, each.bolus)
        )
        if isinstance(answer, Rejected):
            raise HrmError(f"The agent refused swallow {swallow_ids[-1]}. {answer.message}")
    if finish:
        console.command(study_id, "finish", swallow_ids=swallow_ids)
    diagnosis = console.diagnosis(study_id)
    if diagnosis:
        terminal.show_diagnosis(diagnosis)
    return diagnosis
