import keras
import numpy as np
import pytest

from hrm_agent.errors import HrmError
from hrm_converters.networks import INPUT_SHAPE, irp_loss, load_network, paper_network
from hrm_converters.quantization import check_agreement


@pytest.mark.parametrize(("true_mmhg", "weight"), [(15, 1), (30, (1 + 5 * np.exp(-0.5)) / 6), (150, 1 / 6)])
def test_an_irp_error_weighs_most_at_the_cutoff(true_mmhg, weight):
    true = np.array([[true_mmhg]], np.float32)
    assert float(irp_loss(true, true + 2)[0]) == pytest.approx(4 * weight)


def test_the_papers_network_has_the_papers_shapes():
    spatial = (keras.layers.Conv2D, keras.layers.MaxPooling2D)
    shapes = [layer.output.shape[1:3] for layer in paper_network("irp").layers if isinstance(layer, spatial)]
    assert shapes == [(35, 79), (34, 38), (33, 36), (32, 34), (30, 32), (14, 15), (12, 13), (5, 6), (3, 4)]


@pytest.mark.parametrize("separate", [False, True])
def test_a_final_softmax_is_cut_back_to_logits(tmp_path, separate):
    ending = (
        [keras.layers.Dense(3), keras.layers.Softmax()] if separate else [keras.layers.Dense(3, "softmax")]
    )
    model = keras.Sequential([keras.Input(INPUT_SHAPE), keras.layers.Flatten(), *ending])
    model.save(tmp_path / "own.keras")
    picture = np.ones((1, *INPUT_SHAPE), np.float32)
    logits = load_network(tmp_path / "own.keras", "pressurization")(picture)
    assert keras.ops.softmax(logits).numpy() == pytest.approx(model(picture).numpy(), abs=1e-5)
    with pytest.raises(HrmError, match="give 6 values"):
        load_network(tmp_path / "own.keras", "type")


def test_a_file_that_is_no_model_is_named(tmp_path):
    (tmp_path / "own.keras").write_text("weights")
    with pytest.raises(HrmError, match="cannot be loaded as a Keras model"):
        load_network(tmp_path / "own.keras", "irp")


def outputs(changed_types=0, changed_pressurizations=0, irp_mmhg=0.0):
    kinds, pressurizations = np.zeros((200, 6)), np.zeros((200, 3))
    kinds[:changed_types, 1] = pressurizations[:changed_pressurizations, 1] = 1
    return {"type": kinds, "pressurization": pressurizations, "irp": np.full((200, 1), irp_mmhg)}


def test_agreement_at_the_limits_is_accepted():
    assert list(check_agreement(outputs(), outputs(2, 2, 0.5)).values()) == [0.99, 0.99, 0.5]


@pytest.mark.parametrize(
    ("integers", "cause"),
    [
        (outputs(changed_types=3), "type model agrees"),
        (outputs(changed_pressurizations=3), "pressurization model agrees"),
        (outputs(irp_mmhg=-0.51), "IRP moves by 0.51"),
        (outputs(irp_mmhg=np.nan), "IRP moves"),
    ],
)
def test_agreement_past_the_limits_is_refused(integers, cause):
    with pytest.raises(HrmError, match=cause):
        check_agreement(outputs(), integers)
