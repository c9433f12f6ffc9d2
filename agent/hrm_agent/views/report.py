"""A study's report, as one page that needs nothing else."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from hrm_agent.domain.pressures import Pressures
from hrm_agent.domain.vocabulary import SWALLOW_TYPES, Bolus, Position
from hrm_agent.errors import HrmError
from hrm_agent.study.entry import Entry
from hrm_agent.study.protocol import Protocol
from hrm_agent.study.record import Study
from hrm_agent.views import wording
from hrm_agent.views.files import OTHER_FORMATS, file_stem
from hrm_agent.views.measures import MISSING, Measure, fixed, median_of
from hrm_agent.views.plot import Plot
from hrm_agent.views.rendering import STYLES, render_in_pieces
from hrm_agent.views.study import StudyView
from hrm_agent.views.swallow import plot_of


@dataclass(frozen=True)
class _Summary:
    position: Position
    total: int
    measures: list[Measure]
    patterns: dict[str, str]


def render_report(study: Study, pressures: Callable[[str], Pressures], *, notices: Sequence[str] = ()) -> str:
    """`pressures` gives a swallow by its id, and `notices` say what was assumed about a file."""

    def plot(entry: Entry) -> Plot:
        return plot_of(entry, pressures(entry.swallow_id))

    return "".join(report_pieces(study, plot, notices=notices))


def report_pieces(
    study: Study, plot: Callable[[Entry], Plot], *, notices: Sequence[str] = (), served: bool = False
) -> Iterator[str]:
    """A `served` report also links to the screen's other pages."""
    view, criteria = StudyView(study), study.criteria
    return render_in_pieces(
        "report.html",
        study=view,
        summaries=[_summary(view, position) for position in (criteria.primary, criteria.secondary)],
        limits=_limits(view),
        plot_of=plot,
        styles="".join((STYLES / name).read_text("utf-8") for name in ("shared.css", "report.css")),
        now=datetime.now(UTC),
        notices=notices,
        served=served,
    )


def write_report(
    path: Path, study: Study, pressures: Callable[[str], Pressures], *, notices: Sequence[str] = ()
) -> None:
    """Only its owner can read a new file."""
    if path.suffix.lower() in OTHER_FORMATS:
        raise HrmError("The report is an .html file, so name it so. For a PDF, print that file in a browser.")
    page = render_report(study, pressures, notices=notices)
    try:
        with open(
            path, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)
        ) as file:
            file.write(page)
    except OSError as error:
        raise HrmError(f"Cannot write the report to {path}: {error.strerror}.") from None


def file_name(study_id: str) -> str:
    return f"report-{file_stem(study_id)}.html"


def _summary(study: StudyView, position: Position) -> _Summary:
    swallows = study.counted(position)
    measured = [each.measured for each in swallows if each.measured]
    types = Counter(each.type for each in swallows)
    pressurized = Counter(each.pressurization for each in measured)

    def share(count: int) -> str:
        return f"{count} ({count / len(swallows):.0%})" if count else "0" if swallows else MISSING

    patterns = {
        "Resting junction pressure, median (mmHg)": fixed(
            median_of(each.resting_junction_mmhg for each in measured), 1
        ),
        "Sphincter to diaphragm, median (cm)": fixed(median_of(each.hernia_cm for each in measured), 1),
        **{f"{kind.capitalize()} swallows": share(types[kind]) for kind in SWALLOW_TYPES},
        "Panesophageal pressurization": share(pressurized["panesophageal"]),
        "Compartmentalized pressurization": share(pressurized["compartmentalized"]),
    }
    return _Summary(position, len(swallows), study.medians(position), patterns)


def _limits(study: StudyView) -> list[str]:
    record, limits = study.record, study.limits
    for position, count in record.counts.items():
        if count < (needed := record.criteria.needed(position)):
            limits.append(f"{count} of the protocol's {needed} {position} swallows were counted.")
    for position in record.counts:
        sets = {
            str(each.entry.machine.measured.landmarks_cm)
            for each in study.counted(position)
            if each.entry.machine.measured
        }
        if record.landmarks_cm[position] and len(sets) > 1:
            limits.append(
                f"The catheter moved, so the {position} swallows have {len(sets)} sets of landmarks."
            )
    if skipped := [wording.step_name(step, record.criteria) for step in Protocol(record).left_out()]:
        limits.append(f"Skipped: {', '.join(skipped)}.")
    if record.finish_reason:
        limits.append(f"Reason given for finishing: {record.finish_reason}")
    if record.criteria.borrows_supine_cutoff:
        limits.append("No upright IRP cut-off is published for this system, so the supine one is used.")
    noted: dict[str, dict[str, Bolus]] = defaultdict(dict)
    for swallow in study.swallows:
        for note in swallow.entry.reading.notes if swallow.used else ():
            noted[note.message][swallow.id] = swallow.entry.bolus
    for old in record.superseded:
        noted["Replaced by the console; the earlier version stays on record."][old.swallow_id] = old.bolus
    return [*limits, *(wording.about(events, message) for message, events in noted.items())]
