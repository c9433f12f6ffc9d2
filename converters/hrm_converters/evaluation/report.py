"""Shows an evaluation on the terminal, as JSON, and as one self-contained HTML page."""

import base64
import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import pydantic_core
import rich.box
import rich.console
import rich.table

from hrm_agent.domain.pressures import Array
from hrm_converters.evaluation.answers import Answers
from hrm_converters.evaluation.tables import Comparison, Matrix, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Report:
    caveats: list[str]
    """What was scored, on what, and what that does not show."""
    tables: list[Table]
    comparison: Comparison | None
    outcomes: list[Matrix]

    def print(self) -> None:
        console = rich.console.Console(markup=False, emoji=False, highlight=False)
        if not console.is_terminal:
            console.width = 200
        for table in self.tables:
            console.print(_as_list(table) if table.prose else _as_grid(table), soft_wrap=table.prose)
            if table.note:
                console.print(f"  {table.note}", soft_wrap=True)
        console.print("\n" + "\n".join(self.caveats), soft_wrap=True)

    def json(self) -> str:
        content = {"caveats": self.caveats, "tables": {table.title: table.rows for table in self.tables}}
        return json.dumps(json.loads(pydantic_core.to_json(content, inf_nan_mode="null")), indent=1)

    def html(self) -> str:
        source = (Path(__file__).parent / "report.html").read_text()
        sections: list[tuple[str, list[Matrix], str | None]] = []
        if self.outcomes:
            sections.append(("Confusion matrices: outcomes", self.outcomes, None))
        if comparison := self.comparison:
            sections += [
                (
                    f"Confusion matrices and agreement: {name}",
                    comparison.matrices(said),
                    _charts(comparison, said),
                )
                for name, said in comparison.readers.items()
            ]
        return jinja2.Environment(autoescape=True).from_string(source).render(report=self, sections=sections)


def _as_grid(table: Table) -> rich.table.Table:
    grid = rich.table.Table(table.title, *table.columns, box=rich.box.SIMPLE_HEAD)
    for row in table.rows:
        grid.add_row(row, *(table.text(row, column) for column in table.columns))
    return grid


def _as_list(table: Table) -> str:
    """Columns of names and sentences would not fit a terminal."""
    lines = ["", f"  {table.title}: {len(table.rows)}"]
    for row, cells in table.rows.items():
        lines += [f"    {row}", *(f"      {column:12} {cell}" for column, cell in cells.items())]
    return "\n".join(lines)


def _charts(comparison: Comparison, said: Answers) -> str | None:
    """As a PNG, where there are labels for either chart."""
    from matplotlib.figure import Figure

    true_mmhg, said_mmhg = comparison.pairs(said, "irp_mmhg")
    early = said.early if comparison.known["diagnosis"].any() else {}
    if not (len(true_mmhg) or early):
        return None
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    places = iter(figure.add_gridspec(1, 2))
    if len(true_mmhg):
        _draw_agreement(figure.add_subplot(next(places)), true_mmhg, said_mmhg)
    if early:
        _draw_calibration(figure.add_subplot(next(places)), comparison, early)
    return _png(figure)


def _draw_agreement(axes: Axes, true_mmhg: Array, said_mmhg: Array) -> None:
    errors = said_mmhg - true_mmhg
    axes.scatter((said_mmhg + true_mmhg) / 2, errors, s=8, alpha=0.4, linewidths=0)
    for deviations, style in ((-1.96, "--"), (0, "-"), (1.96, "--")):
        axes.axhline(errors.mean() + deviations * errors.std(), color="black", linestyle=style, linewidth=0.8)
    axes.set(
        title="IRP agreement", xlabel="Mean of reading and label, mmHg", ylabel="Reading less label, mmHg"
    )


def _draw_calibration(axes: Axes, comparison: Comparison, early: dict[int, Array]) -> None:
    axes.plot([0, 1], [0, 1], color="black", linewidth=0.8, label="perfect")
    for length, probabilities in early.items():
        bins = comparison.reliability(probabilities)
        confidence, right = [each[0] for each in bins], [each[1] for each in bins]
        axes.scatter(
            confidence, right, [4 * each[2] ** 0.5 for each in bins], alpha=0.7, label=f"{length} swallows"
        )
    axes.set(title="Calibration of the blend", xlabel="Confidence", ylabel="Share right")
    axes.legend(markerscale=0.7)


def _png(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110, metadata={"Software": None})
    return base64.b64encode(image.getvalue()).decode()
