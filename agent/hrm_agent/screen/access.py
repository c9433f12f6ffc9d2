"""Who may reach the screen."""

import hmac
import socket
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from hrm_agent.broker.hosts import as_address, is_loopback
from hrm_agent.service.exposure import check_exposure


class Access:
    def __init__(self, host: str, token: str | None, allowed_hosts: Sequence[str]) -> None:
        check_exposure(host, token, allowed_hosts)
        self._token = token
        self._exposed = not is_loopback(host)
        own = socket.gethostname()
        names = [*allowed_hosts, *([host, own, f"{own}.local"] if self._exposed else [])]
        self._names = {name.lower() for name in names}

    def knows_host(self, header: str) -> bool:
        """Another site can point its own name at this machine, but it cannot own an address or our names."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        return is_loopback(name) or name in self._names or (self._exposed and as_address(name) is not None)

    @property
    def session(self) -> str:
        """The cookie of a browser that gave the password. It outlasts a restart, but not a new password."""
        return hmac.new(_bytes(self._token or ""), b"hrm-agent screen session", "sha256").hexdigest()

    def is_password(self, given: str) -> bool:
        return self._token is not None and hmac.compare_digest(_bytes(given), _bytes(self._token))

    def admits(self, cookie: str, authorization: str) -> bool:
        return (
            self._token is None
            or hmac.compare_digest(_bytes(cookie), _bytes(self.session))
            or self.is_password(authorization.removeprefix("Bearer "))
        )


def from_another_site(method: str, headers: Mapping[str, str]) -> bool:
    """Whether a browser says that another site's page made this request. That page may only link here."""
    if (origin := headers.get("Origin")) is not None:
        host = headers.get("Host", "").lower()
        return origin.lower() not in (f"http://{host}", f"https://{host}")
    linked = method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
    return headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin") and not linked


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
