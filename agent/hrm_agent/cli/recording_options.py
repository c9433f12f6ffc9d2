"""The flags for what a file does not say."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from hrm_agent.domain.vocabulary import SYSTEMS
from hrm_agent.recordings.catheters import CATHETERS

_OPTIONS = (
    click.option(
        "--system", type=click.Choice(SYSTEMS), help="Sets the IRP limits. ManoView files imply medtronic."
    ),
    click.option(
        "--sensor-positions",
        "--catheter",
        metavar="CM,...|NAME",
        help=f"Distances from the top sensor, such as 0,2,4,..., or a catheter: {', '.join(CATHETERS)}.",
    ),
    click.option(
        "--positions",
        metavar="PLAN",
        help="The patient's position where the file has none: supine:10,upright:5, or supine for all.",
    ),
    click.option("--ignore-markers", is_flag=True, help="Find the wet swallows from the pressures alone."),
    click.option(
        "--unit",
        type=click.Choice(("mmHg", "kPa", "cmH2O"), case_sensitive=False),
        help="Of the pressures, where the file does not say.  [default: mmHg]",
    ),
    click.option(
        "--words",
        type=click.Path(dir_okay=False, path_type=Path),
        envvar="HRM_WORDS",
        metavar="FILE.toml",
        help="The lab's own words for annotations and columns.",
    ),
)


def recording_options[F: Callable[..., Any]](command: F) -> F:
    """Passes the fields of `recordings.options.Options` by name."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


finish_option = click.option(
    "--finish", is_flag=True, help="End the study with the file: with too few swallows it is then incomplete."
)
