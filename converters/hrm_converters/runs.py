"""Where a training run keeps its parts. The shipped float weights stand in for a run."""

from pathlib import Path

from hrm_agent.errors import HrmError
from hrm_agent.learned.bundle import SHIPPED, Bundle
from hrm_agent.learned.manifest import Training
from hrm_agent.learned.networks import Task

SHIPPED_WEIGHTS = Path(__file__).parent / "weights"
CORPUS = "corpus"
TRAINING = "training.json"


def network_path(run: Path, task: Task) -> Path:
    return run / f"{task}.keras"


def study_models_in(run: Path) -> Path:
    return SHIPPED if run == SHIPPED_WEIGHTS else run


def read_training(run: Path) -> Training:
    if run == SHIPPED_WEIGHTS:
        return Bundle.load().manifest.training
    if not (run / TRAINING).exists():
        raise HrmError(f"{run} holds no finished training run. Run `hrm-convert train --out {run}` first.")
    return Training.model_validate_json((run / TRAINING).read_bytes())
