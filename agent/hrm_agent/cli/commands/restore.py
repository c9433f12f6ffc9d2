from pathlib import Path

import click

from hrm_agent.cli.options import state_options


@click.command()
@click.argument("backup", type=click.Path(path_type=Path))
@state_options
def command(backup: Path, state_dir: Path) -> None:
    """Put a backup in place of the store.

    Stop the agent first. The former store is moved aside, not deleted.
    """
    from hrm_agent.store.backups import restore

    aside, studies = restore(backup, state_dir)
    click.echo(f"Restored to {state_dir}. Studies: {studies}.")
    if aside:
        click.echo(f"The former store is in {aside}. Delete it once you are sure.")
