from datetime import timedelta
from pathlib import Path

import click

from hrm_agent.cli.options import state_options
from hrm_agent.errors import HrmError


@click.command()
@click.argument("study_ids", nargs=-1, metavar="[STUDY]...")
@click.option(
    "--older-than", type=click.IntRange(1, 36500), metavar="DAYS", help="All unchanged for this long."
)
@click.option("--yes", is_flag=True, help="Do not ask first.")
@state_options
def command(study_ids: tuple[str, ...], older_than: int | None, yes: bool, state_dir: Path) -> None:
    """Delete studies, with their pressures, for good."""
    from hrm_agent.store import retention
    from hrm_agent.store.writer import Store
    from hrm_agent.study.clock import Moment
    from hrm_agent.views.terminal import plain

    if bool(study_ids) == bool(older_than):
        raise click.UsageError("Name the studies, or give --older-than.")
    now = Moment.now()
    with Store(state_dir) as store:
        if unknown := sorted(set(study_ids) - {*store.study_ids(), *store.refused_study_ids()}):
            raise HrmError(f"The store has no study {plain(', '.join(unknown))}. Nothing was deleted.")
        doomed = retention.expired(store, older_than, now) if older_than else sorted(set(study_ids))
        if older_than and not yes and retention.clock_jumped(store, now):
            question = f"The clock has jumped to {now.time:%Y-%m-%d}. Let retention go by that date?"
            click.confirm(question, abort=True)
        if doomed and not yes:
            question = f"It is {now.time:%Y-%m-%d}. Delete {len(doomed)} of {store.count()} studies for good?"
            click.confirm(question, abort=True)
        retention.delete_studies(store, doomed, now.time - timedelta(days=older_than) if older_than else None)
        if older_than:
            retention.trust_clock(store, now)
    click.echo(f"Studies deleted: {len(doomed)}.")
