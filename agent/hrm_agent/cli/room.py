"""Puts the agent and its screen together."""

import contextlib
import gc
from collections.abc import Iterator

import structlog

from hrm_agent.errors import HrmError
from hrm_agent.service.agent import Agent
from hrm_agent.service.settings import Settings

log = structlog.get_logger()


@contextlib.contextmanager
def room(settings: Settings, *, uncovered: bool = False) -> Iterator[tuple[Agent, str | None]]:
    """Yields the agent, ready to `run`, and the address of its screen."""
    with Agent.open(settings) as agent, _screen(agent, settings, uncovered) as url:
        # A full collection would walk every imported object, in the middle of some swallow.
        gc.freeze()
        yield agent, url


@contextlib.contextmanager
def _screen(agent: Agent, settings: Settings, uncovered: bool) -> Iterator[str | None]:
    if settings.screen_address is None:
        yield None
        return
    from hrm_agent.screen.server import ScreenServer

    def start(host: str, port: int) -> ScreenServer:
        server = ScreenServer(
            agent,
            host,
            port,
            token=settings.screen_password,
            allowed_hosts=settings.http_hosts,
            uncovered=uncovered,
        )
        server.start()
        return server

    try:
        server = start(*settings.screen_address)
    except HrmError:
        if "http" in settings.model_fields_set:
            raise
        # Nobody asked for the default port, which another room on this box may have.
        server = start(settings.screen_address[0], 0)
    log.info("screen listening", url=server.url)
    try:
        yield server.url
    finally:
        server.stop()
