"""Pushes the procedure screen to each open browser."""

import asyncio
import contextlib
import time
from urllib.parse import parse_qsl

from aiohttp import WSMsgType, web

from hrm_agent.screen.pages import render
from hrm_agent.screen.procedure import Procedure
from hrm_agent.service.agent import Agent

BEAT_S = 2
"""A browser that hears nothing for three of these says that the agent is gone."""
_REDRAW_S = 30
"""A study also closes, and a refusal fades, by the mere passing of time."""
_LULL_S = 0.04
"""Changes closer together than this are a burst, such as a backlog or a replay."""
_LONGEST_DELAY_S = 1
_LONGEST_QUERY = 4096


class Feed:
    def __init__(self, agent: Agent, procedure: Procedure) -> None:
        self._agent = agent
        self._procedure = procedure
        self._browsers: dict[web.WebSocketResponse, asyncio.Event] = {}
        self._changed_at = self._draw_at = 0.0
        self._waking: asyncio.Task[None] | None = None
        self._loop = asyncio.get_running_loop()

    def changed(self, study_id: str | None) -> None:
        """Called on the agent's thread."""
        now = time.monotonic()
        # Drawing shares the interpreter with the readers, so in a burst it waits for a lull.
        self._draw_at = now + _LULL_S if now - self._changed_at < _LULL_S else now
        self._changed_at = now
        if self._browsers and self._waking is None:
            with contextlib.suppress(RuntimeError):  # The screen has stopped.
                self._loop.call_soon_threadsafe(self._wake_soon)

    def _wake_soon(self) -> None:
        self._waking = self._waking or asyncio.create_task(self._wake())

    async def _wake(self) -> None:
        latest = time.monotonic() + _LONGEST_DELAY_S
        while (delay_s := min(self._draw_at, latest) - time.monotonic()) > 0:
            await asyncio.sleep(delay_s)
        self._waking = None
        for stale in self._browsers.values():
            stale.set()

    async def serve(self, request: web.Request) -> web.StreamResponse:
        """The browser sends its page's query, at first and whenever it opens another swallow."""
        socket = web.WebSocketResponse(compress=False, max_msg_size=_LONGEST_QUERY, timeout=1, heartbeat=60)
        if not socket.can_prepare(request):
            return web.Response(status=204)
        await socket.prepare(request)
        stale = self._browsers[socket] = asyncio.Event()
        query: dict[str, str] = {}
        pushing = None
        try:
            async for message in socket:
                if message.type is WSMsgType.TEXT:
                    query.clear()
                    query.update(parse_qsl(message.data.removeprefix("?")))
                    stale.set()
                    pushing = pushing or asyncio.create_task(self._push(socket, query, stale))
        finally:
            del self._browsers[socket]
            if pushing:
                pushing.cancel()
                with contextlib.suppress(asyncio.CancelledError, ConnectionError):
                    await pushing
        return socket

    async def _push(self, socket: web.WebSocketResponse, query: dict[str, str], stale: asyncio.Event) -> None:
        drawn_at, drawn = 0.0, ""
        try:
            while True:
                message: dict[str, object] = {"broker": self._agent.connected, "healthy": self._agent.healthy}
                if stale.is_set() or time.monotonic() - drawn_at > _REDRAW_S:
                    stale.clear()
                    values = self._procedure.values(query)
                    drawn_at, page = time.monotonic(), render("live.html", **values)
                    if page != drawn:
                        message |= {"html": (drawn := page), "wait_s": values["wait_s"]}
                await socket.send_json(message)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(BEAT_S):
                        await stale.wait()
        finally:
            # A screen that cannot be drawn must not go on looking live.
            await socket.close()

    async def close(self, app: web.Application) -> None:
        await asyncio.gather(*(socket.close() for socket in list(self._browsers)))
