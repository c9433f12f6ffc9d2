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
    from hrm_agent.store.erasing import Eraser
    from hrm_agent.store.reserve import Reserve
    from hrm_agent.store.writer import Store
    from hrm_agent.study.clock import Moment
    from hrm_agent.views.terminal import plain

    if bool(study_ids) == bool(older_than):
        raise click.UsageError("Name the studies, or give --older-than.")
    now = Moment.now()
    before = now.time - timedelta(days=older_than) if older_than else None
    with Reserve(state_dir).borrowed(), Store(state_dir) as store, Eraser(store, owner=False) as eraser:
        if unknown := eraser.unknown(study_ids):
            raise HrmError(f"The store has no study {plain(', '.join(unknown))}. Nothing was deleted.")
        doomed = eraser.expired(older_than, now) if older_than else sorted(set(study_ids))
        if older_than and not yes and retention.clock_jumped(store, now):
            question = f"The clock has jumped to {now.time:%Y-%m-%d}. Let retention go by that date?"
            click.confirm(question, abort=True)
        if doomed and not yes:
            for folder in eraser.damaged_stores_with(doomed, before):
                click.echo(f"The damaged former store {folder} holds some of this, and will go whole.")
            total = len({*store.study_ids(), *doomed})
            click.confirm(
                f"It is {now.time:%Y-%m-%d}. Delete {len(doomed)} of {total} studies for good?", abort=True
            )
        remarks = eraser.erase(doomed, before)
        if older_than:
            retention.trust_clock(store, now)
    click.echo(f"Studies deleted: {len(doomed)}.")
    for remark in remarks:
        click.echo(remark, err=True)
