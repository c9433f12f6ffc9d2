"""Serves the screen from a thread of its own."""

import asyncio
import logging
import os
import threading
from collections.abc import Sequence

from aiohttp import web
from aiohttp.http import HttpProcessingError
from yarl import URL

from hrm_agent.errors import HrmError
from hrm_agent.screen.access import Access
from hrm_agent.screen.pages import load_templates
from hrm_agent.screen.routes import application
from hrm_agent.service.agent import Agent

_GRACE_S = 1

_log = logging.getLogger(__name__)
# The library quotes a request that it cannot parse, and with it any password in its headers.
_log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


class ScreenServer:
    def __init__(
        self,
        agent: Agent,
        host: str,
        port: int,
        *,
        token: str | None = None,
        allowed_hosts: Sequence[str] = (),
        uncovered: bool = False,
    ) -> None:
        """`uncovered` shows the diagnosis without a touch. Port 0 picks a free one."""
        self._agent, self._host, self._port, self._uncovered = agent, host, port, uncovered
        self._access = Access(host, token, allowed_hosts)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="screen", daemon=True)
        self._runner: web.AppRunner | None = None

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self._host, self._host)
        return str(URL.build(scheme="http", host=host, port=self._port, path="/"))

    def start(self) -> None:
        """Returns once it listens."""
        load_templates()
        self._thread.start()
        try:
            asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()
        except OSError as error:
            self.stop()
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise HrmError(
                f"The screen cannot listen on {self._host}:{self._port}: {cause}. Choose another with --http."
            ) from None

    def stop(self) -> None:
        if not self._thread.is_alive():
            return
        if self._runner:
            asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _listen(self) -> None:
        app = application(self._agent, self._access, self._uncovered)
        self._runner = web.AppRunner(app, access_log=None, logger=_log, shutdown_timeout=_GRACE_S)
        await self._runner.setup()
        await web.TCPSite(self._runner, self._host, self._port).start()
        self._port = self._runner.addresses[0][1]
