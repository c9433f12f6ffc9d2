from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hrm_agent.cli.options import broker_options
from hrm_agent.domain.notes import TestFault
from hrm_agent.domain.vocabulary import (
    FURTHER_STEPS,
    OUTCOME_NAMES,
    OUTCOMES,
    SYSTEMS,
    FurtherStep,
    Outcome,
    System,
)
from hrm_agent.errors import HrmError

if TYPE_CHECKING:
    from hrm_agent.broker.settings import BrokerSettings
    from hrm_agent.recordings.writing import Layout


@click.command()
@click.option("--diagnosis", type=click.Choice(OUTCOMES), help="[default: drawn from a clinic's case mix]")
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True, help="Picks the patient.")
@click.option("--system", type=click.Choice(SYSTEMS), help="[default: the agent's, or medtronic for a file]")
@click.option("--supine", type=click.IntRange(1, 100), default=10, show_default=True, help="Swallows.")
@click.option("--upright", type=click.IntRange(0, 100), default=5, show_default=True, help="Swallows.")
@click.option("--tests", default="", metavar="all|STEP,...", help="Further tests, such as baseline,drink.")
@click.option("--impedance", is_flag=True, help="Record impedance too.")
@click.option("--sensor-positions", default="solid-state-36", show_default=True, metavar="CATHETER|CM,...")
@click.option("--sample-rate", type=click.FloatRange(10, 500), default=100, show_default=True, metavar="HZ")
@click.option("--fault", "faults", multiple=True, metavar="N:CODE", help="Spoil a swallow, as in 3:cough.")
@click.option("--study-id", help="[default: a new one]")
@click.option("--pause", type=click.FloatRange(0, 600), default=0, metavar="S", help="Between swallows.")
@click.option("--finish", is_flag=True, help="Send `finish` after the last swallow.")
@click.option(
    "--save", type=click.Path(path_type=Path), metavar="FILE", help="Write an export; use no broker."
)
@click.option(
    "--layout", type=click.Choice(["table", "manoview", "laborie"]), default="table", show_default=True
)
@click.option("--no-markers", is_flag=True, help="Leave the swallows unmarked in the export.")
@broker_options
def command(
    broker: BrokerSettings,
    diagnosis: Outcome | None,
    seed: int,
    system: System | None,
    supine: int,
    upright: int,
    tests: str,
    impedance: bool,
    sensor_positions: str,
    sample_rate: float,
    faults: tuple[str, ...],
    study_id: str | None,
    pause: float,
    finish: bool,
    save: Path | None,
    layout: Layout,
    no_markers: bool,
) -> None:
    """Publish a simulated study, or save it as an export."""
    import uuid

    import numpy as np

    from hrm_agent import simulator
    from hrm_agent.console.client import Console
    from hrm_agent.console.playing import play
    from hrm_agent.contract.messages import MAX_SENSORS, MIN_SENSORS
    from hrm_agent.recordings import catheters
    from hrm_agent.views import terminal

    catheter_cm = np.array(catheters.sensor_positions(sensor_positions))
    if not (MIN_SENSORS <= len(catheter_cm) <= MAX_SENSORS and 24 <= catheter_cm[-1] <= 100):
        raise HrmError(
            f"A simulated catheter needs {MIN_SENSORS} to {MAX_SENSORS} sensors over 24 to 100 cm."
        )
    steps = list(FURTHER_STEPS) if tests == "all" else tests.replace(",", " ").split()
    if not set(steps) <= set(FURTHER_STEPS):
        raise HrmError(f"--tests takes all, or some of {', '.join(FURTHER_STEPS)}.")
    patient: dict[str, Any] = {
        "catheter_cm": catheter_cm,
        "sample_rate_hz": sample_rate,
        "supine": supine,
        "upright": upright,
        "tests": steps,
        "impedance": impedance,
    }
    if save:
        from hrm_agent.recordings.writing import write_recording

        if faults:
            raise HrmError("--fault spoils published swallows, and cannot be used with --save.")
        whole = simulator.simulate_recording(seed, diagnosis, system=system or "medtronic", **patient)
        write_recording(save, whole.recording, layout, [] if no_markers else whole.marks)
        terminal.say(f"Saved {save}: {OUTCOME_NAMES[whole.outcome]}, on {whole.system}.")
        return

    spoilt = {}
    spoilt_tests: dict[FurtherStep, TestFault] = {}
    possible = {step: code for step, code in simulator.TEST_FAULTS.items() if step in steps}
    for which, _, code in (fault.partition(":") for fault in faults):
        if which.isdecimal() and 1 <= int(which) <= supine + upright and code in simulator.FAULTS:
            spoilt[int(which) - 1] = code
        elif (which, code) in possible.items():
            spoilt_tests |= {step: fault for step, fault in possible.items() if step == which}
        else:
            also = "".join(f" Or give {step}:{fault}." for step, fault in possible.items())
            raise HrmError(
                f"--fault takes a swallow's number, a colon, and one of {', '.join(simulator.FAULTS)}.{also}"
            )
    with Console(broker, terminal.printer()) as console:
        agent = console.wait_for_agent()
        study = simulator.simulate_study(
            seed, diagnosis, system=system or agent.system, faults=spoilt, test_faults=spoilt_tests, **patient
        )
        play(console, study_id or f"SIM-{uuid.uuid4().hex[:8]}", study, pause, finish)
