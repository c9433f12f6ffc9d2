"""The `hrm-convert` command."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from hrm_agent.cli import PlainErrors
from hrm_agent.cli.recording_options import recording_options
from hrm_agent.errors import HrmError
from hrm_agent.recordings.options import Options

if TYPE_CHECKING:
    from hrm_agent.learned.networks import Task
    from hrm_converters.lab import LabData
    from hrm_converters.networks import Design

_STUDIES = 10_000
_KEEP_FREED = {
    f"MALLOC_{name}_": str(256 * 2**20) for name in ("MMAP_THRESHOLD", "TRIM_THRESHOLD", "TOP_PAD")
}
_MIXED_IN = 300
_FOLDER = click.Path(file_okay=False, path_type=Path)
_EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group(cls=PlainErrors, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
def main() -> None:
    """Build, convert and score a model bundle for hrm-agent."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def launch() -> None:
    """Starts over with glibc set to keep freed memory, since faulting it in again triples training's time."""
    if sys.platform == "linux" and not _KEEP_FREED.keys() & os.environ.keys():
        os.execve(sys.executable, sys.orig_argv, os.environ | _KEEP_FREED)
    main()


def _need(library: str) -> None:
    if not find_spec(library):
        raise HrmError(f"This needs {library}. In a clone of the project, run: pip install '.[convert]'")


def _lab_options(command: Callable[..., None]) -> Callable[..., None]:
    data = click.option(
        "--data", type=_EXISTING_FOLDER, help="A folder of exports, or a station's state folder."
    )
    labels = click.option("--labels", type=_FILE, help="A table of labels for --data.")
    return data(labels(recording_options(command)))


def _lab(data: Path | None, labels: Path | None, options: Options) -> LabData | None:
    from hrm_agent.analysis import room_criteria
    from hrm_converters.lab import LabData

    if labels and not data:
        raise HrmError("--labels needs --data.")
    room, _ = room_criteria(None, options.system)
    return LabData(data, replace(options, room=room), labels) if data else None


@main.command()
@click.option("--out", type=_FOLDER, required=True, help="The run's folder. Run again to resume.")
@_lab_options
@click.option(
    "--start",
    metavar="scratch|shipped|RUN",
    help="The weights to start from.  [default: shipped with --data, else scratch]",
)
@click.option(
    "--studies",
    type=click.IntRange(0),
    help=f"Simulated studies of 15 swallows.  [default: {_MIXED_IN} with --data, else {_STUDIES}]",
)
@click.option("--epochs", type=click.IntRange(1), default=10)
@click.option("--seed", type=click.IntRange(0, 2**31), default=0)
@click.option(
    "--design",
    type=click.Choice(["axial", "paper"]),
    default="axial",
    help="From scratch: ours, or Kou et al.'s.",
)
def train(
    out: Path,
    data: Path | None,
    labels: Path | None,
    start: str | None,
    studies: int | None,
    epochs: int,
    seed: int,
    design: Design,
    **reading: Any,
) -> None:
    """Train the three CNNs, XGBoost, the ANN and the blend."""
    _need("tensorflow")
    from hrm_converters import training
    from hrm_converters.lab import FEWEST_PATIENTS
    from hrm_converters.runs import SHIPPED_WEIGHTS
    from hrm_converters.splits import LEARNED_FROM

    if studies is None:
        studies = _MIXED_IN if data else _STUDIES
    if not data and studies < FEWEST_PATIENTS:
        raise HrmError(f"Without --data, --studies must be at least {FEWEST_PATIENTS}.")
    start = start or ("shipped" if data else "scratch")
    weights = {"scratch": None, "shipped": SHIPPED_WEIGHTS}.get(start, Path(start))
    if weights and design != "axial":
        raise HrmError("--design needs --start scratch.")
    trained = training.train(
        out, training.Recipe(studies, epochs, seed, design, weights, _lab(data, labels, Options(**reading)))
    )
    _print_figures(
        {name: each for name, each in trained.details.items() if name != LEARNED_FROM} | trained.scores
    )
    click.echo(f"Trained on {trained.trained_on}. Next: hrm-convert quantize {out} --out BUNDLE")


@main.command()
@click.argument("run", type=_EXISTING_FOLDER)
@click.option("--out", type=_FOLDER, required=True, help="The bundle's folder.")
@click.option("--type-model", type=_FILE, help="Your own Keras model, in place of the run's.")
@click.option("--pressurization-model", type=_FILE, help="Likewise.")
@click.option("--irp-model", type=_FILE, help="Likewise.")
def quantize(
    run: Path, out: Path, type_model: Path | None, pressurization_model: Path | None, irp_model: Path | None
) -> None:
    """Convert a training run's Keras models into a full-integer bundle."""
    _need("tensorflow")
    from hrm_converters import quantization

    given: dict[Task, Path | None] = {
        "type": type_model,
        "pressurization": pressurization_model,
        "irp": irp_model,
    }
    manifest = quantization.quantize(run, out, {task: path for task, path in given.items() if path})
    _print_figures(manifest.training.scores)
    click.echo(f"Wrote bundle {manifest.info.id} to {out}. {manifest.info.notice}")


@main.command()
@click.argument("bundle", type=_EXISTING_FOLDER, required=False)
@click.option("--old", type=_EXISTING_FOLDER, help="The bundle to compare with.  [default: the shipped one]")
@click.option(
    "--run", type=_EXISTING_FOLDER, help="The bundle's run: for its float models and held-out patients."
)
@_lab_options
@click.option("--recordings", type=_EXISTING_FOLDER, help="Real recordings with a reference.json.")
@click.option(
    "--studies", type=click.IntRange(1), default=1000, help="Simulated studies, where there is no lab's."
)
@click.option("--seed", type=click.IntRange(0, 2**31), default=0)
@click.option(
    "--html", type=click.File("w", "utf-8", lazy=True), default="evaluation.html", help="The report."
)
@click.option("--json", "as_json", is_flag=True, help="Print the tables as JSON.")
def evaluate(
    bundle: Path | None,
    old: Path | None,
    run: Path | None,
    data: Path | None,
    labels: Path | None,
    recordings: Path | None,
    studies: int,
    seed: int,
    html: TextIO,
    as_json: bool,
    **reading: Any,
) -> None:
    """Score a bundle's int8 models (the shipped ones by default), and the measured reader."""
    _need("matplotlib")
    if run:
        _need("tensorflow")
    from hrm_converters.evaluation.evaluate import evaluate

    options = Options(**reading)
    lab = _lab(data, labels, options)
    report = evaluate(
        bundle, old=old, run=run, lab=lab, recordings=recordings, options=options, count=studies, seed=seed
    )
    try:
        html.flush()  # This opens it.
        if lab and Path(html.name).is_file():
            Path(html.name).chmod(0o600)  # It will name studies and their diagnoses.
        html.write(report.html())
    finally:  # Neither a bad --html nor a closed pipe loses the other view.
        if as_json:
            click.echo(report.json())
        else:
            report.print()
    click.echo(f"Wrote {html.name}", err=True)


def _print_figures(figures: Mapping[str, object]) -> None:
    for name, figure in figures.items():
        click.echo(f"{name:32}{figure}")
