import contextlib
import signal
import socket

import click

from hrm_agent.domain.vocabulary import OUTCOMES, Outcome

_PAUSE_S = 3.0


@click.command()
@click.option(
    "--exit", "then_exit", is_flag=True, help="Play at full speed, and end after the final diagnosis."
)
@click.option("--diagnosis", type=click.Choice(OUTCOMES), default="normal", show_default=True)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True, help="Picks the patient.")
@click.option("--pause", type=click.FloatRange(0, 600), metavar="S", help="Between swallows.  [default: 3]")
@click.option("--http", metavar="HOST:PORT", help="Where the screen listens.  [default: 127.0.0.1:8036]")
def command(then_exit: bool, diagnosis: Outcome, seed: int, pause: float | None, http: str | None) -> None:
    """Play a whole simulated study, with broker, agent and screen.

    Everything stays on loopback, and nothing is kept.
    """
    import logging
    import tempfile
    from concurrent.futures import ThreadPoolExecutor
    from pathlib import Path

    from iotcore import Broker

    from hrm_agent.cli.room import room
    from hrm_agent.console.client import Console
    from hrm_agent.console.playing import play
    from hrm_agent.contract.messages import MAX_MESSAGE_BYTES
    from hrm_agent.errors import HrmError
    from hrm_agent.service import logs
    from hrm_agent.service.settings import Settings, load
    from hrm_agent.simulator import simulate_study
    from hrm_agent.views import terminal

    logs.configure("text", logging.WARNING)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hrm-demo-")))
        flags = {"broker": f"mqtt://127.0.0.1:{port}", "mqtt_version": "3.1.1", "station": "demo"}
        flags |= {"system": "medtronic", "state_dir": str(folder)}
        settings = load(Settings, None, flags | {"http": http}, environment=False)
        stack.enter_context(Broker(port, listen="127.0.0.1", max_payload_size=2 * MAX_MESSAGE_BYTES))
        agent, url = stack.enter_context(room(settings, uncovered=True))
        serving = stack.enter_context(ThreadPoolExecutor(1)).submit(agent.run)
        stack.callback(agent.stop)
        terminal.say(f"Procedure screen: {url}", bold=True)

        study = simulate_study(
            seed, diagnosis, system=settings.system, tests=settings.further_tests, impedance=True
        )
        with Console(settings, terminal.printer()) as console:
            console.wait_for_agent()
            pause_s = pause if pause is not None else 0 if then_exit else _PAUSE_S
            verdict = play(console, "DEMO-1", study, pause_s)
        if not then_exit:
            terminal.say(f"The screen stays up at {url} until you press Ctrl-C.", bold=True)
            serving.result()
        elif verdict is None or verdict.stage != "final":
            raise HrmError("Too few of this patient's swallows counted for a final diagnosis.")
