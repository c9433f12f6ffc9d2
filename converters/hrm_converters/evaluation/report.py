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

from hrm_converters.evaluation.answers import Answers
from hrm_converters.evaluation.tables import CLASSES, Comparison, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Report:
    caveats: list[str]
    """What was scored, on what, and what that does not show."""
    tables: list[Table]
    comparison: Comparison

    def print(self) -> None:
        console = rich.console.Console(markup=False, highlight=False)
        if not console.is_terminal:
            console.width = 200
        for table in self.tables:
            shown = rich.table.Table(table.title, *table.columns, box=rich.box.SIMPLE_HEAD)
            for row in table.rows:
                shown.add_row(row, *(table.text(row, column) for column in table.columns))
            console.print(shown)
            if table.note:
                console.print(f"  {table.note}", soft_wrap=True)
        console.print("\n" + "\n".join(self.caveats), soft_wrap=True)

    def json(self) -> str:
        content = {"caveats": self.caveats, "tables": {table.title: table.rows for table in self.tables}}
        return json.dumps(json.loads(pydantic_core.to_json(content, inf_nan_mode="null")), indent=1)

    def html(self) -> str:
        source = (Path(__file__).parent / "report.html").read_text()
        readers = self.comparison.readers
        return (
            jinja2.Environment(autoescape=True)
            .from_string(source)
            .render(
                report=self,
                classes=CLASSES,
                charts={name: _png(_charts(self.comparison, said)) for name, said in readers.items()},
            )
        )


def _charts(comparison: Comparison, said: Answers) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    agreement, calibration = figure.subplots(1, 2)
    true_mmhg = comparison.true.irp_mmhg
    errors = said.irp_mmhg - true_mmhg
    agreement.scatter((said.irp_mmhg + true_mmhg) / 2, errors, s=5, alpha=0.3, linewidths=0)
    for deviations, style in ((-1.96, "--"), (0, "-"), (1.96, "--")):
        agreement.axhline(
            errors.mean() + deviations * errors.std(), color="black", linestyle=style, linewidth=0.8
        )
    agreement.set(
        title="IRP agreement", xlabel="Mean of reading and label, mmHg", ylabel="Reading less label, mmHg"
    )
    calibration.set_visible(bool(said.early))
    calibration.plot([0, 1], [0, 1], color="black", linewidth=0.8, label="perfect")
    for length, probabilities in said.early.items():
        bins = comparison.reliability(probabilities)
        confidence, right = [each[0] for each in bins], [each[1] for each in bins]
        calibration.scatter(
            confidence, right, [4 * each[2] ** 0.5 for each in bins], alpha=0.7, label=f"{length} swallows"
        )
    calibration.set(title="Calibration of the blend", xlabel="Confidence", ylabel="Share right")
    calibration.legend(markerscale=0.7)
    return figure


def _png(figure: "Figure") -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110, metadata={"Software": None})
    return base64.b64encode(image.getvalue()).decode()
