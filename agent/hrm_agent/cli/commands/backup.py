import signal
from pathlib import Path

import click

from hrm_agent.cli.options import state_options
from hrm_agent.errors import HrmError


@click.command()
@click.argument("destination", type=click.Path())
@state_options
def command(destination: str, state_dir: Path) -> None:
    """Copy the store to one file, even during a study.

    DESTINATION is a new file, or a folder in which to make one.
    """
    from hrm_agent.store.backups import back_up

    if destination.endswith("/") and not Path(destination).is_dir():
        raise HrmError(f"There is no folder {destination}. Make it, or mount its disk.")
    for each in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(each) is signal.SIG_DFL:
            signal.signal(each, signal.default_int_handler)  # So that the partial copy is removed.
    file, studies = back_up(state_dir, Path(destination))
    click.echo(f"Backed up to {file}. Studies: {studies}.")
