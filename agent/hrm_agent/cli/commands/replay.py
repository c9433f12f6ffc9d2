"""`hrm-agent replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hrm_agent.cli.options import broker_options
from hrm_agent.cli.recording_options import finish_option, recording_options

if TYPE_CHECKING:
    from hrm_agent.broker.settings import BrokerSettings


@click.command("replay")
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@broker_options
@recording_options
@finish_option
@click.option("--study-id", help="Publish FILE under this id.  [default: a digest of its pressures]")
@click.option(
    "--watch",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Publish each export in this folder once it is complete, and corrections to it, until stopped.",
)
@click.option(
    "--settle",
    "settle_s",
    type=click.FloatRange(0),
    default=5,
    show_default=True,
    help="Seconds for which a watched file must stay unchanged.",
)
@click.option(
    "--ledger",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where --watch notes what it has published.  [default: in your configuration folder]",
)
def command(
    file: Path | None,
    broker: BrokerSettings,
    finish: bool,
    study_id: str | None,
    watch: Path | None,
    settle_s: float,
    ledger: Path | None,
    **said: Any,
) -> None:
    """Act as a console: publish the swallows of a recording and print the answers."""
    if bool(file) == bool(watch) or (watch and study_id):
        raise click.UsageError("Give either FILE, with or without --study-id, or --watch FOLDER.")

    from hrm_agent.console.replay import keep_publishing, publish
    from hrm_agent.recordings.ledger import Ledger, digest
    from hrm_agent.recordings.options import Options
    from hrm_agent.recordings.studies import read_study, with_id
    from hrm_agent.recordings.watch import Watcher

    options = Options(**said)
    if file:
        study = read_study(file, options)
        publish(with_id(study, study_id) if study_id else study, broker, finish)
    elif watch:
        route = digest(f"{watch.resolve()} {broker.station}")
        ledger = ledger or Path(click.get_app_dir("hrm-agent"), f"published-{route}")
        keep_publishing(Watcher(watch, options, Ledger(ledger), settle_s), broker, finish)
