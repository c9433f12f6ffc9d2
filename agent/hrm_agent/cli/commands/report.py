from pathlib import Path

import click

from hrm_agent.cli.options import state_options
from hrm_agent.errors import HrmError


@click.command()
@click.argument("study_id", metavar="STUDY")
@click.option(
    "-o",
    "--output",
    "--out",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Where to write it, or - for standard output.  [default: report-STUDY.html]",
)
@state_options
def command(study_id: str, output: Path | None, state_dir: Path) -> None:
    """Write a stored study's report as one HTML file.

    The file needs nothing else, and prints on A4 and Letter. The agent may be running or not.
    """
    from hrm_agent.store.archive import Archive
    from hrm_agent.views.report import file_name, render_report, write_report

    with Archive(state_dir) as archive:
        study = archive.study(study_id)
        if study is None:
            raise HrmError(f"There is no study {study_id!r} in {state_dir}.")
        if output == Path("-"):
            click.echo(render_report(study, archive.pressures(study)).encode())
            return
        output = output or Path(file_name(study_id))
        write_report(output, study, archive.pressures(study))
    click.echo(output)
