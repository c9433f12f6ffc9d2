"""The `hrm-agent` command."""

import importlib
import os
import pkgutil

import click

from hrm_agent.cli import commands
from hrm_agent.errors import HrmError


class PlainErrors(click.Group):
    """Prints an error that is the user's to mend as one message, with no traceback."""

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except HrmError as error:
            raise click.ClickException(str(error)) from None


class _Commands(PlainErrors):
    """Loads only the subcommand that was asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="hrm-agent")
def main() -> None:
    """Read esophageal manometry while it happens. Research software, not a medical device."""
    # A swallow's matrices are small: thread pools only add latency, and spin while idle.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
