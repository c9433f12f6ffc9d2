from pathlib import Path
from typing import Any

import click

from hrm_agent.cli.options import agent_options, no_restart
from hrm_agent.errors import HrmError


@click.command()
@click.option("--offline", is_flag=True, help="Leave out the broker.")
@agent_options
def command(config: Path | None, flags: dict[str, Any], offline: bool) -> None:
    """Test the config, models, store and broker.

    Takes the settings of `run`, changes nothing, and is safe during a study.
    """
    from hrm_agent.service.settings import Settings, load

    with no_restart():
        settings = load(Settings, config, flags)

    from hrm_agent.service import checks

    failed = False
    for check in (checks.config, checks.models, checks.store, *([] if offline else [checks.broker])):
        try:
            click.echo(f"{click.style('ok  ', 'green')}  {check.__name__:<6}  {check(settings)}")
        except HrmError as error:
            click.echo(f"{click.style('FAIL', 'red')}  {check.__name__:<6}  {error}")
            failed = True
    raise SystemExit(int(failed))
