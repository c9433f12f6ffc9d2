"""Messages that break the contract, each in one way."""

import base64
import json

import numpy as np

MEGABYTE = 2**20
GOOD = {
    "study_id": "B",
    "swallow_id": "1",
    "position": "supine",
    "sample_rate_hz": 10,
    "pressure": [[1.5] * 36] * 20,
}
_NOT_ID = [None, "", "x" * 65, True, [], {}, ["1"]]
_ZEROS = {"dtype": "int16", "scale": 0.1, "sensors": 36, "base64": base64.b64encode(bytes(720)).decode()}


def _floats(value):
    return {"dtype": "float32", "sensors": 36, "base64": base64.b64encode(np.full(72, value, "<f4")).decode()}


BAD_FIELDS = {
    "study_id": _NOT_ID,
    "swallow_id": _NOT_ID,
    "position": [None, "prone", "Supine", 1, ["supine"]],
    "sample_rate_hz": [None, 0, -100, 9.9, 500.1, "100", True, 1e308, []],
    "onset_s": [-0.1, 2, 1e9, "1", False, {}],
    "bolus": ["water", 5, []],
    "recorded_at": ["yesterday", "2026-03-01T09:30:00", "2026-13-01T09:30:00Z", 1772357400, "1772357400", {}],
    "replace": ["true", 1, []],
    "sensor_positions_cm": [
        *(
            [],
            "0,1,2",
            list(range(35)),
            list(range(36, 0, -1)),
            [0] * 36,
            [*range(35), None],
            [*range(35), "35"],
        ),
        *(list(range(0, 360, 10)), [n / 100 for n in range(36)], [[n] for n in range(36)], list(range(300))),
    ],
    "pressure": [
        *(None, 7, "1,2", [], [[]], {}, [1.5] * 36, [[1.5] * 11] * 20, [[1.5] * 65] * 20, [[0] * 36] * 1201),
        *(
            [[0] * 36, row]
            for row in (None, 1, "x" * 36, [0] * 35, [0] * 37, dict.fromkeys(map(str, range(36)), 0))
        ),
        [[0] * 36, [0] * 35, [0] * 37],
        *([[0] * 36, [None] * 35 + [value]] for value in ("1", True, [1], [], {}, 1e6, 1e300)),
        *([[0] * 36, [0] * 35 + [value]] for value in ("1", False, [1], -1e39)),
        *(_ZEROS | {"dtype": value} for value in (None, "int8", "O", 2)),
        *(_ZEROS | {"scale": value} for value in (None, 0, -1, "0.1")),
        *(_ZEROS | {"sensors": value} for value in (None, 0, 11, 65, 35, "36")),
        *(
            _ZEROS | {"base64": value}
            for value in (None, "", 5, "A", "AAAA", "é" * 96, "!" + _ZEROS["base64"])
        ),
        *(_floats(value) for value in (np.inf, -np.inf, 1e30)),
    ],
}
BAD_COMMANDS = [
    *({"action": value} for value in (None, "delete", 1, [], {})),
    *({"action": "sync", "command_id": value} for value in _NOT_ID),
    {"action": "exclude"},
    {"action": "set_position", "swallow_id": 1, "position": "prone"},
    {"action": "set_type", "swallow_id": 1, "type": "odd"},
    {"action": "set_landmark", "swallow_id": 1, "landmark": "les_top", "cm": "30"},
    {"action": "start", "prior_surgery": "no"},
    {"action": "start", "prior_surgey": True},
    {"action": "finish", "swallow_ids": list(range(201))},
    {"action": "conclude", "text": " "},
    {"action": "undo"},
]


def bad_message(random):
    """A topic and a payload."""
    good = json.dumps(GOOD).encode()
    kind = random.random()
    if kind < 0.6:
        name = random.choice([*BAD_FIELDS, *["pressure"] * 5])
        return "swallow", json.dumps(GOOD | {name: random.choice(BAD_FIELDS[name])}).encode()
    if kind < 0.75:
        fields = random.choice([*BAD_COMMANDS, {"action": "sync"}, {"action": "finish"}])
        return "command", json.dumps({"command_id": "c", "study_id": "nowhere"} | fields).encode()
    at = random.randrange(len(good))
    payloads = [
        good[:at],
        good[:at] + b"\xff" + good[at:],
        good + good,
        good.replace(b"1.5", random.choice([b"NaN", b"Infinity", b"1e999", b"1,5", b"9" * 30]), 1),
        good.decode().encode("utf-16"),
        b"\0" + random.randbytes(at),
        b"[" * at + b"]" * at,
    ]
    return random.choice(["swallow", "command"]), random.choice(payloads)


def past_each_limit():
    """By name: the code that each must be refused with, and a `swallow` payload."""

    def compact(**fields):
        return json.dumps(GOOD | fields, separators=(",", ":")).encode()

    return {
        "4 MB": ("too_large", compact().ljust(4 * MEGABYTE + 1)),
        "8 MB": ("too_large", compact(pressure=[[0] * 36] * 110_000).ljust(8 * MEGABYTE - 100)),
        "11 sensors": ("invalid_field", compact(pressure=[[0] * 11] * 60_000, sample_rate_hz=500)),
        "65 sensors": ("invalid_field", compact(pressure=[[0] * 65] * 30_000, sample_rate_hz=500)),
        "one long row": ("invalid_field", compact(pressure=[[0] * 2_000_000])),
        "empty rows": ("invalid_field", compact(pressure=[[]] * 1_300_000)),
        "501 Hz": ("invalid_field", compact(pressure=[[0] * 36] * 55_000, sample_rate_hz=501)),
        "121 s": ("invalid_field", compact(pressure=[[0] * 36] * 54_450, sample_rate_hz=450)),
        "sensor positions": ("invalid_field", compact(sensor_positions_cm=[0] * 2_000_000)),
        "id": ("invalid_field", compact(swallow_id="x" * 4_000_000)),
        "fields": ("invalid_field", compact(**dict.fromkeys(map(str, range(300_000)), 0))),
        "nesting": ("invalid_json", b"[" * 2_000_000 + b"]" * 2_000_000),
    }
