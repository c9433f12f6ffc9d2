"""Prints the analysis of a file for a physician."""

import sys
from collections.abc import Iterable, Iterator

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from hrm_agent.analysis import Analysis, TimedResult
from hrm_agent.domain.vocabulary import Bolus
from hrm_agent.recordings.annotations import clock
from hrm_agent.views import further, wording
from hrm_agent.views.terminal import describe_test, plain, say, show_diagnosis
from hrm_agent.views.wording import fixed, readings

_HEAD = (
    ("", "", "", "", "Measured", "IRP", "DCI", "DL", "Break", "", "Learned", "IRP"),
    (
        "#",
        "Time",
        "Position",
        "Counted",
        "type",
        "mmHg",
        "mmHg.s.cm",
        "s",
        "cm",
        "Pressurization",
        "type",
        "mmHg",
    ),
)
_NUMBER_COLUMNS = (0, 1, 5, 6, 7, 8, 11)
_PROGRESS_LINES = 10


def warn(text: str) -> None:
    print(plain(text), file=sys.stderr)


def show_analysis(analysis: Analysis) -> None:
    study = analysis.study
    say(f"{analysis.file}: study {study.study_id}, {study.criteria.system}", bold=True)
    say(_criteria(analysis))
    for notice in analysis.notices:
        say(notice, fg="yellow")
    swallows = [each for each in analysis.swallows if each.test is None]
    rows = [*_HEAD, *map(_row, swallows)]
    cleared = [further.clearance(each.measured) for each in swallows]
    if any(cleared):
        cells = ["Bolus", "cleared", *(each[0].text if each else "-" for each in cleared)]
        rows = [(*row, cell) for row, cell in zip(rows, cells, strict=True)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    click.echo()
    for row in rows:
        aligned = (
            cell.rjust(width) if column in _NUMBER_COLUMNS else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        click.echo("  ".join(aligned).rstrip())
    click.echo()
    if tests := [each for each in analysis.swallows if each.test]:
        for test in tests:
            say(f"{clock(test.at_s):>5}  {describe_test(test)}")
        click.echo()

    noted: dict[str, dict[str, Bolus]] = {}
    for result in analysis.swallows:
        for note in wording.warnings(result):
            noted.setdefault(note.message, {})[result.swallow_id] = result.bolus
    for message, events in noted.items():
        click.echo(plain(wording.about(events, message)))
    # The diagnosis says this itself where it gives a share.
    if analysis.diagnosis.support.bolus_cleared_share is None and any(
        further.clearance(each.measured) for each in analysis.swallows
    ):
        click.echo(wording.UNTESTED_IMPEDANCE)
    show_diagnosis(analysis.diagnosis)
    click.echo()


def show_summary(analysis: Analysis) -> None:
    """One line: a physician's conclusion, the headline, and both readings."""
    diagnosis = analysis.diagnosis
    current = diagnosis.conclusion and not diagnosis.conclusion_stale
    parts = [f"physician: {diagnosis.conclusion}"] if current else []
    if diagnosis.headline:
        parts.append(wording.headline(diagnosis))
    if diagnosis.needs_review:
        parts.append(f"NEEDS REVIEW ({', '.join(reason.code for reason in diagnosis.review_reasons)})")
    counted = sum(diagnosis.counts.values())
    tests = sum(each.test is not None for each in analysis.swallows)
    parts.append(f"{diagnosis.stage}, {counted} of {len(analysis.swallows) - tests} swallows counted")
    parts += [f"{tests} further test{'s' * (tests > 1)}"] if tests else []
    parts += [f"{each.title}: {each.name}" for each in readings(diagnosis) if each.value] or ["no diagnosis"]
    print(plain(" ".join([f"{analysis.file}: {'; '.join(parts)}.", _criteria(analysis), *analysis.notices])))


def _criteria(analysis: Analysis) -> str:
    used = analysis.criteria
    return (
        f"IRP cut-offs: {used.supine_cutoff_mmhg:g} mmHg supine, {used.upright_cutoff_mmhg:g} mmHg upright. "
        f"Primary position: {used.primary_position}."
    )


def outcomes_with_progress[T](outcomes: Iterable[T], total: int) -> Iterator[T]:
    """A bar on a terminal, and an occasional line elsewhere."""
    console = Console(stderr=True)
    if total > 1 and console.is_terminal:
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
            yield from bar.track(outcomes, total, description="Reading")
        return
    for done, outcome in enumerate(outcomes, 1):
        yield outcome
        if done < total and done % max(total // _PROGRESS_LINES, 1) == 0:
            warn(f"{done}/{total} files done")


def _row(result: TimedResult) -> tuple[str, ...]:
    measured, learned = result.measured, result.learned
    why_not = result.bolus if result.bolus != "wet" else "no"
    cells = [
        plain(result.swallow_id),
        clock(result.at_s),
        result.position,
        "yes" if result.counted else why_not,
    ]
    if measured:
        kind = f"{result.clinician_type} (clinician)" if result.clinician_type else measured.type
        values = (measured.irp_mmhg, measured.dci, measured.dl_s, measured.shown_break_cm)
        numbers = map(fixed, values, (1, 0, 1, 1), strict=True)
        cells += [kind, *numbers, measured.pressurization]
        cells += [learned.type, fixed(learned.irp_mmhg)] if learned else []
    return (*cells, *["-"] * (len(_HEAD[0]) - len(cells)))
