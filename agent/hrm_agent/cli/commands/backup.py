from pathlib import Path

import click

from hrm_agent.cli.options import state_options


@click.command()
@click.argument("destination", type=click.Path(path_type=Path))
@state_options
def command(destination: Path, state_dir: Path) -> None:
    """Copy the store to one file, even during a study.

    DESTINATION is a new file, or a folder in which to make one.
    """
    from hrm_agent.service.backups import back_up

    file, studies = back_up(state_dir, destination)
    click.echo(f"Backed up to {file}. Studies: {studies}.")
