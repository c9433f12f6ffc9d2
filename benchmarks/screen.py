"""Times the procedure screen in headless Chromium, with a real agent and Mosquitto behind it."""

import json
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urljoin

import click
import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.browser import LARGE, SMALL, chromium, new_page
from support.room import fill, open_room
from support.station import cli
from support.swallows import message, simulated

# Notes the first frame after each new swallow's plot has been decoded.
WATCH = """() => {
  window.shown = [];
  let last;
  new MutationObserver(async () => {
    const image = document.querySelector(".field > img");
    if (!image || image === last) return;
    last = image;
    await image.decode().catch(() => {});
    requestAnimationFrame(() => setTimeout(() => shown.push(performance.timeOrigin + performance.now())));
  }).observe(document.querySelector("#app"), { childList: true, subtree: true });
}"""
FIRST_PAINT = """() => new Promise((done) => new PerformanceObserver((entries) => {
  for (const entry of entries.getEntriesByName("first-contentful-paint")) done(entry.startTime);
}).observe({ type: "paint", buffered: true }))"""


def tell(title, times_ms):
    p50, p99 = np.percentile(times_ms, (50, 99))
    click.echo(f"{title:<52} p50 {p50:7.1f} ms   p99 {p99:7.1f} ms   ({len(times_ms)} times)")


def play(room, name, studies, pause_s):
    """For each swallow: the ms from publishing it to its diagnosis, and the time at which that came."""
    heard, spans = room.client.heard, []
    for study in range(studies):
        room.study_id = f"{name}-{study}"
        for number, each in enumerate(simulated(), 1):
            payload = json.dumps(message(each, str(number), room.study_id)).encode()
            wanted, sent_s = len(heard["diagnosis"]) + 1, time.time()
            room.client.publish("swallow", payload, wait=False)
            room.client.wait(lambda wanted=wanted: len(heard["diagnosis"]) >= wanted)
            spans.append((1000 * (time.time() - sent_s), 1000 * time.time()))
            time.sleep(pause_s)
    return np.array(spans).T


def timed(function, times):
    spans_ms = []
    for _ in range(times):
        started_s = time.perf_counter()
        function()
        spans_ms.append(1000 * (time.perf_counter() - started_s))
    return spans_ms


def first_paint_ms(browser, url):
    with new_page(browser) as page:
        page.goto(urljoin(url, "/healthz"))  # Starts the tab's process, and caches nothing.
        page.goto(url)
        return page.evaluate(FIRST_PAINT)


@click.command()
@click.option("--studies", default=7, show_default=True, help="Played for each figure.")
@click.option("--stored", default=2000, show_default=True, help="In the store, for the list.")
def main(studies, stored):
    with tempfile.TemporaryDirectory() as folder, open_room(Path(folder)) as room, chromium() as browser:
        agent = psutil.Process(room.agent.process.pid)
        play(room, "warm", 1, 0)
        for pause_s in (0, 0.25):
            tell(
                f"Diagnosis, no screen, {pause_s} s apart", play(room, f"shut{pause_s}", studies, pause_s)[0]
            )
        for viewport in (SMALL, LARGE):
            size = f"{viewport['width']}x{viewport['height']}"
            with new_page(browser, viewport) as page:
                room.open(page)
                tell(f"Diagnosis, screen at {size}, 0 s apart", play(room, f"burst{size}", studies, 0)[0])
                page.wait_for_timeout(1000)
                page.evaluate(WATCH)
                spans_ms, answered_ms = play(room, size, studies, 0.25)
                tell(f"Diagnosis, screen at {size}, 0.25 s apart", spans_ms)
                page.wait_for_timeout(1000)
                shown_ms = np.array(page.evaluate("shown"))
                tell(
                    "  From there to the plot on screen",
                    shown_ms[shown_ms.searchsorted(answered_ms)] - answered_ms,
                )

        tell("First paint of 15 swallows, empty cache", [first_paint_ms(browser, room.url) for _ in range(7)])
        report = f"{room.url}report?study={room.study_id}"
        with new_page(browser) as page:
            tell("Report of 15 swallows, served", timed(lambda: page.request.get(report), 7))
            to_stdout = ("report", room.study_id, "--state-dir", room.agent.state, "-o", "-")
            tell("Report of 15 swallows, command", timed(lambda: cli(*to_stdout, check=True), 5))
            fill(room.agent.state, room.study_id, stored)
            for query in ("", "?page=40", "?id=0142"):
                url = f"{room.url}studies{query}"
                tell(
                    f"List of {stored}, served: studies{query}",
                    timed(lambda url=url: page.request.get(url), 15),
                )
            tell("  Its first paint", [first_paint_ms(browser, f"{room.url}studies") for _ in range(7)])

            room.open(page)
            page.wait_for_timeout(3000)
            click.echo(f"Agent, idle with a screen open: {agent.cpu_percent(30):.2f}% of a core")
        click.echo(f"Agent, resident after all this: {agent.memory_info().rss / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
