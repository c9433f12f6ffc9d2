"""Plays a simulated study through a console."""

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
    for number, each in enumerate(study.swallows, 1):
        console.pause(pause_s if number > 1 else 0)
        answer = console.send(wire.receive(study_id, str(number), each.swallow, each.position))
        if isinstance(answer, Rejected):
            raise HrmError(f"The agent refused swallow {number}. {answer.message}")
    if finish:
        console.command(study_id, "finish", swallow_ids=list(range(1, len(study.swallows) + 1)))
    diagnosis = console.diagnosis(study_id)
    if diagnosis:
        terminal.show_diagnosis(diagnosis)
    return diagnosis
