"""The agents that hrm-agent is timed against. Each runs as `python rivals.py KIND PORT STATION FOLDER`.

Both use the paper's networks, untrained, since weights do not change the time. Neither has a measured reader.
"""

import json
import socket
import sqlite3
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import paho.mqtt.client as mqtt
import xgboost
from pydantic import BaseModel

TASKS = ("type", "pressurization", "irp")


class Message(BaseModel):
    study_id: str
    swallow_id: str
    position: str
    sample_rate_hz: float
    onset_s: float
    pressure: list[list[float]]


def build(folder):
    import keras
    import tensorflow as tf

    from hrm_converters.networks import INPUT_SHAPE, paper_network

    for task in TASKS:
        model, single = paper_network(task), keras.Input(batch_shape=(1, *INPUT_SHAPE))
        model.save(folder / f"{task}.keras")
        converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(single, model(single)))
        (folder / f"{task}.tflite").write_bytes(converter.convert())
    rng = np.random.default_rng(0)
    studies = xgboost.DMatrix(rng.random((2000, 14)), rng.integers(0, 8, 2000))
    settings = {"objective": "multi:softprob", "num_class": 8, "max_depth": 4}
    xgboost.train(settings, studies, 30).save_model(folder / "xgboost.ubj")


def in_keras(path):
    import keras

    model = keras.saving.load_model(path.with_suffix(".keras"))
    return lambda picture: model.predict(picture, verbose=0)[0]


def in_litert(path):
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(path.with_suffix(".tflite")), num_threads=1)
    interpreter.allocate_tensors()
    given, taken = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]

    def run(picture):
        interpreter.set_tensor(given, picture)
        interpreter.invoke()
        return interpreter.get_tensor(taken)[0]

    return run


def serve(kind, port, station, folder):
    networks = [(in_keras if kind == "keras" else in_litert)(folder / task) for task in TASKS]
    booster = xgboost.Booster({"nthread": 1}, model_file=folder / "xgboost.ubj")
    store = sqlite3.connect(folder / f"{station}.db")
    store.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "CREATE TABLE IF NOT EXISTS swallows (study_id, swallow_id, pressure, result)"
    )
    studies = defaultdict(list)

    def on_message(client, _, received):
        message = Message.model_validate_json(received.payload)
        pressure = np.array(message.pressure, np.float32)
        picture = pressure.reshape(240, -1, 36).mean(axis=1).T[None, :, :, None].copy()
        kinds, pressurizations, irp = (network(picture) for network in networks)
        studies[message.study_id].append((int(kinds.argmax()), int(pressurizations.argmax()), float(irp[0])))
        types, raised, irps = map(np.array, zip(*studies[message.study_id], strict=True))
        shares = np.r_[np.bincount(raised, minlength=3), np.bincount(types, minlength=6)] / len(irps)
        features = np.r_[np.array([irps.max(), irps.min(), np.median(irps), irps.mean()]) / 15, shares, 0]
        probabilities = booster.inplace_predict(features[None], base_margin=np.zeros((1, 8)))[0]
        result = json.dumps(studies[message.study_id][-1])
        if kind == "plain":
            with store:
                row = (message.study_id, message.swallow_id, pressure.tobytes(), result)
                store.execute("INSERT INTO swallows VALUES (?, ?, ?, ?)", row)
        client.publish(f"hrm/v1/{station}/result", result, qos=1)
        client.publish(f"hrm/v1/{station}/diagnosis", json.dumps(probabilities.tolist()), qos=1)

    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    client.on_socket_open = lambda _, __, sock: sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.on_connect = lambda *_: client.subscribe(f"hrm/v1/{station}/swallow", qos=1)
    client.on_subscribe = lambda *_: print("ready", flush=True)
    client.on_message = on_message
    client.connect("127.0.0.1", port)
    client.loop_forever()


if __name__ == "__main__":
    if sys.argv[1] == "build":
        build(Path(sys.argv[2]))
    else:
        serve(sys.argv[1], int(sys.argv[2]), sys.argv[3], Path(sys.argv[4]))
