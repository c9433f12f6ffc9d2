"""`hrm-agent analyze`."""

import contextlib
import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hrm_agent.cli.options import models_option
from hrm_agent.cli.recording_options import context_options, finish_option, recording_options
from hrm_agent.domain.vocabulary import POSITIONS
from hrm_agent.errors import HrmError

if TYPE_CHECKING:
    from hrm_agent.analysis import Analysis
    from hrm_agent.export.tables import Tables

_CUTOFF = click.FloatRange(0, min_open=True)
_CHECKED_ONCE = ("system", "sensor_positions", "impedance_positions", "positions", "words")
_OF_ONE_PATIENT = ("dysphagia", "chest_pain", "opioids", "prior_surgery", "confirmed_by")


@click.command("analyze")
@click.argument(
    "paths", metavar="FILE_OR_FOLDER...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@recording_options
@click.option(
    "--primary-position",
    type=click.Choice(POSITIONS),
    help="The position that is diagnosed.  [default: supine]",
)
@click.option("--supine-cutoff-mmhg", type=_CUTOFF, help="Overrides the system's IRP cut-off.")
@click.option("--upright-cutoff-mmhg", type=_CUTOFF, help="Overrides the system's IRP cut-off.")
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE.toml",
    help="A room's settings, whose criteria hold for files of its system.  [default: HRM_CONFIG]",
)
@context_options
@finish_option
@models_option
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON a file.")
@click.option(
    "--report",
    type=click.Path(path_type=Path),
    help="Write the report to this .html file, or one report a file into this folder.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write swallows.csv and studies.csv here. For a folder, without --json: a new hrm-analysis-DATE.",
)
@click.option("--jobs", type=click.IntRange(1), help="Files read at once.  [default: one a core]")
def command(
    paths: tuple[Path, ...],
    as_json: bool,
    report: Path | None,
    out: Path | None,
    jobs: int | None,
    **arguments: Any,
) -> None:
    """Read exported recordings, with no broker.

    Takes Laborie/MMS CSV, ManoView text, plain tables, workbooks and saved studies. A file that cannot be
    read is listed, the others are still read, and the exit status is 1.
    """
    from hrm_agent.analysis import room_criteria
    from hrm_agent.cli.analysis_view import outcomes_with_progress, show_analysis, show_summary, warn
    from hrm_agent.cli.batch import Failure, analyze_all
    from hrm_agent.export.tables import is_table, tables_in
    from hrm_agent.recordings.folders import find_files
    from hrm_agent.recordings.options import Options

    # A mistake is told once, and not for each file.
    Options(**{name: arguments[name] for name in _CHECKED_ONCE})
    room_criteria(arguments["config"], arguments["system"])
    files = [
        path for path in find_files(paths) if path in paths or not (is_table(path) or path.suffix == ".html")
    ]
    if not files:
        raise HrmError("There is no file to read in that folder.")
    survey = any(path.is_dir() for path in paths)
    if (survey or len(files) > 1) and any(arguments[name] is not None for name in _OF_ONE_PATIENT):
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in _OF_ONE_PATIENT)
        raise HrmError(f"These flags describe one patient: {flags}. Give them with one file, and no folder.")
    if report:
        _prepare_report(report, len(files))
    if survey and not out and not as_json:
        out = Path(time.strftime("hrm-analysis-%Y%m%d-%H%M%S"))

    failures, model_notice = [], None
    with tables_in(out) if out else contextlib.nullcontext() as tables:
        outcomes = outcomes_with_progress(
            analyze_all(files, arguments | {"report": report}, jobs), len(files)
        )
        for outcome in outcomes:
            if isinstance(outcome, Failure):
                failures.append(outcome)
                if tables:
                    tables.add_failure(outcome.file, outcome.message)
                continue
            if tables:
                _tabulate(tables, outcome)
            if as_json:
                print(json.dumps(outcome.model_dump(mode="json")), flush=True)
                for notice in outcome.notices:
                    warn(f"{outcome.file}: {notice}")
            elif survey:
                show_summary(outcome)
                model_notice = outcome.diagnosis.model.notice
            else:
                show_analysis(outcome)

    if model_notice:
        click.echo(model_notice)
    if out:
        warn(f"Wrote swallows.csv and studies.csv in {out}")
    if report and len(failures) < len(files):
        warn(f"Wrote {report}")
    for failure in failures:
        warn(f"Error: {failure.file}: {failure.message}")
    if len(files) > 1:
        warn(f"Read {len(files) - len(failures)} of {len(files)} files.")
    if failures:
        raise SystemExit(1)


def _prepare_report(report: Path, files: int) -> None:
    from hrm_agent.views.files import OTHER_FORMATS

    if report.suffix.lower() in (".html", ".htm"):
        if files > 1:
            raise HrmError("For several files, give --report a folder.")
    elif report.suffix.lower() in OTHER_FORMATS and not report.is_dir():
        raise HrmError("--report must be an .html file or a folder. For a PDF, print that file in a browser.")
    else:
        try:
            report.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise HrmError(f"--report must be an .html file or a folder: {error.strerror}.") from None


def _tabulate(tables: Tables, analysis: Analysis) -> None:
    about = {"file": analysis.file, "notices": " ".join(analysis.notices), "report": analysis.report}
    tables.add(analysis.study, about, {each.swallow_id: each.at_s for each in analysis.swallows})
