"""`hrm-agent export`."""

import json
from collections.abc import Iterable
from pathlib import Path

import click

from hrm_agent.cli.options import state_options
from hrm_agent.errors import HrmError


@click.command("export")
@click.argument("study_ids", metavar="[STUDY_ID]...", nargs=-1)
@state_options
@click.option(
    "--format",
    "layout",
    type=click.Choice(["csv", "fhir", "study"]),
    default="csv",
    show_default=True,
    help="csv: swallows.csv and studies.csv. fhir: a FHIR R4 bundle a study. "
    "study: a file a study with its pressures and corrections, for analyze and replay.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="hrm-export",
    show_default=True,
    help="The folder to write to.",
)
def command(study_ids: tuple[str, ...], state_dir: Path, layout: str, out: Path) -> None:
    """Write stored studies as tables, as FHIR or as files of their own.

    With no STUDY_ID it writes them all. The agent may keep running.
    """
    from hrm_agent.export.fhir import fhir_bundle
    from hrm_agent.export.tables import tables_in
    from hrm_agent.recordings import saved
    from hrm_agent.store.archive import Archive
    from hrm_agent.views.files import file_stem, private_file
    from hrm_agent.views.terminal import plain

    def write(name: str, lines: Iterable[str]) -> None:
        with private_file(out / name) as file:
            file.writelines(f"{line}\n" for line in lines)

    with Archive(state_dir) as archive:
        stored = archive.study_ids()
        if unknown := set(study_ids).difference(stored):
            raise HrmError(plain(f"The store has no study {', '.join(sorted(unknown))}."))
        wanted = list(dict.fromkeys(study_ids)) or stored
        # The running agent may delete an old study meanwhile.
        studies = filter(None, map(archive.study, wanted))
        if layout == "csv":
            with tables_in(out) as tables:
                for study in studies:
                    tables.add(study, {"opened_at": study.opened.time.isoformat(timespec="seconds")})
        elif layout == "fhir":
            for study in studies:
                write(f"{file_stem(study.study_id)}.fhir.json", [json.dumps(fhir_bundle(study))])
        else:
            for study in studies:
                write(
                    f"{file_stem(study.study_id)}.jsonl",
                    saved.lines(study, archive.history(study.study_id)),
                )
    click.echo(f"Wrote {len(wanted)} {'study' if len(wanted) == 1 else 'studies'} to {out}")
