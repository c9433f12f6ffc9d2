"""Times a 100 Hz swallow from the console's publish to the diagnosis reaching it, through Mosquitto.

The contenders take turns on the same swallows, so that a busy moment hits them all alike, and in a shuffled
order, since a turn is quicker after one of the same size. A round takes over a second, so the agents go idle
between swallows, as they do in a study.
"""

import contextlib
import json
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import click
import numpy as np
import paho.mqtt.client as mqtt
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from hrm_agent.simulator import simulate_study
from support.browser import chromium, new_page
from support.mosquitto import Mosquitto, free_port
from support.room import fill
from support.station import AgentProcess, environment
from support.swallows import message, packed, rows

RIVALS = [sys.executable, Path(__file__).with_name("rivals.py")]
# Each contender's station and form of message. An echo has no agent.
CONTENDERS = {
    "Keras pipeline": ("keras", rows),
    "Plain agent": ("plain", rows),
    "hrm-agent, JSON rows": ("empty-rows", rows),
    "hrm-agent, packed": ("empty", packed),
    "  with a full store, JSON rows": ("full-rows", rows),
    "  with a full store, packed": ("full", packed),
    "Broker echo, JSON rows": ("echo", rows),
    "Broker echo, packed": ("echo", packed),
}
WATCHED = {"  full, screen open, packed": ("full", packed)}


class Console:
    """It runs on one thread, so that it adds as little as it can to the times."""

    def __init__(self, port):
        self._heard = []
        self._client = client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        client.on_socket_open = lambda _, __, sock: sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.on_message = lambda _, __, received: self._heard.append(received.topic)
        client.connect("127.0.0.1", port, keepalive=3600)
        client.subscribe(
            [(f"hrm/v1/{topic}", 1) for topic in ("+/result", "+/diagnosis", "+/progress", "echo/swallow")]
        )

    def time_ms(self, station, payload, pause_s):
        until_s = time.perf_counter() + pause_s
        while (left_s := until_s - time.perf_counter()) > 0:
            self._client.loop(left_s)
        answer = f"hrm/v1/{station}/{'swallow' if station == 'echo' else 'diagnosis'}"
        self._heard.clear()
        started_s = time.perf_counter()
        self._client.publish(f"hrm/v1/{station}/swallow", payload, qos=1)
        while answer not in self._heard:
            self._client.loop()
            assert time.perf_counter() - started_s < 60, f"no answer from {station}"
        return 1000 * (time.perf_counter() - started_s)


def payload(swallow, number, study_id, form):
    return json.dumps(message(swallow, str(number), study_id, form), separators=(",", ":")).encode()


def faultless_studies(count, seed):
    """Only a swallow that counts brings a diagnosis."""
    from hrm_agent.measured.reader import examine_together

    while count:
        swallows, seed = simulate_study(seed).swallows, seed + 1
        if all(examine_together([each.swallow])[0].usable for each in swallows):
            count -= 1
            yield swallows


@contextlib.contextmanager
def rival(kind, port, folder):
    command = [*RIVALS, kind, str(port), kind, folder]
    quiet = environment(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=quiet) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield
        finally:
            process.kill()


@contextlib.contextmanager
def started(station, broker, folder, ready_s):
    if station.startswith(("empty", "full")):
        started_s = time.perf_counter()
        with AgentProcess(
            broker.url, folder / station, station=station, http=f"127.0.0.1:{free_port()}"
        ) as agent:
            ready_s.append(time.perf_counter() - started_s)
            yield agent
    else:
        with contextlib.nullcontext() if station == "echo" else rival(station, broker.port, folder):
            yield None


def report(times_ms, first_ms):
    click.echo(f"{'ms':<34}{'p50':>8}{'p99':>8}{'first':>8}{'15th':>8}{'plain/p50':>11}{'Keras/p50':>11}")
    plain_ms, keras_ms = np.median(times_ms["Plain agent"]), np.median(times_ms["Keras pipeline"])
    for name in CONTENDERS | WATCHED:
        each = times_ms[name]
        p50, p99 = np.percentile(each, (50, 99))
        first = f"{np.median(first_ms[name]):8.1f}" if name in first_ms else " " * 8
        ratios = f"{plain_ms / p50:11.2f}{keras_ms / p50:11.1f}"
        click.echo(f"{name:<34}{p50:8.1f}{p99:8.1f}{first}{np.median(each[14::15]):8.1f}{ratios}")


@click.command(context_settings={"show_default": True})
@click.option("--studies", default=8, help="Of 15 swallows, for each contender.")
@click.option("--starts", default=3, help="For the first swallow after a start.")
@click.option("--stored", default=2000, help="Studies in the full store.")
@click.option("--pause", default=0.11, help="Seconds before each swallow.")
@click.option("--seed", default=900_000)
def main(studies, starts, stored, pause, seed):
    patients = list(faultless_studies(studies, seed))
    turns = random.Random(seed)
    times_ms, first_ms, ready_s = defaultdict(list), defaultdict(list), []
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=".", prefix=".benchmark")))
        folder = (
            folder.resolve()
        )  # Beside the project, since /tmp may be memory, where a commit costs nothing.
        subprocess.run([*RIVALS, "build", folder], check=True, capture_output=True)
        broker = stack.enter_context(Mosquitto(folder / "broker"))
        console = Console(broker.port)
        with started("full", broker, folder, []) as agent:
            for number, each in enumerate(patients[0]):
                console.time_ms("full", payload(each, number, "model", packed), 0.01)
        fill(agent.state, "model", stored)
        shutil.copytree(agent.state, folder / "full-rows/state")

        for start in range(starts):
            for name, (station, form) in CONTENDERS.items():
                with started(station, broker, folder, ready_s):
                    sent = payload(patients[start % studies][0], 1, f"{name} first {start}".strip(), form)
                    first_ms[name].append(console.time_ms(station, sent, 0.5))

        stations = {station for station, _ in CONTENDERS.values()}
        agents = {station: stack.enter_context(started(station, broker, folder, [])) for station in stations}

        def play(contenders, swallows, study_id, pause_s):
            for number, each in enumerate(swallows):
                sent = {form: payload(each, number, study_id, form) for form in (rows, packed)}
                for name, (station, form) in turns.sample(list(contenders.items()), len(contenders)):
                    times_ms[name].append(console.time_ms(station, sent[form], pause_s))

        for index, swallows in enumerate([patients[0], *patients]):
            play(CONTENDERS, swallows, f"timed {index}", pause)
            if index == 0:
                times_ms.clear()
        with chromium() as browser, new_page(browser) as page:
            page.goto(agents["full"].screen_url)
            for index, swallows in enumerate(patients):
                # The browser shares the machine, and needs the time to draw.
                play(WATCHED, swallows, f"screen {index}", pause + 0.15)
            process = psutil.Process(agents["full"].process.pid)
            page.wait_for_timeout(3000)
            idle_percent, resident_mb = process.cpu_percent(20), process.memory_info().rss / 1e6

    report(times_ms, first_ms)
    click.echo(f"{15 * studies} swallows each. First: the median of {starts} starts. 15th: the median.")
    click.echo(f"hrm-agent: ready in {np.median(ready_s):.2f} s (worst {max(ready_s):.2f}).")
    click.echo(f"With a screen open: {resident_mb:.0f} MB resident, {idle_percent:.2f}% of a core when idle.")


if __name__ == "__main__":
    main()
