import os
import signal
from pathlib import Path
from typing import Any

import click

from hrm_agent.cli.options import agent_options, no_restart


@click.command()
@agent_options
def command(config: Path | None, flags: dict[str, Any]) -> None:
    """Serve one procedure room.

    Every flag is also a key of the config file and an HRM_* variable: --state-dir is state_dir and
    HRM_STATE_DIR. A flag wins over a variable, and a variable over the file.
    """
    from hrm_agent.service import logs
    from hrm_agent.service.settings import Settings, load
    from hrm_agent.store.database import StoreUnavailable

    with no_restart(but_for=StoreUnavailable):
        settings = load(Settings, config, flags)
        logs.configure(settings.log_format)
        os.umask(0o077)

        from hrm_agent.cli.room import room

        with room(settings) as (agent, _):
            for each in (signal.SIGINT, signal.SIGTERM):
                signal.signal(each, lambda *_: agent.stop())
            agent.run()
