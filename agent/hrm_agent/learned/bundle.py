"""A folder of trained models, checked before it is trusted."""

import hashlib
import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.domain.findings import Blend, Learned
from hrm_agent.domain.pressures import Floats
from hrm_agent.domain.vocabulary import LABEL_NAMES, LABELS
from hrm_agent.errors import HrmError
from hrm_agent.learned import manifest as layout
from hrm_agent.learned.features import features
from hrm_agent.learned.manifest import Interface, Manifest
from hrm_agent.learned.networks import Network, Task, as_learned, shares
from hrm_agent.learned.picture import Picture
from hrm_agent.learned.study_models import Member, StudyModels, blend, with_doubt

SHIPPED = Path(__file__).parent.parent / "models"

# Integer kernels round differently from one processor to the next, by a step or two of the output.
_TOLERANCE: dict[str, float] = {"type": 0.5, "pressurization": 0.5, "irp": 1.5}
_STUDY_TOLERANCE = 1e-3


class BundleError(HrmError):
    def __init__(self, folder: Path, fault: str) -> None:
        super().__init__(
            f"The model bundle in {folder} cannot be used: {fault}. "
            "Restore it from a copy or build it again. For the shipped one, reinstall hrm-agent."
        )


class Models:
    """The models in a bundle's files. They belong to one thread at a time."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.networks = {task: Network(files[name]) for task, name in layout.NETWORKS.items()}
        self.study = StudyModels(files[layout.BOOSTER], files[layout.ANN])

    def answers(self, known_inputs: bytes) -> dict[Task | Member, Floats]:
        with np.load(io.BytesIO(known_inputs), allow_pickle=False) as known:
            pictures, studies = known["pictures"], known["features"]
        answers: dict[Task | Member, Floats] = {}
        for task, network in self.networks.items():
            answers[task] = np.array([network(picture) for picture in pictures])
        for member, probabilities in self.study(studies).items():
            answers[member] = probabilities
        return answers


class Bundle:
    def __init__(self, manifest: Manifest, models: Models) -> None:
        self.manifest = manifest
        self.models = models
        self.info = manifest.info

    @classmethod
    def load(cls, path: Path | None = None) -> Bundle:
        """The shipped bundle, or the one in `path`."""
        folder = path or SHIPPED
        manifest, files = _read(folder)
        try:
            models = Models(files)
            answers = models.answers(files[layout.KNOWN_INPUTS])
        except (ValueError, RuntimeError, LookupError) as error:
            raise BundleError(folder, f"its models do not run here ({str(error).splitlines()[0]})") from error
        for name, answer in answers.items():
            known = np.array(manifest.known_outputs.get(name, []))
            if known.shape != answer.shape or abs(known - answer).max() > _TOLERANCE.get(
                name, _STUDY_TOLERANCE
            ):
                raise BundleError(folder, f"the {name} model does not give its known answers")
        return cls(manifest, models)

    def read(self, picture: Picture) -> Learned:
        return as_learned({task: network(picture) for task, network in self.models.networks.items()})

    def diagnose(self, primary: Sequence[Learned], secondary: Sequence[Learned], criteria: Criteria) -> Blend:
        if all(each.irp_mmhg is None for each in primary):
            return Blend(label=None, name=None, runner_up=None, probabilities={}, members={})
        members = self.models.study(np.array([features(primary, secondary, criteria)], np.float32))
        probabilities = with_doubt(blend(members, self.manifest.training.precision)[0], len(primary))
        best, second = (LABELS[index] for index in (-probabilities).argsort(kind="stable")[:2])
        return Blend(
            label=best,
            name=LABEL_NAMES[best],
            runner_up=second,
            probabilities=shares(LABELS, probabilities),
            members={name: shares(LABELS, member[0]) for name, member in members.items()},
        )


def _read(folder: Path) -> tuple[Manifest, dict[str, bytes]]:
    try:
        described = json.loads((folder / layout.MANIFEST).read_bytes())
        if described["format"] != layout.FORMAT:
            raise BundleError(
                folder, f"it has format {described['format']}, and this agent reads {layout.FORMAT}"
            )
        manifest = Manifest.model_validate(described)
        files = {name: (folder / name).read_bytes() for name in layout.FILES}
    except OSError as error:
        raise BundleError(folder, f"{Path(error.filename).name} cannot be read ({error.strerror})") from error
    except (ValueError, KeyError, TypeError) as error:
        raise BundleError(folder, f"{layout.MANIFEST} is damaged") from error
    for name, content in files.items():
        if hashlib.sha256(content).hexdigest() != manifest.sha256.get(name):
            raise BundleError(folder, f"{name} does not match its hash")
    for name, value in Interface():
        if getattr(manifest.interface, name) != value:
            raise BundleError(folder, f"it was built for other {name.replace('_', ' ')}")
    weights = manifest.training.precision.values()
    if not weights or any(len(each) != len(LABELS) or not all(0 < w <= 1 for w in each) for each in weights):
        raise BundleError(folder, "its blend needs a precision between 0 and 1 for every diagnosis")
    return manifest, files
