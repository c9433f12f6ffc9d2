from pathlib import Path

import click

from hrm_agent.cli.options import room_options


@click.command()
@click.argument("backup", type=click.Path(path_type=Path))
@click.option(
    "--from-station", metavar="NAME", help="Take the backup of this station, though it seems another room's."
)
@room_options
def command(backup: Path, from_station: str | None, state_dir: Path, station: str | None) -> None:
    """Put a backup in place of the store.

    Stop the agent first. The former store is moved aside, not deleted.
    """
    from hrm_agent.store.restoring import restore

    aside, studies = restore(backup, state_dir, station, from_station)
    click.echo(f"Restored to {state_dir}. Studies: {studies}.")
    if aside:
        click.echo(f"The former store is in {aside}. Delete it once you are sure.")
        click.echo(
            "If it is damaged, it goes whole when one of its studies is deleted. To keep it, move it away."
        )
