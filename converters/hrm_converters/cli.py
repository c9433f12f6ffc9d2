"""The `hrm-convert` command."""

import ctypes
import os
import platform
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hrm_agent.cli import PlainErrors
from hrm_agent.errors import HrmError

if TYPE_CHECKING:
    from hrm_agent.learned.networks import Task
    from hrm_converters.networks import Design

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3
_FOLDER = click.Path(file_okay=False, path_type=Path)
_EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_MODEL = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group(cls=PlainErrors, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
def main() -> None:
    """Build, convert and score a model bundle for hrm-agent."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def _prepare_tensorflow() -> None:
    if not find_spec("tensorflow"):
        raise HrmError("This needs TensorFlow. In a clone of the project, run: pip install '.[convert]'")
    if platform.libc_ver()[0] == "glibc":
        # By default each step's large buffers go back to the kernel and are faulted in again,
        # which makes training three times slower.
        for setting in (_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, 256 << 20)


@main.command()
@click.option("--out", type=_FOLDER, required=True, help="The run's folder. Run again to resume.")
@click.option("--studies", type=click.IntRange(7), default=10000, help="Simulated studies of 15 swallows.")
@click.option("--epochs", type=click.IntRange(1), default=10)
@click.option("--seed", type=click.IntRange(0, 2**31), default=0)
@click.option(
    "--design", type=click.Choice(["axial", "paper"]), default="axial", help="Ours, or Kou et al.'s."
)
def train(out: Path, studies: int, epochs: int, seed: int, design: "Design") -> None:
    """Train the three CNNs, XGBoost, the ANN and the blend."""
    _prepare_tensorflow()
    from hrm_converters import training

    trained = training.train(out, training.Recipe(studies, epochs, seed, design))
    _print_scores(trained.scores)
    click.echo(f"Trained on {trained.trained_on}. Next: hrm-convert quantize {out} --out BUNDLE")


@main.command()
@click.argument("run", type=_EXISTING_FOLDER)
@click.option("--out", type=_FOLDER, required=True, help="The bundle's folder.")
@click.option("--type-model", type=_MODEL, help="Your own Keras model, in place of the run's.")
@click.option("--pressurization-model", type=_MODEL, help="Likewise.")
@click.option("--irp-model", type=_MODEL, help="Likewise.")
def quantize(
    run: Path, out: Path, type_model: Path | None, pressurization_model: Path | None, irp_model: Path | None
) -> None:
    """Convert a training run's Keras models into a full-integer bundle."""
    _prepare_tensorflow()
    from hrm_converters import quantization

    given: dict[Task, Path | None] = {
        "type": type_model,
        "pressurization": pressurization_model,
        "irp": irp_model,
    }
    manifest = quantization.quantize(run, out, {task: path for task, path in given.items() if path})
    _print_scores(manifest.training.scores)
    click.echo(f"Wrote bundle {manifest.info.id} to {out}. {manifest.info.notice}")


def _print_scores(scores: dict[str, float]) -> None:
    for name, score in scores.items():
        click.echo(f"{name:32}{score:g}")
