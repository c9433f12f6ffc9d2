"""Bytes to checked swallows and commands, and back."""

import contextlib
import difflib
import itertools
import json
import re
import threading
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import pybase64
import simdjson
import xxhash
from pydantic import TypeAdapter, ValidationError

from hrm_agent.contract import messages
from hrm_agent.contract.messages import (
    Command,
    ImpedancePacking,
    Packed,
    Packing,
    Refused,
    Rejected,
    SwallowHeader,
    SwallowMessage,
)
from hrm_agent.domain.pressures import MMHG_PER, Array, Floats, Impedance, Pressures
from hrm_agent.domain.vocabulary import Bolus, Position

_Matrix = Literal["pressure", "impedance"]

_PACKINGS: dict[_Matrix, type[Packing]] = {"pressure": Packing, "impedance": ImpedancePacking}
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


class Layout(Packing):
    """How a swallow's samples are packed. Those of any impedance follow the pressures."""

    impedance: ImpedancePacking | None = None


@dataclass(frozen=True)
class Received:
    """A swallow within the contract's limits."""

    header: SwallowHeader
    packing: Layout
    samples: bytes
    """As `packing` describes them, which is how they are stored."""
    swallow: Pressures
    pressure_digest: str
    digest: str
    """Of all that the readings depend on, however the message was laid out."""

    @property
    def study_id(self) -> str:
        return self.header.study_id


def decode_swallow(payload: bytes) -> Received:
    fields = _fields(_document(payload), _SWALLOW_FIELDS)
    pressure, impedance = fields.pop("pressure", None), fields.pop("impedance", None)
    with _validating():
        header = SwallowHeader.model_validate(_shallow(fields))
    packing, samples = _matrix("pressure", pressure, payload, header)
    # A console with no impedance catheter may leave the list empty.
    if impedance is None or (isinstance(impedance, simdjson.Array) and not len(impedance)):
        return unpack(header, Layout(**vars(packing)), samples)
    channels, more = _matrix("impedance", impedance, payload, header)
    rows, own_rows = len(samples) / _row_bytes(packing), len(more) / _row_bytes(channels)
    if rows.is_integer() and own_rows != rows:
        raise _invalid(
            "impedance", f"it has {own_rows:g} rows, and pressure has {rows:g}. Give it the same rate"
        )
    return unpack(
        header, Layout(**vars(packing), impedance=ImpedancePacking(**vars(channels))), samples + more
    )


def decode_command(payload: bytes) -> Command:
    return check_command(_shallow(_fields(_document(payload), _COMMAND_FIELDS)))


def check_command(fields: dict[str, Any]) -> Command:
    with _validating():
        return _COMMAND.validate_python(fields)


def unpack(header: SwallowHeader, packing: Layout, samples: bytes) -> Received:
    sensors, channels = packing.sensors, packing.impedance
    rows, spare = divmod(len(samples), _row_bytes(packing) + (_row_bytes(channels) if channels else 0))
    if spare:
        raise _invalid("pressure", f"{len(samples)} bytes are not whole rows of {sensors} {packing.dtype}")
    _check_shape(header, rows, sensors)
    values = np.frombuffer(samples, _DTYPES[packing.dtype], rows * sensors).reshape(rows, sensors)
    pressure = _scaled("pressure", values, packing.scale * MMHG_PER[header.unit])
    levels_cm = np.array(header.sensor_positions_cm or range(sensors), np.float64)
    positions_cm = levels_cm - levels_cm[0]
    pressure_digest = xxhash.xxh3_128_hexdigest(pressure.data)
    rest = (header.position, header.bolus, header.sample_rate_hz, header.onset_s, positions_cm.tobytes())
    content, impedance = xxhash.xxh3_128(f"{pressure_digest}{rest}".encode()), None
    if channels:
        values = np.frombuffer(samples, _DTYPES[channels.dtype], offset=values.nbytes).reshape(rows, -1)
        impedance = Impedance(
            _scaled("impedance", values, channels.scale), _channels_cm(header, channels.sensors, levels_cm)
        )
        content.update(impedance.kiloohm.data)
        content.update(impedance.positions_cm.data)
    digest = content.hexdigest()
    swallow = Pressures(pressure, header.sample_rate_hz, positions_cm, header.onset_s, impedance)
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
    impedance = swallow.impedance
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
                "impedance_positions_cm": impedance and impedance.positions_cm.tolist(),
                **more,
            }
        )
        channels = (
            ImpedancePacking(dtype="float32", sensors=impedance.kiloohm.shape[1]) if impedance else None
        )
        packing = Layout(dtype="float32", sensors=swallow.pressure.shape[1], impedance=channels)
    matrices = [swallow.pressure, *([impedance.kiloohm] if impedance else ())]
    return unpack(header, packing, b"".join(each.astype("<f4", copy=False).tobytes() for each in matrices))


def readdressed(received: Received, **fields: object) -> Received:
    """With other fields in its header. They must be those on which no reading depends, such as its ids."""
    return replace(received, header=received.header.model_copy(update=fields))


def encode_swallow(received: Received) -> bytes:
    """The `swallow` message in the packed form, with nothing lost."""
    layout, samples = received.packing, memoryview(received.samples)
    edge = len(received.swallow.pressure) * _row_bytes(layout)
    message = received.header.model_dump(mode="json", exclude_defaults=True)
    for name, packing, part in (
        ("pressure", layout, samples[:edge]),
        ("impedance", layout.impedance, samples[edge:]),
    ):
        if packing:
            text = pybase64.b64encode_as_string(part)
            message[name] = packing.model_dump(exclude={"impedance"}) | {"base64": text}
    return json.dumps(message).encode()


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


def _row_bytes(packing: Packing) -> int:
    return _DTYPES[packing.dtype].itemsize * packing.sensors


def _matrix(name: _Matrix, given: object, payload: bytes, header: SwallowHeader) -> tuple[Packing, bytes]:
    if isinstance(given, simdjson.Object):
        return _packed(name, given)
    if isinstance(given, simdjson.Array):
        return _rows(name, given, payload, header)
    raise _invalid(name, "give a list of rows, or the packed form")


def _packed(name: _Matrix, matrix: simdjson.Object) -> tuple[Packing, bytes]:
    fields = _fields(matrix, Packed.model_fields)
    text = fields.pop("base64", None)
    with _validating(f"{name}."):
        packing = _PACKINGS[name].model_validate(fields)
    if packing.dtype == "int16" and "scale" not in fields:
        raise _invalid(f"{name}.scale", f"int16 needs the {name} of one step, such as 0.1")
    if not isinstance(text, str):
        raise _invalid(f"{name}.base64", "give the samples as base64 text")
    if "\n" in text:
        text = text.replace("\n", "").replace("\r", "")
    try:
        return packing, pybase64.b64decode(text, validate=True)
    except ValueError:
        raise _invalid(f"{name}.base64", "this is not standard, padded base64") from None


def _rows(name: _Matrix, rows: Any, payload: bytes, header: SwallowHeader) -> tuple[Packing, bytes]:
    not_rows = _invalid(name, "each row must be a list of numbers, with null for a missing sample")
    count = len(rows)
    if count and not isinstance(rows[0], simdjson.Array):
        raise not_rows
    sensors = len(rows[0]) if count else 0
    if name == "pressure":
        _check_shape(header, count, sensors)
    else:
        _check_channels(header, sensors)
    try:
        if set(map(len, rows)) != {sensors}:
            uneven, row = next((n, row) for n, row in enumerate(rows, 1) if len(row) != sensors)
            raise _invalid(name, f"row {uneven} has {len(row)} values, and the first has {sensors}")
        values = _numbers(name, rows, payload)
    except TypeError:
        raise not_rows from None
    # as_buffer flattens lists inside a row in silence.
    brackets = np.count_nonzero(np.frombuffer(payload, np.uint8) == ord("["))
    flat = brackets == count + 1 + bool(header.sensor_positions_cm) or rows.mini.count(b"[") == count + 1
    if not flat or len(values) != count * sensors:
        raise not_rows
    return _narrowest(name, values, sensors)


def _narrowest(name: _Matrix, values: np.typing.NDArray[np.float64], sensors: int) -> tuple[Packing, bytes]:
    """Tenths of a mmHg fit int16 with nothing lost, which halves the store and the time to sync it."""
    with np.errstate(over="ignore", invalid="ignore"):
        exact = values.astype("<f4")
        tenths = np.rint(exact * np.float32(10)).astype("<i2")
    if (_scaled(name, tenths, _TENTH) == exact).all():
        return _PACKINGS[name](dtype="int16", scale=_TENTH, sensors=sensors), tenths.tobytes()
    return _PACKINGS[name](dtype="float32", sensors=sensors), exact.tobytes()


def _numbers(name: _Matrix, rows: simdjson.Array, payload: bytes) -> np.typing.NDArray[np.float64]:
    with contextlib.suppress(TypeError):
        return np.frombuffer(rows.as_buffer(of_type="d"))
    filled: Any = simdjson.Parser().parse(_NULL.sub(_MISSING, payload))
    values = np.frombuffer(filled[name].as_buffer(of_type="d"))
    return np.where(values == float(_MISSING), np.nan, values)


def _check_channels(header: SwallowHeader, channels: int) -> list[float]:
    if (given_cm := header.impedance_positions_cm) is None:
        raise _invalid("impedance_positions_cm", "needed with impedance, one for each channel")
    if len(given_cm) != channels:
        raise _invalid(
            "impedance_positions_cm", f"{len(given_cm)} positions, but impedance has {channels} channels"
        )
    return given_cm


def _channels_cm(header: SwallowHeader, channels: int, sensors_cm: Array) -> Array:
    """From the top sensor."""
    given_cm = _check_channels(header, channels)
    if max(sensors_cm[0] - given_cm[0], given_cm[-1] - sensors_cm[-1]) > messages.MAX_CHANNEL_REACH_CM:
        raise _invalid("impedance_positions_cm", "give cm along the catheter, as for the pressure sensors")
    return np.asarray(np.array(given_cm) - sensors_cm[0])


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


def _scaled(name: _Matrix, values: np.typing.NDArray[Any], scale: float) -> Floats:
    """Equal values come out bit for bit equal, in either form, so that their digests are."""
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
        limit = f"{messages.MAX_PRESSURE_MMHG} {'mmHg' if name == 'pressure' else 'kΩ'}"
        raise _invalid(name, f"a value is beyond {limit}; check unit and byte order")
    return pressure
