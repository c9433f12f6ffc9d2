"""Bytes to checked swallows and commands, and back."""

import contextlib
import difflib
import itertools
import json
import re
import threading
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import pybase64
import simdjson
import xxhash
from pydantic import TypeAdapter, ValidationError

from hrm_agent.contract import messages
from hrm_agent.contract.messages import (
    Command,
    Packed,
    Packing,
    Refused,
    Rejected,
    SwallowHeader,
    SwallowMessage,
)
from hrm_agent.domain.pressures import MMHG_PER, Floats, Pressures
from hrm_agent.domain.vocabulary import Bolus, Position

_COMMAND: TypeAdapter[Command] = TypeAdapter(Command)
_ID: TypeAdapter[str] = TypeAdapter(messages.Id)
_SWALLOW_FIELDS = frozenset(SwallowMessage.model_fields)
_COMMAND_FIELDS = frozenset(name for model in get_args(get_args(Command)[0]) for name in model.model_fields)
_MOST_FIELDS = 64
_TENTH = 0.1
_kept = threading.local()
_DTYPES: dict[str, np.dtype[Any]] = {"int16": np.dtype("<i2"), "float32": np.dtype("<f4")}
# simdjson's quick path takes only numbers, so null is first rewritten to one that no sensor gives.
_NULL = re.compile(rb"null(?<!\\null)")
_MISSING = b"-7e99"


@dataclass(frozen=True)
class Received:
    """A swallow within the contract's limits."""

    header: SwallowHeader
    packing: Packing
    samples: bytes
    """The pressures as `packing` describes them, which is how they are stored."""
    swallow: Pressures
    pressure_digest: str
    digest: str
    """Of all that the readings depend on, however the message was laid out."""

    @property
    def study_id(self) -> str:
        return self.header.study_id


def decode_swallow(payload: bytes) -> Received:
    fields = _fields(_document(payload), _SWALLOW_FIELDS)
    pressure = fields.pop("pressure", None)
    with _validating():
        header = SwallowHeader.model_validate(_shallow(fields))
    if isinstance(pressure, simdjson.Object):
        return unpack(header, *_packed(pressure))
    if isinstance(pressure, simdjson.Array):
        return unpack(header, *_rows(pressure, payload, header))
    raise _invalid("pressure", "give a list of rows, or the packed form")


def decode_command(payload: bytes) -> Command:
    return check_command(_shallow(_fields(_document(payload), _COMMAND_FIELDS)))


def check_command(fields: dict[str, Any]) -> Command:
    with _validating():
        return _COMMAND.validate_python(fields)


def unpack(header: SwallowHeader, packing: Packing, samples: bytes) -> Received:
    dtype, sensors = _DTYPES[packing.dtype], packing.sensors
    rows, spare = divmod(len(samples), dtype.itemsize * sensors)
    if spare:
        raise _invalid("pressure", f"{len(samples)} bytes are not whole rows of {sensors} {packing.dtype}")
    _check_shape(header, rows, sensors)
    values = np.frombuffer(samples, dtype).reshape(rows, sensors)
    pressure = _in_mmhg(values, packing.scale * MMHG_PER[header.unit])
    positions_cm = np.array(header.sensor_positions_cm or range(sensors), np.float64)
    positions_cm -= positions_cm[0]
    pressure_digest = xxhash.xxh3_128_hexdigest(pressure.data)
    rest = (header.position, header.bolus, header.sample_rate_hz, header.onset_s, positions_cm.tobytes())
    digest = xxhash.xxh3_128_hexdigest(f"{pressure_digest}{rest}".encode())
    swallow = Pressures(pressure, header.sample_rate_hz, positions_cm, header.onset_s)
    return Received(header, packing, samples, swallow, pressure_digest, digest)


def receive(
    study_id: str,
    swallow_id: str,
    swallow: Pressures,
    position: Position,
    bolus: Bolus = "wet",
    **more: object,
) -> Received:
    """A swallow from a file or the simulator, under the checks that a message gets."""
    with _validating():
        header = SwallowHeader.model_validate(
            {
                "study_id": study_id,
                "swallow_id": swallow_id,
                "position": position,
                "bolus": bolus,
                "sample_rate_hz": swallow.sample_rate_hz,
                "onset_s": swallow.onset_s,
                "sensor_positions_cm": swallow.sensor_positions_cm.tolist(),
                **more,
            }
        )
        packing = Packing(dtype="float32", sensors=swallow.pressure.shape[1])
    return unpack(header, packing, swallow.pressure.astype("<f4", copy=False).tobytes())


def readdressed(received: Received, **fields: object) -> Received:
    """With other fields in its header. They must be those on which no reading depends, such as its ids."""
    return replace(received, header=received.header.model_copy(update=fields))


def encode_swallow(received: Received) -> bytes:
    """The `swallow` message in the packed form, with nothing lost."""
    pressure = received.packing.model_dump() | {"base64": pybase64.b64encode_as_string(received.samples)}
    header = received.header.model_dump(mode="json", exclude_defaults=True)
    return json.dumps(header | {"pressure": pressure}).encode()


def rejection(refused: Refused, payload: bytes, kept_as: str | None = None) -> Rejected:
    """Names the message by such ids as can be had from it."""
    ids = {name: salvaged(payload, name, _ID) for name in ("study_id", "swallow_id", "command_id")}
    return Rejected(code=refused.code, message=refused.message, kept_as=kept_as, **ids)


def salvaged[Value](payload: bytes, name: str, kind: TypeAdapter[Value]) -> Value | None:
    """A search finds a field even in a message that is too large or too broken to parse."""
    found = re.search(
        rb'"%b"\s{0,99}:\s{0,99}("(?:[^"\\]|\\.){1,768}"|[-\d.]{1,64})' % name.encode(), payload
    )
    try:
        return kind.validate_json(found[1]) if found else None
    except ValidationError:
        return None


def _invalid(field: str, cause: str) -> Refused:
    return Refused("invalid_field", f"{field}: {cause}.")


@contextlib.contextmanager
def _validating(within: str = "") -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        causes = []
        for each in error.errors(include_input=False, include_url=False)[:3]:
            field = next((part for part in reversed(each["loc"]) if isinstance(part, str)), "action")
            cause = each["msg"].removeprefix("Value error, ")
            if each["type"] == "union_tag_invalid":
                cause = f"Input should be one of {each['ctx']['expected_tags']}"
            elif each["type"] == "union_tag_not_found":
                cause = "Field required"
            elif each["type"] == "too_long":
                cause = f"List should have at most {each['ctx']['max_length']} items"
            elif each["type"] == "string_pattern_mismatch":
                cause = "Text should not be blank"
            causes.append(f"{within}{field}: {cause}.")
        raise Refused("invalid_field", " ".join(causes)) from None


def _document(payload: bytes) -> simdjson.Object:
    if len(payload) > messages.MAX_MESSAGE_BYTES:
        raise Refused(
            "too_large",
            f"The message has {len(payload)} bytes, over the limit of 4 MB. "
            "Send the packed form, or a shorter window.",
        )
    try:
        document = _parse(payload)
    except UnicodeDecodeError:
        raise Refused("invalid_json", "The message is not UTF-8 text.") from None
    except (ValueError, RuntimeError) as error:
        cause = (str(error).partition(": ")[2] or str(error)).partition(" This is a fatal")[0]
        hint = " Write a missing sample as null: JSON has no NaN." if b"NaN" in payload else ""
        raise Refused("invalid_json", f"The message is not JSON. {cause.rstrip('.')}.{hint}") from None
    if not isinstance(document, simdjson.Object):
        raise Refused("invalid_json", "The message must be one JSON object.")
    return document


def _parse(payload: bytes) -> object:
    """Each thread keeps its parser, whose buffers take longer to map afresh than to fill."""
    with contextlib.suppress(
        AttributeError, RuntimeError
    ):  # There is none yet, or its last document is in use.
        return _kept.parser.parse(payload)
    _kept.parser = simdjson.Parser()
    return _kept.parser.parse(payload)


def _fields(document: simdjson.Object, known: Collection[str]) -> dict[str, Any]:
    """The known fields that are not null. Others are dropped, so that no patient's name is stored."""
    if len(document) > _MOST_FIELDS:
        raise Refused("invalid_field", f"The message has over {_MOST_FIELDS} fields in one object.")
    names = list(document)
    if len(set(names)) < len(names):
        raise Refused("invalid_field", "The message gives one field twice.")
    absent = [name for name in known if name not in names]
    for name in names:
        # Passing over a misspelt `bolus` or `sensor_positions_cm` would give a wrong reading.
        if name not in known and (meant := difflib.get_close_matches(name[:64].lower(), absent, 1, 0.82)):
            raise _invalid(meant[0], f"the message has {name!r}, which is spelt almost, but not quite, alike")
    return {name: value for name in names if name in known and (value := document[name]) is not None}


def _shallow(fields: dict[str, Any]) -> dict[str, Any]:
    """Copies out just enough of each list to see that it is too long."""
    return {
        name: list(itertools.islice(value, messages.MAX_SWALLOWS + 1))
        if isinstance(value, simdjson.Array)
        else value
        for name, value in fields.items()
    }


def _packed(pressure: simdjson.Object) -> tuple[Packing, bytes]:
    fields = _fields(pressure, Packed.model_fields)
    text = fields.pop("base64", None)
    with _validating("pressure."):
        packing = Packing.model_validate(fields)
    if packing.dtype == "int16" and "scale" not in fields:
        raise _invalid("pressure.scale", "int16 needs the pressure of one step, such as 0.1")
    if not isinstance(text, str):
        raise _invalid("pressure.base64", "give the samples as base64 text")
    if "\n" in text:
        text = text.replace("\n", "").replace("\r", "")
    try:
        return packing, pybase64.b64decode(text, validate=True)
    except ValueError:
        raise _invalid("pressure.base64", "this is not standard, padded base64") from None


def _rows(rows: Any, payload: bytes, header: SwallowHeader) -> tuple[Packing, bytes]:
    not_rows = _invalid("pressure", "each row must be a list of numbers, with null for a missing sample")
    count = len(rows)
    if count and not isinstance(rows[0], simdjson.Array):
        raise not_rows
    sensors = len(rows[0]) if count else 0
    _check_shape(header, count, sensors)
    try:
        if set(map(len, rows)) != {sensors}:
            uneven, row = next((n, row) for n, row in enumerate(rows, 1) if len(row) != sensors)
            raise _invalid("pressure", f"row {uneven} has {len(row)} values, and the first has {sensors}")
        values = _numbers(rows, payload)
    except TypeError:
        raise not_rows from None
    # as_buffer flattens lists inside a row in silence.
    brackets = np.count_nonzero(np.frombuffer(payload, np.uint8) == ord("["))
    flat = brackets == count + 1 + bool(header.sensor_positions_cm) or rows.mini.count(b"[") == count + 1
    if not flat or len(values) != count * sensors:
        raise not_rows
    return _narrowest(values, sensors)


def _narrowest(values: np.typing.NDArray[np.float64], sensors: int) -> tuple[Packing, bytes]:
    """Tenths of a mmHg fit int16 with nothing lost, which halves the store and the time to sync it."""
    with np.errstate(over="ignore", invalid="ignore"):
        pressure = values.astype("<f4")
        tenths = np.rint(pressure * np.float32(10)).astype("<i2")
    if (_in_mmhg(tenths, _TENTH) == pressure).all():
        return Packing(dtype="int16", scale=_TENTH, sensors=sensors), tenths.tobytes()
    return Packing(dtype="float32", sensors=sensors), pressure.tobytes()


def _numbers(rows: simdjson.Array, payload: bytes) -> np.typing.NDArray[np.float64]:
    with contextlib.suppress(TypeError):
        return np.frombuffer(rows.as_buffer(of_type="d"))
    filled: Any = simdjson.Parser().parse(_NULL.sub(_MISSING, payload))
    values = np.frombuffer(filled["pressure"].as_buffer(of_type="d"))
    return np.where(values == float(_MISSING), np.nan, values)


def _check_shape(header: SwallowHeader, rows: int, sensors: int) -> None:
    if not rows:
        raise _invalid("pressure", "there are no samples")
    if not messages.MIN_SENSORS <= sensors <= messages.MAX_SENSORS:
        limits = f"{messages.MIN_SENSORS} to {messages.MAX_SENSORS}"
        raise _invalid(
            "pressure", f"a row has {sensors} values, but must have one for each of {limits} sensors"
        )
    if header.sensor_positions_cm is None and sensors != messages.STANDARD_SENSORS:
        raise _invalid(
            "sensor_positions_cm", f"needed for {sensors} sensors; only 36 are taken as 1 cm apart"
        )
    if header.sensor_positions_cm and len(header.sensor_positions_cm) != sensors:
        given = len(header.sensor_positions_cm)
        raise _invalid("sensor_positions_cm", f"{given} positions, but pressure has {sensors} sensors")
    duration_s = rows / header.sample_rate_hz
    if duration_s > messages.MAX_DURATION_S:
        raise _invalid(
            "pressure", f"the window is {duration_s:g} s, over the limit of {messages.MAX_DURATION_S} s"
        )
    if header.onset_s is not None and header.onset_s >= duration_s:
        raise _invalid(
            "onset_s", f"must lie inside the window of {duration_s:g} s, counted from the first row"
        )


def _in_mmhg(values: np.typing.NDArray[Any], scale: float) -> Floats:
    """Equal pressures come out bit for bit equal, in either form, so that their digests are."""
    if values.dtype.kind == "i" and scale == _TENTH:
        return np.asarray(values / np.float32(10))  # The same bits as below, sooner, and always in range.
    pressure = np.empty(values.shape, np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        if values.dtype.kind == "i":
            np.multiply(values, np.float64(scale), out=pressure)
        else:
            scaled = values if scale == 1 else np.multiply(values, np.float64(scale), out=pressure)
            np.add(scaled, np.float32(0), out=pressure)  # Turns -0 into 0.
        largest_mmhg = max(pressure.max(), -pressure.min())
        if np.isnan(largest_mmhg):
            pressure[np.isnan(pressure)] = np.nan
            largest_mmhg = np.fmax.reduce(np.abs(pressure), None)
    if largest_mmhg > messages.MAX_PRESSURE_MMHG:
        raise _invalid(
            "pressure", f"a value is beyond {messages.MAX_PRESSURE_MMHG} mmHg; check unit and byte order"
        )
    return pressure
