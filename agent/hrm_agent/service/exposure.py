"""When the screen needs a password."""

from collections.abc import Sequence

from hrm_agent.broker.hosts import is_loopback
from hrm_agent.errors import HrmError

SHORTEST_TOKEN = 12


def check_exposure(host: str, token: str | None, allowed_hosts: Sequence[str] = ()) -> None:
    """Refuses a screen that other machines could reach, directly or through a proxy, with no password."""
    if token is None and (allowed_hosts or not is_loopback(host)):
        raise HrmError(
            f"Other machines could reach the screen at {', '.join(allowed_hosts) or host}, so it needs a "
            "password: set http_token (HRM_HTTP_TOKEN), or keep the screen on 127.0.0.1."
        )
    if token is not None and len(token) < SHORTEST_TOKEN:
        raise HrmError(f"The screen's password (http_token) needs at least {SHORTEST_TOKEN} characters.")
