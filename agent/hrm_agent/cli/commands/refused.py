from pathlib import Path

import click

from hrm_agent.cli.options import state_options
from hrm_agent.errors import HrmError


@click.command()
@click.argument("number", type=click.IntRange(1, 2**62), required=False)
@state_options
def command(number: int | None, state_dir: Path) -> None:
    """List the refused messages, or recover one.

    With a NUMBER from the list, writes that message to standard output as it came.
    """
    from hrm_agent.store.archive import Archive
    from hrm_agent.views.terminal import say

    with Archive(state_dir) as archive:
        if number is None:
            for each in archive.refusals():
                rejected = each.rejected
                ids = "/".join(filter(None, (rejected.study_id, rejected.swallow_id))) or "-"
                when = f"{each.arrived_at.astimezone():%Y-%m-%d %H:%M:%S}"
                say(f"{each.number}  {when}  {each.topic}  {ids}  {rejected.code}: {rejected.message}")
        elif (payload := archive.refused_payload(number)) is not None:
            click.echo(payload, nl=False)
        else:
            raise HrmError(f"No refused message has the number {number}.")
