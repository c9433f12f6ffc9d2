"""Where the broker is, and how to be let in."""

import os
import ssl
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from hrm_agent.broker.hosts import is_loopback
from hrm_agent.errors import HrmError


class BrokerSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="HRM_", env_ignore_empty=True, frozen=True, allow_inf_nan=False, hide_input_in_errors=True
    )

    broker: str = Field("mqtt://127.0.0.1:1883", repr=False)
    station: str = "room1"
    username: str | None = None
    password: SecretStr | None = None
    password_file: Path | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    allow_unencrypted_broker: bool = False
    mqtt_version: Literal["auto", "5", "3.1.1"] = "auto"

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[Any, ...]:
        """The variables are merged in by `load`, between the config file and the flags."""
        return (sources["init_settings"],)

    @field_validator("station", "mqtt_version", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        return str(value) if type(value) is int else value

    @field_validator("station")
    @classmethod
    def _one_topic_level(cls, station: str) -> str:
        if not (
            len(station) <= 64 and station[:1].isalnum() and all(c.isalnum() or c in "._-" for c in station)
        ):
            raise ValueError(
                "start with a letter or digit, and use up to 64 of those, dots, dashes and underscores"
            )
        return station

    @field_validator("broker")
    @classmethod
    def _url(cls, broker: str) -> str:
        try:
            url = urlsplit(broker)
            rest = url.path.strip("/") + url.query + url.fragment
            if url.scheme in ("mqtt", "mqtts") and url.hostname and url.port != 0 and not rest:
                url.hostname.encode("idna")
                return broker
        except ValueError:
            pass  # Its message could quote a password.
        raise ValueError("give mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS")

    @model_validator(mode="after")
    def _closed_by_default(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if not self.encrypted and (self.ca_file or self.cert_file):
            raise ValueError("ca_file and cert_file are for TLS, so broker must start with mqtts://")
        if not (self.encrypted or is_loopback(self.host) or self.allow_unencrypted_broker):
            raise ValueError(
                "the broker is beyond this machine, so patients' data would cross the network unencrypted. "
                "Use TLS (mqtts://), or set allow_unencrypted_broker"
            )
        return self

    @property
    def encrypted(self) -> bool:
        return urlsplit(self.broker).scheme == "mqtts"

    @property
    def host(self) -> str:
        return urlsplit(self.broker).hostname or ""

    @property
    def port(self) -> int:
        return urlsplit(self.broker).port or (8883 if self.encrypted else 1883)

    @property
    def address(self) -> str:
        """Safe to show, unlike the URL, which may hold a password."""
        return urlsplit(self.broker).netloc.rpartition("@")[2]

    def login(self) -> tuple[str | None, str | None]:
        url = urlsplit(self.broker)
        username = self.username or unquote(url.username or "") or None
        password = unquote(url.password or "") or secret("password", self.password, self.password_file)
        if password and not username:
            raise HrmError("There is a password for the broker but no username. Set username.")
        return username, password

    def tls(self) -> ssl.SSLContext | None:
        """Verifies the broker's certificate and name. No setting turns that off."""
        if not self.encrypted:
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise HrmError(
                f"ca_file: cannot load a PEM certificate from {self.ca_file} ({error.strerror})."
            ) from None
        if self.cert_file:
            try:
                context.load_cert_chain(self.cert_file, _credential("key") or self.key_file, password="")
            except OSError as error:
                raise HrmError(
                    "cert_file, key_file: need a PEM certificate and its key, with no passphrase "
                    f"({error.strerror})."
                ) from None
        return context


def secret(name: str, value: SecretStr | None, file: Path | None) -> str | None:
    """From the setting, else from the systemd credential of that name, else from its file."""
    if value is not None:
        return value.get_secret_value()
    if not (file := _credential(name) or file):
        return None
    try:
        return file.read_text("utf-8-sig").rstrip("\r\n") or None
    except OSError as error:
        raise HrmError(f"{name}_file: cannot read {file} ({error.strerror}).") from None
    except UnicodeDecodeError:
        raise HrmError(f"{name}_file: {file} is not UTF-8 text.") from None


def _credential(name: str) -> Path | None:
    """It stands in for the file of the config, which only root can read. An empty one is not in use."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return path if folder and (path := Path(folder, name)).is_file() and path.stat().st_size else None
