"""Kills, broker restarts, bad messages and a long stream, against a real agent and a real Mosquitto.

Prints one line of figures for each part, and exits with 1 at the first broken promise. Linux only.
"""

import json
import random
import re
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from hrm_agent.simulator import simulate_study
from hrm_agent.store.archive import Archive
from support.bad_messages import GOOD, bad_message, past_each_limit
from support.mosquitto import OPEN, Mosquitto
from support.station import AgentProcess, Client
from support.swallows import message

PATIENTS = 4
RATE_HZ = 20  # 50,000 swallows then take 2 GB of disk, not 9.
MOST_MEMORY_MB = 256
MOST_GROWTH_MB = 5
MOST_SLOWING = 1.5
MOST_REFUSAL_MS = 100


def require(kept, promise):
    if not kept:
        raise click.ClickException(f"Broken: {promise}")


class Rig:
    def __init__(self, broker, agent, client, seed, timed):
        self.broker, self.agent, self.client, self.timed = broker, agent, client, timed
        self.random = random.Random(seed)
        simulated = (simulate_study(seed + n, sample_rate_hz=RATE_HZ) for n in range(PATIENTS))
        self.patients = [
            [message(each, str(n)) for n, each in enumerate(study.swallows)] for study in simulated
        ]
        self.ids = [each["swallow_id"] for each in self.patients[0]]

    def study(self, study_id, number):
        return [each | {"study_id": study_id} for each in self.patients[number % PATIENTS]]

    def drain(self):
        """Returns once the agent has answered all that reached the broker."""
        marker = f"marker-{self.random.random()}"
        self.client.command(marker, "sync")
        self.client.next("rejected", study_id=marker)

    def finish(self, study_id):
        self.client.command(study_id, "finish", swallow_ids=self.ids)
        return self.client.next("diagnosis", study_id=study_id, finished=True)

    def stored(self, study_id):
        with Archive(self.agent.state) as archive:
            return [each.header.swallow_id for each in archive.history(study_id) if hasattr(each, "header")]

    def memory_mb(self, field="VmRSS"):
        status = Path(f"/proc/{self.agent.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1024

    def answer_ms(self, topic, payload, answer, **fields):
        started = time.perf_counter()
        self.client.publish(topic, payload, wait=False)
        return self.client.next(answer, **fields), (time.perf_counter() - started) * 1000

    def forget(self):
        self.drain()
        self.client.heard.clear()
        self.client.taken.clear()


def findings(diagnosis):
    return diagnosis | {"study_id": None, "revision": None}


def disturb(rig, study_id, swallows, event):
    """Streams a study, and strikes at a random instant. Returns what the broker may have lost."""
    client, strike_at = rig.client, rig.random.randrange(1, len(swallows))
    for each in swallows[:strike_at]:
        client.publish("swallow", each)
    time.sleep(rig.random.uniform(0, 0.006 * strike_at))
    if event == "kill":
        rig.agent.kill()
        if rig.random.random() < 0.1:  # Once more, while it starts and catches up.
            rig.agent.start(wait=False)
            time.sleep(rig.random.uniform(0, 2))
            rig.agent.kill()
        for each in swallows[strike_at:]:
            client.publish("swallow", each)
        rig.agent.start()
        return set()

    subscriptions, connections = client.subscriptions, rig.agent.log.count('"event": "online"')
    {"stop": rig.broker.stop, "crash": lambda: rig.broker.stop(kill=True), "wipe": rig.broker.wipe}[event]()
    rig.broker.start()
    client.wait(lambda: client.subscriptions > subscriptions)
    for each in swallows[strike_at:]:
        client.publish("swallow", each)
    rig.agent.wait_for_log('"event": "online"', connections + 1)
    answered = {each["swallow_id"] for each in client.heard["result"] if each["study_id"] == study_id}
    return set() if event == "stop" else set(rig.ids) - answered


def durability(rig, kills, restarts):
    undisturbed = []
    for number in range(PATIENTS):
        for each in rig.study(f"calm-{number}", number):
            rig.client.publish("swallow", each)
        undisturbed.append(findings(rig.finish(f"calm-{number}")))

    events = ["kill"] * kills + [("wipe", "stop", "crash")[n % 3] for n in range(restarts)]
    rig.random.shuffle(events)
    excused = []
    for number, event in enumerate(events):
        if event in ("crash", "wipe"):
            rig.drain()  # So that only this study's losses can be laid at the broker's door.
        excused.append(disturb(rig, f"S{number}", rig.study(f"S{number}", number), event))
    rig.drain()

    refused = [each for each in rig.client.heard["rejected"] if each["code"] != "unknown_study"]
    require(not refused, f"no good swallow is refused: {refused}")
    lost_by_broker = 0
    for number, may_be_lost in enumerate(excused):
        study_id = f"S{number}"
        missing = set(rig.ids) - set(rig.stored(study_id))
        require(missing <= may_be_lost, f"{study_id} lost swallows {missing} in a {events[number]}")
        rig.client.command(study_id, "start")
        diagnosis = rig.finish(study_id)
        require(set(diagnosis["lost_swallow_ids"]) == missing, f"finish names what {study_id} lost")
        lost_by_broker += len(missing)
        for each in rig.study(study_id, number):
            if each["swallow_id"] in missing:
                rig.client.publish("swallow", each)
                diagnosis = rig.client.next("diagnosis", study_id=study_id)
        require(sorted(rig.stored(study_id)) == sorted(rig.ids), f"{study_id} holds each swallow once")
        require(findings(diagnosis) == undisturbed[number % PATIENTS], f"{study_id} ends as if undisturbed")
    return (
        f"{kills} kills and {restarts} broker restarts: {len(events) * len(rig.ids)} swallows "
        f"stored once each, {len(events)} diagnoses as if undisturbed; "
        f"{lost_by_broker} lost by the broker, all named by finish"
    )


def bad_messages(rig, count):
    codes = set()
    for first in range(0, count, 500):
        batch = [bad_message(rig.random) for _ in range(min(500, count - first))]
        for topic, payload in batch:
            rig.client.publish(topic, payload, wait=False)
        for _ in batch:
            rejected = rig.client.next("rejected")
            require(rejected["message"] and rejected["code"] != "internal_error", "each refusal has a cause")
            codes.add(rejected["code"])
    require(not rig.client.heard["result"], "no bad message is taken")
    rig.answer_ms("swallow", rig.study("after-the-bad", 0)[0], "result")
    return f"{count} bad messages refused ({', '.join(sorted(codes))}), and the next swallow served"


def limits(rig):
    for number in range(200):
        rig.answer_ms(
            "swallow", GOOD | {"study_id": "full", "swallow_id": number}, "result", swallow_id=str(number)
        )
    cases = past_each_limit() | {
        "201 swallows": ("study_full", GOOD | {"study_id": "full", "swallow_id": 200})
    }
    medians_ms = {}
    for name, (code, payload) in cases.items():
        answers = [rig.answer_ms("swallow", payload, "rejected") for _ in range(5)]
        require(all(rejected["code"] == code for rejected, _ in answers), f"{name} is refused as {code}")
        medians_ms[name] = np.median([ms for _, ms in answers])
    # The same again as a backlog, which the broker sends without waiting.
    rig.agent.stop()
    for _, payload in [*cases.values(), *[cases["8 MB"]] * 10]:
        rig.client.publish("swallow", payload)
    rig.agent.start()
    rig.drain()
    slowest, peak_mb = max(medians_ms, key=medians_ms.get), rig.memory_mb("VmHWM")
    figures = f"{len(cases)} limits: slowest refusal {medians_ms[slowest]:.0f} ms ({slowest})"
    figures += f", peak memory {peak_mb:.0f} MB"
    require(peak_mb <= MOST_MEMORY_MB and (medians_ms[slowest] <= MOST_REFUSAL_MS or not rig.timed), figures)
    return figures


def endurance(rig, count):
    times_ms, memory_mb = [], []
    for number in range(-(-count // len(rig.ids))):
        for each in rig.study(f"long-{number}", number):
            times_ms.append(
                rig.answer_ms("swallow", json.dumps(each).encode(), "result", swallow_id=each["swallow_id"])[
                    1
                ]
            )
        rig.forget()
        memory_mb.append(rig.memory_mb())
    # The first tenth fills the caches.
    (_, early_mb, *_, late_mb), (_, early_ms, *_, late_ms) = (
        [np.median(tenth) for tenth in np.array_split(series, 10)] for series in (memory_mb, times_ms)
    )
    figures = (
        f"{len(times_ms)} swallows, second tenth to last: memory {early_mb:.1f} to {late_mb:.1f} MB, "
        f"median answer {early_ms:.1f} to {late_ms:.1f} ms"
    )
    require(
        late_mb - early_mb <= MOST_GROWTH_MB and (late_ms <= MOST_SLOWING * early_ms or not rig.timed),
        figures,
    )
    return figures


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--kills", default=200)
@click.option("--restarts", default=20)
@click.option("--bad", default=10_000)
@click.option("--swallows", default=50_000, type=click.IntRange(150))
@click.option("--seed", default=1)
@click.option("--timed/--untimed", default=True, help="Whether slowness fails the run.")
@click.option("--only", multiple=True, type=click.Choice(["durability", "bad", "limits", "endurance"]))
def main(kills, restarts, bad, swallows, seed, timed, only):
    parts = {
        "durability": lambda rig: durability(rig, kills, restarts),
        "bad": lambda rig: bad_messages(rig, bad),
        "limits": limits,
        "endurance": lambda rig: endurance(rig, swallows),
    }
    for name in only or parts:
        with (
            tempfile.TemporaryDirectory(prefix="hrm-soak-") as folder,
            Mosquitto(Path(folder, "broker"), f"{OPEN}autosave_interval 5\n") as broker,
            AgentProcess(
                broker.url, Path(folder), http="off" if name == "durability" else "127.0.0.1:0"
            ) as agent,
            Client(broker.port) as client,
        ):
            click.echo(f"{name}: {parts[name](Rig(broker, agent, client, seed, timed))}")


if __name__ == "__main__":
    main()
