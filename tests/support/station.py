"""The agent as a real process, and a plain MQTT client that shares none of its code."""

import itertools
import json
import os
import re
import socket
import subprocess
import sys
import threading
from collections import defaultdict
from pathlib import Path

import paho.mqtt.client as mqtt

from support.mosquitto import wait_until

HRM_AGENT = Path(sys.executable).with_name("hrm-agent")
_COMMAND_IDS = itertools.count()


def environment(**more):
    return {name: value for name, value in os.environ.items() if not name.startswith("HRM_")} | more


def cli(*arguments, env=None, **more):
    command = [HRM_AGENT, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, env=environment(**env or {}), timeout=300, **more
    )


class AgentProcess:
    """`with AgentProcess(broker.url, folder) as agent:` returns once it is online, unless `wait` is false."""

    def __init__(
        self, url, folder, *flags, station="room1", http="off", env=None, wait=True, program=(HRM_AGENT,)
    ):
        self.folder, self.state, self.process = folder, folder / "state", None
        self.flags = [
            "--broker",
            url,
            "--station",
            station,
            "--system",
            "medtronic",
            "--state-dir",
            self.state,
        ]
        self.flags += ["--http", http, *flags]
        self._program, self._env, self._wait = program, environment(**env or {}), wait
        folder.mkdir(parents=True, exist_ok=True)

    def __enter__(self):
        try:
            return self.start(self._wait)
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()

    @property
    def log(self):
        """Of the present run."""
        return (self.folder / "log").read_text()

    @property
    def screen_url(self):
        return wait_until(lambda: re.search(r'"url": "(.*?)"', self.log))[1]

    def start(self, wait=True):
        with (self.folder / "log").open("w") as log:
            command = [*self._program, "run", *map(str, self.flags)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=self._env)
        return self.wait_for_log('"event": "online"') if wait else self

    def wait_for_log(self, text, times=1):
        wait_until(lambda: self.log.count(text) >= times or self.process.poll() is not None, 120)
        assert self.log.count(text) >= times, self.log
        return self

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


class Client:
    """`heard[topic]` lists all that came on it, parsed. It reconnects by itself."""

    def __init__(self, port, station="room1", *, login=None, tls=None, protocol=mqtt.MQTTv311):
        self.heard, self.retained, self.taken = defaultdict(list), defaultdict(list), defaultdict(int)
        self._prefix, self._changed, self.subscriptions = f"hrm/v1/{station}/", threading.Condition(), 0
        self.mqtt = client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, protocol=protocol)
        if login:
            client.username_pw_set(*login)
        if tls:
            client.tls_set(**tls)
        topics = [
            (self._prefix + name, 1) for name in ("result", "diagnosis", "rejected", "progress", "status")
        ]
        client.on_socket_open = lambda _, __, sock: sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.on_connect = lambda *_: client.subscribe(topics)
        client.on_subscribe = self._on_subscribe
        client.on_message = self._on_message
        client.reconnect_delay_set(0.1, 0.5)
        client.connect("127.0.0.1", port)
        client.loop_start()
        self.wait(lambda: self.subscriptions)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.mqtt.disconnect()
        self.mqtt.loop_stop()

    def publish(self, topic, message, retain=False, wait=True):
        payload = message if isinstance(message, bytes) else json.dumps(message)
        sent = self.mqtt.publish(self._prefix + topic, payload, qos=1, retain=retain)
        if wait:
            sent.wait_for_publish(60)
        return sent

    def command(self, study_id, action, **fields):
        self.publish(
            "command", {"command_id": next(_COMMAND_IDS), "study_id": study_id, "action": action, **fields}
        )

    def wait(self, condition, timeout_s=60):
        with self._changed:
            value = self._changed.wait_for(condition, timeout_s)
        assert value, f"timed out; last heard: { {topic: each[-1:] for topic, each in self.heard.items()} }"
        return value

    def next(self, topic, **fields):
        """The next message on the topic that has these values."""
        while True:
            self.wait(lambda: len(self.heard[topic]) > self.taken[topic])
            message = self.heard[topic][self.taken[topic]]
            self.taken[topic] += 1
            if fields.items() <= message.items():
                return message

    def _on_subscribe(self, *_):
        with self._changed:
            self.subscriptions += 1
            self._changed.notify_all()

    def _on_message(self, _, __, message):
        topic = message.topic.rpartition("/")[2]
        with self._changed:
            self.heard[topic].append(json.loads(message.payload))
            if message.retain:
                self.retained[topic].append(self.heard[topic][-1])
            self._changed.notify_all()
