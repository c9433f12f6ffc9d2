"""The flags for what a file does not say."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, get_args

import click

from hrm_agent.domain.vocabulary import SYSTEMS, ConfirmingTest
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
        "--impedance-positions",
        metavar="CM,...",
        help="The middle of each impedance channel, top first, measured like the sensors: 1,3,5,...",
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
_CONTEXT = (
    click.option("--dysphagia/--no-dysphagia", default=None, help="Whether the patient complains of it."),
    click.option("--chest-pain/--no-chest-pain", default=None, help="Whether the patient complains of it."),
    click.option("--opioids/--no-opioids", default=None, help="Whether the patient takes them."),
    click.option(
        "--prior-surgery/--no-prior-surgery",
        default=None,
        help="Foregut surgery or dilation, before the study.",
    ),
    click.option(
        "--confirmed-by",
        type=click.Choice(get_args(ConfirmingTest), case_sensitive=False),
        help="The test that showed an obstruction.",
    ),
)


def recording_options[F: Callable[..., Any]](command: F) -> F:
    """Passes the fields of `recordings.options.Options` by name."""
    return _with(_OPTIONS, command)


def context_options[F: Callable[..., Any]](command: F) -> F:
    """Passes the fields of `set_context` by name, with None for what is not known."""
    return _with(_CONTEXT, command)


def _with[F: Callable[..., Any]](options: Sequence[Callable[[F], F]], command: F) -> F:
    for option in reversed(options):
        command = option(command)
    return command


finish_option = click.option(
    "--finish", is_flag=True, help="End the study with the file: with too few swallows it is then incomplete."
)
