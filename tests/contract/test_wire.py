import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hrm_agent.contract import wire
from hrm_agent.contract.messages import Refused
from hrm_agent.domain.pressures import Pressures
from support import swallows
from support.bad_messages import BAD_COMMANDS, BAD_FIELDS, GOOD, bad_message, past_each_limit


def decode(**fields):
    return wire.decode_swallow(json.dumps(GOOD | fields).encode())


def refusal(decoder, payload):
    with pytest.raises(Refused) as raised:
        decoder(payload if isinstance(payload, bytes) else json.dumps(payload).encode())
    return raised.value


@given(arrays(np.int16, st.tuples(st.integers(1, 20), st.just(36))))
def test_rows_and_the_packed_form_are_the_same_content(steps):
    as_rows, as_packed = (decode(pressure=form(steps / 10)) for form in (swallows.rows, swallows.packed))
    assert as_rows.digest == as_packed.digest
    np.testing.assert_allclose(as_rows.swallow.pressure, steps / 10, rtol=1e-6)


def test_every_int16_in_tenths_is_the_float32_nearest_to_it():
    steps = np.resize(np.arange(-(2**15), 2**15), (1821, 36))
    pressure = decode(pressure=swallows.packed(steps / 10), sample_rate_hz=100).swallow.pressure
    np.testing.assert_array_equal(pressure, (steps * 0.1).astype(np.float32))


@pytest.mark.parametrize(
    ("mmhg", "dtype"), [(-3276.8, "int16"), (12.3, "int16"), (3276.8, "float32"), (12.34, "float32")]
)
def test_rows_are_stored_in_half_the_room_only_where_nothing_is_lost(mmhg, dtype):
    received = decode(pressure=[[0] * 35 + [mmhg]])
    assert (received.packing.dtype, received.swallow.pressure[0, -1]) == (dtype, np.float32(mmhg))


@given(arrays(np.float32, (5, 12), elements=st.floats(-500, 500, width=32) | st.just(np.nan)))
def test_nothing_is_lost_on_the_way_and_null_is_a_missing_sample(pressure):
    positions = np.arange(12) * 2.5
    sent = wire.receive("S", "1", Pressures(pressure, 20, positions, 0.1), "upright", "dry")
    as_rows = sent.header.model_dump() | {"pressure": np.where(np.isnan(pressure), None, pressure).tolist()}
    for payload in (wire.encode_swallow(sent), json.dumps(as_rows).encode()):
        received = wire.decode_swallow(payload)
        np.testing.assert_array_equal(received.swallow.pressure, pressure)
        assert (received.header, received.digest) == (sent.header, sent.digest)


def test_text_that_looks_like_rows_or_null_is_left_alone():
    received = decode(study_id="[null]\null", pressure=[[None] + [1] * 35] * 2)
    assert received.header.study_id == "[null]\null"
    assert np.isnan(received.swallow.pressure).sum() == 2


def test_a_console_may_send_numbers_as_ids_null_for_options_a_bom_and_wrapped_base64():
    pressure = swallows.packed(np.ones((20, 36)))
    pressure["base64"] = pressure["base64"][:76] + "\r\n" + pressure["base64"][76:]
    fields = GOOD | {"swallow_id": 7, "bolus": None, "onset_s": None, "pressure": pressure}
    header = wire.decode_swallow(json.dumps(fields).encode("utf-8-sig")).header
    assert (header.swallow_id, header.bolus, header.onset_s) == ("7", "wet", None)


def test_the_limits_themselves_are_allowed():
    wide = decode(pressure=[[0] * 64] * 1200, sensor_positions_cm=list(range(64)), study_id="é" * 64)
    assert wide.swallow.duration_s == 120
    assert decode(sample_rate_hz=500).swallow.sample_rate_hz == 500
    assert wire.decode_swallow(json.dumps(GOOD).encode().ljust(4 * 2**20)).digest == decode().digest


@pytest.mark.parametrize("name", BAD_FIELDS)
def test_a_refusal_names_the_field(name):
    for value in BAD_FIELDS[name]:
        refused = refusal(wire.decode_swallow, GOOD | {name: value})
        assert refused.code == "invalid_field"
        assert refused.message.startswith(name), (value, refused.message)
        assert "1.5" not in refused.message


@pytest.mark.parametrize("fields", BAD_COMMANDS)
def test_a_bad_command_is_refused(fields):
    assert refusal(wire.decode_command, {"command_id": 1, "study_id": 1} | fields).code == "invalid_field"


def test_a_message_past_a_limit_is_refused():
    for name, (code, payload) in past_each_limit().items():
        assert refusal(wire.decode_swallow, payload).code == code, name


def test_a_misspelt_field_is_refused_and_a_foreign_one_is_dropped():
    assert refusal(wire.decode_swallow, GOOD | {"Bolus": "dry"}).message.startswith(
        "bolus: the message has 'Bolus'"
    )
    assert refusal(wire.decode_swallow, GOOD | {"sensor_positions": [0]}).message.startswith(
        "sensor_positions_cm"
    )
    assert b"Doe" not in wire.encode_swallow(decode(patient_name="Doe", vendor={"a": [1]}, recorded_by="Doe"))


def test_a_rejection_names_even_a_message_that_does_not_parse():
    payload = json.dumps(GOOD | {"study_id": 'S"1', "swallow_id": 7}).encode()[:-9]
    rejected = wire.rejection(refusal(wire.decode_swallow, payload), payload)
    assert (rejected.study_id, rejected.swallow_id, rejected.code) == ('S"1', "7", "invalid_json")


def test_every_generated_bad_swallow_is_refused():
    seeded = random.Random(1)
    for _ in range(2000):
        _, payload = bad_message(seeded)
        assert wire.rejection(refusal(wire.decode_swallow, payload), payload).message.endswith(".")


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(st.sampled_from(list(BAD_FIELDS)) | st.text(), JSON)
def test_any_value_in_any_field_is_taken_or_refused(name, value):
    try:
        assert decode(**{name: value}).swallow.pressure.shape == (20, 36)
    except Refused as refused:
        assert refused.code in ("invalid_field", "invalid_json")


KILOOHM = np.arange(6).reshape(2, 3) / 10
WITH_IMPEDANCE = {"pressure": [[0] * 36] * 2, "onset_s": 0, "impedance_positions_cm": [20, 22, 24]}


def test_impedance_is_part_of_a_swallows_content_in_either_form():
    as_rows, as_packed = (
        decode(**WITH_IMPEDANCE, impedance=form(KILOOHM)) for form in (swallows.rows, swallows.packed)
    )
    other, without = decode(**WITH_IMPEDANCE, impedance=swallows.rows(2 * KILOOHM)), decode(**WITH_IMPEDANCE)
    assert as_rows.digest == as_packed.digest == wire.decode_swallow(wire.encode_swallow(as_rows)).digest
    assert len({as_rows.digest, other.digest, without.digest}) == 3
    assert as_rows.pressure_digest == without.pressure_digest
    np.testing.assert_allclose(as_packed.swallow.impedance.kiloohm, KILOOHM)


def test_impedance_may_miss_samples_and_counts_from_the_top_sensor():
    received = decode(
        **WITH_IMPEDANCE, impedance=[[1.234, None, 3]] * 2, sensor_positions_cm=list(range(5, 41))
    )
    np.testing.assert_allclose(received.swallow.impedance.kiloohm[1], [1.234, np.nan, 3])
    assert received.swallow.impedance.positions_cm.tolist() == [15, 17, 19]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"impedance_positions_cm": None}, "impedance_positions_cm: needed"),
        ({"impedance_positions_cm": [20, 22]}, "2 positions, but impedance has 3"),
        ({"impedance_positions_cm": [24, 22, 20]}, "must increase"),
        ({"impedance_positions_cm": [200, 220, 240]}, "give cm along the catheter"),
        ({"impedance": [[1, 2, 3]]}, "impedance: it has 1 rows, and pressure has 2"),
        ({"impedance": [[1, 2, 3], [1, 2]]}, "impedance: row 2 has 2 values"),
        ({"impedance": [[1, 2, [3]], [1, 2, 3]]}, "impedance: each row must be a list of numbers"),
        ({"impedance": swallows.packed(KILOOHM) | {"scale": None}}, "impedance.scale"),
        ({"impedance": "none"}, "impedance: give a list of rows"),
    ],
)
def test_impedance_that_cannot_be_placed_is_refused_with_the_cause(fields, cause):
    message = GOOD | WITH_IMPEDANCE | {"impedance": swallows.rows(KILOOHM)} | fields
    assert cause in refusal(wire.decode_swallow, message).message
