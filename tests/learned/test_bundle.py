import hashlib
import json
import shutil

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from hrm_agent.learned.bundle import SHIPPED, Bundle, BundleError
from hrm_agent.learned.manifest import FILES, NETWORKS
from hrm_agent.learned.study_models import blend


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "bundle")


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_the_shipped_bundle_is_small_and_says_what_it_learned_from(bundle):
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 3_000_000
    assert bundle.info.trained_on == "simulation"


@pytest.mark.parametrize("name", NETWORKS.values())
def test_each_network_is_int8_throughout_and_runs_wholly_on_xnnpack(name):
    interpreter = Interpreter(str(SHIPPED / name))
    interpreter.allocate_tensors()
    given, taken = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
    assert (given["dtype"], taken["dtype"], list(given["shape"])) == (np.int8, np.int8, [1, 36, 240, 1])
    assert {tensor["dtype"] for tensor in interpreter.get_tensor_details()} <= {np.int8, np.int32}
    # One delegated step from the graph's input to its output leaves nothing for the plain kernels.
    (delegated,) = (op for op in interpreter._get_ops_details() if op["op_name"] == "DELEGATE")
    assert given["index"] in delegated["inputs"] and taken["index"] in delegated["outputs"]


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_or_missing_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-1])
    with pytest.raises(BundleError, match=f"{name} does not match its hash"):
        Bundle.load(copy)
    (copy / name).unlink()
    with pytest.raises(BundleError, match=f"{name} cannot be read"):
        Bundle.load(copy)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.update(format=2), "format 2"),
        (lambda m: m.pop("sha256"), "manifest.json is damaged"),
        (lambda m: m["interface"]["swallow_types"].reverse(), "other swallow types"),
        (lambda m: m["interface"].update(input_scaling="mmHg"), "other input scaling"),
        (lambda m: m["training"]["precision"]["ann"].pop(), "precision"),
        (
            lambda m: m["known_outputs"]["irp"][0].__setitem__(0, 500),
            "irp model does not give its known answers",
        ),
        (lambda m: m["known_outputs"]["xgboost"].reverse(), "xgboost model does not give its known answers"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(copy, change, cause):
    edit_manifest(copy, change)
    with pytest.raises(BundleError, match=cause):
        Bundle.load(copy)


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_no_model_is_refused_even_with_the_right_hash(copy, name):
    (copy / name).write_bytes(b"not a model")
    edit_manifest(copy, lambda m: m["sha256"].update({name: hashlib.sha256(b"not a model").hexdigest()}))
    with pytest.raises(BundleError, match="do not run here"):
        Bundle.load(copy)


def test_the_blend_weighs_each_class_by_each_members_precision():
    members = {"rule": np.array([[1.0, 0]]), "xgboost": np.array([[0.2, 0.8]]), "ann": np.array([[0.0, 1]])}
    blended = blend(members, {"rule": [0.5, 0.9], "xgboost": [1, 0.25]})
    assert blended[0] == pytest.approx([0.7 / 0.9, 0.2 / 0.9])
